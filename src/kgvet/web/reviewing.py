"""The JSON API for the review screen, which serves every kind of review."""

from fastapi import APIRouter
from pydantic import BaseModel

from kgvet.validation.certification import Certification
from kgvet.validation.review import Question
from kgvet.validation.shared_review import SharedReview
from kgvet.validation.validator import Estimate
from kgvet.web.common import Name, TheDesk, Verdict
from kgvet.web.desk import Desk, Kind, Opened
from kgvet.web.wording import Fact, RuleView, Term

router = APIRouter(prefix="/reviews/{kind}", tags=["reviews"])


class QuestionView(BaseModel):
    """It never holds the model's guess."""

    fact: Fact
    known: bool
    rule: RuleView | None
    paths: list[list[Fact]]
    objects: list[Term]
    object_count: int
    concern: str | None
    clashes_with: Fact | None
    details: list[tuple[str, str]]


class Point(BaseModel):
    answers: int
    estimate: Estimate


class Progress(BaseModel):
    status: str
    precision: float
    progress: float


class Screen(BaseModel):
    question: QuestionView | None
    rule: RuleView | None
    """If one rule is under review."""
    size: int
    sampled_from: int | None
    answered: int
    history: list[Point]
    """The last is the present estimate."""
    summary: str | None
    reason_to_stop: str | None
    certificate: Progress | None


class Answered(BaseModel):
    guess: float | None
    """The probability that the model gave the fact before the answer."""
    screen: Screen


class Undone(BaseModel):
    undone: bool
    screen: Screen


class Reviewer(BaseModel):
    reviewer: Name


@router.get("")
def screen(desk: TheDesk, kind: Kind, reviewer: Name, target: str = "") -> Screen:
    """`target` is a rule's id or text, a relation to audit, or a certificate's id."""
    with desk.open(kind, target) as opened:
        return _screen(desk, opened, reviewer)


@router.post("/answer")
def answer(desk: TheDesk, kind: Kind, given: Verdict, target: str = "") -> Answered:
    """The verdict is on disk when this replies. Sending it again changes nothing."""
    with desk.open(kind, target) as opened:
        review, question = opened.review(given.reviewer), Question(*given.fact)
        guess = review.probability(given.fact)
        review.answer(question, given.verdict)
        return Answered(guess=guess, screen=_screen(desk, opened, given.reviewer))


@router.post("/undo")
def undo(desk: TheDesk, kind: Kind, given: Reviewer, target: str = "") -> Undone:
    """Take back the reviewer's last answer, and show its question again."""
    with desk.open(kind, target) as opened:
        question = opened.review(given.reviewer).undo()
        return Undone(undone=bool(question), screen=_screen(desk, opened, given.reviewer, question))


def _screen(desk: Desk, opened: Opened, reviewer: str, question: Question | None = None) -> Screen:
    review = opened.review(reviewer)
    wording = desk.wording
    question = opened.ask(reviewer, question)
    shown = progress = None
    if question:
        shown = QuestionView(
            fact=wording.fact(question.fact),
            known=question.known,
            rule=wording.rule(question.rule) if question.rule else None,
            paths=[[wording.fact(fact) for fact in path] for path in question.paths],
            objects=[wording.term(term) for term in question.objects],
            object_count=question.object_count,
            concern=question.concern,
            details=list(question.details),
            clashes_with=wording.fact(question.clashes_with) if question.clashes_with else None,
        )
    if isinstance(review, Certification):
        outcome, precision = review.outcome, review.certificate.settings.precision
        progress = Progress(status=outcome.status, precision=precision, progress=outcome.progress)
    return Screen(
        question=shown,
        rule=wording.rule(review.rule) if review.rule else None,
        size=review.size,
        sampled_from=review.sampled_from,
        answered=review.answered,
        history=[Point(answers=count, estimate=then) for count, then in review.history().items()],
        summary=review.in_words() if isinstance(review, SharedReview | Certification) else None,
        reason_to_stop=review.reason_to_stop(),
        certificate=progress,
    )
