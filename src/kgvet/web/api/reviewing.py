"""The review screen, which serves every kind of review."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field

from kgvet.repair.curation import Curation
from kgvet.repair.curation import Progress as CurationProgress
from kgvet.validation.certification import Certification
from kgvet.validation.review import Question, Review
from kgvet.validation.shared_review import SharedReview
from kgvet.validation.validator import Estimate
from kgvet.web.api.common import Name, Text, TheWorkspace, Verdict
from kgvet.web.open_review import Kind, OpenReview
from kgvet.web.views import Fact, RuleView, Term
from kgvet.web.workspace import Workspace

router = APIRouter(tags=["reviews"])
_ERRORS_LISTED = 100
Line = Annotated[int, Field(ge=0, lt=2**63)]


@dataclass(frozen=True)
class Where:
    """Which screen a call is about."""

    kind: Kind
    target: str = ""
    """A rule's id or text, a relation to audit, or a certificate's id."""
    tab: Annotated[str, Query(max_length=64)] = ""
    """Any id of the browser's tab, so that a change of name lets go of its question."""
    again: Annotated[int | None, Query(ge=0)] = None
    """Ask the reviewer's unsure questions again, from the one with this number on."""


TheScreen = Annotated[Where, Depends()]


class QuestionView(BaseModel):
    """It never holds the model's guess."""

    fact: Fact
    known: bool
    rule: RuleView | None
    is_rule_accepted: bool
    paths: list[list[Fact]]
    objects: list[Term]
    object_count: int
    concern: str | None
    clashes_with: Fact | None
    details: list[tuple[str, str]]


class Point(BaseModel):
    answers: int
    estimate: Estimate


class Claim(BaseModel):
    """A claim that `precision` of a set is right. A worse set passes with chance 1 - `level`."""

    precision: float
    level: float


class CertificateProgress(Claim):
    status: str
    progress: float


class Tally(BaseModel):
    yes: int
    no: int
    unsure: int


class Screen(BaseModel):
    question: QuestionView | None
    is_asked_again: bool
    seen: int
    """To be sent back with the answer."""
    rule: RuleView | None
    """If one rule is under review."""
    size: int
    sampled_from: int | None
    answered: int
    tally: Tally
    doubts: int
    """The questions that this reviewer was unsure of."""
    errors: list[Fact]
    """The errors that an audit found last."""
    history: list[Point]
    """The last is the present estimate. A curation has none."""
    reason_to_stop: str | None
    summary: str | None = None
    standings: dict[str, int] | None = None
    """How many of all rules are good, bad and open."""
    certificate: CertificateProgress | None = None
    curation: CurationProgress | None = None
    claim: Claim | None = None
    """A curation's."""


class Answer(Verdict):
    value: str | None = None
    """With a no: the right object."""
    source: str | None = None
    note: str | None = None
    seen: Line | None = None
    """The screen's `seen`. With it, an answer that is sent twice takes the place of the first."""


class Answered(BaseModel):
    is_news: bool
    """False if the reviewer had said just that before, so that there is nothing to undo."""
    guess: float | None
    """The probability that the model gave the fact before the answer."""
    screen: Screen


class Undo(BaseModel):
    """With the `fact` and `seen` of an answer, a second attempt changes nothing. Without them, the
    reviewer's last answer goes."""

    reviewer: Name
    fact: tuple[Text, Text, Text] | None = None
    seen: Line = 0


class Undone(BaseModel):
    undone: bool
    screen: Screen


class NewBudget(BaseModel):
    budget: int = 300
    precision: float = 0.9


@router.post("/curation", status_code=204)
def curate(workspace: TheWorkspace, given: NewBudget) -> None:
    """Begin a budget of answers, or go on with the same one. `reviews/curate` asks."""
    workspace.project.curate(given.budget, given.precision)
    workspace.close_review("curate")


@router.get("/reviews/{kind}")
def screen(workspace: TheWorkspace, where: TheScreen, reviewer: Name) -> Screen:
    with workspace.review(where.kind, where.target) as opened:
        return _screen(workspace, opened, where, reviewer)


