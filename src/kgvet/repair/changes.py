"""The changes that the verdicts, certificates and accepted rules call for, and those held back."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from kgvet.graph.blanks import LOST
from kgvet.graph.dump import Dump
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import fact_table
from kgvet.repair.conflicts import ADDS, OTHER, Constraints
from kgvet.repair.curated import CHANGE, Curated, CurationRecord
from kgvet.repair.entailment import ENTAILED, entailed
from kgvet.rules.checking import graph_for
from kgvet.rules.rule import Rule
from kgvet.validation.betting import Outcome
from kgvet.validation.certificate import Certificate
from kgvet.validation.reliability import Reliability, chance_of_error, reliability
from kgvet.validation.resolution import Concerns
from kgvet.validation.verdicts import Answer, agreed, of_samples

NEGATED, DROPPED, UNKNOWN, LOST_NODE, CONFLICT = REASONS = (
    "negated in the graph",
    "dropped upstream",
    "unknown term",
    "blank node changed",
    "conflict",
)
"""Why a change that a reviewer called for is held back."""

_WAS_DROPPED = "An earlier dump had this fact or one of its terms, and the present one does not."
_ANSWERED = pl.Schema(
    dict.fromkeys((*FACT, "action", "reviewer", "rule", "note", "source"), pl.String)
    | {"risk": pl.Float64, "load": pl.Int64, "new_terms": pl.Boolean, "known": pl.Boolean}
)
_IS_LOST = pl.any_horizontal(pl.col("subject", "object").str.starts_with(LOST))


@dataclass(frozen=True, eq=False)
class CertificateState:
    """The outcome so far of an attempt at a certificate, and the changes that rest on it."""

    certificate: Certificate
    outcome: Outcome
    left: pl.DataFrame
    """The rows that rest on it if it is certified, with their `action`."""
    lapsed: bool
    """Whether its set has shrunk since it was certified, so that it needs topping up."""

    @property
    def in_patch(self) -> bool:
        return self.outcome.status == "certified" and len(self.left) > 0


class Changes:
    """A fact that has a verdict goes by that alone. Any other goes by one certificate at most."""

    def __init__(
        self,
        dump: Dump,
        answers: Sequence[Answer],
        certificates: Sequence[Certificate],
        constraints: Constraints,
        curations: Sequence[CurationRecord] = (),
    ) -> None:
        """`answers` are the reviewers' current ones. No row rests on a rule that is off."""
        self.decisions = constraints.decisions
        self.rules_off = list(self.decisions.off)
        self._curations = curations
        self._curated_of: dict[CurationRecord, Curated] = {}
        self.dump, self.every_attempt, self._constraints = dump, certificates, constraints
        self.certificates = [each for each in certificates if not each.discarded]
        self.verdicts, self.of_samples = agreed(answers), of_samples(answers)
        self.said: dict[Triple, list[Answer]] = defaultdict(list)
        for answer in answers:
            self.said[answer.fact].append(answer)

    @cached_property
    def reviewers(self) -> dict[str, Reliability]:
        return reliability(answer for said in self.said.values() for answer in said)

    @cached_property
    def confirmed(self) -> pl.DataFrame:
        """The changes that reviewers agree on, less those that are held back."""
        return self._called_for.join(self.held_back, FACT, "anti")

    @cached_property
    def held_back(self) -> pl.DataFrame:
        """Each with its `action`, its `reason`, and the `other_` fact of a conflict."""
        conflicts = self.conflicts.filter("blocking").unique(FACT, keep="first")
        table = self._called_for.join(conflicts, FACT, "left", maintain_order="left")
        reason = pl.when(pl.col("blocking")).then(pl.lit(CONFLICT)).otherwise("reason")
        return table.select(*FACT, "action", reason.alias("reason"), *OTHER).drop_nulls("reason")

    @cached_property
    def conflicts(self) -> pl.DataFrame:
        """The conflicts of the confirmed changes that no reviewer has settled yet."""
        return self._open_conflicts([self.certified_rows()])

    @cached_property
    def entailed(self) -> pl.DataFrame:
        """The further facts that the accepted rules entail, as `ENTAILED`."""
        return self.entailed_by(self.decisions.entailing)

    def entailed_by(self, rules: Sequence[Rule]) -> pl.DataFrame:
        """They follow from the graph and the confirmed additions, less any fact that is
        denied or to be removed.

        A fact stays out if it has a yes or a no, was dropped upstream, or breaks a constraint.
        """
        if not rules:
            return ENTAILED.to_frame()
        confirmed, certified = self.confirmed.select(CHANGE), self.certified_rows()
        judged = fact_table(
            fact for fact, said in self.said.items() if any(a.verdict is not None for a in said)
        )

        def admitted(new: pl.DataFrame, so_far: pl.DataFrame) -> pl.DataFrame:
            new = self.changing(new.join(judged, FACT, "anti"), removals=False)
            new = new.filter(~self.dump.bars(new)).join(certified.filter(~ADDS), FACT, "anti")
            together = pl.concat(
                each.select(CHANGE) for each in (confirmed, certified, so_far, new)
            )
            clashing = self._constraints.conflicts(together.unique(), self.verdicts, habits=False)
            return new.join(clashing, FACT, "anti", maintain_order="left")

        denied = fact_table(fact for fact, true in self.verdicts.items() if true is False)
        made = pl.concat(
            [confirmed, certified.filter(~ADDS), denied.with_columns(action=pl.lit("remove"))]
        )
        found = entailed(graph_for(self.dump, rules), rules, made, admitted)
        return found.join(certified, FACT, "anti", maintain_order="left")

    def concerns(self) -> Concerns:
        """The questions that would settle the conflicts, and the other held-back changes."""
        concerns: dict[Triple, tuple[str, Triple | None]] = {}
        for *terms, concern, blocking in self.conflicts.iter_rows():
            fact, other = tuple(terms[:3]), tuple(terms[3:])
            for asked, beside in [(other, fact), (fact, other)][: 1 + blocking]:
                if not self._is_rechecked(asked):
                    concerns.setdefault(asked, (concern, beside if beside != asked else None))
        for fact in self.held_back.filter(reason=DROPPED).select(FACT).rows():
            concerns.setdefault(fact, (_WAS_DROPPED, None))
        strange = self.held_back.filter(reason=UNKNOWN).select(FACT)
        for row, term in self.dump.unknown_terms(strange).sort("row").rows():
            concern = f"The graph has no term {term}, even if one is named so. A yes brings it in."
            concerns.setdefault(strange.row(row), (concern, None))
        return concerns

    @cached_property
    def states(self) -> list[CertificateState]:
        """The state of each certificate, in the order of the attempts."""
        holding = {each.certificate.id: each for each in self._in_patch}
        followed = {each.follows for each in self.certificates}
        return [
            holding.get(each.id) or self._state(each, self._in_patch, each.id in followed)
            for each in self.certificates
        ]

    @cached_property
    def curated(self) -> list[Curated]:
        """Each curation takes its rows after the certificates, and after the earlier ones."""
        found: list[Curated] = []
        for record in self._curations:
            found.append(self._curated(record, [*self._in_patch, *found]))
        return found

    def curation(self, record: CurationRecord) -> Curated:
        """Where one that is not among them stands, after them all."""
        if record not in self._curated_of:
            self._curated_of[record] = self._curated(record, [*self._in_patch, *self.curated])
        return self._curated_of[record]

    def admitted(self, changes: pl.DataFrame, since: int) -> pl.DataFrame:
        """Keeps the further `changes` that could enter the patch together."""
        return self._admitted(changes, [*self._in_patch, *self.curated], since)

    def count_called_for(self) -> int:
        """The confirmed changes and those that are held back. It looks for no conflict."""
        return len(self._called_for)

    def certified_rows(self) -> pl.DataFrame:
        """The facts that rest on any certificate or curation, with their `action`."""
        frames = [each.left for each in self._in_patch] + [each.left for each in self.curated]
        return pl.concat(each.select(CHANGE) for each in (self._sound.clear(), *frames))

    def state_of(self, certificate: Certificate) -> CertificateState:
        holding = (each for each in self._in_patch if each.certificate.id == certificate.id)
        return next(holding, None) or self._state(certificate, self._in_patch)

    def unsettled(
        self, facts: pl.DataFrame, *, removals: bool, precision: float = 0, since: int = 0
    ) -> pl.DataFrame:
        """Keeps the `facts` that a new certificate, or the model, could bring into the patch.

        A certificate of this `precision` or more has taken its own. What the loads after number
        `since` dropped is not brought back.
        """
        taken = [
            each for each in self._in_patch if each.certificate.settings.precision >= precision
        ]
        curated = [each for each in self.curated if each.record.settings.precision >= precision]
        rows = [each.left for each in taken] + [each.left for each in curated] + [self.entailed]
        return self._left(facts, removals, rows, since=since, new_terms=True)

    def dropped_since(self, certificate: Certificate) -> pl.DataFrame:
        """Its unanswered additions that one dump took up, and a later one dropped."""
        facts = self.unanswered(certificate.facts[: 0 if certificate.settings.removals else None])
        return facts.filter(self.dump.dropped_by(facts) > certificate.load)

    def changing(self, facts: pl.DataFrame, *, removals: bool) -> pl.DataFrame:
        return facts.filter(self.dump.holds(facts) == removals)

    def unanswered(self, facts: pl.DataFrame) -> pl.DataFrame:
        return facts.join(fact_table(self.verdicts), FACT, "anti", maintain_order="left")

    def _open_conflicts(self, certified: Sequence[pl.DataFrame]) -> pl.DataFrame:
        """Holding one change back may bring another into conflict, so this goes on to the end."""

        def is_open(fact: Triple, other: Triple, blocking: bool) -> bool:
            if blocking:
                return not (self._is_rechecked(fact) and self._is_rechecked(other))
            return self.verdicts.get(other) is None

        going_in, rounds = self._sound, list[pl.DataFrame]()
        while True:
            everything = pl.concat([going_in, *certified], how="diagonal")
            found = self._constraints.conflicts(everything, self.verdicts)
            found = found.join(going_in, FACT, "semi", maintain_order="left")
            rows = found.select(*FACT, *OTHER, "blocking").iter_rows()
            still_open = pl.Series([is_open(r[:3], r[3:6], r[6]) for r in rows], dtype=pl.Boolean)
            rounds.append(found := found.filter(still_open))
            if (blocked := found.filter("blocking")).is_empty():
                return pl.concat(rounds).unique(maintain_order=True)
            going_in = going_in.join(blocked, FACT, "anti")

    @cached_property
    def _in_patch(self) -> list[CertificateState]:
        """The stricter certificates take their rows first, and then the older ones."""
        holding: list[CertificateState] = []
        for each in sorted(self.certificates, key=lambda each: -each.settings.precision):
            if each.was_shown(self.of_samples) and (own := self._state(each, holding)).in_patch:
                holding.append(own)
        return holding

    def _state(
        self, certificate: Certificate, holding: Sequence[CertificateState], followed: bool = False
    ) -> CertificateState:
        settings = certificate.settings
        taken = [
            each.left
            for each in holding
            if each.certificate.settings.precision >= settings.precision
        ]
        facts = self._without_rules_off(certificate.facts)
        left = self._left(facts, settings.removals, taken, certificate.load, certificate.new_terms)
        outcome = certificate.outcome(self.of_samples, left.__len__)
        lapsed = (
            outcome.status == "open" and certificate.was_shown(self.of_samples) and not followed
        )
        return CertificateState(certificate, outcome, left, lapsed)

    def _without_rules_off(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(~pl.col("rule").is_in(self.rules_off).fill_null(False))

    def _curated(
        self, record: CurationRecord, taken: Sequence[CertificateState | Curated]
    ) -> Curated:
        return Curated.of(record, self.of_samples, lambda c: self._admitted(c, taken, record.load))

    def _admitted(
        self, changes: pl.DataFrame, taken: Sequence[CertificateState | Curated], since: int
    ) -> pl.DataFrame:
        changes = self._without_rules_off(changes)
        rows = [each.left for each in taken]
        for removals in (False, True):
            own = changes.filter(pl.col("action") == ("remove" if removals else "add"))
            rows.append(
                self._left(own, removals, rows, since, new_terms=False) if len(own) else own
            )
        return pl.concat(rows[-2:])

    def _left(
        self,
        facts: pl.DataFrame,
        removals: bool,
        taken: Sequence[pl.DataFrame],
        since: int,
        new_terms: bool,
    ) -> pl.DataFrame:
        """A row that conflicts with a confirmed change or with another row gives way."""
        others = pl.concat(each.select(*FACT, "action") for each in (self._to_heed, *taken))
        rows = self.changing(self.unanswered(facts), removals=removals).join(others, FACT, "anti")
        rows = rows.with_columns(action=pl.lit("remove" if removals else "add"))
        if not removals:
            reasons = self._reasons(rows.with_columns(load=since, new_terms=new_terms))
            rows = rows.filter(reasons.is_null())
        together = pl.concat([others, rows.select(*FACT, "action")])
        clashing = self._constraints.conflicts(together, self.verdicts).filter("blocking")
        return rows.join(clashing, FACT, "anti", maintain_order="left")

    @cached_property
    def _to_heed(self) -> pl.DataFrame:
        """The confirmed additions, and those of the removals that will really make room."""
        blocked = self._open_conflicts([]).filter("blocking")
        removals = self._sound.filter(~ADDS).join(blocked, FACT, "anti")
        return pl.concat([self._sound.filter(ADDS), removals])

    @cached_property
    def _sound(self) -> pl.DataFrame:
        """The confirmed changes that only a conflict could hold back."""
        return self._called_for.filter(pl.col("reason").is_null())

    @cached_property
    def _called_for(self) -> pl.DataFrame:
        """Each change that the verdicts agree on, with any `reason` to hold it back."""
        rows = (self._row(fact, true) for fact, true in self.verdicts.items() if true is not None)
        table = pl.DataFrame(list(rows), _ANSWERED, orient="row")
        held, was_change = pl.Series(self.dump.holds(table)), pl.col("known") != ADDS
        table = table.filter(pl.when(_IS_LOST).then(was_change).otherwise(held != ADDS))
        reason = pl.when(ADDS | _IS_LOST).then(self._reasons(table))
        return table.with_columns(reason=reason).sort("action", "relation", "subject", "object")

    def _row(self, fact: Triple, true: bool) -> tuple[object, ...]:
        """A yes on a known fact said that it should stay, not that it should be put back."""
        backing = [answer for answer in self.said[fact] if answer.verdict == true]
        as_change = [answer for answer in backing if answer.context.known != true]
        backing = as_change or backing if true else backing
        latest = max(backing, key=lambda answer: answer.context.load).context
        return (
            *fact,
            "add" if true else "remove",
            ", ".join(answer.reviewer for answer in backing),
            next((answer.rule for answer in reversed(backing) if answer.rule), None),
            "; ".join(dict.fromkeys(a.context.note for a in backing if a.context.note)) or None,
            " ".join(dict.fromkeys(a.context.source for a in backing if a.context.source)) or None,
            chance_of_error(backing, true, self.reviewers),
            latest.load,
            any(answer.context.new_terms for answer in backing),
            true != bool(as_change),
        )

    def _reasons(self, additions: pl.DataFrame) -> pl.Series:
        """Why each may not be made, given the `load` that it was vouched for in; or null."""
        rows = additions.with_row_index("row")
        unknown = self.dump.unknown_terms(additions)
        unknown = unknown.with_columns(gone=self.dump.last_mentioned(unknown["term"]))
        rows = rows.join(
            unknown.group_by("row").agg(pl.max("gone")), "row", "left", maintain_order="left"
        )
        dropped_by = pl.max_horizontal(self.dump.dropped_by(additions), "gone")
        was_known = pl.col("known") if "known" in rows else pl.lit(False)
        reason = (
            pl.when(_IS_LOST)
            .then(pl.lit(LOST_NODE))
            .when(self.dump.negates(additions))
            .then(pl.lit(NEGATED))
            .when(was_known | (dropped_by > pl.col("load")))
            .then(pl.lit(DROPPED))
            .when(pl.col("gone").is_not_null() & ~pl.col("new_terms"))
            .then(pl.lit(UNKNOWN))
        )
        return rows.select(reason).to_series()

    def _is_rechecked(self, fact: Triple) -> bool:
        said = self.said.get(fact, ())
        return any(answer.context.rechecked and answer.verdict is not None for answer in said)
