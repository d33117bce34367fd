"""Wikidata's RDF and JSON as direct claims, and the way back through QuickStatements."""

import gzip
import json

import pyoxigraph as ox
import pytest

import kgvet
from kgvet.graph.terms import XSD

WD, WDT = "http://www.wikidata.org/entity/", "http://www.wikidata.org/prop/direct/"
BORN, HEIGHT = f'"1952-01-01T00:00:00Z"^^<{XSD}dateTime>', f'"+1.96"^^<{XSD}decimal>'
TURTLE = f"""@prefix wd: <{WD}> . @prefix wdt: <{WDT}> . @prefix w: <http://wikiba.se/ontology#> .
@prefix p: <http://www.wikidata.org/prop/> . @prefix s: <{WD}statement/> .
@prefix ps: <http://www.wikidata.org/prop/statement/> .
@prefix v: <http://www.wikidata.org/value/> .
@prefix psv: <http://www.wikidata.org/prop/statement/value/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
wd:Q1 a w:Item ; wdt:P31 wd:Q5 ; wdt:P569 {BORN} ; wdt:P2048 {HEIGHT} ; p:P569 s:q1-a .
s:q1-a a w:Statement ; ps:P569 {BORN} ; psv:P569 v:1 . s:Q1-b ps:P2048 {HEIGHT} ; psv:P2048 v:2 .
v:1 w:timePrecision 9 ; w:timeCalendarModel wd:Q1985727 . v:2 w:quantityUnit wd:Q11573 .
<https://en.wikipedia.org/wiki/A> <http://schema.org/about> wd:Q1 .
wd:P569 a w:Property ; rdfs:label "date of birth"@en ; w:directClaim wdt:P569 .
"""


def claim(kind, value, rank="normal"):
    return {"mainsnak": {"datavalue": {"type": kind, "value": value}}, "rank": rank}


YEAR = {"time": "+1952-00-00T00:00:00Z", "precision": 9, "calendarmodel": f"{WD}Q1985727"}
CLAIMS = {
    "P31": [
        claim("wikibase-entityid", {"id": f"Q{n}"}, r) for n, r in ((5, "preferred"), (6, "normal"))
    ],
    "P19": [claim("wikibase-entityid", {"id": "Q9"}, "deprecated"), {"mainsnak": {}}],
    "P569": [claim("time", YEAR)],
    "P2048": [claim("quantity", {"amount": "+1.96", "unit": f"{WD}Q11573"})],
}
ENTITIES = [
    {"type": "item", "id": "Q1", "labels": [], "claims": CLAIMS},
    {"type": "property", "id": "P569", "labels": {"en": {"value": "date of birth"}}},
]
DUMP = "[\n" + ",\n".join(map(json.dumps, ENTITIES)) + "\n]\n"


@pytest.mark.parametrize(
    "file",
    [
        ("q.ttl", TURTLE),
        ("dump.json", DUMP),
        ("q.json", json.dumps({"entities": {each["id"]: each for each in ENTITIES}}, indent=1)),
    ],
    ids=["rdf", "dump", "entities"],
)
def test_claims_come_with_names_and_go_back_with_precision_and_units(load, file):
    project = load(file)
    claims = {("P31", f"{WD}Q5"), ("P569", BORN), ("P2048", HEIGHT)}
    assert set(project.facts().rows()) == {(f"{WD}Q1", WDT + p, value) for p, value in claims}
    assert project.status()["graph"]["type_relation"] == f"{WDT}P31"
    assert project.names().name(f"{WDT}P569") == "date of birth"

    project.import_verdicts(
        [
            {"subject": f"{WD}Q1", "relation": f"{WDT}P569", "object": BORN, "verdict": "no"},
            {"subject": f"{WD}Q5", "relation": f"{WDT}P569", "object": BORN, "verdict": "yes"},
            {"subject": f"{WD}Q5", "relation": f"{WDT}P2048", "object": HEIGHT, "verdict": "yes"}
            | {"source": "https://example.org/a"},
        ]
    )
    assert sorted(project.render("qs").data.decode().splitlines()) == [
        "-Q1\tP569\t+1952-00-00T00:00:00Z/9",
        'Q5\tP2048\t1.96U11573\tS854\t"https://example.org/a"',
        "Q5\tP569\t+1952-00-00T00:00:00Z/9\tS887\tQ408386",
    ]


def test_a_dump_that_stops_between_two_entities_is_refused(load_once):
    with pytest.raises(kgvet.KgvetError, match="cut short"):
        load_once(("dump.json", DUMP.removesuffix("]\n")))


def test_a_real_entity_file_gives_just_its_direct_claims(shared, tmp_path):
    file = shared / "data/formats/Q42.ttl.gz"
    quads = list(ox.parse(gzip.decompress(file.read_bytes()), ox.RdfFormat.TURTLE, lenient=True))
    direct = {quad for quad in quads if quad.predicate.value.startswith(WDT)}
    project = kgvet.Project.create(tmp_path / "claims", file)
    assert len(project.facts()) == len(direct)
    assert project.names().name(f"{WD}Q42") == "Douglas Adams"
    assert len(kgvet.Project.create(tmp_path / "all", file, layout="triples").facts()) > 3000
