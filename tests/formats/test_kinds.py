"""JSON, GraphML, workbooks, folders and other encodings; and the files that are not read."""

import datetime
import gzip
import io
import json

import networkx as nx
import pytest
import xlsxwriter

import kgvet
from kgvet.graph.terms import XSD

TRIPLES = [("alder", "growsIn", "marsh"), ("birch", "growsIn", "heath"), ("alder", "shades", "elm")]


def facts(project):
    return set(project.facts().rows())


def records(*keys):
    return [dict(zip(keys, triple, strict=True)) for triple in TRIPLES]


def json_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def workbook(**sheets):
    with xlsxwriter.Workbook(data := io.BytesIO(), {"default_date_format": "d/m/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return data.getvalue()


def graphml(graph):
    nx.write_graphml(graph, data := io.BytesIO())
    return data.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(TRIPLES),
        json.dumps([("subject", "predicate", "object"), *TRIPLES], indent=1),
        json.dumps(
            [records("head", "relation", "tail")[:2], [], records("head", "relation", "tail")[2:]]
        ),
        json.dumps(
            {"version": 2, "found": records("source", "type", "target"), "tags": ["a", "b"]}
        ),
        json.dumps({"graph": {"edges": records("from", "label", "to")}}, indent=2),
        json.dumps(
            {"elements": {"edges": [{"data": r} for r in records("source", "label", "target")]}}
        ),
        json.dumps(
            [
                {"source": {"id": s, "type": "T"}, "type": r, "target": {"id": o}}
                for s, r, o in TRIPLES
            ]
        ),
        json_lines(records("subject", "predicate", "object")),
        json_lines({"text": "A sentence.", "triples": [triple]} for triple in TRIPLES),
        "\ufeff" + json_lines(TRIPLES).replace("\n", "\r\n\r\n"),
    ],
    ids=range(10),
)
def test_json_gives_its_triples_however_they_are_nested(load, text):
    assert facts(load(("g.json", text))) == set(TRIPLES)


def test_the_nodes_of_kgx_and_apoc_in_json_keep_their_types(load):
    kgx = {
        "nodes": [{"id": "W:1", "name": "Alder", "category": ["b:Tree", "b:Thing"]}],
        "edges": [
            {"subject": "W:1", "predicate": "r", "object": o, "negated": o == "x"} for o in "xy"
        ],
    }
    project = load(("kgx.json.gz", gzip.compress(json.dumps(kgx).encode())))
    assert facts(project) == {
        ("W:1", "type", "b:Tree"),
        ("W:1", "type", "b:Thing"),
        ("W:1", "r", "y"),
    }
    assert project.names().name("W:1") == "Alder"

    apoc = [
        {"type": "node", "id": "0", "labels": ["T"], "properties": {"age": 7, "type": "x"}},
        {"type": "relationship", "id": "5", "label": "R", "properties": {"age": 1, "to": "z"}}
        | {"start": {"id": "0"}, "end": {"id": "1"}},
    ]
    assert facts(load(("apoc.json", json_lines(apoc)))) == {
        *(("0", "type", "T"), ("0", "type", '"x"'), ("0", "R", "1")),
        ("0", "age", f'"7"^^<{XSD}integer>'),
    }


def test_sparqls_json_results_are_a_query_download(load):
    row = {"x": {"type": "uri", "value": "http://e.org/a"}}
    row["xLabel"] = {"type": "literal", "value": "Alder", "xml:lang": "en"}
    row["age"] = {"type": "literal", "value": "7", "datatype": f"{XSD}decimal"}
    project = load(
        ("q.json", json.dumps({"head": {"vars": [*row]}, "results": {"bindings": [row]}}))
    )
    assert facts(project) == {("http://e.org/a", "age", f'"7"^^<{XSD}decimal>')}
    assert project.names().name("http://e.org/a") == "Alder"


def test_graphml_as_networkx_writes_it(load_once):
    graph = nx.MultiDiGraph(node_default={"wild": True})
    graph.add_node("alder", labelV="Tree", name="Black & alder", height=20)
    graph.add_edges_from((s, o, {"labelE": r, "source": "web"}) for s, r, o in TRIPLES)
    project = load_once(("g.xml", graphml(graph)))
    own = {("alder", "type", "Tree"), ("alder", "height", f'"20"^^<{XSD}integer>')}
    assert facts(project) == {*TRIPLES, *own}
    assert project.names().name("alder") == "Black & alder"


def test_a_workbook_gives_each_sheet_that_has_a_header(load):
    edges = [
        ["My wood"],
        [],
        ["Head", "Relation", "Tail"],
        *TRIPLES,
        [7, "felled", datetime.date(2020, 1, 2)],
    ]
    nodes = [["id", "name", "type"], ["alder", "Alder", "Tree"]]
    project = load(("g.xlsx", workbook(about=[["Made", "by", "me"]], edges=edges, nodes=nodes)))
    assert facts(project) == {*TRIPLES, ("7", "felled", "2020-01-02"), ("alder", "type", "Tree")}
    assert project.status()["graph"]["remarks"][0].endswith("left out: about.")
    assert facts(load(("h.xlsx", workbook(only=TRIPLES)))) == set(TRIPLES)