@router.post("/reviews/{kind}/answer")
def answer(workspace: TheWorkspace, where: TheScreen, given: Answer) -> Answered:
    """The verdict is on disk when this replies. Sending it again changes nothing."""
    with workspace.review(where.kind, where.target) as opened:
        review = opened.of(given.reviewer)
        guess = None if review.own_answer(given.fact) else review.probability(given.fact)
        remarks, before = given.model_dump(include={"value", "source", "note"}), review.last_line
        review.answer(Question(*given.fact), given.verdict, **remarks, since=given.seen)
        is_news = bool((own := review.own_answer(given.fact)) and own.id > before)
        shown = _screen(workspace, opened, where, given.reviewer)
        return Answered(is_news=is_news, guess=guess, screen=shown)


@router.post("/reviews/{kind}/undo")
def undo(workspace: TheWorkspace, where: TheScreen, given: Undo) -> Undone:
    """Take back one of the reviewer's answers, and show its question again."""
    with workspace.review(where.kind, where.target) as opened:
        review = opened.of(given.reviewer)
        undone = review.undo(given.fact, given.seen)
        question = undone or (given.fact and review.question(given.fact))
        shown = _screen(workspace, opened, where, given.reviewer, question)
        return Undone(undone=bool(undone), screen=shown)


def _screen(
    workspace: Workspace,
    opened: OpenReview,
    where: Where,
    reviewer: str,
    question: Question | None = None,
) -> Screen:
    review, views = opened.of(reviewer), workspace.views
    doubted, verdicts = review.doubted(), review.verdicts()
    if question is None and where.again is not None and where.again < len(doubted):
        question = review.question(doubted[where.again])
    question = opened.ask(reviewer, where.tab, question)
    tally = Counter(verdicts.values())
    errors = [fact for fact, true in verdicts.items() if true is False and where.kind == "audit"]
    history = {} if isinstance(review, Curation) else review.history()
    return Screen(
        question=_question(workspace, question) if question else None,
        is_asked_again=bool(question and question.fact in doubted),
        seen=review.last_line,
        rule=views.rule(review.rule) if review.rule else None,
        size=review.size,
        sampled_from=review.sampled_from,
        answered=review.answered,
        tally=Tally(yes=tally[True], no=tally[False], unsure=tally[None]),
        doubts=len(doubted),
        errors=[views.fact(fact) for fact in errors[::-1][:_ERRORS_LISTED]],
        history=[Point(answers=count, estimate=then) for count, then in history.items()],
        reason_to_stop=review.reason_to_stop(),
    ).model_copy(update=_of_its_kind(review))


def _of_its_kind(review: Review) -> dict[str, object]:
    if isinstance(review, Curation):
        claim = Claim(precision=review.claim.precision, level=review.claim.level)
        return {"curation": review.progress(), "claim": claim}
    if isinstance(review, Certification):
        (status, _, _, progress), settings = review.outcome, review.certificate.settings
        shown = CertificateProgress(
            status=status, progress=progress, precision=settings.precision, level=settings.level
        )
        return {"certificate": shown, "summary": review.in_words()}
    if isinstance(review, SharedReview):
        rules = review.estimates().drop_nulls("confidence").unique("rule")
        return {"standings": dict(Counter(rules["standing"])), "summary": review.in_words()}
    return {}


def _question(workspace: Workspace, question: Question) -> QuestionView:
    project, views = workspace.project, workspace.views
    accepted = workspace.kept("accepted", lambda: set(project.rules(status="accepted")["id"]))
    return QuestionView(
        fact=views.fact(question.fact),
        known=question.known,
        rule=views.rule(question.rule) if question.rule else None,
        is_rule_accepted=bool(question.rule and question.rule.id in accepted),
        paths=[[views.fact(fact) for fact in path] for path in question.paths],
        objects=[views.term(term) for term in question.objects],
        object_count=question.object_count,
        concern=question.concern,
        details=list(question.details),
        clashes_with=question.clashes_with and views.fact(question.clashes_with),
    )
