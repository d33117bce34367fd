"""Patches in RDF, applied by Oxigraph; and in QuickStatements."""

import pyoxigraph as ox
import pytest

import kgvet
from kgvet.formats.sources import read_facts
from kgvet.graph.terms import XSD

E, WD = "http://example.org/", "http://www.wikidata.org/entity/"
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
    project.import_verdicts([(subject, relation, term, True) for term in objects], new_terms=True)
    return project


def test_an_update_repairs_the_graph_once_and_its_reverse_undoes_it(tmp_path):
    old = [(f"{E}{subject}", f"{E}p", term) for subject in ("kept", "gone") for term in OBJECTS]
    project = kgvet.Project.create(tmp_path / "project", old)
    project.export(tmp_path / "before.nt", graph=True, base=f"{E}id/")
    project.import_verdicts([(*fact, False) for fact in old[len(OBJECTS) :]])
    project.import_verdicts(
        [("new one", "r", term, True) for term in OBJECTS], reviewer="x\nDROP ALL", new_terms=True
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


def test_an_iri_of_any_scheme_is_removed_as_it_came_whatever_the_base(tmp_path):
    objects = ["tel:+1-555", "geo:48.2,16.3", "mailto:a@b.c", "isbn:123", "x-own:thing"]
    (tmp_path / "g.nt").write_text("".join(f"<{E}s> <{E}p> <{each}> .\n" for each in objects))
    project = kgvet.Project.create(tmp_path / "p", tmp_path / "g.nt")
    project.import_verdicts([(*fact, False) for fact in project.facts().rows()])
    store = store_of(tmp_path / "g.nt")
    store.update(project.render("sparql", base=f"{E}id/").data.decode())
    assert len(store) == 0


def test_an_iri_that_a_table_has_in_brackets_gets_no_base(tmp_path):
    (tmp_path / "g.tsv").write_text("ann\twrote\t<doi:10.1/x>\nann\twrote\tbook:7\n")
    project = kgvet.Project.create(tmp_path / "p", tmp_path / "g.tsv")
    text = project.render("nt", graph=True, base=E).data.decode()
    assert [line.split()[2] for line in text.splitlines()] == [f"<{E}book:7>", "<doi:10.1/x>"]


def test_plain_ids_need_a_base_once_unless_they_are_wikidatas(tmp_path):
    plain = kgvet.Project.create(tmp_path / "plain", [("ann", "knows", "bo")])
    plain.import_verdicts([("bo", "knows", "ann", True)])
    with pytest.raises(kgvet.KgvetError, match="--base"):
        plain.export(tmp_path / "patch.ru")
    with pytest.raises(kgvet.KgvetError, match=f"Did you mean {E}"):
        plain.export(tmp_path / "patch.ru", base=E[:-1])
    assert not (tmp_path / "patch.ru").exists()
    first = plain.render("nt", base=E).data
    assert f"<{E}bo> <{E}knows> <{E}ann> .".encode() in first
    assert kgvet.Project.open(plain.path).render("nt").data == first

    text = project_with(tmp_path, ["Q5"], "Q42", "P31").render("nt").data.decode()
    assert f"<{WD}Q42> <http://www.wikidata.org/prop/direct/P31> <{WD}Q5> ." in text


def test_quickstatements_has_wikidatas_syntax(tmp_path):
    values = {
        f"{WD}Q5": "Q5",
        f"{WD}L7-S2": "L7-S2",
        '"Köln"@de': 'de:"Köln"',
        r'"say \"hi\""': '"say "hi""',
        f'"1967-01-17T00:00:00Z"^^<{XSD}dateTime>': "+1967-01-17T00:00:00Z/11",
        f'"1066"^^<{XSD}gYear>': "+1066-00-00T00:00:00Z/9",
        "^1967-00-00T00:00:00Z/9": "+1967-00-00T00:00:00Z/9",
        "+1.50Q11573": "+1.50U11573",
        "http://commons.wikimedia.org/wiki/Special:FilePath/A%20cat.jpg": '"A cat.jpg"',
        '"12"': '"12"',
        E: f'"{E}"',
    }
    project = project_with(tmp_path, values, "wd:Q42", "P31")
    project.import_verdicts([("Q1", "P1", "Q2", False)])
    project.export(tmp_path / "patch.qs")
    lines = (tmp_path / "patch.qs").read_text().splitlines()
    added = (f"Q42\tP31\t{value}\tS887\tQ408386" for value in values.values())
    assert sorted(lines) == sorted(["-Q1\tP1\tQ2", *added])
    with pytest.raises(kgvet.KgvetError, match="cannot undo"):
        project.export(tmp_path / "undo.qs", reverse=True)


@pytest.mark.parametrize(
    ("fact", "format", "reason"),
    [
        (("Q1", "P1", "_:b"), "sparql", "blank node"),
        (('"text"', "P1", "Q3"), "nt", "no literal as a subject"),
        (("Q1", "P1", r'"bad \q"'), "nt", "not an RDF literal"),
        (("Q1", "P1", '"x"^^integer'), "sparql", "not an RDF literal"),
        (("Q1", "P1", '"x||Q1|P2|Q3"'), "qs", "line break"),
        (("Q1", "P1", r'"x\n-Q1"'), "qs", "line break"),
        (("Q1", "P1", f'"true"^^<{XSD}boolean>'), "qs", "no Wikidata id, text"),
        (("Q1", "P1", f'"1967-01-01T00:00:00Z"^^<{XSD}dateTime>'), "qs", "whole month, year"),
        (("Q1", "P1", f'"-0044"^^<{XSD}gYear>'), "qs", "before the common era"),
        (("Q1", "P1", f'"1492-10-12"^^<{XSD}date>'), "qs", "Julian"),
        (("Q1", "P1", f'"+1.50"^^<{XSD}decimal>'), "qs", "unit"),
        (("Q1", "P1", "http://www.wikidata.org/.well-known/genid/0a"), "qs", "unknown value"),
        (("Paris", "P1", "Q3"), "qs", "Paris is no Wikidata id"),
        (("Q1", "Q2", "Q3"), "qs", "Q2 is no Wikidata property"),
    ],
)
def test_a_row_that_a_format_cannot_hold_is_set_aside(tmp_path, fact, format, reason):
    project = project_with(tmp_path, fact[2:], *fact[:2])
    project.import_verdicts([("Q2", "P1", "Q1", True)])
    assert project.export(tmp_path / "patch", format)[:, :3].rows() == [("Q2", "P1", "Q1")]
    aside = tmp_path / "patch.set-aside.tsv"
    assert read_facts([aside]).rows() == [fact]
    assert reason in aside.read_text()

    project.import_verdicts([(*fact, False)])
    project.export(tmp_path / "patch", format)
    assert not aside.exists()
