"""Starts a project, and takes in each further dump of its graph."""

import logging
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.annotations import names_in
from kgvet.formats.loading import Loaded, load_dump
from kgvet.formats.recipe import Recipe
from kgvet.formats.sources import Source, TextSource, each_source, read_texts
from kgvet.graph.blanks import new_labels
from kgvet.graph.dump import Difference, Dump
from kgvet.graph.graph import Graph
from kgvet.graph.lexicon import Lexicon
from kgvet.graph.names import Names
from kgvet.project.paths import files_among
from kgvet.settings import ReadSettings
from kgvet.store import log
from kgvet.store.contents import Contents, certificate_parts, graph_part, names_part
from kgvet.store.folder import CACHES, Edit, Folder, NewPart
from kgvet.store.memory import Load, save_load, save_settings
from kgvet.store.rules import RuleStore, relabel_records

_TYPE_RELATIONS = (
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#type",
    "http://www.wikidata.org/prop/direct/P31",
    *("rdf:type", "wdt:P31", "P31", "type"),
)
_log = logging.getLogger("kgvet")


@dataclass(frozen=True)
class Inputs:
    """What one call of `create` or `load` was given."""

    sources: Sequence[Source]
    names: TextSource | None
    descriptions: TextSource | None
    type_relation: str | None
    settings: Mapping[str, object]
    earlier_text_files: Sequence[str] = ()
    """The files of names and descriptions that the project remembers."""

    @property
    def besides(self) -> list[str]:
        """The files that give texts, and so are no part of a graph whose folder they lie in."""
        return [*self.earlier_text_files, *files_among(self.texts.values())]

    @property
    def given(self) -> dict[str, Any]:
        """The reading settings, checked."""
        checked = asdict(ReadSettings.of(self.settings))
        return {name: checked[name] for name, value in self.settings.items() if value is not None}

    @property
    def texts(self) -> dict[str, TextSource]:
        both = {"names": self.names, "descriptions": self.descriptions}
        return {name: source for name, source in both.items() if source is not None}

    @property
    def text_files(self) -> dict[str, str | None]:
        """The path to remember for each of `texts`, or None if it cannot be read again."""
        return {name: next(iter(files_among([each])), None) for name, each in self.texts.items()}


@dataclass(frozen=True)
class _Earlier:
    """What the loads so far hand on to the next. A new project starts with none of it."""

    names: Names
    given_names: Names
    settings: Mapping[str, Any]
    type_relation: str | None = None


class Inspection(NamedTuple):
    """What a load would store."""

    details: Mapping[str, Any]
    """As `status()["graph"]` would have them."""
    graph: Graph
    names: Names
    difference: Difference | None
    """From the project's present dump, if this is to follow it."""


def inspect_new(inputs: Inputs) -> Inspection:
    return _inspect(inputs, Recipe(), _Earlier(Names(), Names(), {}), None)


def create(path: Path, inputs: Inputs) -> Folder:
    Folder.require_absent(path)
    with _read(inputs, Recipe()) as (loaded, recipe):
        return Folder.create(
            path, *_to_save(inputs, loaded, recipe, _Earlier(Names(), Names(), {}))
        )


