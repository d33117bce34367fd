"""A project's patch, graph, rules, verdicts and vectors as files."""

import logging
from collections.abc import Iterable

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.graphs_out import graph_pieces
from kgvet.formats.patches import (
    GRAPHS,
    PATCHES,
    TABLES,
    Rendered,
    format_of,
    render_patch,
    table_bytes,
)
from kgvet.formats.quickstatements import NO_REVERSE
from kgvet.formats.rdf_out import WIKIDATA, Spelling, is_iri
from kgvet.formats.rules_in import Skipped
from kgvet.formats.rules_out import FORMATS, rules_text
from kgvet.formats.shacl_out import shapes_text
from kgvet.formats.vectors import vector_files
from kgvet.formats.verdicts import exported_verdicts
from kgvet.graph.spellings import BRACKETED, PREFIXES, expanded, wikidata_id
from kgvet.project.embeddings import Embeddings
from kgvet.project.paths import Outputs, PathLike, as_path
from kgvet.project.repairs import Repairs
from kgvet.repair.notices import notices
from kgvet.repair.patch import reversed_patch
from kgvet.repair.placing import DEFAULT_GRAPH
from kgvet.settings import ExportSettings
from kgvet.store.contents import Contents
from kgvet.store.folder import Folder
from kgvet.store.rules import IS_SUGGESTED, RuleStore
from kgvet.validation.verdicts import current

_log = logging.getLogger("kgvet")


