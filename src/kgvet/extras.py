"""The libraries that a plain install leaves out."""

import os
import shlex
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Literal

from kgvet.errors import KgvetError

Extra = Literal["embed", "cluster"]
_LIBRARIES = {
    "embed": {"torch": "PyTorch", "gpytorch": "GPyTorch"},
    "cluster": {"distributed": "Dask"},
}
_SIZE_OF_PYTORCH = "\nOn Linux that is several GB, unless you install PyTorch's CPU build first."


def has_extra(extra: Extra) -> bool:
    return not _missing(extra)


def how_to_install(extra: Extra) -> str:
    """A sentence with the command, for the environment that kgvet runs in."""
    python = shlex.quote(sys.executable)
    if find_spec("pip"):
        return f"Add it with: {python} -m pip install 'kgvet[{extra}]'"
    return f"Add it with: uv pip install 'kgvet[{extra}]' --python {python}"


def require_extra(extra: Extra, job: str) -> None:
    if missing := _missing(extra):
        raise KgvetError(
            f"{job} needs {' and '.join(missing)}, from the extra kgvet[{extra}].\n"
            + how_to_install(extra)
            + _SIZE_OF_PYTORCH * ("PyTorch" in missing)
        )


def load_pytorch(job: str) -> None:
    """Import PyTorch, with threads that sleep while they wait, unless the user has set a policy.

    By default they spin, and training is many times slower when another process takes a core.
    OpenMP reads the policy once, as PyTorch is first imported.
    """
    require_extra("embed", job)
    if "torch" not in sys.modules:
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        import_module("torch")


def _missing(extra: Extra) -> list[str]:
    return [name for module, name in _LIBRARIES[extra].items() if not find_spec(module)]
