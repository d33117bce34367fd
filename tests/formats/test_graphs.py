"""Graphs in every format but plain tables."""

import bz2
import gzip
import lzma
import resource
import subprocess
import sys
import tarfile

import pandas as pd
import polars as pl
import pyoxigraph as ox
import pytest
from xopen import xopen

import kgvet
from kgvet.formats import opening
from kgvet.formats.sources import read_facts
from kgvet.graph.terms import XSD
from kgvet.settings import ReadSettings

E, LABEL = "http://example.org/", "http://www.w3.org/2000/01/rdf-schema#label"
TURTLE = f"""@prefix : <{E}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:ada a :Person ; :age 36 ; :motto "say \\"hi\\""@en ; :knows :bo ;
    rdfs:label "Ada"@en-GB, "Ада"@ru, "A. \\"L.\\"" ; rdfs:comment "A mathematician"@en .
"""
FACTS = {
    (f"{E}ada", "http://www.w3.org/1999/02/22-rdf-syntax-ns#type", f"{E}Person"),
    (f"{E}ada", f"{E}age", f'"36"^^<{XSD}integer>'),
    (f"{E}ada", f"{E}motto", r'"say \"hi\""@en'),
    (f"{E}ada", f"{E}knows", f"{E}bo"),
}


def written(extension):
    quads = ox.parse(TURTLE, ox.RdfFormat.TURTLE)
    return ox.serialize(quads, format=ox.RdfFormat.from_extension(extension))


@pytest.mark.parametrize("named", [True, False], ids=["by extension", "by content"])
@pytest.mark.parametrize("extension", ["nt", "nq", "ttl", "rdf"])
def test_each_syntax_gives_the_same_facts_and_sets_texts_apart(load, extension, named):
    data = TURTLE.encode() if extension == "ttl" else written(extension)
    project = load((f"g.{extension if named else 'txt'}", b"\xef\xbb\xbf" + data))
    assert set(project.facts().rows()) == FACTS
    assert (project.names().name(f"{E}ada"), project.names().description(f"{E}ada")) == (
        "Ada",
        "A mathematician",
    )
    assert (
        project.status()["graph"]["texts"],
        project.status()["graph"]["type_relation"][-4:],
    ) == (4, "type")


@pytest.mark.parametrize(("language", "name"), [("RU", "Ада"), ("en-US", "Ada"), ("fr", 'A. "L."')])
def test_names_are_taken_in_the_chosen_language(load, language, name):
    assert load(("g.ttl", TURTLE), language=language).names().name(f"{E}ada") == name


@pytest.mark.parametrize("suffix", ["gz", "bz2", "zst", "xz"])
def test_compressed_files_are_read_and_cut_ones_refused(load, tmp_path, suffix):
    with xopen(tmp_path / f"x.{suffix}", "wb", threads=0) as file:
        file.write(written("nt"))
    data = (tmp_path / f"x.{suffix}").read_bytes()
    assert set(load((f"g.nt.{suffix}", data)).facts().rows()) == FACTS
    for name in ("g.nt", "g.tsv"):
        for damaged in (data[:-9], data[:20] + bytes(20) + data[40:]):
            with pytest.raises(kgvet.KgvetError):
                load((f"{name}.{suffix}", damaged))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_standard_input_is_read(tmp_path, pack):
    command = [sys.executable, "-m", "kgvet", "load", "-", "-p", tmp_path]
    out = subprocess.run(command, input=pack(written("nt")), capture_output=True, check=True).stdout
    assert b"Loaded 4 facts, 5 entities and 4 relations; 4 texts" in out


