"""Patches in RDF, applied by Oxigraph; and in QuickStatements."""

import pyoxigraph as ox
import pytest

import kgvet
from kgvet.graph.terms import XSD

E = "http://example.org/"
OBJECTS = [
    f"{E}Zürich#1",
    '"chat"@fr-CA',
    f'"007"^^<{XSD}string>',
    f'"2027-01-02"^^<{XSD}date>',
    r'"a \"quote\", a \\ and a \n"',
    '"} ; DROP ALL ; INSERT DATA { <a:b> <a:c> \\u0022"',
    '"two\nlines"',
    "plain id <with> {signs} 100% #é",
    'x" . } ; DROP ALL #',
    "rdf:type",
]


def store_of(path):
    (store := ox.Store()).load(path=path, format=ox.RdfFormat.N_TRIPLES)
    return store


def project_with(path, objects, subject=f"{E}s", relation=f"{E}p"):
    """Each object is to be added for the subject."""
    project = kgvet.Project.create(path / "project", [("Q1", "P1", "Q2")])
    project.import_verdicts([(subject, relation, term, True) for term in objects])
    return project


def test_an_update_repairs_the_graph_once_and_its_reverse_undoes_it(tmp_path):
    old = [(f"{E}{subject}", f"{E}p", term) for subject in ("kept", "gone") for term in OBJECTS]
    project = kgvet.Project.create(tmp_path / "project", old)
    project.export(tmp_path / "before.nt", graph=True)
    project.import_verdicts([(*fact, False) for fact in old[len(OBJECTS) :]])
    project.import_verdicts(
        [("new one", "r", term, True) for term in OBJECTS], reviewer="x\nDROP ALL"
    )
    for name, settings in (
        ("after.nt", {"graph": True}),
        ("do.ru", {}),
        ("undo.ru", {"reverse": True}),
    ):
        project.export(tmp_path / name, **settings)

    store = store_of(tmp_path / "before.nt")
    before, after = set(store), set(store_of(tmp_path / "after.nt"))
    assert len(before) == len(after) == 2 * len(before - after) == 2 * len(OBJECTS)
    for name, expected in (("do", after), ("do", after), ("undo", before), ("undo", before)):
        store.update((tmp_path / f"{name}.ru").read_text())
        assert set(store) == expected
    for reverse, expected in ((False, after - before), (True, before - after)):
        project.export(tmp_path / "patch.nt", reverse=reverse)
        assert set(store_of(tmp_path / "patch.nt")) == expected


def test_terms_go_out_as_they_came_in(tmp_path):
    text = project_with(tmp_path, OBJECTS).rendered("nt", base=f"{E}id/")[0].decode()
    for term in (f"<{OBJECTS[0]}>", *OBJECTS[1:5], f"<{E}id/rdf:type>"):
        assert f"<{E}s> <{E}p> {term} ." in text
    assert f"<{E}id/plain%20id%20%3Cwith%3E%20%7Bsigns%7D%20100%25%20%23é>" in text


def test_the_whole_graph_keeps_its_labels_tags_and_odd_iris(tmp_path):
    lines = [
        '<a:s> <a:p> "x"@en-US .',
        r"<a:s> <a:p> <http://e/c\u007Cd> .",
        '<a:s> <http://www.w3.org/2000/01/rdf-schema#label> "Ah"@de-CH .',
    ]
    (tmp_path / "g.nt").write_text("\n".join(lines))
    data, _ = kgvet.Project.create(tmp_path / "p", tmp_path / "g.nt").rendered("nt", graph=True)
    assert sorted(data.decode().splitlines()) == sorted(lines)


def test_an_empty_patch_is_a_valid_update(tmp_path):
    ox.Store().update(project_with(tmp_path, []).rendered("sparql")[0].decode())


def test_quickstatements_has_wikidatas_syntax(tmp_path):
    values = {
        "http://www.wikidata.org/entity/Q5": "Q5",
        '"Köln"@de': 'de:"Köln"',
        r'"say \"hi\""': '"say "hi""',
        f'"1967-01-17T00:00:00Z"^^<{XSD}dateTime>': "+1967-01-17T00:00:00Z/11",
        f'"-0044"^^<{XSD}gYear>': "-0044-00-00T00:00:00Z/9",
        f'"+1.50"^^<{XSD}decimal>': "+1.50",
        '"12"': '"12"',
        E: f'"{E}"',
    }
    project = project_with(tmp_path, values, "wd:Q42", "P31")
    project.import_verdicts([("Q1", "P1", "Q2", False)])
    project.export(tmp_path / "patch.qs")
    lines = (tmp_path / "patch.qs").read_text().splitlines()
    assert sorted(lines) == sorted(["-Q1\tP1\tQ2", *(f"Q42\tP31\t{v}" for v in values.values())])
    assert b"<http://www.wikidata.org/prop/direct/P1>" in project.rendered("nt", base="wikidata")[0]


@pytest.mark.parametrize(
    ("fact", "format", "message"),
    [
        (("Q1", "P1", "_:b"), "sparql", "blank node"),
        (('"text"', "P1", "Q3"), "nt", "no literal as a subject"),
        (("Q1", "P1", r'"bad \q"'), "nt", "not an RDF literal"),
        (("Q1", "P1", '"x"^^integer'), "sparql", "not an RDF literal"),
        (("Q1", "P1", '"x||Q1|P2|Q3"'), "quickstatements", "line break"),
        (("Q1", "P1", r'"x\n-Q1"'), "quickstatements", "line break"),
        (
            ("Q1", "P1", f'"true"^^<{XSD}boolean>'),
            "quickstatements",
            "it is not a Wikidata id, a text",
        ),
        (("Paris", "P1", "Q3"), "quickstatements", "cannot take Paris"),
        (("Q1", "Q2", "Q3"), "quickstatements", "cannot take Q2"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, fact, format, message):
    project = project_with(tmp_path, fact[2:], *fact[:2])
    with pytest.raises(kgvet.KgvetError, match=message):
        project.export(tmp_path / "patch", format)
    assert not (tmp_path / "patch").exists()
