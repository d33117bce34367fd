import random
from collections import Counter

import polars as pl
import pytest

import kgvet
from benchmarks.amie import SETTINGS, graph_file, rule_text
from kgvet.mining import closed
from kgvet.rules.atoms import Constant
from kgvet.rules.parser import parse_rule

REFERENCES = [
    *(f"{graph}.atoms3" for graph in ("codex-s", "codex-m", "wiki44k", "geonames", "hpo")),
    *(f"{graph}.atoms3" for graph in ("fb15k-237", "fb15k", "wn18rr", "yago2-sample")),
    *("codex-s.atoms4", "wn18rr.atoms4", "yago2-sample.atoms4", "codex-s.constants2"),
]


@pytest.mark.parametrize("reference", REFERENCES)
def test_the_amie_preset_gives_amies_rules_and_counts(shared, tmp_path, reference):
    graph, setting = reference.split(".")
    table = pl.read_csv(
        shared / f"reference/amie/{reference}.tsv.gz", separator="\t", quote_char=None
    )
    expected = {(rule_text(text), *counts) for text, *counts in table.rows()}
    project = kgvet.Project.create(tmp_path, graph_file(shared, graph))
    found = set(project.mine("amie", **SETTINGS[setting][0]).select(table.columns).rows())
    assert expected <= found
    for text, *counts in found - expected:
        rule = parse_rule(text)
        if setting == "constants2":
            # AMIE puts a head's constant only on the less functional side.
            ends = project.facts().filter(relation=rule.head.relation).select(pl.all().n_unique())
            by_object = ends["object"][0] > ends["subject"][0]
            assert isinstance(rule.head.object if by_object else rule.head.subject, Constant)
        else:
            assert set(Counter(atom.relation for atom in (rule.head, *rule.body)).values()) == {2}
        instances = project.instances(rule)
        assert [instances["known"].sum(), len(instances)] == counts[:2]


def test_the_defaults_find_a_small_graphs_rule_and_drop_its_useless_refinements(tmp_path):
    facts = [(f"p{i}", r, f"c{i}") for i in range(4) for r in ("bornIn", "worksIn", "livesIn")]
    project = kgvet.Project.create(tmp_path, facts)
    assert project.mine(heads=["livesIn"])["rule"].to_list() == [
        "bornIn(a, b) => livesIn(a, b)",
        "worksIn(a, b) => livesIn(a, b)",
    ]
    (reason,) = project.why_not("bornIn(a, b) & worksIn(a, b) => livesIn(a, b)")
    assert "no higher than that of its sub-rule" in reason


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"min_head_size": 999}, "min_head_size=999"),
        ({"min_support": 999}, "min_support=999"),
        ({"min_pca_confidence": 1, "heads": "worksAt"}, "min_pca_confidence=1"),
        ({"min_confidence": 0.9, "heads": "livesIn"}, "min_confidence=0.9"),
        ({"heads": "spouse", "exclude_heads": "spouse"}, "no head relation"),
    ],
)
def test_finding_nothing_names_the_threshold(project, caplog, settings, cause):
    assert project.mine(**settings).is_empty()
    assert cause in caplog.text
    assert cause in project.status()["rules"]["remark"]


def test_heads_and_top_k_select_from_the_whole_ranking(project):
    everything = project.mine()
    is_spouse = pl.col("rule").str.contains("=> spouse")
    assert project.mine(exclude_heads=["spouse"]).equals(everything.filter(~is_spouse))
    assert project.mine(top_k=2).equals(everything.head(2))
    assert "top_k=2" in project.why_not(everything["rule"][2])[0]
    with pytest.raises(kgvet.KgvetError, match="Did you mean spouse"):
        project.mine(heads=["spouses"])


def test_type_atoms_are_the_only_constants_under_types(tmp_path):
    facts = [(f"p{i}", "type", f"T{i % 2}") for i in range(20)]
    facts += [(f"p{i}", "knows", f"q{i // 4}") for i in range(20)]
    facts += [(f"p{i}", "likes", f"q{i // 4}") for i in range(0, 20, 2)]
    rules = kgvet.Project.create(tmp_path, facts).mine(types=True)["rule"]
    assert 'knows(a, b) & type(a, "T0") => likes(a, b)' in rules
    assert not rules.str.contains('"q').any()


def test_a_time_limit_returns_exact_rules_and_says_that_they_are_not_all(project, monkeypatch):
    everything, rules = project.mine(max_atoms=4), closed.ClosedSearch.rules

    def out_of_time_at_four_atoms(search, shape):
        search._executor._deadline = 0 if len(shape.atoms) == 4 else None
        return rules(search, shape)

    monkeypatch.setattr(closed.ClosedSearch, "rules", out_of_time_at_four_atoms)
    partial = project.mine(max_atoms=4, time_limit=600)
    assert partial.equals(everything.filter(pl.col("rule").str.count_matches("&") < 2))
    assert project.status()["rules"]["partial"]


def test_a_hub_and_many_relations_are_mined(tmp_path):
    size = 100_000
    facts = [(f"p{i}", "in", "hub") for i in range(size)] + [
        (f"p{i}", f"r{i % 5000}", f"x{i}") for i in range(size)
    ]
    facts += [(f"p{i}", "knows", f"p{i + 1}") for i in range(200)]
    rules = kgvet.Project.create(tmp_path, facts).mine(min_pca_confidence=0)
    sized = rules.filter(rule="in(a, c) & in(b, c) => knows(a, b)")
    assert sized.select("support", "body_size").rows() == [(200, size * (size - 1))]


@pytest.fixture
def star(tmp_path):
    people = pl.DataFrame({"subject": range(200_000), "object": "hub"})
    return kgvet.Project.create(tmp_path, *(people.with_columns(relation=pl.lit(r)) for r in "pq"))


def test_work_that_a_hub_would_square_is_refused_at_once(star):
    with pytest.raises(kgvet.KgvetError, match=r"too costly for the heads p, q\."):
        star.mine(constants=True)


def test_a_loop_at_a_hub_is_counted_without_squaring_its_degree(star):
    rules = star.mine(max_atoms=4, prune="none")
    loop = star.rule("p(a, b) & p(c, b) & q(c, b) => q(a, b)")
    assert rules.filter(id=loop.id)["support", "body_size"].rows() == [(200_000, 200_000)]


def test_a_flood_of_rules_is_refused_and_the_stored_ones_stay(tmp_path, monkeypatch):
    rng = random.Random(0)
    project = kgvet.Project.create(
        tmp_path, [[rng.randrange(30) for _ in "sro"] for _ in range(3000)]
    )
    before = project.mine(max_atoms=2)
    monkeypatch.setattr(closed, "MAX_CANDIDATES", 10_000)
    with pytest.raises(kgvet.KgvetError, match="Raise min_support"):
        project.mine(max_atoms=4)
    assert project.rules().equals(before)


def test_a_hub_does_not_stand_in_the_way_of_type_atoms(tmp_path, monkeypatch):
    monkeypatch.setattr(closed, "MAX_STEPS", 10_000)
    facts = [(f"p{i}", *end) for i in range(500) for end in (("in", "us"), ("type", "Person"))]
    project = kgvet.Project.create(tmp_path, [*facts, ("us", "type", "Country")])
    assert project.mine(types=True)["rule"].str.contains("Country").any()
    with pytest.raises(kgvet.KgvetError, match="a hub"):
        project.mine(constants=True)
