"""Shapes in and out, against pySHACL."""

import random

import pyshacl
import pytest
import rdflib
from rdflib.namespace import SH

import kgvet
from kgvet.formats.shacl_in import Shapes
from kgvet.formats.sources import read_facts
from kgvet.formats.statements import Statements

E = "http://example.org/"
PREFIXES = f"""@prefix : <{E}> . @prefix sh: <{SH}> . @prefix xsd: <{rdflib.XSD}> .
@prefix rdf: <{rdflib.RDF}> . @prefix rdfs: <{rdflib.RDFS}> . @prefix owl: <{rdflib.OWL}> .
"""
CLASSES = ":Cat rdfs:subClassOf :Pet . :Pet rdfs:subClassOf :Animal ."
TARGETS = ["sh:targetClass :Animal", "sh:targetSubjectsOf :p", "sh:targetObjectsOf :q"]
OF_VALUES = [
    "sh:class :Pet",
    "sh:datatype xsd:integer",
    "sh:datatype xsd:string",
    "sh:datatype xsd:date",
    "sh:datatype rdf:langString",
    "sh:nodeKind sh:IRI",
    "sh:nodeKind sh:BlankNodeOrLiteral",
    'sh:in ( :e1 :e2 3 "x" )',
    "sh:or ( [ sh:class :Cat ] [ sh:datatype xsd:decimal ] )",
    "sh:not [ sh:class :Pet ]",
    'sh:pattern "E1|^X" ; sh:flags "i"',
    "sh:minLength 2",
    "sh:maxLength 3",
]
OF_NUMBERS = ["sh:minInclusive 3", "sh:minExclusive 3", "sh:maxInclusive 2.5", "sh:maxExclusive 7"]
OF_DATES = ['sh:minInclusive "2001-01-01"^^xsd:date']
COUNTS = ["sh:minCount 1", "sh:minCount 2", "sh:maxCount 1", "sh:maxCount 0"]
SHAPES = [
    *(f"{target} ; {test}" for target in TARGETS for test in OF_VALUES),
    *(
        f"{target} ; sh:property [ sh:path {path} ; {test} ]"
        for target in (*TARGETS, "sh:targetNode :e1, :absent")
        for paths, tests in (
            ((":p", "[ sh:inversePath :q ]"), OF_VALUES + COUNTS),
            ((":n",), OF_NUMBERS),
            ((":born",), OF_DATES),
            (("rdfs:label", ":unused"), ["sh:minCount 1", "sh:datatype xsd:string"]),
        )
        for path in paths
        for test in tests
    ),
    "sh:targetSubjectsOf :q ; sh:property [ sh:path [ sh:inversePath :q ] ; sh:disjoint :q ]",
]


def random_graph(seed, types="a"):
    rng, things = random.Random(seed), [f":e{i}" for i in range(14)]
    literals = ["3", "2.5", '"x"', '"x"@en', '"no"^^xsd:integer', '"2020-02-30"^^xsd:date']
    dates = [f'"{year}-06-01"^^xsd:date' for year in range(1998, 2004)]
    choices = {
        types: [":Cat", ":Pet", ":Animal", ":Town", "owl:NamedIndividual"],
        ":p": things + literals + dates[:1],
        ":q": things + literals[:2],
        ":n": ["1", "3", "7", "2.5", "4.0e0", '"5"', ":e1"],
        ":born": dates,
        ":died": dates,
        "rdfs:label": ['"a"', '"b"@en'],
    }
    return "\n".join(
        f"{rng.choice(things)} {relation} {rng.choice(objects)} ."
        for relation, objects in choices.items()
        for _ in range(22 if relation == ":q" else 14)
    )


def written(path, text):
    path.write_text(PREFIXES + text)
    return path


