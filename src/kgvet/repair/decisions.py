"""What a person's decisions, and a schema, have settled about the rules."""

from collections.abc import Sequence
from dataclasses import dataclass

from kgvet.rules.rule import Rule


@dataclass(frozen=True)
class Decisions:
    constraints: Sequence[Rule] = ()
    """The accepted constraints and negative rules."""
    entailing: Sequence[Rule] = ()
    """The accepted positive rules, whose facts enter the patch."""
    waiting: Sequence[Rule] = ()
    """Positive rules that were accepted under a release in which that added no facts."""
    declared: Sequence[Rule] = ()
    """The positive rules of a schema that are not off, accepted or not."""
    off: Sequence[str] = ()
    """The texts of the rules that no change may rest on."""
