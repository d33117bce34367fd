"""Patches as Cypher, run on a real engine."""

import ladybug
import polars as pl
import pytest

import kgvet
from kgvet.graph.terms import XSD

IDS = ["1", "it's", 'say "x"', "back\\", "a\nb", "'}) DETACH DELETE a //", "\\u0027", "é;$x`"]
EDGE = "knows; well"


@pytest.fixture
def store():
    connection = ladybug.Connection(
        ladybug.Database(":memory:", buffer_pool_size=1 << 27, max_db_size=1 << 30)
    )
    connection.execute("CREATE NODE TABLE Person(id STRING PRIMARY KEY, age INT64, motto STRING)")
    connection.execute(
        f"CREATE REL TABLE `{EDGE}`(FROM Person TO Person, since INT64, note STRING)"
    )
    return connection


def contents(store):
    nodes = store.execute("MATCH (a) RETURN a.id, a.age, a.motto").get_all()
    edges = store.execute("MATCH (a)-[r]->(b) RETURN a.id, b.id, r.since, r.note").get_all()
    return sorted(map(tuple, nodes), key=str), sorted(map(tuple, edges), key=str)


def test_a_patch_and_its_reverse_run_twice_with_any_text(store, tmp_path):
    nodes = [(id, 30 + at, "hi" if at else None) for at, id in enumerate(IDS)]
    edges = [(IDS[0], id, 1990 + at, id) for at, id in enumerate(IDS[1:])] + [
        *[(IDS[0], IDS[1], 7, "twin")] * 3
    ]
    for row in nodes:
        store.execute(
            "CREATE (:Person {id: $1, age: $2, motto: $3})", dict(zip("123", row, strict=True))
        )
    for row in edges:
        create = f"CREATE (a)-[:`{EDGE}` {{since: $3, note: $4}}]->(b)"
        store.execute(
            f"MATCH (a:Person {{id: $1}}), (b:Person {{id: $2}}) {create}",
            dict(zip("1234", row, strict=True)),
        )
    before = contents(store)

    tables = (
        pl.DataFrame(nodes, ["id:ID", "age:int", "motto"], orient="row").with_columns(
            pl.lit("Person").alias(":LABEL")
        ),
        pl.DataFrame(
            edges, [":START_ID", ":END_ID", "since:int", "note"], orient="row"
        ).with_columns(pl.lit(EDGE).alias(":TYPE")),
    )
    for name, table in zip("ne", tables, strict=True):
        table.write_csv(tmp_path / f"{name}.csv")
    project = kgvet.Project.create(tmp_path / "project", tmp_path / "n.csv", tmp_path / "e.csv")
    project.import_verdicts(
        [
            *((IDS[0], EDGE, id, False) for id in IDS[1:]),
            *((id, EDGE, IDS[0], True) for id in IDS[1:]),
            *((IDS[1], "age", f'"{age}"^^<{XSD}integer>', age == 50) for age in (31, 50)),
            (IDS[0], "motto", r'"a\\ \"b\" ' + "'c'\"", True),
            (IDS[2], "motto", '"a second one"', True),
        ]
    )
    nodes[:2] = (IDS[0], 30, "a\\ \"b\" 'c'"), (IDS[1], 50, "hi")
    after = sorted(nodes, key=str), sorted(((id, IDS[0], None, None) for id in IDS[1:]), key=str)
    for reverse, expected in ((False, after), (True, before)):
        data, _, set_aside = project.render("cypher", reverse=reverse)
        assert set_aside["object"].to_list() == ['"a second one"']
        for _ in range(2):
            store.execute(data.decode())
            assert contents(store) == expected


def test_nodes_are_found_by_the_key_that_their_file_or_the_user_names(load_once):
    def statement(*files, **settings):
        project = load_once(*files)
        project.import_verdicts([(*project.facts().filter(relation="R").row(0), False)])
        return project.render("cypher", **settings).data.decode()

    neo4j = [
        ("p.csv", "personId:ID(P),code,:LABEL\n1,x,Person\n"),
        ("m.csv", "movieId:ID(M),code,:LABEL\n1,y,Movie\n"),
        ("r.csv", ":START_ID(P),:END_ID(M),:TYPE\n1,1,R\n"),
    ]
    form = "MATCH (a:`Person` {{{}}})-[r:`R`]->(b:`Movie` {{{}}}) DELETE r;\n".format
    assert statement(*neo4j) == form("`personId`: '1'", "`movieId`: '1'")
    assert statement(*neo4j, key="n:int") == form("`n`: 1", "`n`: 1")
    assert statement(*neo4j, key="code") == form("`code`: 'x'", "`code`: 'y'")

    apoc = "_id,_labels,name,_start,_end,_type\n0,:Person,Al,,,\n1,:Movie,{},,,\n,,,0,1,R\n".format
    assert statement(("a.csv", apoc("Heat"))) == form("`name`: 'Al'", "`name`: 'Heat'")
    with pytest.raises(kgvet.KgvetError, match="--key"):
        statement(("a.csv", apoc("")))


def test_a_name_that_could_end_its_quotes_is_set_aside(tmp_path):
    project = kgvet.Project.create(
        tmp_path, [("a", name, "b") for name in ("x`]->() //", "x\\u0060")]
    )
    project.import_verdicts([(*fact, False) for fact in project.facts().rows()])
    data, _, set_aside = project.render("cypher")
    assert (data, len(set_aside)) == (b"", 2)


def test_a_node_that_loses_its_label_is_not_taken_for_one_with_the_same_id(load_once):
    project = load_once(
        ("p.csv", "id:ID(P),:LABEL\n1,Person\n2,Actor\n"), ("m.csv", "id:ID(M),:LABEL\n1,Movie\n")
    )
    project.import_verdicts([("P:1", "type", "Person", False), ("P:1", "type", "Actor", True)])
    assert len(project.render("cypher").set_aside) == 2


@pytest.mark.parametrize(
    "file",
    [
        ("e.csv", ":START_ID,:END_ID,:TYPE,roles:string[],code\n1,2,R,Neo;Tom,123\n"),
        (
            "e.json",
            '{"type": "relationship", "label": "R", "start": {"id": "1"}, "end": {"id": "2"}, '
            '"properties": {"roles": ["Neo", "Tom"], "code": "123"}}',
        ),
    ],
)
def test_the_reverse_keeps_lists_and_texts_what_they_were(load_once, file):
    project = load_once(file)
    project.import_verdicts([("1", "R", "2", False)])
    text = project.render("cypher", reverse=True, key="id").data.decode()
    assert "[:`R` {`roles`: ['Neo', 'Tom'], `code`: '123'}]" in text


def test_each_label_of_apocs_export_has_its_own_key(load_once):
    text = (
        "_id,_labels,name,title,type,_start,_end,_type\n0,:Person,Al,,a,,,\n1,:Movie,,Heat,b,,,\n"
    )
    project = load_once(("a.csv", text + ",,,,,0,1,R\n"))
    project.import_verdicts([("0", "R", "1", False), ("0", "type", '"a"', False)])
    assert project.render("cypher", reverse=True).data.decode().splitlines() == [
        "MATCH (a:`Person` {`name`: 'Al'}), (b:`Movie` {`title`: 'Heat'}) MERGE (a)-[:`R`]->(b);",
        "MATCH (a:`Person` {`name`: 'Al'}) WHERE a.`type` IS NULL SET a.`type` = 'a';",
    ]
    assert project.render("cypher", key="absent").data == b""
