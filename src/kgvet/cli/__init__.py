"""The command line: a thin client of `Project`. Heavy imports wait until a command needs them."""

import atexit
import gc
import io
import logging
import os
import sys
import textwrap
from typing import cast

from kgvet.cli.commands import app
from kgvet.cli.console import RemarkHandler, printable
from kgvet.errors import KgvetError

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
"""Imports make many objects and no garbage. Python's default would search them again and again."""


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(_skip_the_last_collection)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")
    log, handler = logging.getLogger("kgvet"), RemarkHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        app(prog_name="kgvet")
    except KgvetError as error:
        lines = "\n".join(printable(line) for line in str(error).split("\n"))
        print("error:", textwrap.indent(lines, " " * 7).lstrip(), file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:  # As under `kgvet rules | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        log.removeHandler(handler)


def _skip_the_last_collection() -> None:
    """Python would search all objects as it shuts down. PyTorch complains of leaks without that."""
    if "torch" not in sys.modules:
        gc.freeze()
