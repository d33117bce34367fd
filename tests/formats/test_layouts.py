"""Tables as each tool lays them out, and those that could be misread."""

import random

import polars as pl
import pytest

import kgvet
from kgvet.graph.terms import XSD

E = "http://example.org/"


def facts(project):
    return set(project.facts().rows())


def lines(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def random_graph(entities, relations, size, term="e{}".format, relation="r{}".format):
    rng = random.Random(entities)
    draw = rng.randrange
    return sorted(
        {
            (term(draw(entities)), relation(draw(relations)), term(draw(entities)))
            for _ in range(size)
        }
    )


@pytest.mark.parametrize(("entities", "relations"), [(400, 18), (135, 46), (30, 1)])
def test_head_tail_relation_is_read_in_its_order_and_so_is_the_usual_one(
    load_once, entities, relations
):
    graph = random_graph(entities, relations, 2000)
    turned = load_once(("a.txt", lines((s, o, r) for s, r, o in graph)))
    assert facts(turned) == facts(load_once(("b.txt", lines(graph)))) == set(graph)
    assert "head, tail, relation" in turned.status()["graph"]["remarks"][0]


@pytest.mark.parametrize(("entities", "relations"), [(14, 55), (135, 46), (900, 200)])
def test_numbers_in_the_usual_order_stay_in_it(load_once, entities, relations):
    graph = random_graph(entities, relations, 2000, str, str)
    assert facts(load_once(("g.txt", lines(graph)))) == set(graph)


def test_a_table_of_features_is_in_the_usual_order(load_once):
    graph = {(f"a{a}", f"f{f}", ("yes", "no")[a * f % 2]) for a in range(40) for f in range(16)}
    graph |= {(f"f{f}", "type", "Feature") for f in range(16)}
    assert facts(load_once(("g.tsv", lines(sorted(graph))))) == graph


def test_a_small_split_takes_the_order_of_the_large_one(load_once):
    graph = random_graph(100, 3, 500)
    rows = [(s, o, r) for s, r, o in graph]
    assert facts(load_once(("train.txt", lines(rows[2:])), ("test.txt", lines(rows[:2])))) == set(
        graph
    )


@pytest.mark.parametrize(
    ("text", "option"),
    [
        (lines((f"user{at}", f"item{at}", "rates") for at in range(30)), "--columns 1,3,2"),
        (lines((r, s, o) for s, r, o in random_graph(60, 3, 200)), "--columns 2,1,3"),
        (lines((f"n{at}", f"name {at}", "Tree") for at in range(30)), "--layout nodes"),
        (lines((at % 7, at % 5, at / 8) for at in range(30)), "--relation"),
        (":START_ID,role,:END_ID\n1,Neo,2\n", "--relation"),
        (f"who,link,whom\n{E}a,{E}knows,{E}b\n", "--layout wide"),
        ("source,verb,target,description\na,eats,b,Often\n", "--columns"),
        ("source,weight,target\na,3,b\n", "--relation"),
        ("source,target,weight\na,b,3\n", "--relation"),
    ],
    ids=range(9),
)
def test_a_column_that_cannot_be_the_relation_is_refused_with_the_remedy(load_once, text, option):
    with pytest.raises(kgvet.KgvetError, match=option):
        load_once(("g.csv", text))


def test_the_user_names_the_relation_of_bare_edges(load):
    files = ("acted.csv", ":START_ID,role,:END_ID\n1,Neo,2\n"), ("knows.txt", "1 3\n3 4\n")
    assert facts(load(*files, relation="FILE")) == {
        *(("1", "acted", "2"), ("1", "knows", "3"), ("3", "knows", "4"))
    }
    assert facts(load(("g.csv", "source,target,weight\na,b,3\n"), relation="r")) == {
        ("a", "r", "b")
    }


@pytest.mark.parametrize(
    ("text", "expected", "name"),
    [
        ("id\tname\tkind\nT::1\talder\tTree\n", [("T::1", "type", "Tree")], "alder"),
        (
            "_id,_labels,name\n7,:Tree:Old,alder\n",
            [("7", "type", "Old"), ("7", "type", "Tree")],
            "alder",
        ),
        (
            "id\tlabel\tP31\nQ1\t'alder'@en\tQ5|Q6\n",
            [("Q1", "P31", "Q5"), ("Q1", "P31", "Q6")],
            "alder",
        ),
        ("_start,_end,_type,from,to,source\n1,2,R,1990,1995,web\n", [("1", "R", "2")], "1"),
        (f"item,itemLabel,site\n{E}a,alder,{E}b\n", [(f"{E}a", "site", f"{E}b")], "alder"),
        (f"?x\t?site\t?age\n<{E}a>\t<{E}b>\t\n", [(f"{E}a", "site", f"{E}b")], "a"),
        (f"x,xLabel,age\n{E}a,alder,7\n", [(f"{E}a", "age", f'"7"^^<{XSD}integer>')], "alder"),
        (f"a,b,c\n{E}a,{E}prop/P1,{E}b\n", [(f"{E}a", f"{E}prop/P1", f"{E}b")], "a"),
        ("head_id,head_name,relation,tail_id\n1,alder,r,2\n", [("1", "r", "2")], "alder"),
        (
            "relation,x_index,x_id,x_name,y_index,y_id\nr,0,9,alder,1,9\n",
            [("0", "r", "1")],
            "alder",
        ),
        ("Source,Target,Type,Label\na,b,Directed,knows\n", [("a", "knows", "b")], "a"),
        ("riverLabel,landLabel,seaLabel\nInn,Tyrol,\n", [("Inn", "land", "Tyrol")], "Inn"),
        ("a.name,type(r),b.name\nAl,KNOWS,Bo\n", [("Al", "KNOWS", "Bo")], "Al"),
        ("title,type,description,text_unit_ids\nA,TREE,Tall,[]\n", [("A", "type", "TREE")], "A"),
        ("source,target,description,weight\nA,B,Near it,7\n", [("A", "related_to", "B")], "A"),
        (
            "ann\thasLabel\tx\nbo\thasLabel\ty\n",
            [("ann", "hasLabel", "x"), ("bo", "hasLabel", "y")],
            "ann",
        ),
    ],
    ids=range(16),
)
def test_each_known_layout_reads_alike_as_text_and_under_a_title(load_once, text, expected, name):
    for content in (text, f"My export\n\n{text}".replace("\n", "\r\n")):
        project = load_once(("g.txt", content))
        assert sorted(facts(project)) == expected
        assert project.names().name(expected[0][0]) == name


def test_apocs_one_table_has_nodes_and_edges(load):
    text = '"_id","_labels","name","born","_start","_end","_type","since"\n'
    text += (
        '"0",":Person","Ada","1815",,,,\n"1",":Person","Bo","",,,,\n,,,,"0","1","KNOWS","1833"\n'
    )
    project = load(("all.csv", text))
    assert facts(project) == {
        *(("0", "type", "Person"), ("1", "type", "Person"), ("0", "KNOWS", "1")),
        ("0", "born", f'"1815"^^<{XSD}integer>'),
    }
    assert project.status()["graph"]["unused"] == ["since"]


def test_a_header_in_a_file_of_its_own_goes_with_its_data(load):
    files = [
        ("movies.csv", "1,Heat,Movie\n"),
        ("movies_header.csv", "id:ID(M),title,:LABEL\n"),
        ("h.csv", ":START_ID(P),:END_ID(M),:TYPE\n"),
        ("part1.csv", "1,1,ACTED\n"),
        ("part2.csv", "2,1,ACTED\n"),
    ]
    project = load(*files)
    assert facts(project) == {
        ("M:1", "type", "Movie"),
        *((p, "ACTED", "M:1") for p in ("P:1", "P:2")),
    }
    assert project.names().name("M:1") == "Heat"


def test_names_come_from_the_chosen_column_or_the_likeliest(load_once):
    nodes = "~id,~label,code,country,about\n1,port,ATL,US,Atlanta field\n2,port,ANC,US,Anchorage\n"
    assert load_once(("n.csv", nodes)).names().name("1") == "Atlanta field"
    assert load_once(("n.csv", nodes), name_column="Code").names().name("1") == "ATL"
    with pytest.raises(kgvet.KgvetError, match="no table of nodes has the column city"):
        load_once(("n.csv", nodes), name_column="city")


@pytest.mark.parametrize(
    "text",
    [
        "subject,predicate,object,negated\na,r,b,False\na,r,c,True\nc,r,b,\n",
        "head,relation,tail,label\na,r,b,1\na,r,c,0\nc,r,b,1\n",
        "a\tr\tb\t1\na\tr\tc\t-1\nc\tr\tb\t1\n",
    ],
)
def test_a_negated_edge_is_no_fact_and_never_enters_the_patch(load, text, tmp_path):
    project = load(("g.txt", text))
    assert facts(project) == {("a", "r", "b"), ("c", "r", "b")}
    project.import_verdicts([("a", "r", "c", True)])
    assert project.patch().is_empty()
    assert project.held_back()["reason"].to_list() == ["negated in the graph"]
    assert project.render("nt", graph=True, base=E).data.count(b"\n") == 2
    assert project.render("csv", graph=True).data.count(b"\n") == 4


@pytest.mark.parametrize(
    "text",
    [
        "a r b\nb  r c\n",
        "a r b .\nb r c .\n",
        "a\tr\tb\t0.5\nb\tr\tc\t1e-3\n",
        "a r b 2020-01-01\nb r c 2020-02-01\n",
        "a\tr\tb\t24\t0\nb\tr\tc\t48\t0\n",
        'a\tr\tb\nb\tr\tc\t<occursSince>\t"1990-##-##"\n',
    ],
)
def test_spaces_scores_and_dates_leave_the_facts_as_they_are(load, text):
    assert facts(load(("g.txt", text))) == {("a", "r", "b"), ("b", "r", "c")}


def test_a_number_after_a_stray_comma_is_no_score(load_once):
    with pytest.raises(kgvet.KgvetError, match="line 2"):
        load_once(("g.csv", "a,r,b\nb,born,March 3,1990\nc,r,d\n"))


def test_a_frame_has_the_layouts_of_a_file_and_keeps_its_types(tmp_path):
    nodes = pl.DataFrame(
        {"id": [1], "name": ["Ada"], "labels": [["A", "B"]], "zip": ["12"], "age": [3]}
    )
    assert facts(kgvet.Project.create(tmp_path, nodes)) == {
        *(("1", "type", "A"), ("1", "type", "B"), ("1", "zip", '"12"')),
        ("1", "age", f'"3"^^<{XSD}integer>'),
    }
