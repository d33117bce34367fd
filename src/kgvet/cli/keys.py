"""Single key presses from the terminal."""

import os
import re
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O.|.)?")


@contextmanager
def key_presses() -> Iterator[Iterator[str]]:
    """Keys, unechoed, until the terminal closes. Earlier presses are discarded."""
    terminal = sys.stdin.fileno()

    def presses() -> Iterator[str]:
        with suppress(OSError):
            while typed := os.read(terminal, 1024):
                yield from _ESCAPE_SEQUENCE.sub("", typed.decode(errors="ignore"))

    before = termios.tcgetattr(terminal)
    tty.setcbreak(terminal)
    try:
        yield presses()
    finally:
        with suppress(termios.error):
            termios.tcsetattr(terminal, termios.TCSAFLUSH, before)