class Exports:
    def __init__(
        self,
        folder: Folder,
        contents: Contents,
        rules: RuleStore,
        embeddings: Embeddings,
        repairs: Repairs,
    ) -> None:
        self._folder, self._contents, self._rules = folder, contents, rules
        self._embeddings, self._repairs, self.outputs = embeddings, repairs, Outputs(folder)

    def patch_file(
        self, path: PathLike, format: str | None, settings: ExportSettings, overwrite: bool
    ) -> pl.DataFrame:
        """The rows that the format cannot hold go to a table beside the file."""
        format = _format(format or as_path(path).suffix, settings)
        target = self.outputs.checked(path, overwrite)
        pieces, written, set_aside = self._render(format, settings)
        undoes_nothing = settings.reverse and written.is_empty() and not overwrite
        if undoes_nothing and target.is_file() and target.read_bytes() not in (b"", *pieces):
            raise KgvetError(
                f"there is nothing to undo now, and {path} undoes an earlier patch.\n"
                "Choose another name, or replace it with --overwrite."
            )
        aside = target.with_name(f"{target.name}.set-aside.tsv")
        if is_device := target.exists() and not target.is_file():
            aside = self._folder.path / "set-aside.tsv"
        if len(set_aside):
            self.outputs.checked(aside, overwrite or is_device)
        self.outputs.write(target, pieces, overwrite)
        if len(set_aside):
            self.outputs.write(aside, table_bytes(set_aside, "tsv"), overwrite=True)
            _log.warning(f"They are in {aside}, each with its reason.")
        else:
            self.outputs.discard(aside)
        self._remember(settings)
        return written

    def render(self, format: str | None, settings: ExportSettings) -> Rendered:
        pieces, written, set_aside = self._render(_format(format, settings), settings)
        rendered = Rendered(b"".join(pieces), written, set_aside)
        self._remember(settings)
        return rendered

    def rules(
        self, path: PathLike, format: str | None, base: str | None, accepted: bool, overwrite: bool
    ) -> list[Skipped]:
        """SHACL holds the accepted constraints alone."""
        format = format or as_path(path).suffix or "txt"
        format = format_of("shacl" if format.lower() == ".ttl" else format, FORMATS)
        contents, spelling = self._contents, self._spelling(base)
        if format == "shacl":
            if not (constraints := self._rules.decisions().constraints):
                _log.warning("No constraint is accepted, so the file has no shapes.")
            taxonomy = contents.graph().taxonomy
            text, skipped = shapes_text(constraints, spelling, taxonomy, contents.names())
        else:
            rules = self._rules.active()
            rules = rules.filter(pl.col("status") == "accepted" if accepted else ~IS_SUGGESTED)
            bracketed = contents.details()["bracketed"]
            text, skipped = rules_text(rules, format, spelling, bracketed=bracketed)
        self.outputs.write(path, text.encode(), overwrite)
        self._remember(ExportSettings(base=base))
        if skipped:
            _log.warning(f"{len(skipped):,} of the rules cannot be written in this format.")
        return skipped

    def verdicts(self, path: PathLike, format: str | None, overwrite: bool) -> None:
        table = exported_verdicts(current(self._folder.log.since(0)), self._contents.dump())
        data = table_bytes(table, format_of(format or as_path(path).suffix, TABLES))
        self.outputs.write(path, data, overwrite)

    def vectors(
        self, terms: PathLike, matrix: PathLike, model: str | None, overwrite: bool
    ) -> None:
        paths = [self.outputs.checked(path, overwrite) for path in (terms, matrix)]
        if paths[0].resolve() == paths[1].resolve():
            raise KgvetError("the terms and the matrix need a file each.")
        for path, data in zip(paths, vector_files(*self._embeddings.vectors(model)), strict=True):
            self.outputs.write(path, data, overwrite)

    def _render(
        self, format: str, settings: ExportSettings
    ) -> tuple[Iterable[bytes], pl.DataFrame, pl.DataFrame]:
        """The file, the rows of the patch that it holds, and those that it cannot."""
        contents, spelling = self._contents, self._spelling(settings.base)
        changes = self._repairs.changes()
        patch = self._repairs.patch(changes, settings.threshold, self._graph_name(settings.into))
        for notice in notices(changes, contents.names()):
            _log.warning(notice)
        if contents.details()["named_graphs"] is None and format not in (
            *TABLES,
            "quickstatements",
        ):
            _log.warning(
                "An earlier kgvet loaded this graph, and merged any named graphs. If it has some, "
                "`kgvet load` it again before you apply this."
            )
        if settings.graph:
            layout = contents.details()["layout"]
            pieces = graph_pieces(changes.dump, contents.rows(), layout, patch, format, spelling)
            if skipped := contents.details()["skipped"]:
                _log.warning(f"The graph lacks the {skipped:,} bad lines that loading skipped.")
            return pieces, patch, patch.clear()
        rendered = render_patch(
            reversed_patch(patch) if settings.reverse else patch, format, spelling
        )
        if len(aside := rendered.set_aside):
            _log.warning(
                f"Set aside: {len(aside):,} of the changes, which this format cannot hold. "
                f"The first: {aside['reason'][0]}"
            )
        if format == "quickstatements" and len(rendered.patch.filter(action="remove")):
            _log.warning("A removal takes its statement's references and qualifiers with it.")
        return [rendered.data], rendered.patch, rendered.set_aside

    def _remember(self, settings: ExportSettings) -> None:
        given = {"base": settings.base, "into": self._graph_name(settings.into)}
        self._folder.memory.remember(**{name: value for name, value in given.items() if value})

    def _spelling(self, base: str | None) -> Spelling:
        """With no base, a graph is Wikidata's if most of its facts have Wikidata's properties."""
        base = base or self._folder.memory.settings().get("base")
        if base is None:
            graph = self._contents.graph()
            ids = (wikidata_id(term) or "" for term in graph.relations.table["term"])
            facts = graph.relation_sizes[[each.startswith("P") for each in ids]].sum()
            base = WIKIDATA if 2 * facts > len(graph.facts) else None
        return Spelling(base, self._contents.details()["iri_schemes"])

    def _graph_name(self, typed: str | None) -> str | None:
        if typed is None or typed in (DEFAULT_GRAPH, "auto"):
            return typed
        details = self._contents.details()
        if not details["named_graphs"]:
            raise KgvetError("into is for a graph that came with named graphs, and this has none.")
        name = pl.Series([typed]).str.replace(BRACKETED, "$1").item()
        if not is_iri(name := expanded(name, PREFIXES | details["prefixes"])):
            raise KgvetError(f"into must be a graph's IRI, {DEFAULT_GRAPH} or auto; not {typed!r}.")
        return name


def _format(format: str | None, settings: ExportSettings) -> str:
    format = format_of(format, GRAPHS if settings.graph else PATCHES)
    if settings.reverse and format == "quickstatements":
        raise KgvetError(NO_REVERSE)
    return format