def test_blank_nodes_are_steady_and_belong_to_their_file(load):
    file = "a.ttl", "<a:s> <a:p> [ <a:q> _:x ] ."
    assert load(file).facts().equals(load(file).facts())
    moved = load(("a.ttl", "<a:t> <a:p> [] . " + file[1])).facts()
    assert load(file).facts().join(moved, ["subject", "relation", "object"]).is_empty()
    assert load(file, ("b.ttl", file[1])).status()["graph"]["entities"] == 5


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.nt", "<a:s> <a:p> <a:o> .\n<a:s> <a:p> oops .\n", "g.nt, line 2: The object"),
        ("g.nt", "<a:s> <a:p> <a:o> .\n<a:s> <a:p> <a:", "line 2"),
        ("g.nt", "<a:s> <a:p> <a:o\n<a:t> <a:p> <a:o> .\n", "line 1"),
        ("g.ttl", "<a:s> <a:p> <a:o .\n:t :p <a:o> .", "closing bracket"),
        ("g.ttl", '<a:s> <a:p> "x .\n<a:t> <a:p> y" .', "line 1"),
        ("g.csv", "source,target,weight\na,b,1\n", "cannot tell which"),
        ("g.csv", ":START_ID,:END_ID,role\na,b,c\n", "cannot tell which"),
        ("g.csv", "~id,~from,~to\ne,a,b\n", "cannot tell which"),
        ("g.csv", "Source,Target,Type,Label\na,b,Directed,\n", "--relation"),
        ("g.ttl", TURTLE[:-20], "g.ttl, line 3"),
        ("g.ttl", "<a:s> <a:p> <<( <a:s> <a:p> <a:o> )>> .", "no facts"),
        ("g.ttl", f'<a:s> <{LABEL}> "only" .', "only names"),
        ("g.rdf", written("rdf").replace(b"</rdf:RDF>", b""), "cut short"),
        ("g.rdf", '<!DOCTYPE rdf [<!ENTITY a "x"><!ENTITY b "&a;&a;">]>', "made of several"),
        ("g.parquet", "PAR1\x15", "not a whole Parquet"),
        ("g.xlsx", "PK", "not a whole workbook"),
    ],
    ids=range(16),
)
def test_a_broken_file_is_refused_not_cut_short(load, name, text, message):
    with pytest.raises(kgvet.KgvetError, match=message):
        load((name, text))


def test_bad_lines_are_skipped_only_on_request_and_odd_iris_refused_only_if_strict(load):
    project = load(("g.nt", '<a:s> <a:p> "open .\n<Bob> <likes> <a b> .\n'), skip_bad_lines=True)
    assert project.facts().rows() == [("Bob", "likes", "a b")]
    assert project.status()["graph"]["first_skipped"] == ["g.nt, line 1"]
    with pytest.raises(kgvet.KgvetError, match="line 1"):
        load(("g.nt", "<Bob> <likes> <a b> .\n"), strict=True)


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("~id,source,~from,~to,~label,dist:int\n9,web,1,3,route,809\n", ("1", "route", "3")),
        (":START_ID,relation,:END_ID,:TYPE\nkeanu,x,m1,ACTED_IN\n", ("keanu", "ACTED_IN", "m1")),
        ("source,kind,target\na,r,b\n", ("a", "r", "b")),
        ("a:START_ID(Actor),:END_ID(Movie),:TYPE\n1,1,IN\n", ("Actor:1", "IN", "Movie:1")),
        (
            "subject\tpredicate\tobject\trelation\nA:1\tb:is\tB:2\tR\n",
            ("A:1", "b:is", "B:2"),
        ),
        ('id\tnode1\tlabel\tnode2\ne\tQ1\tP2\t"12"\n', ("Q1", "P2", '"12"')),
    ],
)
def test_edge_tables_are_known_by_their_columns(load, text, fact):
    assert load(("edges.csv", text)).facts().rows() == [fact]


def test_node_tables_give_types_names_and_values_that_are_no_ids(load):
    nodes = "~id,~label,name:string,runways:int,code\n"
    nodes += '1,airport;hub,"Atlanta ""ATL""",3,\n3,airport,,,x\n'
    project = load(("nodes.csv", nodes), ("edges.csv", "~from,~to,~label\n1,3,route\n"))
    assert set(project.facts().rows()) == {
        *((s, "type", o) for s, o in (("1", "airport"), ("1", "hub"), ("3", "airport"))),
        ("1", "runways", f'"3"^^<{XSD}integer>'),
        ("3", "code", '"x"'),
        ("1", "route", "3"),
    }
    assert project.names().name("1") == 'Atlanta "ATL"'


def test_lists_of_labels_do_not_change_the_separator(load):
    project = load(("n.csv", "id:ID,name,:LABEL\n1,Ann,A;B;C\n2,Bo,A;B;D\n"))
    assert project.facts()["object"].to_list() == list("ABCABD")


def test_kgtk_gives_names_and_dates(load):
    rows = ["node1 label node2", r"Q1 label 'Ada\'s'@en", "Q1 P569 ^1815-12-10T00:00:00Z/11"]
    project = load(("g.tsv", "\n".join(rows).replace(" ", "\t")))
    assert project.names().name("Q1") == "Ada's"
    assert len(project.instances('P569(a, b) & b < "1900-01-01" => old(a, b) [new]')) == 1


