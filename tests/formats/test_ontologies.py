import owlrl
import pytest
import rdflib

import kgvet
from tests.formats.test_shacl import E, written

CONSTRAINTS = """
:Cook rdfs:subClassOf :Person . :Person owl:disjointWith :Town .
[] a owl:AllDisjointClasses ; owl:members ( :Town :Firm ) .
:bornIn a owl:FunctionalProperty, owl:ObjectProperty ; rdfs:domain :Person ; rdfs:range :Town .
:passport a owl:InverseFunctionalProperty .
:parent a owl:AsymmetricProperty ; owl:propertyDisjointWith :spouse .
:spouse a owl:IrreflexiveProperty .
:age rdfs:range xsd:nonNegativeInteger .
:owns rdfs:domain [ owl:unionOf ( :Person :Firm ) ] .
:Cook rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :owns ; owl:someValuesFrom :Pot ] .
"""
SOUND = """
:ann a :Cook ; :bornIn :oslo ; :age 30 ; :passport "1" ; :parent :bo ; :owns :shop .
:bo a owl:NamedIndividual ; :bornIn :nowhere . :oslo a :Town . :shop a :Firm ; :owns :oslo .
"""
FAULTS = {
    ":shop :bornIn :oslo .": {("shop", "bornIn", "oslo")},
    ':cy :bornIn "Oslo" .': {("cy", "bornIn", "Oslo")},
    ":cy :bornIn :ann .": {("cy", "bornIn", "ann")},
    ":ann :bornIn :rome .": {("ann", "bornIn", "rome"), ("ann", "bornIn", "oslo")},
    ':bo :passport "1" .': {("ann", "passport", "1"), ("bo", "passport", "1")},
    ":bo :parent :ann .": {("ann", "parent", "bo"), ("bo", "parent", "ann")},
    ":ann :spouse :bo .": {("ann", "parent", "bo"), ("ann", "spouse", "bo")},
    ":bo :spouse :bo .": {("bo", "spouse", "bo")},
    ':bo :age "old" .': {("bo", "age", "old")},
    ":bo :age -1 .": {("bo", "age", "-1")},
    ":oslo :owns :shop .": {("oslo", "owns", "shop")},
    ":ann a :Town .": {("ann", "type", "Town"), ("ann", "type", "Cook")},
    ":shop a :Town .": {("shop", "type", "Town"), ("shop", "type", "Firm")},
}
ENTAILMENTS = """
:Cook rdfs:subClassOf :Person . :Person rdfs:subClassOf :Agent .
:Human owl:equivalentClass :Person .
:mother rdfs:subPropertyOf :parent . :parent owl:inverseOf :child ; rdfs:subPropertyOf :ancestor .
:ancestor a owl:TransitiveProperty .
:spouse a owl:SymmetricProperty ; owl:equivalentProperty :wed .
:inLaw owl:propertyChainAxiom ( :spouse :parent ) .
"""
FAMILY = """:ann a :Cook ; :mother :bo ; :wed :cy . :bo :mother :di . :ed :child :di .
:cy a :Human . :cy :parent :fay . :gus :spouse :ann ."""


def named(project, table):
    return {tuple(map(project.names().name, row)) for row in table[:, :3].rows()}


@pytest.fixture(params=["imported", "loaded"])
def make(request, tmp_path):
    def made(data, ontology):
        files = written(tmp_path / "data.ttl", data), written(tmp_path / "schema.ttl", ontology)
        project = kgvet.Project.create(tmp_path / "p", *files[: 1 + (request.param == "loaded")])
        found = project.schema() if request.param == "loaded" else project.import_rules(files[1])
        return project, found

    return made


def test_each_planted_violation_is_found_and_nothing_else(make, tmp_path):
    project, found = make(SOUND, CONSTRAINTS)
    assert [each.reason for each in found.skipped] == [
        "an expression with owl:someValuesFrom is not read."
    ]
    assert set(found.rules["constraint", "status"].rows()) == {(True, "accepted"), (False, "open")}
    assert project.check().is_empty()
    for fault, expected in FAULTS.items():
        violations = project.check(written(tmp_path / "next.ttl", SOUND + fault))
        assert named(project, violations) == expected, fault


