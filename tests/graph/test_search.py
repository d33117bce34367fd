import pytest

import kgvet

NAMES = {"Q1": "Oman", "Q2": "Romania", "Q3": "Lomé", "Q4": "Łódź", "Q5": "東京都", "Q6": "İzmir"}
NAMES |= {"Q7": "Sultanate of Oman", "Q8": "C++ (language)", "P1": "member of"}
IRI = "http://example.org/resource/New_York"


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    facts = [(f"Q{i}", "P1", f"Q{i + 1}") for i in range(1, 8)]
    facts += [("Q7", "livesIn", IRI), ("Q7", "livesIn", '"Zürich"@de'), ("Q1", "livesIn", "Q7")]
    return kgvet.Project.create(tmp_path_factory.mktemp("named"), facts, names=NAMES)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("oman", {"Q1", "Q7"}),
        ("LOME", {"Q3"}),
        ("lodz", {"Q4"}),
        ("izm", {"Q6"}),
        ("京", {"Q5"}),
        ("oman, sult", {"Q7"}),
        ("(language", {"Q8"}),
        ("++", {"Q8"}),
        ("q2", {"Q2"}),
        ("york", {IRI}),
        (f"<{IRI}>", {IRI}),
        ("zurich", {'"Zürich"@de'}),
        ("resource", set()),
        ("mania", set()),
        (".*", set()),
    ],
)
def test_words_are_found_at_their_start_in_any_case_and_without_accents(named, text, terms):
    assert set(named.find(text)["term"]) == terms


def test_the_exact_name_and_a_relations_own_ends_come_first(named):
    assert named.find("oman", "subject")["term"].to_list() == ["Q1", "Q7"]
    assert named.find("oman", "object", "livesIn").rows() == [("Q7", 1), ("Q1", 0)]
    assert named.find("lives in", "relation").rows() == [("livesIn", 3)]


def test_a_rule_is_found_by_its_own_sentence(named):
    texts = ['P1(a, "Q3") => livesIn(a, "Q7")', f'livesIn(a, <{IRI}>) => not P1(a, "Q2")']
    rules = [named.add_rule(text) for text in texts]
    for rule in rules:
        for query in (rule.id, rule.in_words(named.names().name)):
            assert named.rules(text=query)["id"].to_list() == [rule.id]
