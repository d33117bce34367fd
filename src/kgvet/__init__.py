"""Mine a knowledge graph's rules, and learn from a few answers how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING

from kgvet.errors import KgvetError

if TYPE_CHECKING:
    from kgvet.embedding.scorers import Scorer
    from kgvet.judges.chat import ChatJudge
    from kgvet.project import Project
    from kgvet.repair.curation import Curation
    from kgvet.repair.explanation import Explanation
    from kgvet.repair.refinement import Refinement
    from kgvet.rules.rule import Rule
    from kgvet.validation.certification import Certification
    from kgvet.validation.review import Question, Review
    from kgvet.validation.validator import Estimate

__all__ = [
    "Certification",
    "ChatJudge",
    "Curation",
    "Estimate",
    "Explanation",
    "KgvetError",
    "Project",
    "Question",
    "Refinement",
    "Review",
    "Rule",
    "Scorer",
]

# Imported on first use, so that `kgvet --help` does not wait for Polars and Numba.
_MODULES = {
    "Certification": "kgvet.validation.certification",
    "ChatJudge": "kgvet.judges.chat",
    "Curation": "kgvet.repair.curation",
    "Explanation": "kgvet.repair.explanation",
    "Refinement": "kgvet.repair.refinement",
    "Estimate": "kgvet.validation.validator",
    "Project": "kgvet.project",
    "Question": "kgvet.validation.review",
    "Review": "kgvet.validation.review",
    "Rule": "kgvet.rules.rule",
    "Scorer": "kgvet.embedding.scorers",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'kgvet' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
