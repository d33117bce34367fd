"""The options that commands share, and options made from the classes in `kgvet.settings`."""

import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import Field, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kgvet.cli.console import heed_ctrl_c, printable, remarks
from kgvet.errors import BaseNeededError
from kgvet.settings import Settings, value_type

if TYPE_CHECKING:
    from kgvet.project import Project

Command = Callable[..., None]
Given = dict[str, Any]
RULE_HELP = "A rule's text, its id, or its number in `kgvet rules`; or several. Default: all."

_SOURCES = "Files, a folder, or the URL of a SPARQL endpoint; - for stdin."
Sources = Annotated[list[str], typer.Argument(metavar="GRAPH", help=_SOURCES)]
OptionalSources = Annotated[list[str] | None, typer.Argument(metavar="GRAPH", help=_SOURCES)]
ProjectPath = Annotated[
    Path | None,
    typer.Option(
        "--project",
        "-p",
        metavar="DIR",
        help="The project folder. Default: $KGVET_PROJECT, or ./kgvet-project.",
    ),
]
NamesFile = Annotated[
    Path | None, typer.Option("--names", metavar="FILE", help="A table of terms and their names.")
]
DescriptionsFile = Annotated[
    Path | None,
    typer.Option("--descriptions", metavar="FILE", help="A table of terms and their descriptions."),
]
TypeRelation = Annotated[
    str | None, typer.Option(help="The relation that gives types. Default: rdf:type, type or P31.")
]
AnswersFile = Annotated[
    Path | None,
    typer.Option(
        "--answers",
        metavar="FILE",
        help="Answer from a table of facts and verdicts; a fact that it lacks is not asked.",
    ),
]
TermsFile = Annotated[
    Path, typer.Argument(help="A table of row numbers and terms, or a term a line.")
]
MatrixFile = Annotated[Path, typer.Argument(help="A .npy file with a row for each term.")]
Budget = Annotated[
    int | None,
    typer.Option("--budget", min=0, max=10**9, metavar="N", help="Stop after N more answers."),
]
Reviewer = Annotated[
    str | None, typer.Option(help="Who answers. Default: $KGVET_REVIEWER, or your login name.")
]
ReviewerError = Annotated[float, typer.Option(help="The share of answers that are wrong.")]
Replace = Annotated[
    bool,
    typer.Option(
        "--replace",
        help="Start afresh with another graph. The earlier one's work moves to a subfolder.",
    ),
]
NewTerms = Annotated[
    bool, typer.Option("--new-terms", help="The terms that the graph lacks are meant to be new.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace the file even if kgvet did not write it.")
]
InBrowser = Annotated[bool, typer.Option("--browser", help="Review in a browser, not here.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Top = Annotated[
    int | None,
    typer.Option(
        "--top", min=1, max=10**9, metavar="N", help="Print N rows. Default: 15; all with --json."
    ),
]


def project_path(
    context: typer.Context, given: Path | None, default: str = "kgvet-project"
) -> Path:
    return Path(given or context.obj or default)


def open_project(context: typer.Context, given: Path | None) -> Project:
    from kgvet.project import Project

    return Project.open(project_path(context, given))


def with_base[Result](write: Callable[[str | None], Result], base: str | None) -> Result:
    """Write RDF; and if that needs a base, ask for one in a terminal."""
    try:
        return write(base)
    except BaseNeededError as error:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        remarks.print(printable(f"RDF needs an IRI for plain ids such as {error.term}."))
        heed_ctrl_c()
        asked = "What does your store put in front of them, as in http://example.org/"
        return write(typer.prompt(asked, prompt_suffix="? ", err=True).strip())


def with_settings(**classes: type[Settings]) -> Callable[[Command], Command]:
    """Give a command an option for each setting of each class.

    Each keyword names the parameter that receives, as a dict, the settings that the user gave.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def wrapper(**arguments: Any) -> None:
            for name, kind in classes.items():
                given = ((setting, arguments.pop(setting.name)) for setting in fields(kind))
                arguments[name] = {s.name: _value(s, v) for s, v in given if v is not None}
            command(**arguments)

        own = [p for p in inspect.signature(command).parameters.values() if p.name not in classes]
        added = [_option(s, name) for name, kind in classes.items() for s in fields(kind)]
        wrapper.__dict__["__signature__"] = inspect.Signature(own + added)
        wrapper.__annotations__ = {p.name: p.annotation for p in own + added}
        return wrapper

    return decorate


def _option(setting: Field[Any], heading: str) -> inspect.Parameter:
    kind = value_type(setting)
    meaning = setting.metadata["meaning"]
    if choices := setting.metadata["choices"]:
        meaning += f" One of: {', '.join(choices)}."
    name = setting.name.replace("_", "-")
    has_opposite = kind is bool and (heading == "reading" or setting.default is not False)
    option = typer.Option(
        f"--{name}/--no-{name}" if has_opposite else f"--{name}",
        help=meaning,
        show_default=str(setting.default) if setting.default else False,
        rich_help_panel=heading.capitalize(),
    )
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(setting.name, keyword, default=None, annotation=annotation)


def listed(text: str) -> list[str]:
    """The items of an option's value, which has commas between them."""
    return [item.strip() for item in text.split(",")] if text else []


def _value(setting: Field[Any], given: Any) -> object:
    return listed(given) if setting.type == Sequence[str] else given
