"""The public face of kgvet: `Project`, and the objects that it is composed of."""

from kgvet.project.facade import Project

__all__ = ["Project"]