def by_pyshacl(data, shapes):
    """For each shape with a name, the focus node and the value of each of its results."""
    shapes = rdflib.Graph().parse(shapes)
    report, found = pyshacl.validate(rdflib.Graph().parse(data), shacl_graph=shapes)[1], {}
    for result, shape in report.subject_objects(SH.sourceShape):
        shape = shapes.value(None, SH.property, shape) or shape
        ends = (report.value(result, end) for end in (SH.focusNode, SH.value))
        found.setdefault(str(shape), set()).add(frozenset(e for e in ends if e is not None))
    return found


def assert_same(violations, results, rule):
    """pySHACL names a focus node or a whole fact, and each must stand for some of the rows."""
    spelt = violations.select("subject", "object").rows()
    rows = [
        {rdflib.util.from_n3(t if t[0] == '"' else f"<{t}>") for t in row if t} for row in spelt
    ]
    assert [each for each in results if not any(each <= row for row in rows)] == [], rule
    assert [row for row in rows if not any(each <= row for each in results)] == [], rule


@pytest.mark.parametrize("seed", range(2))
def test_imported_shapes_find_what_pyshacl_finds(tmp_path, seed):
    data = written(tmp_path / "data.ttl", CLASSES + random_graph(seed))
    lines = [f":s{at} a sh:NodeShape ; {shape} ." for at, shape in enumerate(SHAPES)]
    expected = by_pyshacl(data, written(tmp_path / "all.ttl", "\n".join(lines)))
    assert len(expected) > 0.7 * len(SHAPES)
    project = kgvet.Project.create(tmp_path / "project", data)
    assert project.import_rules(tmp_path / "all.ttl").skipped == []
    found = project.check()
    for at, line in enumerate(lines):
        own = Shapes(
            Statements(read_facts([written(tmp_path / "one.ttl", line)])), str(rdflib.RDF.type)
        )
        rules = [rule.id for rule in own.rules()]
        assert_same(found.filter(found["id"].is_in(rules)), expected.get(f"{E}s{at}", ()), line)


WRITTEN = [
    'q(a, b) => a is "Pet" or untyped',
    'q(a, b) => b is "Animal" or "Town"',
    'TYPE(a, "Pet") => a is not "Town"',
    'TYPE(a, "Animal") => born(a, _)',
    'TYPE(b, "Pet") => at least 2 q(_, b)',
    'TYPE(a, "Pet") & p(a, b) => b is iri',
    'TYPE(a, "Pet") & p(a, b) => a in ("e1", "e2", "e3")',
    'q(a, "e1") & n(a, b) => b >= 3',
    'a = "e1" & q(a, b) => at most 1 b',
    "q(a, b) => at most 1 a",
    "p(a, b) => b is text or blank",
    "n(a, b) => b is number",
    'q(a, b) => b matches "(?i)E1"',
    "n(a, b) => b > 1 & b <= 4",
    'born(a, b) => b >= "2000-01-01" & b < "2003-01-01"',
    "label(a, b) => at most 1 b",
    "q(a, b) & q(b, a) => not q(a, b) [any]",
    "q(a, a) => not q(a, a)",
    "born(a, c) & died(a, b) & b < c => not died(a, b)",
    'q(a, c) & q(c, b) & not TYPE(c, "Town") => not q(a, b)',
    'q("e2", b) => not p("e3", b)',
]


@pytest.mark.parametrize("types", ["a", ":kind"])
@pytest.mark.parametrize("hierarchy", ["stated", "imported"])
def test_exported_shapes_make_pyshacl_find_what_check_finds(tmp_path, types, hierarchy):
    graph = random_graph(1, types) + ":e1 :q :e1, :e2, :e3 . :e2 :q :e1, :e5 . :e3 :p :e5 ."
    data = written(tmp_path / "data.ttl", graph + CLASSES * (hierarchy == "stated"))
    relation = "type" if types == "a" else "kind"
    project = kgvet.Project.create(tmp_path / "project", data, type_relation=relation)
    if hierarchy == "imported":
        project.import_rules(written(tmp_path / "classes.ttl", CLASSES))
    rules = project.decide_all([text.replace("TYPE", relation) for text in WRITTEN], "accepted")
    assert project.export_rules(tmp_path / "shapes.ttl") == []
    expected, found = by_pyshacl(data, tmp_path / "shapes.ttl"), project.check()
    assert len(expected) >= len(rules) - 2
    for rule in rules:
        assert_same(found.filter(id=rule.id), expected.get(f"urn:kgvet:{rule.id}", ()), rule)

    again = kgvet.Project.create(tmp_path / "again", data, type_relation=relation)
    if hierarchy == "imported":
        again.import_rules(tmp_path / "classes.ttl")
    assert again.import_rules(tmp_path / "shapes.ttl").skipped == []
    assert set(again.check()[:, :3].rows()) == set(found[:, :3].rows())


