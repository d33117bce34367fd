"""From a project's verdicts to a repaired graph."""

import logging
from collections.abc import Iterable, Iterator

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.output import write_whole
from kgvet.formats.patches import GRAPHS, PATCHES, format_of, graph_pieces, patch_bytes
from kgvet.formats.rdf_out import DEFAULT_BASE
from kgvet.formats.sources import Source, read_facts
from kgvet.project.graph import PathLike
from kgvet.project.reviews import ReviewCalls
from kgvet.project.rules import RuleLike
from kgvet.repair.explanation import Explanation, Reason, explain, reasons_for, require_terms
from kgvet.repair.patch import patch, repaired, reversed_patch
from kgvet.repair.refinement import Refinement, refine
from kgvet.repair.tries import next_try, tries_table
from kgvet.settings import CertifySettings, ExportSettings
from kgvet.store.contents import certificate_parts
from kgvet.validation.certification import Certification
from kgvet.validation.review import Review

_log = logging.getLogger("kgvet")


class RepairCalls(ReviewCalls):
    def refine(self, rule: RuleLike, *, store: bool = True) -> Refinement | None:
        """The exception or further condition that best mends a rule, if one clearly does."""
        grounding = self._grounding(rule)
        with self._beliefs() as beliefs:
            found = refine(grounding, beliefs, self._contents.type_relation())
        if found and store:
            self._contents.add_rules([str(found.rule)], str(found.improves), beliefs.graph)
        return found

    def certify(
        self,
        facts: Source | None = None,
        precision: float = 0.9,
        level: float = 0.95,
        budget: int = 300,
        seed: int = 0,
        persist: bool = True,
        *,
        removals: bool = False,
        reviewer: str | None = None,
        review: Review | None = None,
    ) -> Certification:
        """Freeze `facts`, or the changes that the model trusts, and test them on a fresh sample.

        An open try at the same claim goes on. `review` is as in `changes`.
        """
        chosen = CertifySettings(precision, level, budget, seed, removals)
        table = None if facts is None else read_facts([facts])
        earlier = self._contents.certificates() if persist else []
        with self._beliefs(persist, reviewer=reviewer) as beliefs:
            certificate = next_try(table, chosen, earlier, beliefs, review)
        if persist:
            self._folder.save(certificate_parts(certificate))
        return beliefs.certification(certificate)

    def certification(self, id: str, *, reviewer: str | None = None) -> Certification:
        """Go on with a try of `certificates()`."""
        with self._beliefs(reviewer=reviewer) as beliefs:
            for certificate in self._contents.certificates():
                if (certificate.id, certificate.graph) == (id, beliefs.graph.fingerprint):
                    return beliefs.certification(certificate)
        raise KgvetError(f"no try at a certificate on the present graph has the id {id}.")

    def certificates(self) -> pl.DataFrame:
        """Every try at a certificate, with its `status` and whether it is `in_patch`."""
        return tries_table(self._contents.certificates(), self._contents.graph(), self._answers())

    def explain(self, subject: str, relation: str, object: str) -> Explanation:
        """The rules for and against a fact, their witnesses, the verdicts and the probability."""
        fact = str(subject), str(relation), str(object)
        with self._beliefs() as beliefs:
            found = explain(fact, beliefs)
        if found.basis is None and not found.verdicts:
            require_terms(fact, beliefs.graph, self.names())
        return found

    def reasons(self, subject: str, relation: str, object: str) -> list[Reason]:
        """Only the rules of `explain`, which is much quicker."""
        with self._beliefs() as beliefs:
            return reasons_for((str(subject), str(relation), str(object)), beliefs)

    def changes(
        self, threshold: float = 0.5, *, removals: bool = False, review: Review | None = None
    ) -> pl.DataFrame:
        """The unanswered facts that the model would add, or remove, with this probability or more.

        An open `review()` of all rules, or for removals an `audit()`, spares gathering the
        evidence again.
        """
        ExportSettings(threshold=threshold or 0)  # Refuses what is no threshold.
        with self._beliefs() as beliefs:
            return beliefs.changes(threshold, removals=removals, review=review)

    def patch(self, threshold: float | None = None) -> pl.DataFrame:
        """The changes that reviewers confirmed or a certificate covers.

        With a `threshold`, also those of which only the model is that sure. The sum of the column
        `risk` is the expected number of errors.
        """
        inferred = {}
        if threshold is not None:
            inferred = {
                "add": self.changes(threshold),
                "remove": self.changes(threshold, removals=True),
            }
        contents = self._contents
        return patch(contents.graph(), self._answers(), contents.certificates(), inferred)

    def export(self, path: PathLike, format: str | None = None, **settings: object) -> pl.DataFrame:
        """Write the patch, or the repaired graph, in a format or by extension. Return the patch."""
        target = self.outside(path)
        pieces, changes = self._pieces(format or target.suffix, ExportSettings.of(settings))
        write_whole(target, pieces)
        return changes

    def rendered(self, format: str | None, **settings: object) -> tuple[bytes, pl.DataFrame]:
        """What `export` would write, and the patch."""
        pieces, changes = self._pieces(format, ExportSettings.of(settings))
        return b"".join(pieces), changes

    def _pieces(
        self, format: str | None, chosen: ExportSettings
    ) -> tuple[Iterable[bytes], pl.DataFrame]:
        format = format_of(format, GRAPHS if chosen.graph else PATCHES)
        changes = self.patch(chosen.threshold)
        changes = reversed_patch(changes) if chosen.reverse else changes
        pieces: Iterable[bytes]
        if chosen.graph:
            blocks = repaired(self._contents.graph(), self._contents.texts(), changes)
            pieces = graph_pieces(blocks, format, chosen.base)
        else:
            pieces = [patch_bytes(changes, format, chosen.base)]
        needs_base = format in ("nt", "sparql") and not chosen.base
        return _warning_of_default_base(pieces) if needs_base else pieces, changes


def _warning_of_default_base(pieces: Iterable[bytes]) -> Iterator[bytes]:
    used = False
    for piece in pieces:
        used = used or f"<{DEFAULT_BASE}".encode() in piece
        yield piece
    if used:
        _log.warning(f"Plain ids became IRIs under {DEFAULT_BASE}. Give your store's as base.")