class Loader:
    def __init__(self, folder: Folder, contents: Contents, rules: RuleStore) -> None:
        self._folder, self._contents, self._rules = folder, contents, rules

    def load(self, inputs: Inputs, afresh: bool) -> None:
        """The next dump of the project's graph; or if `afresh`, another graph in its place."""
        if not inputs.sources and (inputs.type_relation or inputs.settings or afresh):
            raise KgvetError("these settings apply to a graph. Give its files too.")
        if not inputs.sources and inputs.texts:
            earlier = self._earlier()
            given = _given_names(inputs.texts, earlier.given_names)
            parts = _names_parts(earlier.names.overlaid(given), given)
            self._folder.save(parts, also=lambda each: save_settings(each, inputs.text_files))
            return
        last, inputs = self._folder.memory.loads()[-1], self._with_text_files(inputs)
        remembered = Recipe() if afresh else Recipe(**last.recipe)
        with _read(inputs, remembered) as (loaded, recipe):
            dump, difference = replace(loaded.dump, load=last.id + 1), None
            with suppress(KgvetError):  # Loading again is how a damaged graph is mended.
                difference = Difference.between(self._contents.dump(), dump)
            unchanged = dump.graph.fingerprint == self._folder.parts()["graph"].graph
            if afresh and unchanged and difference:  # An earlier dump may have been another graph.
                unchanged = difference.dropped().is_empty()
            if unchanged or not (afresh or (difference and not difference.is_one_graph())):
                dump = difference.recorded() if difference else dump
                self._follow(inputs, replace(loaded, dump=dump), recipe, last, difference)
                return
            if (
                difference
                and not afresh
                and (self._holds_work() or recipe.settings != inputs.given)
            ):
                raise _another_graph(difference)
            blank = _Earlier(Names(), Names(), {})
            self._replace(*_to_save(inputs, replace(loaded, dump=dump), recipe, blank))

    def inspect(self, inputs: Inputs) -> Inspection:
        earlier, dump = self._earlier(), self._contents.dump()
        if not inputs.sources and inputs.texts:
            names = earlier.names.overlaid(_given_names(inputs.texts, earlier.given_names))
            return Inspection(self._contents.details(), dump.graph, names, None)
        recipe = Recipe(**self._folder.memory.loads()[-1].recipe)
        return _inspect(self._with_text_files(inputs), recipe, earlier, dump)

    def read(self, sources: Sequence[Source], settings: Mapping[str, object]) -> Dump:
        """Sources as `load` would read them, of which nothing is stored."""
        remembered = Recipe(**self._folder.memory.loads()[-1].recipe)
        inputs = self._with_text_files(Inputs(sources, None, None, None, settings))
        with _read(inputs, remembered) as (loaded, _):
            return loaded.dump

    def _with_text_files(self, inputs: Inputs) -> Inputs:
        files = map(self._folder.memory.settings().get, ("names", "descriptions"))
        return replace(inputs, earlier_text_files=[file for file in files if file])

    def _follow(
        self, inputs: Inputs, loaded: Loaded, recipe: Recipe, last: Load, change: Difference | None
    ) -> None:
        parts, note_load = _to_save(inputs, loaded, recipe, self._earlier())
        labels: dict[str, str] = {}
        if last.blanks and last.blanks != loaded.dump.blanks:
            labels = self._new_labels(change.old if change else None, loaded.dump)
            parts |= self._rules.relabelled(labels) | self._relabelled_certificates(labels)

        def commit(connection: sqlite3.Connection) -> None:
            if labels:
                log.relabel(connection, labels)
                relabel_records(connection, labels)
            note_load(connection)

        self._folder.save(parts, also=commit)

    def _replace(self, parts: dict[str, NewPart | None], note_load: Edit) -> None:
        if archive := self._folder.start_afresh(parts, note_load, keep=self._holds_work()):
            _log.warning(
                f"The earlier graph, with its rules and verdicts, is now the project {archive}."
            )

    def _earlier(self) -> _Earlier:
        contents, names = self._contents, [Names(), Names()]
        with suppress(KgvetError):
            names = [contents.names(), contents.names(given=True)]
        return _Earlier(
            names[0], names[1], self._folder.memory.settings(), contents.type_relation()
        )

    def _holds_work(self) -> bool:
        """Whether the project has more than a graph and its names."""
        derived = self._folder.parts().keys() - {"graph", "names", "givennames", *CACHES}
        return bool(
            derived
            or self._folder.log.since(0)
            or self._rules.own_rules()
            or self._folder.opinions.revision()[1]
        )

    def _new_labels(self, old: Dump | None, new: Dump) -> dict[str, str]:
        """For every blank node of the old dump, and any other label that the project has used."""
        after = new.blank_statements()
        before = old.blank_statements() if old else after.clear()
        with self._folder.database.transaction() as connection:
            used = log.blank_nodes(connection)
        for table in (before, *(each.facts for each in self._contents.certificates())):
            ends = pl.concat([table["subject"], table["object"]])
            used.update(ends.filter(ends.str.starts_with("_:")).unique())
        return new_labels(used, before, after, new.load)

    def _relabelled_certificates(self, labels: Mapping[str, str]) -> dict[str, NewPart]:
        parts: dict[str, NewPart] = {}
        for each in self._contents.certificates():
            facts = each.facts.with_columns(pl.col("subject", "object").replace(labels))
            if not facts.equals(each.facts):
                parts |= certificate_parts(replace(each, facts=facts))
        return parts


