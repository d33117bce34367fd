"""A project's patch, graph, rules, verdicts and vectors as files."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.graphs_out import graph_pieces
from kgvet.formats.originals import repaired_files
from kgvet.formats.patches import (
    GRAPHS,
    PATCHES,
    TABLES,
    Rendered,
    format_of,
    render_commands,
    render_patch,
    table_bytes,
)
from kgvet.formats.quickstatements import NO_REVERSE, spelt_commands
from kgvet.formats.rdf_out import WIKIDATA, Spelling, is_iri, spelt_patch
from kgvet.formats.readable import READABLE, readable_patch
from kgvet.formats.rules_in import Skipped
from kgvet.formats.rules_out import FORMATS, rules_text
from kgvet.formats.shacl_out import shapes_text
from kgvet.formats.stores.cypher import PropertyGraph
from kgvet.formats.vectors import vector_files
from kgvet.formats.verdicts import exported_verdicts
from kgvet.graph.fact import FACT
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

_ONLY_AS_ORIGINALS = (".graphml", ".json", ".jsonl", ".ndjson")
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
        is_own = as_path(path).is_dir() or as_path(path).suffix.lower() in _ONLY_AS_ORIGINALS
        if settings.graph and (format == "original" or (not format and is_own)):
            return self._originals(as_path(path), settings, overwrite)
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
        self._set_aside(set_aside, aside)
        self._remember(settings)
        return written

    def for_a_store(self, settings: ExportSettings) -> tuple[pl.DataFrame, str | None]:
        """The patch as `spelt_patch` gives it; and if it has no graphs, that for its additions."""
        into = None
        if not self._contents.details()["named_graphs"] and settings.into not in (None, "auto"):
            into, settings = self._graph_iri(str(settings.into)), replace(settings, into=None)
        spelt = spelt_patch(self._patch(settings), self._spelling(settings.base))
        self._remember(settings)
        return spelt, into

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

    def _originals(self, path: Path, settings: ExportSettings, overwrite: bool) -> pl.DataFrame:
        """The graph's files go into a folder. An only file may also take another name."""
        if not (originals := self._contents.originals()):
            raise KgvetError(
                "this graph did not come in files of a tool's own layout, or an earlier kgvet "
                "loaded it. Export it as a table or as RDF, such as to graph.tsv."
            )
        files, set_aside = repaired_files(originals, patch := self._patch(settings))
        targets, aside = [path / name for name in files], path / "set-aside.tsv"
        if path.suffix and not path.is_dir():
            if [each.suffix for each in targets] != [path.suffix]:
                raise KgvetError(
                    f"the graph came as {', '.join(files)}. Name a folder, with --format original."
                )
            targets, aside = [path], path.with_name(f"{path.name}.set-aside.tsv")
        for target in [*targets, aside] if len(set_aside) else targets:
            self.outputs.checked(target, overwrite)
        try:
            aside.parent.mkdir(exist_ok=True)
        except OSError as error:
            raise KgvetError(f"cannot write {aside.parent}: {error.strerror}.") from None
        for target, data in zip(targets, files.values(), strict=True):
            self.outputs.write(target, data, overwrite)
        _warn_of(set_aside)
        if skipped := self._contents.details()["skipped"]:
            _log.warning(f"The files may lack the {skipped:,} bad lines that loading skipped.")
        self._set_aside(set_aside, aside)
        return patch.join(set_aside, FACT, "anti", maintain_order="left")

    def _set_aside(self, rows: pl.DataFrame, path: Path) -> None:
        if len(rows):
            self.outputs.write(path, table_bytes(rows, "tsv"), overwrite=True)
            _log.warning(f"They are in {path}, each with its reason.")
        else:
            self.outputs.discard(path)

    def _patch(self, settings: ExportSettings, *, grounds: bool = False) -> pl.DataFrame:
        changes = self._repairs.changes()
        patch = self._repairs.patch(changes, settings.threshold, self._graph_name(settings.into))
        for notice in notices(changes, self._contents.names()):
            _log.warning(notice)
        return patch if grounds else patch.drop("grounds")

    def _render(
        self, format: str, settings: ExportSettings
    ) -> tuple[Iterable[bytes], pl.DataFrame, pl.DataFrame]:
        """The file, the rows of the patch that it holds, and those that it cannot."""
        contents, spelling = self._contents, self._spelling(settings.base)
        patch, dump = self._patch(settings, grounds=format in READABLE), contents.dump()
        if format in READABLE:
            patch = reversed_patch(patch) if settings.reverse else patch
            data, patch = readable_patch(patch, contents.names(), format), patch.drop("grounds")
            return [data], patch, patch.clear()
        if contents.details()["named_graphs"] is None and format not in (
            *TABLES,
            "quickstatements",
            "cypher",
        ):
            _log.warning(
                "An earlier kgvet loaded this graph, and merged any named graphs. If it has some, "
                "`kgvet load` it again before you apply this."
            )
        if settings.graph:
            layout = contents.details()["layout"]
            pieces = graph_pieces(dump, contents.rows(), layout, patch, format, spelling)
            if skipped := contents.details()["skipped"]:
                _log.warning(f"The graph lacks the {skipped:,} bad lines that loading skipped.")
            return pieces, patch, patch.clear()
        if format == "cypher":
            key = settings.key or self._folder.memory.settings().get("key")
            store = PropertyGraph(dump, contents.rows(), contents.details(), key)
            rendered = render_commands(store.spelt_patch(patch, settings.reverse))
        elif format == "quickstatements":
            rendered = render_commands(spelt_commands(patch, contents.rows()))
        else:
            patch = reversed_patch(patch) if settings.reverse else patch
            rendered = render_patch(patch, format, spelling)
        _warn_of(rendered.set_aside)
        if format == "quickstatements" and len(rendered.patch.filter(action="remove")):
            _log.warning("A removal takes its statement's references and qualifiers with it.")
        return [rendered.data], rendered.patch, rendered.set_aside

    def _remember(self, settings: ExportSettings) -> None:
        given = {
            "base": settings.base,
            "into": self._graph_name(settings.into),
            "key": settings.key,
        }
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
        if not self._contents.details()["named_graphs"]:
            raise KgvetError("into is for a graph that came with named graphs, and this has none.")
        return self._graph_iri(typed)

    def _graph_iri(self, typed: str) -> str:
        if typed == DEFAULT_GRAPH:
            return typed
        details = self._contents.details()
        name = pl.Series([typed]).str.replace(BRACKETED, "$1").item()
        if not is_iri(name := expanded(name, PREFIXES | details["prefixes"])):
            raise KgvetError(f"into must be a graph's IRI, {DEFAULT_GRAPH} or auto; not {typed!r}.")
        return name


def _warn_of(set_aside: pl.DataFrame) -> None:
    if len(set_aside):
        _log.warning(
            f"Set aside: {len(set_aside):,} of the changes, which this format cannot hold. "
            f"The first: {set_aside['reason'][0]}"
        )


def _format(format: str | None, settings: ExportSettings) -> str:
    format = format_of(format, GRAPHS if settings.graph else PATCHES)
    if settings.reverse and format == "quickstatements":
        raise KgvetError(NO_REVERSE)
    return format
