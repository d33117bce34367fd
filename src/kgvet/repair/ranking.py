"""The order in which to read a project's rules: first what would change the graph most surely."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, FloatArray, IntArray, Workers
from kgvet.graph.graph import Graph
from kgvet.mining.table import AT_STAKE, KNOWN
from kgvet.model.design import Design
from kgvet.model.fact_model import FactModel
from kgvet.model.posterior import Posterior
from kgvet.rules.atoms import Atom
from kgvet.rules.checking import ground_all
from kgvet.rules.constraint import A, B
from kgvet.rules.grounding import Grounding
from kgvet.rules.parser import atoms_without_constants, body_length, parse_rule
from kgvet.rules.rule import Rule
from kgvet.rules.sampling import tickets

RANKING = pl.Schema({"id": pl.String, "sure": pl.Float64, "group": pl.String})
"""`sure` is the geometric mean of a rule's confidence, and of the share of its changes that the
model expects to be right before any answer; for a negative rule, that share alone; for a
schema's rule, 1. `group` is the id of the rule that it nearly repeats, or else its own."""

_MOST_RANKED, _SAMPLE = 300, 100
_REPEATS = 0.8
"""A rule repeats those above it once they make this share of its changes."""

_DOUBT = 1.0
"""A rule counts as if it made so many wrong changes besides, so a few lucky ones do not win."""

_IN_USE = 0.2
"""A schema's rule that is less confident brings in a vocabulary, and does not fill gaps."""

_UNJUDGED = 0.3
"""With no model, the chance that a fact which a negative rule contradicts is wrong."""

_MIRRORS, _MOST_MIRRORS = 0.8, 3
"""The confidence, both ways, at which two relations are taken to say the same."""

_Mirrors = dict[str, list[tuple[str, bool]]]
"""For each relation, those that say the same, and whether they do so from the other end."""


@dataclass(eq=False)
class _Candidate:
    grounding: Grounding
    changes: int
    sample: IntArray
    """A sample of the rule's changes."""
    right: FloatArray
    """For each of the sample, how sure the change is."""
    is_own: BoolArray
    """For each of the sample, whether no rule above makes it."""
    nearest: tuple[int, str] = (0, "")
    """The most changes of the sample that one rule above makes, and that rule's id."""

    @property
    def worth(self) -> float:
        own = self.changes * self.is_own.mean()
        return float(self.right[self.is_own].mean() * own / (own + _DOUBT))


def ranking(stored: pl.DataFrame, graph: Graph, model: FactModel | None) -> pl.DataFrame:
    """`RANKING`, best first. The rules with the best scores are judged, and the others follow.

    Each next rule is the one whose changes, beyond those of the rules above, are surest. One that
    adds next to nothing, or is one of them with an arrow reversed, joins that rule's group,
    and comes last.
    """
    changing = stored.filter(AT_STAKE > 0, pl.col("negative") | ~pl.col("constraint"))
    is_unused = (
        (pl.col("origin") == "schema") & (pl.col("confidence") < _IN_USE) & ~pl.col("negative")
    )
    place = pl.int_range(pl.len()).over("negative", "constraint", "origin")
    waiting = _candidates(changing.filter(~is_unused).filter(place < _MOST_RANKED), graph, model)
    sure = {id: float(each.right.mean()) for id, each in waiting.items()}
    worth = {id: each.worth for id, each in waiting.items()}
    by_rule = {each.grounding.rule: id for id, each in waiting.items()}
    mirrors, groups = _mirrors(stored), dict[str, str]()
    while worth:
        leader = max(worth, key=worth.__getitem__)
        grounding, groups[leader] = waiting[leader].grounding, leader
        twins = (by_rule.get(twin) for twin in _reversals(grounding.rule, mirrors))
        groups |= {id: leader for id in twins if id in worth}
        for id in _take(grounding, {id: waiting[id] for id in worth if id not in groups}):
            if waiting[id].is_own.mean() <= 1 - _REPEATS:
                groups[id] = waiting[id].nearest[1]
            else:
                worth[id] = waiting[id].worth
        worth = {id: value for id, value in worth.items() if id not in groups}

    ranked = pl.DataFrame([(id, sure[id], g) for id, g in groups.items()], RANKING, orient="row")
    rest = stored.join(ranked, "id", "anti", maintain_order="left")
    rest = rest.sort(
        AT_STAKE == 0, ~pl.col("id").is_in(changing["id"].implode()), maintain_order=True
    )
    is_leader = pl.col("id") == pl.col("group")
    return pl.concat([ranked.filter(is_leader), unranked(rest), ranked.filter(~is_leader)])


