"""The public face of kgvet. It only wires the parts together, in a file for each topic."""

from kgvet.project.embeddings import EmbeddingCalls
from kgvet.project.repairs import RepairCalls


class Project(EmbeddingCalls, RepairCalls):
    """A graph, what was learned from it, and the verdicts on its facts, kept in one folder.

    Further `settings` of a call are the fields of its class in `kgvet.settings`.
    """
