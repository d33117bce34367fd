"""Runs a review, an audit or a certification, with answers by keys or from a table."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from rich.text import Text

from kgvet.cli import screen
from kgvet.cli.console import heed_ctrl_c, interactive, out, printable, remarks
from kgvet.cli.findings import print_estimates
from kgvet.cli.interview import Interview
from kgvet.cli.listing import print_rules
from kgvet.cli.picking import named_rule, pick_rule
from kgvet.cli.words import fact_words, rule_words
from kgvet.errors import KgvetError
from kgvet.formats.patches import table_bytes
from kgvet.formats.verdicts import VerdictTable, read_answers
from kgvet.graph.fact import Triple
from kgvet.graph.names import Names
from kgvet.project import Project
from kgvet.repair.curation import Curation
from kgvet.repair.patch import summary
from kgvet.rules.parser import is_rule_text, parse_typed
from kgvet.settings import ReviewSettings
from kgvet.validation.certification import Certification
from kgvet.validation.resolution import Resolution
from kgvet.validation.review import Review
from kgvet.words import counted

_MOST_PLAYED = 500


@dataclass(frozen=True)
class Interviewer:
    """Puts a command's questions to a person, in an `Interview`, or to a table of answers."""

    budget: int | None
    table: VerdictTable | None
    """What answers in place of a person."""
    settings: dict[str, Any] = field(default_factory=dict)
    notice: str = ""
    """Stays on the screen during the questions."""

    @classmethod
    def checked(
        cls,
        rules: Sequence[str],
        budget: int | None,
        answers: Path | None,
        settings: dict[str, Any],
    ) -> Interviewer:
        """Refuses bad arguments before any work is done."""
        ReviewSettings.of(settings)
        for rule in rules:
            if is_rule_text(rule):
                parse_typed(rule)
        return cls(budget, read_answers(answers) if answers else None, settings)

    def after_mining(self, project: Project, rules: Sequence[str], claim: dict[str, Any]) -> None:
        """Curate, if there is someone to answer; or review, if a rule or a method is named."""
        reviews = rules or self.settings.keys() - {"seed", "reviewer", "reviewer_error", "repeats"}
        if has_rules := (project.rules(constraints=False)["status"] != "off").any():
            print_rules(project, 10 if reviews else 5, as_json=False)
        only_audits = not (has_rules or reviews) and project.lacks_patterns()
        if not (self.table or interactive()):
            command = "audit" if only_audits else "curate"
            remarks.print(
                f"To go on, run `kgvet {command}` in a terminal, or `kgvet serve` for a browser."
            )
        elif only_audits:
            self.audit(project, None, as_json=False)
        elif not reviews:
            replace(self, budget=None).curate(project, claim | {"budget": self.budget})
        elif has_rules or rules:
            self.review(project, rules)

    def curate(self, project: Project, claim: dict[str, Any], as_json: bool = False) -> None:
        given = {
            name: value for name, value in (claim | self.settings).items() if value is not None
        }
        if asks := given.get("budget") != 0:
            self._require_answers()
        work = project.curate(**given)
        if asks:
            if self.table:
                remarks.print("Only the facts in the table of answers can be asked or certified.")
            self._hold(work, project)
        progress = work.progress()
        if as_json:
            print(json.dumps(asdict(progress) | {"changes": progress.changes}))
            return
        out.print(Text.assemble("\n", screen.status_line(work)), soft_wrap=True)
        if progress.certified:
            out.print(work.claim_in_words(), soft_wrap=True)
        for notice in project.notices():
            remarks.print(printable(notice))
        reason = work.reason_to_stop() if asks and not (self.table and progress.left) else None
        ended = f" Stopped, since {reason}" if reason else ""
        out.print(
            f"{screen.progress_words(work)}.{ended} Every answer is saved.\n"
            "`kgvet export` writes the patch, and `kgvet curate` goes on.",
            soft_wrap=True,
        )

    def review(
        self, project: Project, named: Sequence[str], *, pick: bool = False, as_json: bool = False
    ) -> None:
        """Review the named rules, or all. COLT's methods take one rule, so the user picks it."""
        rules = [named_rule(project, name) for name in named]
        if not rules and (pick or self.settings.get("method", "evidence") != "evidence"):
            heed_ctrl_c()
            if not (picked := pick_rule(project, ask=interactive() and not self.table)):
                return
            rules = [picked]
        review = project.review(rules[0] if len(rules) == 1 else rules or None, **self.settings)
        self._hold(review, project)
        names = project.names()

        if as_json and review.rule:
            print(json.dumps({"id": review.rule.id, "rule": str(review.rule)} | _state(review)))
        elif as_json:
            print(review.estimates().write_json())
        else:
            if review.rule:
                out.print(Text.assemble(("\nRule  ", "bold"), rule_words(review.rule, names)))
            else:
                out.print()
                print_estimates(review.estimates(), names)
            _close(review)

    def audit(self, project: Project, relation: str | None, as_json: bool) -> None:
        review, names = project.audit(relation, **self.settings), project.names()
        self._hold(review, project)
        if as_json:
            print(json.dumps({"relation": relation} | _state(review)))
        else:
            what = printable(names.name(relation)) if relation else "the graph"
            wrong = counted(review.denied, "error")
            out.print(f"\nAudit of {what}: {wrong} found", style="bold")
            _close(review)

    def certify(
        self, project: Project, facts: Path | None, settings: dict[str, Any], as_json: bool
    ) -> None:
        self._require_answers()  # Before the set is frozen, since each attempt raises the bar.
        review = project.certify(facts, **settings, **self.settings)
        self._certify(review, project, own_list=facts is not None, as_json=as_json)

    def top_up(self, project: Project, as_json: bool) -> None:
        if not len(lapsed := project.certificates().filter("lapsed")["id"]):
            remarks.print("No certificate needs topping up.")
        for id in lapsed:
            self._require_answers()
            review = project.certification(id, **self.settings)
            self._certify(review, project, review.certificate.is_a_list, as_json)

    def resolve(self, project: Project) -> None:
        if (review := project.resolve(**self.settings)).ask():
            self._hold(review, project)
        notices = project.notices()
        for line in [summary(project.patch()), *(notices or ["Nothing is held back."])]:
            out.print(printable(line), soft_wrap=True)

    def _certify(
        self, review: Certification, project: Project, own_list: bool, as_json: bool
    ) -> None:
        if review.status == "open" and not review.answered:
            remarks.print(
                f"A set of {counted(review.size, 'fact')}. It should take about "
                f"{counted(review.certificate.expected_answers(), 'answer')}"
                f"{', if all are right' * own_list}."
            )
        self._hold(review, project)
        if as_json:
            print(project.certificates().filter(id=review.certificate.id).write_ndjson(), end="")
            return
        out.print(f"\n{review.in_words()}", soft_wrap=True)
        if review.status == "certified":
            advice = "`kgvet export` now includes them." if review.left else _NOTHING_LEFT
        elif review.status == "open":
            advice = "Run the same command to go on."
        elif not own_list:
            advice = (
                "Run `kgvet certify` again for a smaller set, chosen with these answers in mind."
            )
        else:
            advice = _propose(review, project)
        out.print(advice, soft_wrap=True)

    def _require_answers(self) -> None:
        if not (self.table or interactive() or self.budget == 0):
            raise KgvetError("a review needs a terminal, or a table of verdicts in --answers FILE.")

    def _hold(self, review: Review, project: Project) -> None:
        self._require_answers()
        if self.table:
            self._play(review, project.answer_key(self.table), project.names())
        elif self.budget != 0:
            heed_ctrl_c()
            with suppress(KeyboardInterrupt):  # Every answer is on disk already.
                Interview(review, project.names(), self.budget, self.notice).hold()

    def _play(self, review: Review, key: Mapping[Triple, bool | None], names: Names) -> None:
        ends = review.rule or isinstance(review, Certification | Curation | Resolution)
        budget, played = _MOST_PLAYED if self.budget is None and not ends else self.budget, 0
        for question, verdict in islice(review.answer_from(key), budget):
            remarks.print(screen.step_line(screen.Step.after(question, verdict, review), names))
            played += 1
        if played == budget:
            return
        if isinstance(review, Curation):  # Asking would plan a round beyond the table.
            waiting = review.pending()
        else:
            waiting = asked.fact if (asked := review.ask()) else None
        if waiting:
            remarks.print(
                f"The table gave {counted(played, 'answer')}. It has no verdict on the next "
                "question, so nothing is recorded for that:",
                fact_words(waiting, names),
            )


_NOTHING_LEFT = "No unanswered one would change the graph, so no row of the patch rests on this."


def _propose(review: Certification, project: Project) -> str:
    if (smaller := review.smaller()).is_empty():
        return "The model trusts no smaller part of it."
    path = project.path / f"smaller-{review.certificate.id}.tsv"
    project.write_file(path, table_bytes(smaller, "tsv"))
    return printable(f"The model still trusts {len(smaller):,} of them. Try those: {path}")


def _state(review: Review) -> dict[str, object]:
    sizes = {"answered": review.answered, "instances": review.size, "new": review.new}
    return asdict(review.estimate()) | sizes


def _close(review: Review) -> None:
    out.print(screen.status_line(review), soft_wrap=True)
    ended = ", which is all of them" if review.answered == review.size else ""
    out.print(f"{screen.progress_words(review)}{ended}. Every answer is saved.", soft_wrap=True)
