"""The studies of some of a graph's relations, end to end in a few arrays that can be stored."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from kgvet.arrays import offsets
from kgvet.compute import IntArray
from kgvet.model.appraisals import Appraisals
from kgvet.model.appraiser import Lesson

NOT_STUDIED = -1


@dataclass(frozen=True, eq=False)
class Studies:
    arrays: Mapping[str, np.ndarray]
    """The `appraisals`; the `digests`; and each part of the lessons, with where each one starts."""

    @classmethod
    def none(cls, relations: int) -> Studies:
        return cls({"digests": np.full(relations, NOT_STUDIED)} | Appraisals.blank(0).arrays())

    @property
    def digests(self) -> IntArray:
        """For each relation, one of all that its study rested on besides the graph."""
        return self.arrays["digests"]

    @cached_property
    def appraisals(self) -> Appraisals:
        """The studied facts and the candidates, sorted by relation, subject and object."""
        return Appraisals(*(self.arrays[each.name] for each in fields(Appraisals)))

    def lesson(self, relation: int) -> Lesson:
        names = (key.removeprefix("lesson-") for key in self.arrays if key.startswith("lesson-"))
        spans = {name: self.arrays[f"starts-{name}"][relation : relation + 2] for name in names}
        return {name: self.arrays[f"lesson-{name}"][slice(*span)] for name, span in spans.items()}

    def updated(self, news: Mapping[int, tuple[Appraisals, Lesson]], digests: IntArray) -> Studies:
        """With these relations' studies in place of any earlier ones, and their `digests`."""
        own = self.digests.copy()
        own[list(news)] = digests[list(news)]
        studied = np.flatnonzero(own != NOT_STUDIED).tolist()
        rows, lessons = zip(
            *(news.get(r) or (self.appraisals.of_relation(r), self.lesson(r)) for r in studied),
            strict=True,
        )
        arrays = Appraisals.joined(list(rows)).arrays() | {"digests": own}
        for name in max(lessons, key=len):  # Some relations have no lesson.
            sizes = np.zeros(len(own), np.int64)
            sizes[studied] = [len(lesson.get(name, ())) for lesson in lessons]
            arrays[f"lesson-{name}"] = np.concatenate([e[name] for e in lessons if name in e])
            arrays[f"starts-{name}"] = offsets(sizes)
        return Studies(arrays)