def test_frames_and_parquet_keep_ids_as_text(tmp_path, any_blocks):
    frame = pl.DataFrame(
        {"to": ["007", "NA"], "note": ["", None], "from": [1, 2], "type": ["r", "r"]}
    )
    frame.write_parquet(tmp_path / "g.parquet")
    for source in (frame, frame.lazy(), pd.DataFrame(frame.to_dicts()), tmp_path / "g.parquet"):
        assert read_facts([source]).rows() == [("1", "r", "007"), ("2", "r", "NA")]
        turned = read_facts([source], ReadSettings(columns=["TO", "4", "from"]))
        assert turned.row(0) == ("007", "r", "1")
    with pytest.raises(kgvet.KgvetError, match="row 1: it lacks"):
        read_facts([pd.DataFrame({"s": [float("nan")], "p": ["r"], "o": ["x"]})])


def test_lines_are_whole_across_blocks(load, monkeypatch):
    monkeypatch.setattr(opening, "BLOCK", 16)
    facts = [(f"s{i}", "r", "o" * (i % 9 + 1)) for i in range(40)]
    project = load(("g.tsv", "\r\n".join("\t".join(fact) for fact in facts)))
    assert sorted(project.facts().rows()) == sorted(facts)


@pytest.mark.parametrize("name", ["g.tsv.gz", "g.nt.gz"])
def test_an_endless_line_is_refused_under_a_cap_on_memory(tmp_path, name):
    megabyte = gzip.compress(b"x" * 2**20)
    (tmp_path / name).write_bytes(
        gzip.compress(b'<a:s> <a:p> "' * ("nt" in name)) + megabyte * 4000
    )
    done = subprocess.run(
        [sys.executable, "-m", "kgvet", "load", name],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)),
    )
    assert (done.returncode, "at most 16,777,216" in done.stderr) == (2, True)


@pytest.mark.parametrize("suite", ["rdf-n-triples", "rdf-n-quads", "rdf-turtle"])
def test_the_w3c_syntax_tests_pass_in_strict_mode(shared, tmp_path, suite):
    with tarfile.open(shared / "data/formats/w3c-rdf-tests.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    files = [
        f
        for f in (tmp_path / "w3c-rdf-tests" / suite).iterdir()
        if f.suffix in (".nt", ".nq", ".ttl")
    ]

    def accepted(path):
        try:
            return read_facts([path], ReadSettings(strict=True)) is not None
        except kgvet.KgvetError:
            return False

    assert len(files) > 60
    assert [path.name for path in files if accepted(path) == ("-bad-" in path.name)] == []


def test_every_real_file_loads_with_all_its_rows(shared, tmp_path):
    rows = {
        "Q42.ttl.gz": 4455,
        "cocktails.nt.gz": 9059,
        "air-routes-latest-edges.csv.gz": 57645,
        "mappingbased_literals_sample.ttl.bz2": 85075,
        "mappingbased_objects_sample.tsv.bz2": 121437,
        "wikidata_sample.tsv.gz": 9993,
    }
    for name, count in rows.items():
        graph = kgvet.Project.create(tmp_path / name, shared / "data/formats" / name).status()[
            "graph"
        ]
        left_out = sum(graph["left_out"].values())
        assert graph["facts"] + graph["duplicates"] + graph["texts"] + left_out == count
    routes = kgvet.Project.create(tmp_path / "air", *(shared / "data/formats").glob("air-*"))
    assert routes.names().name("1").startswith("Hartsfield")
    assert len(routes.instances('type(a, "airport") => p(a, a) [new]')) > 3000


def test_a_line_that_skips_the_parser_gives_the_terms_that_the_parser_does(tmp_path):
    characters = [
        chr(c) for c in (*range(0x20, 0x3000), *range(0xFEF0, 0x10010)) if chr(c) not in '"\\'
    ]
    tags = [
        "",
        "@en",
        *(f"^^<http://www.w3.org/2001/XMLSchema#{t}>" for t in ("integer", "string")),
    ]
    lines = (f'<a:s> <a:p> "+0 {c}"{tag} .\n' for c in characters for tag in tags)
    (path := tmp_path / "all.nt").write_text("".join(lines))
    quick, parsed = (kgvet.Project.create(tmp_path / str(s), path, strict=s) for s in (False, True))
    assert quick.facts().equals(parsed.facts())
