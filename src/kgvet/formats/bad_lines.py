"""Bad lines are refused, or skipped on request, but never where they are most of a file."""

from collections.abc import Sequence

from kgvet.errors import KgvetError
from kgvet.formats.notes import SourceNotes
from kgvet.settings import ReadSettings

_FEWEST_TO_TELL = 3


class BadLines:
    def __init__(
        self, settings: ReadSettings, notes: SourceNotes, otherwise: str, unit: str = "line"
    ) -> None:
        """`otherwise` is the advice for a file that is mostly bad."""
        self._skips, self._notes = settings.skip_bad_lines, notes
        self._otherwise, self._unit = otherwise, unit
        self._first, self._good, self._bad = "", 0, 0

    def passed(self, count: int) -> None:
        self._good += count

    def found(self, lines: Sequence[int], cause: str, remedy: str | None = None) -> None:
        """`cause` is that of the first. The good lines of their block must have `passed`."""
        place = f"{self._notes.name}, {self._unit}" if self._notes.name else self._unit
        self._first = self._first or f"{place} {lines[0]}: {cause}"
        self._bad += len(lines)
        if self._skips:
            self._notes.skipped += lines
            return
        self.require_most_good()
        remedy = remedy or f"Mend the {self._unit}"
        skip = f", or skip such {self._unit}s with --skip-bad-lines" * self._notes.has_options
        raise KgvetError(f"{self._first}\n{remedy}{skip}.")

    def require_most_good(self) -> None:
        if self._bad > self._good and (self._bad >= _FEWEST_TO_TELL or not self._good):
            most = f"Most {self._unit}s are like that. " * (self._bad > 1)
            raise KgvetError(f"{self._first}\n{most}{self._otherwise}")
