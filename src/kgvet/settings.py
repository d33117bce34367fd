"""Every setting, declared once for the API and the command line.

This module imports nothing heavy, since `kgvet --help` reads it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, cast, get_args

from kgvet.errors import KgvetError, require_choice, suggestion

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Bindings = Literal["distinct", "any"]
_LARGE = 10**9
_TYPE_NAMES = {bool: "True or False", int: "a whole number", float: "a number", str: "text"}


def _setting[Value](
    default: Value,
    meaning: str,
    *,
    between: tuple[float, float] | None = None,
    choices: Sequence[str] = (),
) -> Value:
    metadata = {"meaning": meaning, "between": between, "choices": choices}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    @classmethod
    def of(cls, *layers: Mapping[str, object]) -> Self:
        """A later layer overrides an earlier one, and None leaves a setting as it is."""
        names = {setting.name: setting.name for setting in fields(cls)}
        for name in (name for layer in layers for name in layer if name not in names):
            raise KgvetError(f"there is no setting {name}.{suggestion(name, names)}")
        given = {k: v for layer in layers for k, v in layer.items() if v is not None}
        return cls(**cast(dict[str, Any], given))

    def beyond_defaults(self) -> dict[str, Any]:
        """The settings that do not have their default."""
        values = ((setting, getattr(self, setting.name)) for setting in fields(self))
        return {setting.name: value for setting, value in values if value != setting.default}

    def __post_init__(self) -> None:
        for setting in fields(self):
            if (value := getattr(self, setting.name)) is not setting.default:
                object.__setattr__(self, setting.name, _validated(setting, value))


def value_type(setting: Field[Any]) -> type:
    """The type of a setting's value, leaving None aside. A choice or a list counts as text."""
    kinds = (setting.type, *get_args(setting.type))
    return next((kind for kind in (bool, int, float) if kind in kinds), str)


def _validated(setting: Field[Any], value: Any) -> object:
    if choices := setting.metadata["choices"]:
        require_choice(setting.name, value, choices)
        return value
    if setting.type == Sequence[str]:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(map(str, value if several else [value]))
    kind, between = value_type(setting), setting.metadata["between"]
    try:  # Any kind of number will do for a number, but text is never converted.
        return _adapter(kind, between).validate_python(value, strict=isinstance(value, str | bytes))
    except ValueError:
        bounds = " from {:,} to {:,}".format(*between) if between else ""
        raise KgvetError(
            f"{setting.name} must be {_TYPE_NAMES[kind]}{bounds}, not {value!r}."
        ) from None


@cache
def _adapter(kind: type, between: tuple[float, float] | None) -> TypeAdapter[Any]:
    import pydantic

    low, high = between or (None, None)
    bounded: Any = Annotated[kind, pydantic.Field(ge=low, le=high)]
    return pydantic.TypeAdapter(bounded)


def _seed() -> int:
    return _setting(0, "Seed of the random choices.", between=(0, 2**32 - 1))


@dataclass(frozen=True)
class ReadSettings(Settings):
    format: str | None = _setting(
        None,
        "Default: by the file's extension, or by how it starts.",
        choices=(
            *("table", "parquet", "excel", "json", "graphml", "openke", "wikidata"),
            *("nt", "nq", "ttl", "trig", "rdf", "jsonld"),
        ),
    )
    language: str = _setting("en", "The language to take the graph's own names in.")
    strict: bool = _setting(False, "Refuse RDF whose IRIs or language tags are not valid.")
    columns: Sequence[str] = _setting(
        (), "The subject, relation and object columns, by name or number: 1,3,2."
    )
    skip_bad_lines: bool = _setting(False, "Skip rows and N-Triples lines that are malformed.")
    encoding: str | None = _setting(None, "Of text that is not UTF-8, such as cp1252 or utf-16.")
    layout: str | None = _setting(
        None,
        "What each row of a table is. Default: by its headings.",
        choices=("triples", "nodes", "wide"),
    )
    relation: str | None = _setting(
        None, "The relation of edges whose file names none. FILE stands for the file's name."
    )
    name_column: str | None = _setting(
        None, "The column with the nodes' names. Default: the likeliest."
    )
    named_graph: str | None = _setting(None, "Of an endpoint, read only the graph with this IRI.")
    query: str | None = _setting(
        None, "Of an endpoint, read what this CONSTRUCT query gives. It may be in a file."
    )


MODELS = ("complex", "hyper", "transe", "hole", "ssp")
BROUGHT = "own"
"""Stands in the place of a model for vectors that the user brought."""


@dataclass(frozen=True)
class EmbeddingSettings(Settings):
    model: str = _setting("complex", "The embedding model.", choices=MODELS)
    seed: int = _seed()
    dimensions: int | None = _setting(
        None, "Real numbers for each entity. Default: 256; hyper 200, ssp 100.", between=(2, 4096)
    )
    learning_rate: float | None = _setting(
        None, "Adagrad's. Default: the model's own.", between=(1e-9, _LARGE)
    )
    epochs: int = _setting(
        100,
        "Most passes over the facts. Training stops when it stops gaining.",
        between=(1, _LARGE),
    )
    time_limit: float | None = _setting(
        None, "Stop after this many seconds, and keep what is learned.", between=(0, _LARGE)
    )
    device: str = _setting("cpu", "The PyTorch device to train on.")


