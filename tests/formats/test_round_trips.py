"""What kgvet writes reads back exactly, and the repaired graph lacks nothing that came in."""

import csv
from tempfile import mkdtemp

import numpy as np
import pyoxigraph as ox
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import kgvet
from kgvet.formats.sources import read_facts
from kgvet.graph.spellings import quoted
from kgvet.graph.terms import XSD

E = "http://example.org/"
PIECES = [*"\"',;|\t\n\r .#=+-@<>\\a7é\ufeff\u00a0", "@en", "<b>", "</b>", "subject", "NA", "_:"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)
literals = st.tuples(texts.map(quoted), st.sampled_from(["", "@en", f"^^<{XSD}token>"]))
terms = (texts | literals.map("".join)).filter(str.strip)
graphs = st.lists(st.tuples(terms, terms, terms), min_size=1, max_size=4)


@pytest.mark.parametrize("format", ["tsv", "csv", "parquet"])
@given(facts=graphs, reviewer=texts.map(lambda text: f"r{text}r"))
@example(facts=[("a", "r", '"Liberty, equality,"@en'), ("a", "r", '"x"@en')], reviewer="ann")
@example(facts=[("<b>x</b>", "r", "<b>x</b>")], reviewer="ann")
@settings(max_examples=40)
def test_graphs_patches_verdicts_and_vectors_read_back(tmp_path, format, facts, reviewer):
    project = kgvet.Project.create(mkdtemp(dir=tmp_path), facts)
    facts, path = sorted(project.facts().rows()), tmp_path / f"out.{format}"
    project.export(path, graph=True, overwrite=True)
    other = kgvet.Project.create(mkdtemp(dir=tmp_path), path)
    assert sorted(other.facts().rows()) == facts

    project.import_verdicts([(*fact, False) for fact in facts], reviewer)
    project.export_verdicts(path)
    other.import_verdicts(path)
    assert other.verdicts().equals(project.verdicts())
    project.export(path)
    assert sorted(read_facts([path]).rows()) == facts

    entities = sorted({term for fact in facts for term in fact[::2]})
    project.load_vectors(entities, np.random.default_rng(0).random((len(entities), 2)))
    project.export_vectors(*(files := [tmp_path / "t.tsv", tmp_path / "m.npy"]), overwrite=True)
    other.load_vectors(*files)
    np.testing.assert_equal(other.vectors(), project.vectors())


@pytest.mark.parametrize("format", ["txt", "json"])
@given(facts=graphs)
@settings(max_examples=25)
def test_rules_read_back(tmp_path, format, facts):
    project, other = (kgvet.Project.create(mkdtemp(dir=tmp_path), facts) for _ in range(2))
    project.mine(constants=True, min_support=1, min_confidence=0, max_atoms=2)
    project.export_rules(path := tmp_path / f"rules.{format}", overwrite=True)
    if len(project.rules()):
        other.import_rules(path)
    assert set(other.rules()["id"]) == set(project.rules()["id"])


def test_the_repaired_table_keeps_its_columns_and_parallel_edges(tmp_path):
    rows = [
        ["id", "subject", "predicate", "object", "since"],
        ["e1", "ann", "knows", "bo", "007"],
        ["e2", "ann", "knows", "bo", "2001"],
        ["e3", "bo", "knows", "cy", "1999"],
        ["e4", "bo", "knows", "cy", ""],
    ]
    (tmp_path / "g.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    project = kgvet.Project.create(tmp_path / "p", tmp_path / "g.csv")
    project.import_verdicts([("bo", "knows", "cy", False), ("cy", "knows", "ann", True)])
    written = project.render("csv", graph=True).data.decode().splitlines()
    assert list(csv.reader(written)) == [*rows[:3], ["", "cy", "knows", "ann", ""]]


TRIG = f"""@prefix : <{E}> .
:ann :knows :cy .
:public {{ :ann :knows :bo ; :born :rome . :bo :born :oslo ; :knows :cy . }}
:private {{ :ann :knows :bo ; :has :flu . :bo :has :gout . }}
"""


def quads(data, format):
    (store := ox.Store()).load(data, format)
    return store


def quad(text):
    return ox.Quad(*(ox.NamedNode(E + word) for word in text.split()))


@pytest.mark.parametrize("format", [ox.RdfFormat.TRIG, ox.RdfFormat.N_QUADS], ids=str)
def test_each_change_is_made_in_its_named_graphs(tmp_path, format):
    store = quads(TRIG, ox.RdfFormat.TRIG)
    store.dump(dump := tmp_path / f"g.{format.file_extension}", format)
    project = kgvet.Project.create(tmp_path / "p", dump)
    said = {"ann knows bo": False, "ann knows cy": False, "bo has flu": True, "bo knows ann": True}
    project.import_verdicts([(*(E + w for w in text.split()), v) for text, v in said.items()])

    before = set(store)
    after = before - set(map(quad, ["ann knows bo public", "ann knows bo private", "ann knows cy"]))
    after |= {quad("bo has flu private"), quad("bo knows ann public")}
    for reverse, expected in ((False, after), (True, before)):
        store.update(project.render("sparql", reverse=reverse).data.decode())
        assert set(store) == expected
    assert set(quads(project.render(format.file_extension, graph=True).data, format)) == after
    for graph in (False, True):
        with pytest.raises(kgvet.KgvetError, match="would merge the named graphs"):
            project.render("nt", graph=graph)

    store.update(project.render("sparql", into=f"{E}inbox").data.decode())
    assert set(store) - before == {quad("bo has flu inbox"), quad("bo knows ann inbox")}


def test_an_addition_does_not_bring_a_private_term_into_another_graph(tmp_path):
    (tmp_path / "g.trig").write_text(f"{TRIG} :private {{ :spy :knows :ann }}")
    project = kgvet.Project.create(tmp_path / "p", tmp_path / "g.trig")
    project.import_verdicts([(":ann", ":knows", ":spy", True)])
    assert project.patch()["graphs"].to_list() == [[f"{E}private"]]


def test_a_property_graphs_bare_edge_table_goes_back_as_it_came(tmp_path):
    (tmp_path / "g.csv").write_text(text := ":START_ID,:END_ID,:TYPE\na,b,PAID\na,b,PAID\n")
    project = kgvet.Project.create(tmp_path / "p", tmp_path / "g.csv")
    assert project.render("csv", graph=True).data.decode() == text
