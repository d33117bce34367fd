"""What a project carries over to the next dump of its graph, and what it must not."""

import random

import pytest

import kgvet
from kgvet.store.folder import Folder

FIRMS = [(f"firm{i}", relation, f"{relation}{i}") for i in range(20) for relation in ("ceo", "in")]
FIRMS += [(name, "in", "in0") for name in ("acme", "alice", "carol")]
ALICE, CAROL = ("acme", "ceo", "alice"), ("acme", "ceo", "carol")
PARTS = [(f"part{i}", "fits", f"part{i + 1}") for i in range(30)]
E = "http://example.org/"


def say(project, fact, verdict):
    review = project.review(facts=[fact])
    review.answer(review.ask(), verdict)


def changes(project):
    return project.patch()[:, :4].rows()


def test_a_yes_on_a_known_fact_does_not_put_it_back(tmp_path):
    project = kgvet.Project.create(tmp_path / "p", [*FIRMS, ALICE])
    say(project, ALICE, True)
    project.load([*FIRMS, CAROL])
    assert changes(project) == []
    assert project.held_back()["object", "reason"].rows() == [("alice", "dropped upstream")]

    project.import_verdicts([(*ALICE, True)], reviewer="undated")
    assert changes(project) == []

    project.export_verdicts(tmp_path / "verdicts.tsv")
    colleague = kgvet.Project.create(tmp_path / "q", [*FIRMS, CAROL])
    colleague.import_verdicts(tmp_path / "verdicts.tsv")
    assert changes(colleague) == []


def test_a_fact_that_was_taken_up_and_dropped_is_added_only_after_a_new_yes(tmp_path):
    project = kgvet.Project.create(tmp_path, FIRMS)
    say(project, ALICE, True)
    for dump, expected in (([], [(*ALICE, "add")]), ([ALICE], []), ([], []), ([], [])):
        project.load(FIRMS + dump)
        assert changes(project) == expected
    assert "dropped upstream" in project.notices()[0]
    review = project.resolve()
    review.answer(review.ask(), True)
    assert (changes(project), review.ask(), project.notices()) == ([(*ALICE, "add")], None, [])


def test_another_graph_is_refused_and_replacing_leaks_nothing(tmp_path):
    project = kgvet.Project.create(tmp_path, FIRMS, names={"alice": "Alice Secret"})
    project.add_rule("ceo(a, b) => in(b, a)")
    say(project, ALICE, True)
    before = project.status()
    for other in (PARTS, [(o, r, s) for s, r, o in FIRMS]):
        with pytest.raises(kgvet.KgvetError, match="--replace"):
            project.load(other)
    assert project.status() == before

    project.load(PARTS, replace=True)
    left = project.patch(), project.held_back(), project.verdicts(), project.rules(tried=True)
    assert [len(table) for table in left] == [0] * 4
    assert project.names().name("alice") == "alice"
    assert changes(kgvet.Project.open(tmp_path / "replaced-1")) == [(*ALICE, "add")]


def test_of_two_replacements_at_once_one_gives_way(tmp_path, monkeypatch):
    say(project := kgvet.Project.create(tmp_path, FIRMS), ALICE, True)

    def overtaken(*given, **more):
        monkeypatch.undo()
        kgvet.Project.open(tmp_path).load(PARTS, replace=True)
        Folder.save(*given, **more)

    monkeypatch.setattr(Folder, "save", overtaken)
    with pytest.raises(kgvet.KgvetError, match="meanwhile"):
        project.load(PARTS, replace=True)
    assert changes(kgvet.Project.open(tmp_path / "replaced-1")) == [(*ALICE, "add")]


def addresses(path, cities, seed):
    """Each person's address is a blank node, numbered anew by each seed."""
    labels = random.Random(seed).sample(range(len(cities)), len(cities))
    path.write_text(
        "".join(
            f"<{E}p{i}> <{E}address> _:b{label} .\n_:b{label} <{E}city> <{E}{city}> .\n"
            f"<{E}p{i}> <{E}knows> <{E}p{(i + 1) % len(cities)}> .\n"
            for i, (label, city) in enumerate(zip(labels, cities, strict=True))
        )
    )
    return [f"_:b{label}" for label in labels]


def test_a_verdict_follows_its_blank_node_or_is_held_back(tmp_path):
    nodes = addresses(dump := tmp_path / "g.nt", ["Oslo"] * 12, seed=0)
    project = kgvet.Project.create(tmp_path / "p", dump)
    say(project, (nodes[3], f"{E}city", f"{E}Oslo"), False)
    project.export_verdicts(tmp_path / "old.tsv")
    for seed in (1, 2):
        nodes = addresses(dump, ["Oslo"] * 12, seed)
        project.load(dump)
        assert project.import_verdicts(tmp_path / "old.tsv") == 0
        assert project.import_verdicts([("_:b0", f"{E}city", f"{E}Oslo", False)]) == 0
        assert changes(project) == [(nodes[3], f"{E}city", f"{E}Oslo", "remove")]

    addresses(dump, ["Rome" if i == 3 else "Oslo" for i in range(12)], seed=3)
    project.load(dump)
    assert changes(project) == []
    assert project.held_back()["reason"].to_list() == ["blank node changed"]


def test_the_next_dump_is_read_and_mined_as_the_last_was(tmp_path, town):
    def write(facts):
        labels = [("x1", "rdfs:label", '"One"@en'), ("x1", "rdfs:label", '"Eins"@de')]
        dump.write_text("".join(f"{s}\t{o}\t{r}\n" for s, r, o in [*facts, *labels]))

    dump, names = tmp_path / "g.tsv", tmp_path / "names.tsv"
    write(shown := town.shown + [(f"x{i}", r, f"x{i + 1}") for i in range(99) for r in "pq"])
    names.write_text("x2\tTwo\n")
    project = kgvet.Project.create(
        tmp_path / "p", dump, names=names, columns=("1", "3", "2"), language="de"
    )
    mined = project.mine(negative=True, min_support=7)
    assert project.prepare(embed=False) == []

    write(facts := [*shown, ("new", "spouse", "x2")])
    names.write_text("x2\tTwo\nnew\tNewcomer\n")
    (project := kgvet.Project.open(project.path)).load(dump)
    assert sorted(project.facts().rows()) == sorted(facts)
    assert [project.names().name(t) for t in ("x1", "x2", "new")] == ["Eins", "Two", "Newcomer"]
    assert project.prepare() == ["mine"]
    afresh = kgvet.Project.create(tmp_path / "q", facts).mine(negative=True, min_support=7)
    assert set(project.rules()["rule"]) == set(afresh["rule"])
    assert mined["negative"].any()