def test_exported_shapes_read_back_and_hold_users_text_as_text(tmp_path):
    odd = ':e1 rdfs:label "\\" ] . <x> a sh:NodeShape . #\\n" . :e1 :v "a\\"b\\\\" .'
    data = written(tmp_path / "data.ttl", CLASSES + random_graph(0) + odd)
    first, second = (kgvet.Project.create(tmp_path / name, data) for name in "ab")
    texts = [text.replace("TYPE", "type") for text in (*WRITTEN[:6], *WRITTEN[8:10], WRITTEN[16])]
    first.decide_all([*texts, f'v(a, b) => b in ("a\\"b\\\\"@en, <{E}e1>) [new]'], "accepted")
    first.export_rules(tmp_path / "shapes.ttl")
    assert (
        len(set(rdflib.Graph().parse(tmp_path / "shapes.ttl").subjects(None, SH.NodeShape))) == 10
    )
    assert second.import_rules(tmp_path / "shapes.ttl").skipped == []
    assert set(second.check()[:, :3].rows()) == set(first.check()[:, :3].rows())


def test_what_is_not_understood_is_named_and_the_rest_is_kept(tmp_path):
    shapes = """:S a sh:NodeShape ; sh:targetClass :Pet ; sh:closed true ; sh:node :S ;
        sh:property [ sh:path :p ; sh:pattern "^(?!x)" ; sh:minCount 1 ] ,
            [ sh:path ( :p :q ) ; sh:maxCount 1 ] ,
            [ sh:path :q ; sh:maxCount 1 ; sh:deactivated true ] ."""
    project = kgvet.Project.create(tmp_path / "p", written(tmp_path / "d.ttl", random_graph(0)))
    rules, skipped = project.import_rules(written(tmp_path / "shapes.ttl", shapes))
    assert rules["head", "status", "origin"].rows() == [(f"{E}p", "accepted", "schema")]
    tests = {each.text.split(", ")[-1] for each in skipped}
    assert tests == {"sh:closed", "sh:pattern", "sh:maxCount"}


def test_a_file_that_is_imported_again_replaces_what_it_declared(tmp_path):
    project = kgvet.Project.create(tmp_path / "p", written(tmp_path / "d.ttl", ":a :p :b, :c ."))
    huge = f"sh:in ( {' '.join(f':term{i}' for i in range(4000))} )"
    for most, violations in ((1, 2), (2, 0)):
        shape = f":S sh:targetSubjectsOf :p ; sh:path :p ; sh:maxCount {most} ; {huge} ."
        (skipped,) = project.import_rules(written(tmp_path / "shapes.ttl", shape)).skipped
        assert ("100,000" in skipped.reason, len(project.check())) == (True, violations)


def test_an_edit_of_an_exported_shape_counts_and_its_comment_does_not(tmp_path):
    data = written(tmp_path / "d.ttl", ":a :p :b, :c .")
    first, second = (kgvet.Project.create(tmp_path / name, data) for name in "ab")
    first.decide("p(a, b) => at most 1 b", "accepted")
    first.export_rules(shapes := tmp_path / "shapes.ttl")
    shapes.write_text(shapes.read_text().replace("Count 1", "Count 5 ; sh:uniqueLang true"))
    rules, skipped = second.import_rules(shapes)
    assert ("at most 5" in rules["rule"].item(), len(skipped)) == (True, 1)
