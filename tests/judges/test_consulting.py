"""Opinions are evidence whose worth is learnt, and never verdicts."""

import random
import zlib

import numpy as np
import polars as pl
import pytest

import kgvet

FACT = ["subject", "relation", "object"]


class Shops:
    """Two rules are right for 70% of their new facts, and the graph does not show for which."""

    def __init__(self, size=1200):
        rng, self.true, self.shown = random.Random(0), set(), []
        for body, head in (("orders", "stocks"), ("visits", "likes")):
            for at in range(size):
                subject, object_ = f"{body}{at}", f"{head}{rng.randrange(300)}"
                self.shown.append((subject, body, object_))
                if rng.random() < 0.82:
                    self.shown += [(subject, head, object_)] * (rng.random() < 0.5)
                    self.true.add((subject, head, object_))
        self.true |= set(self.shown)

    def judge(self, right):
        """`right` is its chance of being so, or that for each relation."""

        def judge(question):
            chance = right.get(question.relation, 0.5) if isinstance(right, dict) else right
            is_right = zlib.crc32(repr(question.fact).encode()) % 1000 < 1000 * chance
            return 0.9 if is_right == (question.fact in self.true) else 0.1

        return judge

    def curated(self, project, budget=150):
        work = project.curate(budget)
        while question := work.ask():
            work.answer(question, question.fact in self.true)
        patch = project.patch()
        is_right = [(row[:3] in self.true) == (row[3] == "add") for row in patch.rows()]
        return patch.with_columns(right=pl.Series(is_right))


@pytest.fixture(scope="module")
def shops():
    return Shops()


@pytest.fixture
def unasked(tmp_path, shops):
    return kgvet.Project.create(tmp_path / "shops", shops.shown)


def test_a_good_judge_multiplies_the_yield_and_a_useless_one_costs_little(tmp_path, shops):
    yields = {}
    for right in (None, 0.95, 0.5, 0.05):
        project = kgvet.Project.create(tmp_path / str(right), shops.shown)
        if right:
            project.consult(shops.judge(right), name="judge", budget=2000)
        patch = shops.curated(project)
        certified = patch.filter(basis="certified")["right"]
        assert certified.is_empty() or certified.mean() >= 0.9
        yields[right] = patch["right"].sum()
    assert min(yields[0.95], yields[0.05]) > 2 * yields[None]
    assert yields[0.5] > 0.9 * yields[None]


def test_verdicts_show_in_which_relation_a_judge_holds(unasked, shops):
    """Asked about new facts alone, the judge cannot be put to the test beforehand."""
    judge = shops.judge({"stocks": 0.95, "likes": 0.5})
    unasked.consult(judge, name="judge", budget=3000, about="changes")
    opinions = unasked.opinions().filter(pl.col("relation").is_in(["stocks", "likes"]))
    answered = opinions.sample(240, seed=0)
    unasked.import_verdicts([(*f, f in shops.true) for f in answered.select(FACT).rows()])
    rest = unasked.review(facts=opinions.join(answered, FACT, "anti").select(FACT)).predictions()
    rest = rest.join(opinions.rename({"probability": "said"}), FACT)
    gap = (
        pl.col("probability").filter(said=0.9).mean()
        - pl.col("probability").filter(said=0.1).mean()
    )
    gaps = dict(rest.group_by("relation").agg(gap).rows())
    assert gaps["stocks"] > 0.6
    assert abs(gaps["likes"]) < 0.2


def test_an_opinion_confirms_nothing_and_vetoes_nothing(unasked, shops):
    unasked.consult(lambda question: not question.known, name="eager", budget=800)
    unasked.consult(lambda question: question.known, name="stern", budget=10_000)
    assert unasked.patch().is_empty()
    assert unasked.verdicts().is_empty()

    work = unasked.curate(5)
    assert work.answered == 0
    work.answer(question := work.ask(), not question.known)
    assert unasked.patch().select(*FACT, "basis", "risk").rows() == [
        (*question.fact, "confirmed", 0)
    ]
    assert unasked.explain(*question.fact).opinions["stern"] == question.known
    stern = unasked.status()["judges"]["stern"]
    assert (stern["answered"], stern["agreed"]) == (1, 0)

    unasked.forget_judge("stern")
    assert set(unasked.opinions()["judge"]) == {"eager"}


