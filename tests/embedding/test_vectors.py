import numpy as np
import pytest
import torch

import kgvet

TERMS = ["a", "b", "007", "c, d"]
MATRIX = np.arange(8.0).reshape(4, 2)


@pytest.fixture
def project(tmp_path):
    return kgvet.Project.create(tmp_path / "project", [("a", "r", "b"), ("007", "r", "c, d")])


def loaded(project):
    terms, matrix = project.vectors()
    return matrix[[terms.index(term) for term in TERMS]].tolist()


@pytest.mark.parametrize(
    "text",
    [
        "a\nb\n007\nc, d\n\n",
        "0\ta\n1\tb\n2\t007\n3\tc, d\n",
        "id\tlabel\n3\t<c, d>\n0\t<a>\n1\t<b>\n2\t<007>\n",
        'Entities\r\nTerm,Index\r\nb,1\r\n\r\na,0\r\n007,2\r\n"c, d",3\r\n',
        "a\t0\nb\t1\n007\t2\nc, d\t3\n",
    ],
)
def test_terms_are_read_from_files_as_other_tools_write_them(project, tmp_path, text):
    (tmp_path / "ids.del").write_bytes(text.encode())
    np.save(tmp_path / "matrix.npy", MATRIX)
    project.load_vectors(tmp_path / "ids.del", tmp_path / "matrix.npy")
    assert loaded(project) == MATRIX.tolist()


def test_a_dict_of_rows_and_a_complex_tensor_are_taken_and_other_terms_ignored(project):
    rows = {"other": 4} | {f"<{term}>": row for row, term in reversed(list(enumerate(TERMS)))}
    tensor = torch.view_as_complex(torch.arange(10.0).reshape(5, 1, 2)).requires_grad_()
    project.load_vectors(rows, tensor)
    assert loaded(project) == MATRIX.tolist()


def test_exported_vectors_load_again(project, tmp_path):
    project.embed("hyper", dimensions=10, epochs=1)
    trained, files = loaded(project), (tmp_path / "terms.tsv", tmp_path / "matrix.npy")
    project.export_vectors(*files)
    project.load_vectors(*files)
    assert project.status()["models"] == ["hyper", "own"]
    assert loaded(project) == trained


@pytest.mark.parametrize(
    ("terms", "matrix", "message"),
    [
        (TERMS[:3], MATRIX[:3], "miss 1 of the graph's 4 entities, such as c, d"),
        (TERMS, MATRIX.T, r"shape \(2, 4\)"),
        (TERMS, MATRIX[:, 0], r"shape \(4,\)"),
        (TERMS, np.where(MATRIX == 3, np.nan, MATRIX), "NaN or infinity, such as that of b"),
        (TERMS, MATRIX * 1e300, "NaN or infinity"),
        ([*TERMS, "a"], np.ones((5, 2)), "the term a more than once"),
        (TERMS, [[1], [1, 2], [1], [1]], "rows of one length"),
        (TERMS, [["x"]] * 4, "must be numbers"),
        (dict.fromkeys(TERMS, 1), MATRIX, "0 to 3, each once"),
        (TERMS, "absent.npy", "cannot read"),
        (TERMS, __file__, ".npy file"),
    ],
)
def test_bad_vectors_are_refused_and_the_present_ones_kept(project, terms, matrix, message):
    project.load_vectors(TERMS, -MATRIX)
    with pytest.raises(kgvet.KgvetError, match=message):
        project.load_vectors(terms, matrix)
    assert loaded(project) == (-MATRIX).tolist()


@pytest.mark.parametrize("method", ["evidence", "logistic"])
def test_a_review_learns_what_only_the_brought_vectors_show(tmp_path, method):
    """People of two kinds, who differ in nothing but their vectors; the club is for one kind."""
    people = [f"p{i}" for i in range(200)]
    facts = [(p, "type", "person") for p in people] + [(p, "in", "club") for p in people[:40:2]]
    project, rng = kgvet.Project.create(tmp_path, facts), np.random.default_rng(0)
    matrix = 0.3 * rng.normal(size=(202, 4)) + np.outer([1, -1] * 101, [1, 0, 0, 0])
    project.load_vectors([*people, "person", "club"], matrix)
    review = project.review(facts=[(p, "in", "club") for p in people[40:]], method=method)
    for _ in range(30):
        review.answer(question := review.ask(), question.subject in people[::2])
    table = review.predictions()
    assert ((table["probability"] > 0.5) == table["subject"].is_in(people[::2])).mean() > 0.9
