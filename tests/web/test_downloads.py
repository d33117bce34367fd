"""Each download of the page, read back by a reader that is not kgvet's."""

import csv
import io
import zipfile

import ladybug
import openpyxl
import pandas as pd
import pyshacl
import pytest
import rdflib
from playwright.sync_api import expect

import kgvet
from tests.web.steps import click, downloaded, visit

BASE = "http://example.org/"
FACTS = {("ann", "knows", "bob"), ("bob", "knows", "cy"), ("cy", "knows", "bob")}
FACTS |= {("cy", "knows", "007")}
ADDED, REMOVED = ("bob", "knows", "ann"), ("cy", "knows", "007")
REPAIRED = FACTS - {REMOVED} | {ADDED}
NAMES = {"ann": "Anaïs; “A”, 安", "bob": "=1+1", "cy": "{=2+2}", "007": "1e3"}


@pytest.fixture
def project(tmp_path):
    (nodes := tmp_path / "nodes.csv").write_text("id:ID,:LABEL\n" + ",P\n".join([*NAMES, ""]))
    edges = "".join(f"{s},{o},{r}\n" for s, r, o in sorted(FACTS))
    (tmp_path / "edges.csv").write_text(f":START_ID,:END_ID,:TYPE\n{edges}")
    project = kgvet.Project.create(tmp_path / "p", nodes, tmp_path / "edges.csv", names=NAMES)
    review = project.review(project.add_rule("knows(b, a) => knows(a, b)"))
    review.answer(review.question(ADDED), True, source=f"{BASE}a")
    project.import_verdicts([(*REMOVED, False)])
    project.decide('knows(a, b) => b in ("ann", "bob", "cy")', "accepted")
    return project


def new_store():
    return ladybug.Connection(ladybug.Database(":memory:", max_db_size=1 << 28))


def as_rdf(facts):
    graph = rdflib.Graph()
    for fact in facts:
        graph.add(tuple(rdflib.URIRef(BASE + term) for term in fact))
    return graph


def edges_of(graph):
    facts = (tuple(str(term).removeprefix(BASE) for term in triple[:3]) for triple in graph)
    return {fact for fact in facts if fact[1] == "knows"}


def check_spreadsheets(fetch):
    sheet = openpyxl.load_workbook(io.BytesIO(fetch("xlsx"))).active
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}
    headings, *rows = sheet.values
    added, removed = (dict(zip(headings, row, strict=True)) for row in rows)
    assert rows[0][:7] == ("add", "=1+1", "bob", "knows", "knows", NAMES["ann"], "ann")
    assert added["because"] == f"{NAMES['ann']} –knows→ =1+1"
    assert added["rule"] == "if B –knows→ A, then A –knows→ B"
    assert (added["chance that it is true (%)"], added["source"]) == (100, f"{BASE}a")
    assert [removed[name] for name in ("subject", "object", "object id")] == [
        "{=2+2}",
        "1e3",
        "007",
    ]
    for file, delimiter in (("excel-csv", ","), ("excel-semicolons", ";")):
        data = fetch(file)
        assert data.startswith(b"\xef\xbb\xbf")
        table = list(csv.reader(io.StringIO(data.decode("utf-8-sig")), delimiter=delimiter))
        assert (tuple(table[0]), table[1][1], table[1][5]) == (headings, "'=1+1", NAMES["ann"])


def check_stores(fetch):
    graph = as_rdf(FACTS)
    store = new_store()
    store.execute("CREATE NODE TABLE P(id STRING PRIMARY KEY); CREATE REL TABLE knows(FROM P TO P)")
    for id in NAMES:
        store.execute("CREATE (:P {id: $id})", {"id": id})
    for s, _, o in FACTS:
        store.execute("MATCH (a {id: $s}), (b {id: $o}) CREATE (a)-[:knows]->(b)", {"s": s, "o": o})
    for ending, expected in (("", REPAIRED), ("-undo", FACTS)):
        graph.update(fetch(f"sparql{ending}").decode())
        store.execute(fetch(f"cypher{ending}").decode())
        found = store.execute("MATCH (a)-[r]->(b) RETURN a.id, label(r), b.id").get_all()
        assert edges_of(graph) == set(map(tuple, found)) == expected
    shapes = rdflib.Graph().parse(data=fetch("shacl"), format="turtle")
    assert not pyshacl.validate(as_rdf(FACTS), shacl_graph=shapes)[0]
    assert pyshacl.validate(as_rdf(REPAIRED), shacl_graph=shapes)[0]


def check_tables_and_graphs(fetch, parquet):
    def table(data, separator="\t"):
        return pd.read_csv(io.BytesIO(data), sep=separator, dtype=str)

    def facts(frame):
        return set(frame.iloc[:, :3].itertuples(index=False, name=None))

    assert facts(table(fetch("tsv"))) == facts(table(fetch("verdicts"))) == {ADDED, REMOVED}
    parquet.write_bytes(fetch("parquet"))
    rows = new_store().execute(f"LOAD FROM '{parquet}' RETURN subject, relation, object").get_all()
    assert set(map(tuple, rows)) == {ADDED, REMOVED}
    for file, syntax in (("nt", "nt"), ("nq", "nquads")):
        for name, expected in ((file, {ADDED}), (f"graph-{file}", REPAIRED)):
            found = rdflib.Dataset(default_union=True)
            found.parse(data=fetch(name), format=syntax)
            assert edges_of(found.quads()) == expected
    assert {f for f in facts(table(fetch("graph-tsv"))) if f[1] == "knows"} == REPAIRED
    edges = table(zipfile.ZipFile(io.BytesIO(fetch("original"))).read("edges.csv"), ",")
    assert {(s, r, o) for s, o, r in facts(edges)} == REPAIRED
    assert "knows(b, a) => knows(a, b)" in fetch("rules").decode().splitlines()


def test_every_download_holds_the_patch(page, app, project, tmp_path):
    visit(page, app(project), "results/patch")
    choice = page.get_by_label("Format")
    offered = set(choice.locator("option").evaluate_all("all => all.map(each => each.value)"))

    def fetch(file):
        offered.discard(file)
        choice.select_option(file)
        return downloaded(page)

    choice.select_option("sparql")
    click(page, "Download")
    expect(page.get_by_role("alert")).to_contain_text("Give a base")
    page.get_by_label("Base").fill(BASE)
    check_spreadsheets(fetch)
    check_stores(fetch)
    check_tables_and_graphs(fetch, tmp_path / "patch.parquet")
    assert fetch("quickstatements") == b""
    assert downloaded(page, "Download those").decode().count("no Wikidata id") == 2
    choice.select_option("cypher")
    page.get_by_label("Key").fill("code")
    assert b"`code`" in downloaded(page)
    assert not offered
