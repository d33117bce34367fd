"""One sitting of a review: by keys in a terminal, or from a table of answers."""

import json
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rich.live import Live
from rich.text import Text

from kgvet.cli import screen
from kgvet.cli.console import interactive, out, remarks
from kgvet.cli.keys import key_presses
from kgvet.cli.listing import default_rule, named_rule, pick_rule, print_rules, rule_words
from kgvet.errors import KgvetError
from kgvet.formats.sources import read_answers
from kgvet.graph.graph import Triple
from kgvet.graph.names import Names
from kgvet.progress import progress_bar
from kgvet.project import Project
from kgvet.rules.parser import parse_rule
from kgvet.settings import ReviewSettings
from kgvet.validation.review import Review

_VERDICT_KEYS = {"y": True, "n": False, "s": None, "?": None}
_UNDO_KEYS, _QUIT_KEYS = "u\x7f\b", "q\x04"


@dataclass(frozen=True)
class Sitting:
    rule: str | None
    budget: int | None
    oracle: Callable[[Triple], bool | None] | None
    """What answers in place of a person."""
    settings: dict[str, Any] = field(default_factory=dict)
    notice: str = ""
    """Stays on the screen during the questions."""

    @classmethod
    def checked(
        cls, rule: str | None, budget: int | None, answers: Path | None, settings: dict[str, Any]
    ) -> "Sitting":
        """Refuses bad arguments before any work is done."""
        ReviewSettings.of(settings)
        if rule is not None and "(" in rule:
            parse_rule(rule)
        return cls(rule, budget, read_answers(answers).get if answers else None, settings)

    def after_mining(self, project: Project) -> None:
        """Show the rules, and review if there is a rule and someone to answer."""
        has_rules = not project.rules().is_empty()
        if has_rules and (self.rule or self.oracle or not interactive()):
            print_rules(project, 10, as_json=False)
        if not (self.oracle or interactive()):
            remarks.print("To review, run `kgvet review` in a terminal, or give it --answers FILE.")
        elif has_rules or self.rule:
            self.hold(project)

    def hold(self, project: Project, as_json: bool = False) -> None:
        # Polars sets reads to resume after Ctrl-C, which would then wait for one more key.
        signal.siginterrupt(signal.SIGINT, True)
        if self.rule is not None:
            rule = named_rule(project, self.rule)
        elif self.oracle or not interactive():
            rule = default_rule(project)
        elif picked := pick_rule(project):
            rule = picked
        else:
            return
        with progress_bar("Gathering evidence"):
            review, names = project.review(rule, **self.settings), project.names()
        if not (self.oracle or interactive() or self.budget == 0):
            raise KgvetError("a review needs a terminal, or a table of verdicts in --answers FILE.")

        if self.oracle:
            self._play(review, self.oracle, names)
        elif self.budget != 0:
            with suppress(KeyboardInterrupt):  # Every answer is on disk already.
                self._interview(review, names)

        if as_json:
            sizes = {"answered": review.answered, "instances": review.size, "new": review.new}
            print(
                json.dumps({"id": rule.id, "rule": str(rule)} | asdict(review.estimate()) | sizes)
            )
            return
        out.print(Text.assemble(("\nRule  ", "bold"), rule_words(rule, names)))
        out.print(screen.estimate_line(review), soft_wrap=True)
        ended = ", which is all of them" if review.answered == review.size else ""
        out.print(f"{screen.progress_words(review)}{ended}. Every answer is saved.", soft_wrap=True)

    def _play(self, review: Review, oracle: Callable[[Triple], bool | None], names: Names) -> None:
        settled = (question for question in review.doubts() if oracle(question.fact) is not None)
        for question in islice(chain(settled, iter(review.ask, None)), self.budget):
            verdict = oracle(question.fact)
            review.answer(question, verdict)
            remarks.print(
                screen.step_line(screen.Step(question, verdict, review.estimate()), names)
            )

    def _interview(self, review: Review, names: Names) -> None:
        steps: list[screen.Step] = []
        question, said = review.ask(), ""
        with key_presses() as keys, Live(console=out, auto_refresh=False, transient=True) as live:
            while question and len(steps) != self.budget:
                left = "" if self.budget is None else f"; {self.budget - len(steps)} to go"
                footer = f"{screen.progress_words(review)}{left}. {said}\n{self.notice}".strip()
                shown = screen.question_screen(review, question, names, steps, footer)
                live.update(shown, refresh=True)

                key, said = next(keys, "q"), ""
                if key in _QUIT_KEYS:
                    return
                if key in _VERDICT_KEYS:
                    review.answer(question, _VERDICT_KEYS[key])
                    steps.append(screen.Step(question, _VERDICT_KEYS[key], review.estimate()))
                    question = review.ask()
                elif key in _UNDO_KEYS:
                    undone = review.undo()
                    question, steps = undone or question, steps[:-1]
                    said = "Undone." if undone else "Nothing to undo."
