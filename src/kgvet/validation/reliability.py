"""How often each reviewer errs, from the facts that several answered (Dawid and Skene, 1979)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from math import prod
from statistics import fmean
from typing import NamedTuple

from kgvet.graph.fact import Triple
from kgvet.validation.verdicts import Answer

FEWEST_COMPARED = 20
"""From fewer shared facts, no rate is learnt."""

_STEPS, _SETTLED = 200, 1e-4
_FOR_THE_OTHER_RATE = _FOR_THE_OTHER_REVIEWERS = 10.0
"""As so many answers: a rate starts from the reviewer's overall one, and that from everyone's."""


class Reliability(NamedTuple):
    compared: int
    """The reviewer's yeses and nos on facts that another has a yes or a no on."""
    agreed: int
    """On how many of those all said the same."""
    false_yes: float
    """The chance of a yes on a false fact."""
    false_no: float


_Votes = tuple[tuple[str, bool], ...]


def reliability(answers: Iterable[Answer]) -> dict[str, Reliability]:
    """Rates each reviewer who overlaps with another. Two who only meet each other share blame."""
    said: dict[Triple, list[tuple[str, bool]]] = defaultdict(list)
    for answer in answers:
        if answer.verdict is not None:
            said[answer.fact].append((answer.reviewer, answer.verdict))
    patterns = Counter(tuple(sorted(votes)) for votes in said.values() if len(votes) > 1)
    truths = {votes: sum(yes for _, yes in votes) / len(votes) for votes in patterns}
    found = _rates(patterns, truths)
    for _ in range(_STEPS if found else 0):
        share = (sum(truths[v] * count for v, count in patterns.items()) + 1) / (
            patterns.total() + 2
        )
        earlier, truths = truths, {votes: _truth(votes, found, share) for votes in patterns}
        found = _rates(patterns, truths)
        if max(abs(truths[votes] - earlier[votes]) for votes in patterns) < _SETTLED:
            break
    return {
        who: own if own.compared >= FEWEST_COMPARED else own._replace(false_yes=0, false_no=0)
        for who, own in found.items()
    }


def error_rates(answer: Answer, learnt: Mapping[str, Reliability]) -> tuple[float, float]:
    """The chances of a false yes and of a false no: as learnt, and at least as it was stated."""
    stated, own = answer.context.reviewer_error, learnt.get(answer.reviewer)
    return (max(stated, own.false_yes), max(stated, own.false_no)) if own else (stated, stated)


def mean_error_rates(
    answers: Iterable[Answer], learnt: Mapping[str, Reliability]
) -> tuple[float, float]:
    """The chances that the majority of these answers on a fact is a false yes, and a false no."""
    voters: dict[Triple, list[tuple[float, float]]] = defaultdict(list)
    for answer in answers:
        if answer.verdict is not None:
            voters[answer.fact].append(error_rates(answer, learnt))
    false_yes, false_no = (
        fmean([_of_majority(each[side] for each in rates) for rates in voters.values()] or [0])
        for side in (0, 1)
    )
    return false_yes, false_no


def _of_majority(errors: Iterable[float]) -> float:
    """The chance that most voters are wrong, given that they do not tie."""
    leads = {0: 1.0}
    for error in errors:
        earlier, leads = leads, defaultdict(float)
        for lead, chance in earlier.items():
            leads[lead + 1] += chance * error
            leads[lead - 1] += chance * (1 - error)
    return sum(chance for lead, chance in leads.items() if lead > 0) / (1 - leads.get(0, 0))


def chance_of_error(
    answers: Iterable[Answer], true: bool, learnt: Mapping[str, Reliability]
) -> float:
    """The chance that a fact is not as `true` says, from even odds and these answers on it."""
    if_true = if_false = 1.0
    for answer in (each for each in answers if each.verdict is not None):
        false_yes, false_no = error_rates(answer, learnt)
        if_true *= 1 - false_no if answer.verdict else false_no
        if_false *= false_yes if answer.verdict else 1 - false_yes
    return (if_false if true else if_true) / (if_true + if_false) if if_true + if_false else 0.0


def _truth(votes: _Votes, rates: Mapping[str, Reliability], share: float) -> float:
    if_true = prod(1 - rates[who].false_no if yes else rates[who].false_no for who, yes in votes)
    if_false = prod(rates[who].false_yes if yes else 1 - rates[who].false_yes for who, yes in votes)
    return share * if_true / (share * if_true + (1 - share) * if_false)


def _rates(
    patterns: Mapping[_Votes, int], truths: Mapping[_Votes, float]
) -> dict[str, Reliability]:
    tallies: dict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    for votes, count in patterns.items():
        true, is_agreed = truths[votes], len({yes for _, yes in votes}) == 1
        for who, yes in votes:
            own = tallies[who]
            own["compared"] += count
            own["agreed"] += count * is_agreed
            own["true"] += count * true
            own["false yes" if yes else "false no"] += count * (1 - true if yes else true)
    errors_of = {who: own["false yes"] + own["false no"] for who, own in tallies.items()}
    usual = sum(errors_of.values()) / max(sum(own["compared"] for own in tallies.values()), 1)
    found = {}
    for who, own in sorted(tallies.items()):
        weight = _FOR_THE_OTHER_REVIEWERS
        overall = (errors_of[who] + weight * usual) / (own["compared"] + weight)
        rates = (
            min((errors + _FOR_THE_OTHER_RATE * overall) / (facts + _FOR_THE_OTHER_RATE), 0.49)
            for errors, facts in (
                (own["false yes"], own["compared"] - own["true"]),
                (own["false no"], own["true"]),
            )
        )
        found[who] = Reliability(int(own["compared"]), int(own["agreed"]), *rates)
    return found