def test_an_audit_finds_the_errors_that_a_judge_doubts_and_its_interval_covers(tmp_path):
    rng = random.Random(0)
    facts = sorted({(f"a{rng.randrange(900)}", f"r{at % 4}", f"b{at}") for at in range(900)})
    wrong, found = set(rng.sample(facts, 80)), []
    project = kgvet.Project.create(tmp_path, facts)
    table = [(*f, 0.1 if rng.random() < (0.7 if f in wrong else 0.05) else 0.95) for f in facts]
    for consults in (False, True):
        if consults:
            assert project.consult(table, name="table", budget=5000, about="graph").asked == 900
        audit = project.audit(persist=False)
        for _ in range(80):
            audit.answer(question := audit.ask(), question.fact not in wrong)
        found.append(audit.denied)
    assert found[1] > 2.5 * found[0]
    assert audit.estimate().low <= 1 - 80 / 900 <= audit.estimate().high


@pytest.mark.parametrize(("about", "known"), [("changes", {False}), ("graph", {True})])
def test_an_interrupted_budget_goes_on_and_no_fact_is_asked_twice(unasked, about, known):
    asked = []

    def judge(question):
        if len(asked) == 77 and not again:
            raise KeyboardInterrupt
        asked.append(question)
        return None if len(asked) % 3 else np.float32(0.5)

    def consult():
        return kgvet.Project.open(unasked.path).consult(judge, name="j", budget=300, about=about)

    again = False
    with pytest.raises(KeyboardInterrupt):
        consult()
    again = True
    assert (consult().asked, consult().asked) == (223, 300)
    assert len({question.fact for question in asked}) == 600
    assert {question.known for question in asked} == known
    assert len(unasked.opinions()) == 200


@pytest.mark.parametrize("said", [1.5, float("nan"), "yes"])
def test_what_is_no_probability_is_refused(project, said):
    with pytest.raises(kgvet.KgvetError, match="a probability from 0 to 1"):
        project.consult(lambda _: said, name="judge", budget=5)


def test_a_table_as_people_save_it_and_its_opinions_outlive_a_dump(project, town, tmp_path):
    a, b, c, d = (";".join(fact) for fact in town.shown[:4])
    text = f"Head;Relation;Tail;Probability\n{a};0,8\n{b};35 %\n{c};No\n{d};\n"
    (file := tmp_path / "said.csv").write_text(text)
    project.consult(file, name="table", budget=10)
    project.load(town.shown[1:])
    assert sorted(project.opinions()["probability"]) == [0, 0.35, 0.8]
    assert project.explain(*town.shown[1]).opinions == {"table": 0.35}
    file.write_text(text.replace("35 %", "35"))
    with pytest.raises(kgvet.KgvetError, match="line 3: '35' is no probability"):
        project.consult(file, name="table", budget=10)


def test_a_guessing_judge_makes_the_model_no_surer(unasked, shops):
    def mean():
        return (
            unasked.review("orders(a, b) => stocks(a, b)")
            .predictions()
            .filter(known=False)["probability"]
            .mean()
        )

    before = mean()
    unasked.consult(shops.judge(0.5), name="coin", budget=2000)
    assert mean() == pytest.approx(before, abs=0.05)


def test_no_opinion_puts_a_change_over_the_patchs_threshold(unasked, shops):
    before = unasked.patch(0.9)
    unasked.consult(shops.judge(0.95), name="judge", budget=2000)
    assert len(unasked.changes(0.9)) > len(before)
    assert unasked.patch(0.9).equals(before)


def test_a_judge_that_only_repeats_the_graph_changes_no_probability(unasked):
    def believed():
        return pl.concat(unasked.changes(removals=each) for each in (False, True))["probability"]

    before, known = believed(), unasked.audit().predictions()["probability"]
    unasked.consult(lambda question: 0.9 if question.known else 0.1, name="echo", budget=2000)
    assert believed().to_list() == pytest.approx(before.to_list(), abs=1e-3)
    after = unasked.audit().predictions()["probability"]
    assert after.to_list() == pytest.approx(known.to_list(), abs=1e-3)
