"""Verdicts, and lists of facts, that come from outside a review."""

import logging
from bisect import bisect_right
from dataclasses import replace
from itertools import pairwise

import polars as pl

from kgvet.formats.sources import Source, read_facts
from kgvet.formats.verdicts import VerdictTable
from kgvet.graph.dump import HAS_BLANK
from kgvet.graph.fact import Triple
from kgvet.graph.graph import fact_table
from kgvet.store.contents import Contents
from kgvet.store.folder import Folder
from kgvet.store.rules import RuleStore, undeclared
from kgvet.validation.verdicts import Answer, VerdictLog, agreed, current, right_values, undoing

_EXAMPLES = 3
_KEPT_BY_A_CORRECTION = ("curation", "repeated", "new_terms")
_log = logging.getLogger("kgvet")


class Verdicts:
    def __init__(self, folder: Folder, contents: Contents, rules: RuleStore) -> None:
        self._folder, self._contents, self._rules = folder, contents, rules

    def current(self) -> list[Answer]:
        return current(self._folder.log.since(0))

    def import_table(self, table: VerdictTable, *, new_terms: bool) -> int:
        dump, answers = self._contents.dump(), self._in_our_terms(table, new_terms)
        facts = fact_table(answer.fact for answer in answers)
        unknown = dump.unknown_terms(facts)
        doubtful = unknown.clear() if new_terms else self._undeclared(unknown)
        vouched, loads = set(unknown["row"]) - set(doubtful["row"]), self._folder.memory.loads()
        times, lines = [load.time for load in loads], []
        held, dropped_by = dump.holds(facts).tolist(), dump.dropped_by(facts).to_list()
        for row, answer in enumerate(answers):
            if answer.time:
                load = loads[max(bisect_right(times, answer.time) - 1, 0)].id
            else:  # It may be older than the load that dropped its fact.
                load = dropped_by[row] - 1 if dropped_by[row] else dump.load
            known = held[row] or answer.context.known
            context = answer.context._replace(load=load, known=known, new_terms=row in vouched)
            lines.append(answer._replace(context=context))
        before = {(answer.fact, answer.reviewer): answer.verdict for answer in self.current()}
        news, outdated = self._folder.log.merge(lines, dump)

        if turned := [a for a in news if {a.verdict, before.get((a.fact, a.reviewer))} == {0, 1}]:
            _log.warning(
                f"Reversed {len(turned):,} that the reviewer gave before, such as by "
                f"{table.place} {turned[0].id}."
            )
        if outdated:
            _log.warning(
                f"Left out {len(outdated):,} that the reviewer has since changed or undone, "
                f"such as {table.place} {outdated[0].id}. To make one count, clear its time."
            )
        if len(doubtful):
            _log.warning(
                f"{_unknown(doubtful, 'verdict')} Such a no removes nothing, and a yes stays out "
                "of the patch unless you import it again with --new-terms."
            )
        return len(news)

    def correct(self, log: VerdictLog, fact: Triple, verdict: bool | None, reviewer: str) -> bool:
        """False if the reviewer gave no other verdict before. The new one takes that one's place in
        a curation's budget or a comparison of reviewers."""
        for old in self.current():
            if (old.fact, old.reviewer) == (fact, reviewer) and old.verdict != verdict:
                marks = {name: getattr(old.context, name) for name in _KEPT_BY_A_CORRECTION}
                context = log.context(fact)._replace(**marks)
                new = old._replace(verdict=verdict, time="", context=context)
                log.append([*undoing(right_values(log, [old])), new])
                return True
        return False

    def answer_key(self, table: VerdictTable) -> dict[Triple, bool | None]:
        """What a table says of each fact. Where its reviewers disagree, it says nothing."""
        answers = self._in_our_terms(table)
        decided = {answer.fact for answer in answers if answer.verdict is not None}
        return {f: v for f, v in agreed(answers).items() if v is not None or f not in decided}

    def listed(self, source: Source) -> pl.DataFrame:
        """A list of facts to review or to certify, spelt as the graph spells them."""
        facts = self._contents.lexicon().respelt(read_facts([source]))
        if len(unknown := self._undeclared(self._contents.dump().unknown_terms(facts))):
            _log.warning(_unknown(unknown, "fact"))
        return facts

    def _in_our_terms(self, table: VerdictTable, new_terms: bool = False) -> list[Answer]:
        """Less those on a blank node of another dump, whose label may mean another node now."""
        rows, loads = (
            self._contents.lexicon().respelt(table.rows, new_terms),
            self._folder.memory.loads(),
        )
        changed = [b.time for a, b in pairwise(loads) if a.blanks != b.blanks]
        time, stated = pl.col("time"), pl.col("dump")
        elsewhere = (
            pl.when(stated != "")
            .then(stated != f"dump-{loads[-1].blanks}")
            .otherwise(time < max(changed, default=""))
        )
        kept = rows.filter(~(HAS_BLANK & elsewhere))
        if left_out := len(rows) - len(kept):
            _log.warning(
                f"Left out {left_out:,} on blank nodes that may be another dump's. If they are "
                "this one's, give them the present time."
            )
        return replace(table, rows=kept).answers()

    def _undeclared(self, unknown: pl.DataFrame) -> pl.DataFrame:
        return undeclared(unknown, self._rules.own_rules() if len(unknown) else ())


def _unknown(unknown: pl.DataFrame, noun: str) -> str:
    terms, count = (
        unknown.sort("row")["term"].unique(maintain_order=True),
        unknown["row"].n_unique(),
    )
    return (
        f"{count:,} {noun}{' has' if count == 1 else 's have'} an unknown term, which the graph "
        f"lacks: {', '.join(terms[:_EXAMPLES])}{', ...' if len(terms) > _EXAMPLES else '.'}"
    )