@contextmanager
def _read(inputs: Inputs, remembered: Recipe) -> Iterator[tuple[Loaded, Recipe]]:
    recipe = remembered.updated(given := inputs.given)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            loaded = load_dump(inputs.sources, recipe, given, Path(scratch), inputs.besides)
        except KgvetError as error:
            if remembered.settings.get("columns") and "columns" not in given:
                columns = ",".join(remembered.settings["columns"])
                raise KgvetError(
                    f"{error}\nThe project remembers --columns {columns}. --columns '' forgets it."
                ) from None
            raise
        yield loaded, recipe


def _inspect(inputs: Inputs, remembered: Recipe, earlier: _Earlier, old: Dump | None) -> Inspection:
    with _read(inputs, remembered) as (loaded, recipe):
        details, graph = graph_part(loaded.dump, None, loaded.details).details, loaded.dump.graph
        names, _ = _names(inputs, loaded, recipe, earlier)
        difference = Difference.between(old, loaded.dump) if old else None
        return Inspection(details, graph, names, difference)


def _names(
    inputs: Inputs, loaded: Loaded, recipe: Recipe, earlier: _Earlier
) -> tuple[Names, Names]:
    """All the names of a dump, and those of them that were given apart from it."""
    # The files of names are read again, since the next dump brings new terms.
    files = {name: earlier.settings.get(name) for name in ("names", "descriptions")}
    texts = {name: file for name, file in files.items() if file and files_among([file])}
    given = _given_names(texts | inputs.texts, earlier.given_names)
    language = ReadSettings.of(recipe.settings).language
    own = names_in(loaded.dump.texts.collect(), language, earlier.names.without_blank_nodes())
    return own.overlaid(given), given


def _to_save(
    inputs: Inputs, loaded: Loaded, recipe: Recipe, earlier: _Earlier
) -> tuple[dict[str, NewPart | None], Edit]:
    """The parts of a dump, and the edit that notes its load."""
    dump, (names, given) = loaded.dump, _names(inputs, loaded, recipe, earlier)
    parts = _names_parts(names, given)

    type_relation = usual_type_relation(dump.graph, earlier.type_relation)
    if inputs.type_relation is not None:
        lexicon = Lexicon(Dump(dump.graph), names, loaded.details["prefixes"])
        type_relation = lexicon.term("relation", str(inputs.type_relation))
    parts["graph"] = graph_part(
        dump, loaded.rows, {"type_relation": type_relation} | loaded.details, loaded.originals
    )

    def note_load(connection: sqlite3.Connection) -> None:
        sources = files_among(source for source, _ in each_source(inputs.sources, inputs.besides))
        save_load(connection, Load(dump.load, "", dump.blanks, sources, asdict(recipe)))
        save_settings(connection, inputs.text_files)

    return parts, note_load


def usual_type_relation(graph: Graph, earlier: str | None = None) -> str | None:
    usual = [earlier or "", *_TYPE_RELATIONS]
    numbers = graph.relations.numbers(usual)
    return next((term for term, at in zip(usual, numbers, strict=True) if at >= 0), None)


def _given_names(sources: Mapping[str, TextSource], earlier: Names) -> Names:
    for name, source in sources.items():
        column = name.removesuffix("s")
        earlier = earlier.updated(column, read_texts(source, column))
    return earlier


def _names_parts(names: Names, given: Names) -> dict[str, NewPart | None]:
    """The given ones are kept apart too, so that they win over the texts of every later dump."""
    return {"names": names_part(names), "givennames": names_part(given)}


def _another_graph(difference: Difference) -> KgvetError:
    old, new = difference.old.graph, difference.new.graph
    return KgvetError(
        "this looks like another graph, not like the project's next dump. The two share "
        f"{difference.shared_facts:,} of the project's {len(old.facts):,} facts, and "
        f"{difference.shared_relations:,} of the new graph's {len(new.relations):,} relations.\n"
        "Give it a project of its own with -p FOLDER, or start afresh here with --replace."
    )
