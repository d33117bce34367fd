"""AMIE's rules, and the jobs on which it is compared with kgvet."""

from pathlib import Path

from kgvet.rules.atoms import Atom, Constant, Variable
from kgvet.rules.rule import Rule

SETTINGS = {
    "atoms3": ({}, []),
    "atoms4": ({"max_atoms": 4}, ["-maxad", "4"]),
    "constants2": ({"max_atoms": 2, "constants": True}, ["-const", "-maxad", "2"]),
    "constants3": ({"constants": True}, ["-const"]),
}
"""For each name: what kgvet adds to its preset, and what AMIE adds to `-minc 0 -noSkyline`."""


def graph_file(shared: Path, graph: str) -> Path:
    train = shared / "data" / graph / "train.tsv.gz"
    return train if train.exists() else train.with_name("facts.tsv.gz")


def rule_text(amie: str) -> str:
    """kgvet's text for a rule as AMIE prints it: `?a  r  ?b   => ?a  h  ?b`."""
    words = [word.strip("<>") for word in amie.replace("=>", "").split()]
    ends = [Variable(word) if word.startswith("?") else Constant(word) for word in words]
    *body, head = (Atom(words[at + 1], ends[at], ends[at + 2]) for at in range(0, len(words), 3))
    return str(Rule(head, tuple(body), bindings="any"))