MOST_ATOMS = 4


@dataclass(frozen=True)
class MiningSettings(Settings):
    max_atoms: int = _setting(3, "Most atoms in a rule, head included.", between=(2, MOST_ATOMS))
    constants: bool = _setting(False, "Allow constants in heads and bodies.")
    types: bool = _setting(False, "Allow constants in type atoms only.")
    exceptions: bool = _setting(False, "Also mine rules with an exception.")
    negative: bool = _setting(False, "Also mine negative rules.")
    constraints: bool = _setting(True, "Also mine constraints, such as one value only.")
    heads: Sequence[str] = _setting((), "The head relations to keep. Default: all.")
    exclude_heads: Sequence[str] = _setting((), "The head relations to leave out.")
    exclude_relations: Sequence[str] = _setting(
        (), "The relations to leave out of heads and bodies, and out of the model."
    )
    schema: bool = _setting(False, "Take RDFS, OWL and SHACL statements for ordinary facts.")
    bindings: Bindings = _setting(
        "distinct", "Whether two variables may be one entity.", choices=get_args(Bindings)
    )
    min_head_size: int = _setting(1, "Fewest known facts that match the head.", between=(0, _LARGE))
    min_support: int | None = _setting(
        None,
        "Fewest known facts that a rule yields. Default: one per 1,000 facts, from 2 to 10.",
        between=(1, _LARGE),
    )
    min_head_coverage: float = _setting(0.01, "Least head coverage.", between=(0, 1))
    min_confidence: float = _setting(0.0, "Least confidence.", between=(0, 1))
    min_pca_confidence: float = _setting(0.1, "Least PCA confidence.", between=(0, 1))
    min_new: int = _setting(0, "Fewest new facts that a rule yields.", between=(0, _LARGE))
    min_gain: float = _setting(
        0.0, "By how much more a rule must score than one that it refines.", between=(0, 1)
    )
    min_exception_confidence: float = _setting(
        0.05, "The least share of a rule's new facts that an exception removes.", between=(0, 1)
    )
    exception_tolerance: float = _setting(
        0.0, "The share of a rule's known facts that an exception may remove.", between=(0, 1)
    )
    max_exception_chance: float = _setting(
        1e-3, "Drop an exception if a random one does as well more often than this.", between=(0, 1)
    )
    max_exceptions: int = _setting(
        2, "Most exceptions of each kind to offer for one rule.", between=(1, 1000)
    )
    max_contradicted: float = _setting(
        0.05, "The share of facts that a negative rule may contradict.", between=(0, 1)
    )
    top_k: int | None = _setting(None, "Keep only the best so many rules.", between=(1, _LARGE))
    time_limit: float | None = _setting(
        None, "Stop after this many seconds, and keep what is finished.", between=(0, _LARGE)
    )
    measure: str = _setting(
        "confidence",
        "What the counts add to the score: μ1.",
        choices=("confidence", "pca_confidence"),
    )
    embedding_weight: float | None = _setting(
        None,
        "The embedding's share of the score: λ. Default: more where the counts say less.",
        between=(0, 1),
    )
    scorers: Sequence[str] = _setting((), "The trained models to average. Default: the latest.")
    prune: str = _setting(
        "no_gain",
        "Drop a rule that is no better than a sub-rule, or only one whose sub-rules are perfect.",
        choices=("no_gain", "perfect", "none"),
    )
    seed: int = _seed()
    threads: int | None = _setting(None, "Default: one for each core.", between=(1, 1024))

    @classmethod
    def with_preset(cls, preset: str | None, *layers: Mapping[str, object]) -> Self:
        """The settings of one of `PRESETS`, if one is named, overridden by the layers."""
        if preset is not None:
            require_choice("preset", preset, PRESETS)
        return cls.of(PRESETS.get(preset or "", {}), *layers)


PRESETS: dict[str, dict[str, object]] = {
    "amie": {
        "constraints": False,
        "schema": True,
        "bindings": "any",
        "min_head_size": 100,
        "min_support": 1,
        "measure": "pca_confidence",
        "prune": "perfect",
        "embedding_weight": 0,
    },
    "rules": {
        "constraints": False,
        "embedding_weight": 0.3,
        "min_support": 10,
        "min_confidence": 0.1,
        "min_pca_confidence": 0,
        "min_new": 1,
        "min_gain": 0.001,
        "max_exception_chance": 1,
    },
}


Origin = Literal["mined", "written", "refined", "imported", "schema"]
Status = Literal["accepted", "off", "open"]
ORDERS = ("sure", "score", "confidence", "pca_confidence", "support", "at_stake", "reviewed")


@dataclass(frozen=True)
class FilterSettings(Settings):
    relation: Sequence[str] = _setting((), "Only the rules with one of these head relations.")
    status: str | None = _setting(None, "Only those with this status.", choices=get_args(Status))
    origin: str | None = _setting(None, "Only those from here.", choices=get_args(Origin))
    polarity: str | None = _setting(
        None, "Only those that add facts, or deny them.", choices=("positive", "negative")
    )
    constraints: bool | None = _setting(None, "Only the constraints, or all but those.")
    text: str | None = _setting(None, "Only those with all of these words in their terms or names.")


