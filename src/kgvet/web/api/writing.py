"""Writing a rule: by choosing relations and entities by name, or as text."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, Field

from kgvet.errors import KgvetError
from kgvet.rules.atoms import Argument, Atom, Constant, Variable, variables
from kgvet.rules.constraint import Constraint
from kgvet.rules.rule import Rule
from kgvet.web.api.common import RuleText, Text, TheWorkspace
from kgvet.web.views import Example, Fact, RuleView, Term, Views

router = APIRouter(tags=["rules"])
_CHOICES, _OF_A_RELATION, _MOST_CONDITIONS = 50, 2, 16
_SECONDS_TO_COUNT, _MOST_FOR_EXAMPLES = 5, 5_000_000


class Choice(BaseModel):
    """A term, or one of a rule's variables."""

    term: Text
    name: str = ""
    is_variable: bool = False


class Found(Term):
    facts: int


class FoundTerms(BaseModel):
    total: int
    rows: list[Found]


class Line(BaseModel):
    subject: Choice
    relation: Choice
    object: Choice
    negated: bool = False
    """For a condition, this makes it an exception. For the conclusion, it denies the fact."""


class Form(BaseModel):
    conditions: list[Line] = Field(max_length=_MOST_CONDITIONS)
    conclusion: Line


class Counted(BaseModel):
    rule: RuleView
    instances: int
    known: int
    examples: list[Example]
    """Some of the rule's new facts, or of its violations."""
    form: Form | None
    """Null for a rule that only text can express."""


@router.get("/terms")
def find_terms(
    workspace: TheWorkspace,
    kind: Literal["subject", "relation", "object"],
    q: Annotated[str, Query(max_length=500)] = "",
    relation: str | None = None,
) -> FoundTerms:
    """The terms with these words in their names. With a `relation`, its own ends come first."""
    found, views = workspace.project.find(q, kind, relation), workspace.views
    rows = [Found(**dict(views.term(term)), facts=facts) for term, facts in found[:_CHOICES].rows()]
    return FoundTerms(total=len(found), rows=rows)


@router.get("/relation/examples")
def relation_examples(workspace: TheWorkspace, relation: str) -> list[Fact]:
    rows = workspace.project.facts(relation, most=_OF_A_RELATION).iter_rows(named=True)
    return list(map(workspace.views.fact_in, rows))


@router.post("/rules/count")
def count_text(workspace: TheWorkspace, text: RuleText) -> Counted:
    """Parse and count a rule without storing it."""
    return _counted(workspace, workspace.project.rule(text))


@router.post("/rules/form")
def count_form(workspace: TheWorkspace, form: Form) -> Counted:
    """Count the instances of a rule that is given as the lines of a form."""
    return _counted(workspace, workspace.project.rule(str(_rule(form))))


@router.post("/rules")
def add_rule(
    workspace: TheWorkspace, text: RuleText, improves: Annotated[str | None, Body()] = None
) -> RuleView:
    """Store a rule of your own, or a refinement of the rule that it `improves`."""
    return workspace.views.rule(workspace.project.add_rule(text, improves=improves))


def _counted(workspace: TheWorkspace, rule: Rule) -> Counted:
    project, views = workspace.project, workspace.views
    instances, known = project.count(rule, time_limit=_SECONDS_TO_COUNT)
    rows = project.examples(rule).to_dicts() if instances <= _MOST_FOR_EXAMPLES else []
    return Counted(
        rule=views.rule(rule),
        instances=instances,
        known=known,
        examples=list(map(views.example, rows)),
        form=_form(views, rule),
    )


def _rule(form: Form) -> Rule:
    def argument(choice: Choice) -> Argument:
        return Variable(choice.term.lower()) if choice.is_variable else Constant(choice.term)

    def atom(line: Line) -> Atom:
        return Atom(line.relation.term, argument(line.subject), argument(line.object))

    body = tuple(atom(line) for line in form.conditions if not line.negated)
    exceptions = tuple(atom(line) for line in form.conditions if line.negated)
    if not body:
        raise KgvetError("a rule needs a condition that is no exception.")
    for variable in variables(head := atom(form.conclusion), *exceptions):
        if variable not in variables(*body):
            raise KgvetError(
                f"no condition says what {variable.name.upper()} is. Use it in one, or choose an "
                "entity in its place."
            )
    return Rule(head, body, exceptions, negative=form.conclusion.negated)


def _form(views: Views, rule: Rule) -> Form | None:
    def choice(end: Argument) -> Choice:
        if isinstance(end, Variable):
            return Choice(term=end.name, name=end.name.upper(), is_variable=True)
        return Choice(term=end.term, name=views.term(end.term).name)

    def line(atom: Atom, negated: bool) -> Line:
        subject, relation, object_ = map(
            choice, (atom.subject, Constant(atom.relation), atom.object)
        )
        return Line(subject=subject, relation=relation, object=object_, negated=negated)

    lines = [line(atom, False) for atom in rule.body] + [line(a, True) for a in rule.exceptions]
    needs_text = isinstance(rule, Constraint) or rule.comparisons or rule.bindings == "any"
    if needs_text or len(lines) > _MOST_CONDITIONS:
        return None
    return Form(conditions=lines, conclusion=line(rule.head, rule.negative))
