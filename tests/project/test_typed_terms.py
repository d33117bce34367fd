"""Terms as people type them, and as spreadsheets mangle them."""

import pytest

import kgvet
from kgvet.graph.terms import XSD

E, LABEL = "http://example.org/", "http://www.w3.org/2000/01/rdf-schema#label"
TURTLE = f"""@prefix ex: <{E}> . @prefix other: <{E}other/> .
ex:Q1 ex:P26 ex:Q2 ; ex:P27 ex:Q142 ; ex:code "X" ; other:code "Y" ; <{LABEL}> "Ann"@en .
ex:P26 <{LABEL}> "spouse"@en . ex:Q142 <{LABEL}> "France"@en .
"""


@pytest.fixture
def named(tmp_path):
    (tmp_path / "g.ttl").write_text(TURTLE)
    return kgvet.Project.create(tmp_path / "p", tmp_path / "g.ttl")


@pytest.mark.parametrize("spouse", ["spouse", "P26", "ex:P26", f"<{E}P26>"])
def test_a_name_a_prefixed_name_or_a_local_name_stands_for_its_term(named, spouse):
    found = named.instances(f'P26(a, b) & P27(a, "France") => {spouse}(b, a)')
    assert found.rows() == [(f"{E}Q2", f"{E}P26", f"{E}Q1", False)]
    assert named.explain("Ann", spouse, "Q2").known
    assert named.audit(spouse).ask().relation == f"{E}P26"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("P26(a, b) => spuose(b, a)", r"Did you mean .*P26 \(spouse\)"),
        ('P26(a, b) => P27(b, "Frnace")', r"Did you mean .*Q142 \(France\)"),
        ('P26(a, b) & not P27(a, "Gaul") => P26(b, a)', "no entity Gaul"),
        ("code(a, b) => P27(a, b)", "fits 2 terms"),
        ("spuose(a, b) => P26(b, a) [new]", "no relation spuose"),
    ],
)
def test_any_other_term_is_refused(named, rule, message):
    with pytest.raises(kgvet.KgvetError, match=message):
        named.add_rule(rule)
    assert named.rules(tried=True).is_empty()


def test_a_term_that_is_declared_new_reaches_the_patch(named):
    review = named.review("spouse(a, b) => partner(a, b) [new]")
    review.answer(review.ask(), True)
    assert named.patch()[:, :4].rows() == [(f"{E}Q1", "partner", f"{E}Q2", "add")]


def test_imported_verdicts_are_spelt_as_loading_spells_them(named):
    named.import_verdicts(
        [
            (f"<{E}Q1>", "ex:code", f'"X"^^<{XSD}string>', False),
            ("ex:Q1", "rdfs:label", '"Ann"@en', False),
            (f"{E}Q142", LABEL, '"France"@en', True),
        ]
    )
    assert named.patch()[:, :4].rows() == [
        (f"{E}Q1", f"{E}code", '"X"', "remove"),
        (f"{E}Q1", LABEL, '"Ann"@en', "remove"),
    ]


def test_mangled_terms_stay_out_of_the_patch_unless_asked(tmp_path, caplog):
    project = kgvet.Project.create(tmp_path, [("007", "binds", "SEPT2"), ("8", "binds", "9")])
    said = [("7", "binds", "9", True), ("8", "binds", "02-Sep", True), ("9", "binds", "8", True)]
    assert project.import_verdicts(said) == 3
    assert "2 verdicts have an unknown term, which the graph lacks: 7, 02-Sep." in caplog.text
    assert project.patch()["subject"].to_list() == ["9"]
    assert project.held_back()["reason"].to_list() == ["unknown term"] * 2
    project.import_verdicts(said, new_terms=True)
    assert project.patch()["subject"].to_list() == ["7", "8", "9"]


def test_a_new_term_of_an_rdf_graph_is_an_iri_in_full(named):
    review = named.review("spouse(a, b) => ex:partner(a, b) [new]")
    review.answer(review.ask(), True)
    named.import_verdicts([(f"<{E}eve>", "foaf:knows", "ex:dan", True)], new_terms=True)
    assert named.patch()[:, :3].rows() == [
        (f"{E}Q1", f"{E}partner", f"{E}Q2"),
        (f"{E}eve", "http://xmlns.com/foaf/0.1/knows", f"{E}dan"),
    ]


def test_a_bare_text_is_a_literal_only_where_the_relation_has_literals(named):
    named.import_verdicts([("ex:Q2", "ex:code", "X", True), ("ex:Q2", "ex:P27", "X", True)])
    assert named.patch()["relation", "object"].rows() == [(f"{E}code", '"X"')]


def test_a_bare_number_is_the_relations_typed_literal_though_a_node_is_spelt_so(tmp_path):
    five, six = (f'"{n}"^^<{XSD}integer>' for n in (5, 6))
    project = kgvet.Project.create(tmp_path, [("1", "runways", five), ("1", "route", "5")])
    said = [("1", "runways", "5", False), ("5", "runways", "6", True)]
    for new_terms, objects in ((False, [five]), (True, [six, five])):
        project.import_verdicts(said, new_terms=new_terms)
        assert project.patch()["object"].to_list() == objects
