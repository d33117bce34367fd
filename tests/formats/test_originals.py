"""The repaired graph in the layout that it came in."""

import io
import json

import networkx as nx
import polars as pl
import pytest

import kgvet
from kgvet.graph.terms import XSD

AGE = f'"{{}}"^^<{XSD}integer>'
CHANGES = [
    ("1", "R", "2", False),
    ("3", "R", "1", True),
    ("1", "age", AGE.format(7), False),
    ("1", "age", AGE.format(8), True),
    ("2", "age", AGE.format(9), True),
]
NODES = [("1", "A", 'Ann, "A"\nSmith', 7), ("2", "A", "Bo", None), ("3", "B", "Cy", 5)]
EDGES = [("1", "R", "2", "x"), ("2", "R", "3", "y"), ("1", "R", "2", "z")]


def table(rows, headings):
    return pl.DataFrame(rows, headings.split(), orient="row")


def parquet(frame):
    frame.write_parquet(data := io.BytesIO())
    return data.getvalue()


def graphml():
    graph = nx.MultiDiGraph()
    for id, label, name, age in NODES:
        graph.add_node(id, labelV=label, name=name, **({"age": age} if age else {}))
    graph.add_edges_from((s, o, {"labelE": r, "note": note}) for s, r, o, note in EDGES)
    nx.write_graphml(graph, data := io.BytesIO())
    return data.getvalue()


def apoc_json():
    nodes = (
        {"type": "node", "id": id, "labels": [label], "properties": {"name": name, "age": age}}
        for id, label, name, age in NODES
    )
    edges = (
        {"type": "relationship", "id": str(at), "label": r, "start": {"id": s}, "end": {"id": o}}
        for at, (s, r, o, _) in enumerate(EDGES)
    )
    return "".join(json.dumps(record) + "\n" for record in (*nodes, *edges))


PLAIN = table(NODES, "id type name age"), table(EDGES, "source label target note")
APOC = table(NODES, "_id _labels name age").with_columns(_labels=":" + pl.col("_labels"))
LAYOUTS = {
    "gremlin": [
        ("n.csv", table(NODES, "~id ~label name age:int").write_csv(line_terminator="\r\n")),
        ("e.csv", table(EDGES, "~from ~label ~to note").with_row_index("~id", 10).write_csv()),
    ],
    "headers apart": [
        ("n_header.csv", "id:ID;:LABEL;name;age:int\n"),
        ("n.csv", table(NODES, "a b c d").write_csv(separator=";", include_header=False)),
        ("e.tsv", table(EDGES, ":START_ID :TYPE :END_ID note").write_csv(separator="\t").rstrip()),
    ],
    "apoc": [
        (
            "a.csv",
            pl.concat([APOC, table(EDGES, "_start _type _end n")], how="diagonal").write_csv(),
        )
    ],
    "apoc json": [("a.json", apoc_json())],
    "json": [("g.json", json.dumps({"nodes": PLAIN[0].to_dicts(), "links": PLAIN[1].to_dicts()}))],
    "parquet": [("n.parquet", parquet(PLAIN[0])), ("e.parquet", parquet(PLAIN[1]))],
    "graphml": [("g.graphml", graphml())],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_repaired_files_load_as_the_graph_with_its_patch(load, tmp_path, layout):
    project = load(*LAYOUTS[layout])
    for name, _ in LAYOUTS[layout]:
        (tmp_path / name).unlink()
    project.import_verdicts(CHANGES)
    assert len(project.export(tmp_path / "out", "original", graph=True)) == len(CHANGES)

    names = [name for name, _ in LAYOUTS[layout]]
    assert sorted(each.name for each in (tmp_path / "out").iterdir()) == sorted(names)
    again = kgvet.Project.create(tmp_path / "again", *(tmp_path / "out" / name for name in names))
    added, removed = ({each[:3] for each in CHANGES if each[3] is true} for true in (True, False))
    assert set(again.facts().rows()) == set(project.facts().rows()) - removed | added
    assert again.names().table.equals(project.names().table)


def test_other_lines_stay_as_they_are_and_a_new_edge_gets_an_id(load_once, tmp_path):
    nodes = '# Kept\r\n~id,~label,age:int\r\n"1", A;B ,7\r\n2,A,\r\n3,B,5\r\n'
    project = load_once(("n.csv", nodes), LAYOUTS["gremlin"][1])
    project.import_verdicts(
        [*CHANGES[:2], ("2", "type", "B", True), ("3", "age", AGE.format(6), True)]
    )
    (tmp_path / "out").mkdir()
    project.export(tmp_path / "out", graph=True)
    assert (tmp_path / "out/n.csv").read_bytes().decode() == nodes.replace("2,A,", "2,A;B,")
    assert (tmp_path / "out/e.csv").read_text().splitlines()[1:] == ["11,2,R,3,y", "13,3,R,1,"]
    assert "its cell is taken" in (tmp_path / "out/set-aside.tsv").read_text()
    with pytest.raises(kgvet.KgvetError, match="loaded from"):
        project.export(tmp_path, graph=True)


def test_a_new_row_describes_its_ends_as_the_others_do(load_once, tmp_path):
    text = "relation,x_index,x_name,y_index,y_name\nr,0,alder,1,marsh\nr,2,birch,3,heath\n"
    project = load_once(("kg.csv", text))
    project.import_verdicts([("0", "r", "3", True)])
    project.export(tmp_path / "new.csv", "original", graph=True)
    assert (tmp_path / "new.csv").read_text() == text + "r,0,alder,3,heath\n"


def test_networkx_reads_the_repaired_graphml(load_once, tmp_path):
    project = load_once(*LAYOUTS["graphml"])
    project.import_verdicts(CHANGES)
    project.export(tmp_path / "new.graphml", graph=True)
    graph = nx.read_graphml(tmp_path / "new.graphml")
    assert sorted(graph.edges(data="labelE")) == [("2", "3", "R"), ("3", "1", "R")]
    assert dict(graph.nodes(data="age")) == {"1": 8, "2": 9, "3": 5}


def test_a_changed_value_takes_its_own_label_and_a_negated_row_stays(load_once, tmp_path):
    wide = "x,xLabel,born,bornLabel\na:1,Ada,a:2,Paris\na:3,Bo,a:4,Rome\n"
    kgx = "subject,predicate,object,negated\na:1,r,a:3,False\na:1,r,a:3,True\n"
    project = load_once(("q.csv", wide), ("k.csv", kgx))
    changes = (
        ("a:1", "born", "a:2", False),
        ("a:1", "born", "a:4", True),
        ("a:1", "r", "a:3", False),
    )
    project.import_verdicts(changes)
    project.export(tmp_path / "out", "original", graph=True)
    assert (tmp_path / "out/q.csv").read_text() == wide.replace("a:2,Paris", "a:4,Rome")
    assert (tmp_path / "out/k.csv").read_text() == kgx.replace("a:1,r,a:3,False\n", "")


def test_a_change_that_the_file_does_not_take_is_set_aside(load_once, tmp_path):
    edge = {"subject": "a", "relation": "r", "object": "b"}
    project = load_once(("g.json", json.dumps([{"text": "Hm.", "triples": edge}])))
    project.import_verdicts([("a", "r", "b", False), ("b", "r", "a", True)])
    assert project.export(tmp_path / "new.json", graph=True)["action"].to_list() == ["add"]
    assert "text" not in json.loads((tmp_path / "new.json").read_text())[1]