def unranked(rules: pl.DataFrame) -> pl.DataFrame:
    """`RANKING` for rules that are not judged: each is a group of its own."""
    return rules.select("id", sure=pl.lit(None, pl.Float64), group="id")


def _candidates(
    rules: pl.DataFrame, graph: Graph, model: FactModel | None
) -> dict[str, _Candidate]:
    groundings = ground_all([parse_rule(text) for text in rules["rule"]], graph)
    graph = groundings[0].graph if groundings else graph
    sizes = rules.select(pl.col("body_size") - KNOWN, KNOWN).to_numpy()
    with Workers() as workers:

        def sampled(job: tuple[Grounding, IntArray]) -> IntArray:
            grounding, own = job
            if grounding.rule.negative:
                facts = grounding.known_instances()
            else:
                facts = grounding.sample(own, min(1.5 * _SAMPLE / own[0], 1), 0, workers.halt)
                facts = facts[~graph.knows(facts)]
            return facts[np.argsort(tickets(facts, 0))[:_SAMPLE]]

        samples = list(workers.map(sampled, zip(groundings, sizes, strict=True)))
    every = np.concatenate([graph.facts[:0], *samples])
    chances = _chances(graph, every, model) if model else np.full(len(every), _UNJUDGED)
    by_rule = np.split(chances, np.cumsum([len(each) for each in samples], dtype=int))
    candidates, rows = {}, rules.select(AT_STAKE, "confidence", "origin").rows()
    for row, grounding, facts, right in zip(rows, groundings, samples, by_rule, strict=False):
        changes, confidence, origin = row
        if not len(facts):
            continue
        if origin == "schema":
            right = np.ones(len(facts))
        elif not grounding.rule.negative:
            right = right * (confidence / right.mean()) ** (0.5 if model else 1)
        is_own = np.ones(len(facts), np.bool_)
        candidates[grounding.rule.id] = _Candidate(grounding, changes, facts, right, is_own)
    return candidates


def _chances(graph: Graph, facts: IntArray, model: FactModel) -> FloatArray:
    """The prior chance that adding each new fact, or removing each known one, is right."""
    design = Design.of(rows := model.appraise(graph, facts, judged=False))
    true = Posterior(design[:0], rows.known[:0], np.zeros(0)).scores(design).probabilities()
    return np.where(rows.known, 1 - true, true).clip(1e-6)


def _take(leader: Grounding, others: Mapping[str, _Candidate]) -> Iterator[str]:
    """Notes which of the others' changes the leader makes too, and yields those that lose any."""
    topic = leader.rule.head.relation, leader.rule.negative
    rules = {id: each.grounding.rule for id, each in others.items()}
    alike = [id for id, rule in rules.items() if (rule.head.relation, rule.negative) == topic]
    if not alike:
        return
    shared = leader.yields(np.concatenate([others[id].sample for id in alike]))
    ends = np.cumsum([len(others[id].sample) for id in alike])
    for id, made in zip(alike, np.split(shared, ends), strict=False):
        if made.any():
            others[id].is_own &= ~made
            if made.sum() > others[id].nearest[0]:
                others[id].nearest = int(made.sum()), leader.rule.id
            yield id


def _mirrors(stored: pl.DataFrame) -> _Mirrors:
    is_short = (body_length(text := pl.col("rule")) == 1) & (atoms_without_constants(text) >= 2)
    short = stored.filter(
        is_short, ~pl.col("constraint"), ~pl.col("negative"), pl.col("confidence") >= _MIRRORS
    )
    rules = map(parse_rule, short["rule"])
    pairs = {
        (rule.body[0].relation, rule.head.relation, rule.body[0].subject == B)
        for rule in rules
        if set(rule.body[0].arguments) == set(rule.head.arguments) == {A, B}
    }
    mirrors: _Mirrors = defaultdict(list)
    for relation, other, reverses in sorted(pairs):
        if (other, relation, reverses) in pairs:
            mirrors[relation].append((other, reverses))
    return mirrors


def _reversals(rule: Rule, mirrors: _Mirrors) -> Iterator[Rule]:
    """The rule with any of its atoms replaced by their mirror images."""

    def images(atom: Atom) -> Iterator[Atom]:
        yield atom
        for other, reverses in mirrors[atom.relation][:_MOST_MIRRORS]:
            yield Atom(other, *atom.arguments[:: -1 if reverses else 1])

    if not rule.is_constraint and len(rule.body) <= 3:
        for head, *body in product(*map(images, (rule.head, *rule.body))):
            yield replace(rule, head=head, body=tuple(body))
