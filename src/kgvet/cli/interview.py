"""A review's questions in the terminal, answered by keys."""

from collections.abc import Iterator

from rich.live import Live

from kgvet.cli import screen
from kgvet.cli.console import out, printable
from kgvet.cli.keys import key_presses
from kgvet.errors import KgvetError
from kgvet.graph.names import Names
from kgvet.validation.review import Question, Review
from kgvet.validation.verdicts import is_url

_VERDICT_KEYS = {"y": True, "n": False, "s": None, "?": None}
_BACK_KEYS, _QUIT_KEYS = "\x7f\b", "q\x04"


class Interview:
    def __init__(self, review: Review, names: Names, budget: int | None, notice: str) -> None:
        """The `notice` stays on the screen."""
        self._review, self._names, self._budget, self._notice = review, names, budget, notice
        self._live = Live(console=out, auto_refresh=False, transient=True)
        self._steps: list[screen.Step] = []

    def hold(self) -> None:
        question, said, comment = self._review.ask(), "", ""
        with key_presses() as keys, self._live:
            while question and len(self._steps) != self._budget:
                self._show(question, said or (f"With your answer: {comment}" if comment else ""))
                key, said = next(keys, "q").lower(), ""
                if key in _QUIT_KEYS:
                    return
                if key == "c":
                    comment = self._line(question, "A note, a URL or both", keys)
                elif key == "u" or key in _BACK_KEYS:
                    undone = self._review.undo()
                    question, self._steps, comment = undone or question, self._steps[:-1], ""
                    said = "Undone." if undone else "Nothing to undo."
                elif key in _VERDICT_KEYS:
                    self._answer(question, _VERDICT_KEYS[key], None, comment)
                    question, comment = self._review.ask(), ""
                elif key == "v" and self._correct(question, comment, keys):
                    question, comment = self._review.ask(), ""

    def _correct(self, question: Question, comment: str, keys: Iterator[str]) -> bool:
        """Ask for the right value until one is saved, or the line is left empty.

        The prompt stays open after a refusal, so that the letters of a retry are not answers.
        """
        prompt = "The right value"
        while value := self._line(question, prompt, keys):
            try:
                self._answer(question, False, value, comment)
            except KgvetError as error:
                prompt = f"Not saved: {error}\nThe right value, or nothing to go back"
            else:
                return True
        return False

    def _answer(
        self, question: Question, verdict: bool | None, value: str | None, comment: str
    ) -> None:
        source = next(filter(is_url, comment.split()), "")
        note = " ".join(word for word in comment.split() if word != source)
        self._review.answer(question, verdict, value=value, note=note, source=source)
        self._steps.append(screen.Step.after(question, verdict, self._review))

    def _line(self, question: Question, prompt: str, keys: Iterator[str]) -> str:
        """What is typed up to Enter."""
        typed = ""
        while True:
            self._show(question, f"\n{prompt} (Enter ends it): {typed}▏")
            if (key := next(keys, "\n")) in "\r\n":
                return typed.strip()
            typed = typed[:-1] if key in _BACK_KEYS else typed + key * key.isprintable()

    def _show(self, question: Question, said: str) -> None:
        left = "" if self._budget is None else f"; {self._budget - len(self._steps)} to go"
        said = "\n".join(map(printable, said.split("\n")))
        footer = f"{screen.progress_words(self._review)}{left}. {said}\n{self._notice}".strip()
        shown = screen.question_screen(self._review, question, self._names, self._steps, footer)
        self._live.update(shown, refresh=True)