STRATEGIES = {
    "evidence": ("balanced", "random", "uncertainty", "ucb"),
    "colt-gp": ("uncertainty", "random", "ucb"),
    "colt-mc": ("coverage", "random"),
    "logistic": ("uncertainty", "random"),
    "svm": ("uncertainty", "random"),
}
"""Each method's strategies, its default first."""


@dataclass(frozen=True)
class ReviewSettings(Settings):
    method: str = _setting("evidence", "What learns from the answers.", choices=tuple(STRATEGIES))
    strategy: str | None = _setting(
        None,
        "How to choose questions. Default: the method's own.",
        choices=tuple(dict.fromkeys(name for names in STRATEGIES.values() for name in names)),
    )
    reviewer_error: float = _setting(0.0, "The share of answers that are wrong.", between=(0, 0.49))
    repeats: float = _setting(
        0.0, "The share of questions that another reviewer has answered.", between=(0, 0.5)
    )
    seed: int = _seed()
    reviewer: str | None = _setting(
        None, "Who answers. Default: $KGVET_REVIEWER, or your login name."
    )
    good_above: float = _setting(
        0.9, "A rule surely above this is settled as good.", between=(0, 1)
    )
    bad_below: float = _setting(0.2, "A rule surely below this is settled as bad.", between=(0, 1))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.strategy is not None:
            require_choice(f"{self.method} strategy", self.strategy, STRATEGIES[self.method])
        if self.reviewer_error and self.method != "evidence":
            raise KgvetError(f"the method {self.method} takes every answer as right. Use evidence.")


@dataclass(frozen=True)
class CertifySettings(Settings):
    precision: float = _setting(0.9, "The least share that must be right.", between=(0.01, 1))
    level: float = _setting(0.95, "How sure the certificate is.", between=(0.5, 0.999999))
    budget: int = _setting(300, "Most questions of this attempt.", between=(1, _LARGE))
    seed: int = _seed()
    removals: bool = _setting(False, "Certify that facts are false, to remove them.")


@dataclass(frozen=True)
class CurateSettings(Settings):
    budget: int = _setting(300, "How many answers to plan for.", between=(0, 1_000_000))
    precision: float = _setting(0.9, "The least share that must be right.", between=(0.01, 1))
    level: float = _setting(0.95, "How sure the certificate is.", between=(0.5, 0.999999))
    seed: int = _seed()
    heads: Sequence[str] = _setting((), "Change only these relations.")


MOST_OPINIONS = 1_000_000


@dataclass(frozen=True)
class ConsultSettings(Settings):
    name: str = _setting("", "What the opinions are stored under. Default: the model or the file.")
    budget: int = _setting(
        1000, "How many facts to ask about. Of a table, all by default.", between=(0, MOST_OPINIONS)
    )
    about: str = _setting(
        "both", "New facts, known ones, or both.", choices=("changes", "graph", "both")
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.name.strip():
            raise KgvetError("a judge needs a name, under which its opinions are stored.")


@dataclass(frozen=True)
class ChatSettings(Settings):
    advice: str | None = _setting(None, "What else to tell the model, such as what counts as true.")
    batch: int = _setting(10, "Facts in one request.", between=(1, 100))
    concurrency: int = _setting(4, "Requests at one time.", between=(1, 256))
    requests_per_minute: float | None = _setting(
        None, "Default: as many as the server allows.", between=(0.01, _LARGE)
    )
    timeout: float = _setting(120.0, "Seconds to wait for a reply.", between=(0.01, 86_400))
    max_tokens: int = _setting(2000, "Of one reply, with any reasoning.", between=(1, _LARGE))


@dataclass(frozen=True)
class ExportSettings(Settings):
    threshold: float | None = _setting(
        None, "Also take the changes that only the model is this sure of.", between=(0.5, 1)
    )
    reverse: bool = _setting(False, "Write what undoes the patch.")
    graph: bool = _setting(False, "Write the whole repaired graph.")
    base: str | None = _setting(
        None, "In RDF, the IRI that plain ids are put after, or wikidata. It is remembered."
    )
    into: str | None = _setting(
        None,
        "The named graph for the additions, DEFAULT, or auto for the one that each fits. "
        "It is remembered.",
    )
    key: str | None = _setting(
        None,
        "In Cypher, the property that finds a node, with :int for numbers. It is remembered.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reverse and self.graph:
            raise KgvetError("reverse is for a patch, not for the whole graph.")


def as_options(settings: Mapping[str, object]) -> str:
    """As they would be typed on the command line."""
    words = []
    for name, value in settings.items():
        option = name.replace("_", "-")
        text = ",".join(value) if isinstance(value, list | tuple) else value
        if isinstance(value, bool):
            words.append(f"--{option}" if value else f"--no-{option}")
        elif text not in (None, ""):
            words.append(f"--{option} {text}")
    return " ".join(words)
