"""The ledger's guarantee, by simulation against planners that are wrong, greedy or lucky."""

from itertools import combinations, product

import numpy as np
import pytest

from kgvet.repair.planner import Planner, Prospects
from kgvet.validation.ledger import Ledger, Round


def ever_fails(right, next_round, rounds, level, rng, unsure=0.0, undo=0.0):
    """Whether any set that is certified along the way lacks the precision of 0.9.

    A reviewer who is unsure of a change stays so. One who undoes answers leaves them out for good.
    """
    confirms = right & (rng.random(len(right)) >= unsure)
    answered, history, largest = np.zeros(len(right), bool), [], 0
    for _ in range(rounds):
        ledger = Ledger(history, answered, answered & confirms, level)
        if (new := next_round(ledger, answered, answered & confirms)) is None:
            break
        history.append(new)
        answered[new.draws] = True
        answered[[at for at in new.draws if not confirms[at] and rng.random() < undo]] = False
        certified, errors = Ledger(history, answered, answered & confirms, level).certified(
            ~answered, 0.9
        )
        assert errors <= 0.1 * len(certified)
        if (~confirms[certified]).sum() > errors:
            return True, largest
        largest = max(largest, len(certified))
    return False, largest


@pytest.mark.parametrize(
    ("share_wrong", "unsure", "undo"), [(0.105, 0, 0), (0.06, 0.05, 0), (0.12, 0, 1)]
)
def test_a_planner_that_shuns_whatever_failed_is_wrong_no_more_often_than_the_level(
    share_wrong, unsure, undo
):
    """Ten alike strata, of which it keeps those that were lucky so far."""
    rng, stratum = np.random.default_rng(0), np.arange(3000) % 10

    def next_round(ledger, answered, confirmed):
        failures = np.bincount(stratum, answered & ~confirmed)
        pool = np.flatnonzero((failures[stratum] <= np.sort(failures)[3]) & ~answered)
        return Round.drawn(
            pool, np.full(len(pool), 1 / len(pool)), np.full(len(pool), 0.6), 10, rng
        )

    worlds = (rng.permutation(3000) >= 3000 * share_wrong for _ in range(400))
    failed = [ever_fails(right, next_round, 12, 0.8, rng, unsure, undo)[0] for right in worlds]
    assert np.mean(failed) <= 0.2
    assert undo or any(failed)  # Else the simulation could not have shown a fault.


@pytest.mark.parametrize(("share_wrong", "least_certified"), [(0.11, 0), (0.01, 800)])
def test_the_planner_on_a_model_that_is_sure_of_everything(share_wrong, least_certified):
    rng, size = np.random.default_rng(1), 2000
    sure = Prospects(
        np.full(size, 4.0), *np.full((2, size), 0.1), np.ones(size), np.zeros(size, int)
    )

    def next_round(ledger, answered, _):
        certified = np.isin(np.arange(size), ledger.certified(~answered, 0.9)[0])
        state = ~answered, ledger.exposures, certified, ledger.debt
        return Planner(sure, *state, max(100 - answered.sum(), 1), 100, 0.9).round(rng)

    worlds = (rng.permutation(size) >= size * share_wrong for _ in range(60))
    failed, largest = zip(*(ever_fails(w, next_round, 13, 0.95, rng) for w in worlds), strict=True)
    assert np.mean(failed) <= 0.05
    assert np.median(largest) >= least_certified


def test_over_all_draws_of_a_small_case_the_bound_fails_within_its_level():
    chances, bets = np.array([0.4, 0.3, 0.2, 0.1]), np.array([0.9, 0.5, 0.8, 0.7])
    for wrong in (set(each) for size in (1, 2, 3) for each in combinations(range(4), size)):
        confirms, risk = ~np.isin(np.arange(4), list(wrong)), 0.0
        for draws in map(np.array, product(range(4), repeat=5)):
            for count in range(1, 6):
                round_ = Round(np.arange(4), chances * bets, draws[:count], bets[draws[:count]])
                answered = np.isin(np.arange(4), draws[:count])
                ledger = Ledger([round_], answered, answered & confirms, 0.5)
                if ledger.exposures[~confirms & ~answered].sum() >= ledger.debt:
                    risk += chances[draws].prod()
                    break
        assert risk <= 0.5


def test_a_certified_set_stays_when_later_draws_go_wrong():
    first, second = np.arange(1000), np.arange(1000, 1100)
    rng, answered = np.random.default_rng(0), np.zeros(1100, bool)
    rounds = [
        Round.drawn(pool, np.full(len(pool), 1 / len(pool)), np.full(len(pool), 0.8), count, rng)
        for pool, count in ((first, 45), (second, 20))
    ]
    answered[np.concatenate([each.draws for each in rounds])] = True
    ledger = Ledger(rounds, answered, answered & (np.arange(1100) < 1000), 0.95)
    certified, errors = ledger.certified(~answered, 0.9)
    assert set(certified) == set(first[~answered[:1000]])
    assert errors == int(np.log(20) / (45 * 0.8 / 1000))


def test_doubts_on_changes_that_were_not_drawn_leave_the_debt_alone():
    pool, rng = np.arange(1000), np.random.default_rng(0)
    drawn = Round.drawn(pool, np.full(1000, 0.001), np.full(1000, 0.8), 60, rng)
    confirmed = np.isin(pool, drawn.draws)
    for answered in (confirmed, confirmed | (pool < 200)):
        assert Ledger([drawn], answered, confirmed, 0.95).debt == pytest.approx(np.log(20))