def test_accepted_axioms_entail_what_an_owl_reasoner_does(make, tmp_path):
    project, found = make(FAMILY, ENTAILMENTS)
    assert project.patch().is_empty()
    promised = project.preview(*found.rules["id"]).entailed
    project.decide_all(found.rules["id"], "accepted")
    closure = rdflib.Graph().parse(tmp_path / "data.ttl") + rdflib.Graph().parse(
        tmp_path / "schema.ttl"
    )
    before = set(closure)
    owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(closure)
    new = {tuple(map(str, fact)) for fact in set(closure) - before}
    expected = {f for f in new if f[2].startswith(E) and f[1].startswith((E, str(rdflib.RDF.type)))}
    patch = project.patch()
    assert set(patch[:, :3].rows()) == set(promised[:, :3].rows()) == expected
    assert (set(patch["basis"]), patch["witnesses"].null_count()) == ({"entailed"}, 0)


@pytest.mark.parametrize("syntax", ["xml", "nt", "json-ld", "trig"])
def test_an_ontology_comes_in_any_syntax_and_fits_a_table_by_local_names(tmp_path, syntax):
    ontology = rdflib.Graph().parse(written(tmp_path / "schema.ttl", CONSTRAINTS))
    ontology.serialize(
        path := tmp_path / f"schema.{'trig' if syntax == 'trig' else 'owl'}",
        syntax,
        encoding="utf-8",
    )
    facts = [("ann", "type", "Cook"), ("ann", "bornIn", "oslo"), ("oslo", "type", "Firm")]
    project = kgvet.Project.create(tmp_path / "p", facts)
    project.import_rules(path)
    assert project.check()[:, :3].rows() == [facts[1]]


def test_a_decision_on_a_declared_constraint_lasts_and_a_deleted_axiom_goes(tmp_path):
    data = SOUND + ":ann :bornIn :rome . :shop :bornIn :oslo ."
    project = kgvet.Project.create(tmp_path / "p", written(tmp_path / "1.ttl", data + CONSTRAINTS))
    project.decide("bornIn(a, b) => at most 1 b", "off")
    project.load(written(tmp_path / "2.ttl", data + CONSTRAINTS + ":cy a :Cook ."))
    assert named(project, project.check()) == {("shop", "bornIn", "oslo")}
    project.load(
        written(tmp_path / "3.ttl", data + CONSTRAINTS.replace("rdfs:domain :Person ;", ""))
    )
    assert project.check().is_empty()


def test_the_schema_is_neither_mined_nor_asked_about(shared, tmp_path):
    project = kgvet.Project.create(tmp_path, shared / "data/formats/cocktails.nt.gz")
    schema = r"sub|domain|range|isDefinedBy|\w*(?:Property|Class|Of|With)"
    vocabulary = f"(?:rdf-schema|rdf-syntax-ns|owl)#(?:{schema})"
    project.mine()
    assert not project.listing(origin="mined")["rule"].str.contains(vocabulary).any()
    for table in (project.curate(budget=0).predictions(), project.audit().predictions()):
        assert len(table)
        assert not (table["relation"] + table["object"]).str.contains(vocabulary).any()
    assert project.mine(schema=True)["rule"].str.contains(vocabulary).any()
    assert len(project.preview("type(a, c) & subClassOf(c, b) => type(a, b)").entailed) > 80


def test_writing_a_declared_constraint_leaves_it_accepted_until_it_is_reopened(tmp_path):
    project = kgvet.Project.create(tmp_path / "p", written(tmp_path / "1.ttl", SOUND + CONSTRAINTS))
    rule = project.add_rule("bornIn(a, b) => at most 1 b")
    for status in ("accepted", "open"):
        assert project.rules(text=rule.id)["status"].item() == status
        assert (rule in project.constraints()) == (status == "accepted")
        project.decide(rule, "open")
