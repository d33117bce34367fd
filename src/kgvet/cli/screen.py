"""What the reviewer sees. The model's guess for a fact is never shown: it would sway the answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from kgvet.cli.console import out, printable
from kgvet.cli.words import MARKS, arrow, fact_words, path_words, rule_words, short
from kgvet.graph.names import Names
from kgvet.repair.curation import Curation
from kgvet.validation.certification import Certification
from kgvet.validation.resolution import Resolution
from kgvet.validation.review import Question, Review
from kgvet.validation.shared_review import SharedReview
from kgvet.validation.validator import Estimate
from kgvet.words import counted

_KEYS = {
    "y": "yes",
    "n": "no",
    "s": "unsure",
    "v": "right value",
    "c": "note",
    "u": "undo",
    "q": "quit",
}
_WIDTH, _BAR, _DETAILS = 100, 30, 8


@dataclass(frozen=True)
class Step:
    """An answer, and the estimate after it if the review has just one."""

    question: Question
    verdict: bool | None
    confidence: float | None

    @classmethod
    def after(cls, question: Question, verdict: bool | None, review: Review) -> Step:
        several = isinstance(review, SharedReview | Curation)
        return cls(question, verdict, None if several else review.estimate().confidence)


def question_screen(
    review: Review, question: Question, names: Names, steps: Sequence[Step], footer: str
) -> RenderableType:
    roomy = out.height >= 32
    heading = Text("")
    if question.rule:
        heading = Text.assemble(("Rule  ", "bold"), rule_words(question.rule, names))
    if question.concern:
        heading = Text.assemble(("Held back  ", "bold"), printable(question.concern))
    if reason := review.reason_to_stop():
        footer += f"\nYou can stop now: {reason}"
    panel = Panel(
        _question(question, names, 3 if roomy else 2),
        title="Is this true?",
        title_align="left",
        border_style="blue",
        padding=(int(roomy), 2),
        width=min(_WIDTH, out.width),
    )
    keys = Text(" ").join(
        Text.assemble((f" {key} ", "reverse bold"), f" {meaning} ")
        for key, meaning in _KEYS.items()
    )
    recent = (step_line(step, names) for step in steps[-(5 if roomy else 2) :][::-1])
    return Group("", heading, panel, keys, "", status_line(review), Text(footer, "dim"), *recent)


def status_line(review: Review) -> Text:
    if isinstance(review, SharedReview):
        return Text.assemble(("Rules  ", "bold"), review.in_words())
    if isinstance(review, Curation):
        return Text.assemble(("Patch  ", "bold"), review.in_words())
    if isinstance(review, Resolution):
        return Text("A change that you confirm here enters the patch.")
    if isinstance(review, Certification):
        _, drawn, confirmed, progress = review.outcome
        done = round(_BAR * progress)
        segments = ("━" * done, "bold blue"), ("─" * (_BAR - done), "dim")
        return Text.assemble(
            ("Certificate  ", "bold"), *segments, f"  {confirmed} of {drawn} confirmed"
        )
    estimate = review.estimate()
    if estimate.confidence is None:
        return Text.assemble(("Accuracy  ", "bold"), estimate_words(estimate))
    point, low, high = (
        round((_BAR - 1) * (estimate.confidence if share is None else share))
        for share in (estimate.confidence, estimate.low, estimate.high)
    )
    bar = Text("─" * low, "dim")
    bar = Text.assemble(bar, ("━" * (point - low) + "●" + "━" * (high - point), "bold blue"))
    bar.append("─" * (_BAR - 1 - high), "dim")
    return Text.assemble(
        ("Confidence  " if review.rule else "Accuracy  ", "bold"),
        bar,
        "  ",
        estimate_words(estimate),
    )


def estimate_words(estimate: Estimate) -> str:
    if estimate.confidence is None:
        return "no estimate yet: it takes a yes or a no on a fact that the audit draws by chance"
    if estimate.low is None or estimate.high is None:
        return _share(estimate.confidence)
    return f"{_share(estimate.confidence)} (95% interval {estimate.low:.0%} to {estimate.high:.0%})"


def progress_words(review: Review) -> str:
    if isinstance(review, Curation):
        return f"{review.answered:,} answered of {review.budget:,}"
    size = counted(review.size, "instance" if review.rule else "fact")
    new = f" ({review.new:,} new)" if review.rule or 0 < review.new < review.size else ""
    sampled = f", sampled from about {review.sampled_from:,}" if review.sampled_from else ""
    return f"{review.answered:,} answered of {size}{new}{sampled}"


def step_line(step: Step, names: Names) -> Text:
    line = Text.assemble(
        MARKS[step.verdict], " " if step.confidence is None else f" {_share(step.confidence):>6}  "
    )
    line += fact_words(step.question.fact, names)
    line.truncate(out.width - 1, overflow="ellipsis")
    return line


def _question(question: Question, names: Names, paths: int) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for role, term in (("subject", question.subject), ("object", question.object)):
        about = [term] if names.name(term) != term else []
        if about := about + [text for text in [names.description(term)] if text]:
            table.add_row(role, Text(short(": ".join(about), 130), "dim"))
    for heading, text in question.details[:_DETAILS]:
        table.add_row(Text(short(heading, 14)), Text(short(text, 250)))
    if question.clashes_with:
        table.add_row("against", fact_words(question.clashes_with, names))
    for number, path in enumerate(question.paths[:paths]):
        table.add_row("or" if number else "because", path_words(path, names))
    if len(question.paths) > paths:
        table.add_row("", Text("and in other ways", "dim"))

    objects = [short(names.name(term), 40) for term in question.objects[:6]]
    if question.object_count > len(objects):
        objects.append(f"and {question.object_count - len(objects):,} more")
    says = Text(", ".join(objects)) if objects else Text("nothing yet", "italic")
    table.add_row(
        "graph says",
        Text.assemble(
            short(names.name(question.subject), 60), arrow(question.relation, names), says
        ),
    )
    table.add_row("", Text(f"This fact is {'in the graph' if question.known else 'new'}.", "dim"))
    fact = fact_words(question.fact, names, longest=300)
    fact.stylize("bold")
    return Group(fact, "", table)


def _share(share: float) -> str:
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"