def test_a_folder_gives_its_splits_or_openkes_or_all_its_files(tmp_path):
    def folder(name, files):
        (tmp_path / name).mkdir()
        for file, text in files.items():
            (tmp_path / name / file).write_text(text)
        return facts(kgvet.Project.create(tmp_path / f"{name}-project", tmp_path / name))

    a, b, c = ("\t".join(triple) + "\n" for triple in TRIPLES)
    splits = {"train.txt": a, "valid.txt": b, "test.txt": c, "test_negatives.txt": "x\ty\tz\n"}
    assert folder("splits", splits) == set(TRIPLES)
    assert folder("loose", {"a.tsv": a, "b.tsv": b + c, "README.txt": "Read me"}) == set(TRIPLES)
    openke = {"entity2id.txt": "2\nold oak\t0\nfen\t1\n", "relation2id.txt": "1\nin\t0\n"}
    assert folder("openke", openke | {"train2id.txt": "1\n0 1 0\n"}) == {("old oak", "in", "fen")}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_takes_an_option_which_spares_a_later_dump_in_utf8(
    load_once, tmp_path, encoding
):
    file = "g.csv", "érable;pousse;forêt\n".encode(encoding)
    with pytest.raises(kgvet.KgvetError, match=f"--encoding {encoding}"):
        load_once(file)
    project = load_once(file, encoding=encoding)
    for later in (encoding, "utf-8"):
        (tmp_path / "g.csv").write_bytes("érable;pousse;forêt\n".encode(later))
        project.load(tmp_path / "g.csv")
        assert facts(project) == {("érable", "pousse", "forêt")}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.ttl", "<a:s> <a:p> <a:o> . << <a:s> <a:p> <a:x> >> <a:since> 1990 ."),
        ("g.ttl", "<a:s> <a:p> <a:o> {| <a:since> 1990 |} ."),
        ("g.ttl", "<a:s> <a:p> <a:o> . <a:bo> <a:says> << <a:s> <a:p> <a:x> >> ."),
        ("g.nt", '<a:s> <a:p> <a:o> .\n<< <a:s> <a:p> <a:o> >> <a:since> "1990" .\n'),
        ("g.nt", "<a:s> <a:p> <a:o> .\n<a:bo> <a:says> <<( <a:s> <a:p> <a:x> )>> .\n"),
    ],
)
def test_rdf_star_keeps_its_plain_triples(load, name, text):
    project = load((name, text))
    assert facts(project) == {("a:s", "a:p", "a:o")}
    assert project.status()["graph"]["left_out"] == {"annotation": 1}


def test_the_summary_counts_the_iris_that_the_strict_parser_refuses(load_once):
    iris = ["a:fine%20é", "a:b c", "a:100%", "a:{x}", "relative", "http://e.org/a#b#c"]
    text = "".join(f"<a:s> <a:p> <{iri}> .\n" for iri in iris)
    assert load_once(("g.nt", text)).status()["graph"]["invalid_iris"] == 5


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "g.owl",
            '<?xml version="1.0"?>\n<!-- a > b -->\n<Ontology xmlns="x"/>',
            "OWL/XML.*Turtle",
        ),
        ("g.owl", "Prefix(:=<http://e.org/>)\nOntology(", "functional"),
        ("g.txt", "format-version: 1.2\n\n[Term]\nid: GO:1\n", "OBO"),
        ("g.csv", "<!DOCTYPE html>\n<html>a,b,c", "web page"),
        ("g.txt", "a,b,c\n" + "Some prose, and more of it.\n" * 5, "Most lines"),
        ("g.nt", "@prefix : <a:> .\n:a :b :c ;\n :d :e .\n<a:s> <a:p> <a:o> .\n", "--format ttl"),
        ("g.json", json.dumps(TRIPLES)[:-9], "cut short"),
        ("g.json", '{"name": "x"}', "no list of edges"),
        ("g.json", '{"edges": [{"a": 1, "b": 2}]}', "cannot tell which"),
        (
            "g.jsonld",
            '{"@context": "http://127.0.0.1:1/c", "@id": "a:s", "p": 1}',
            "no remote context",
        ),
        ("g.graphml", graphml(nx.path_graph(3))[:-12], "cut short"),
        ("g.graphml", graphml(nx.path_graph(3)), "--relation"),
        ("g.xlsx", workbook(a=TRIPLES)[:-90], "not a whole workbook"),
        ("train2id.txt", "3\n0 1 0\n1 2 0\n", "has 3 facts, and has 2"),
    ],
    ids=range(14),
)
def test_what_cannot_be_read_is_named_and_is_never_skipped_through(
    load_once, name, content, message, skip
):
    with pytest.raises(kgvet.KgvetError, match=message) as refusal:
        load_once((name, content), skip_bad_lines=skip)
    assert "--skip-bad-lines" not in str(refusal.value)
