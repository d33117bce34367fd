"""Results go to standard output, and remarks to standard error."""

import logging
import re
import signal
import sys

from rich.console import Console

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

out = Console(markup=False, emoji=False, highlight=False)
remarks = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


def printable(text: str) -> str:
    """Users' text without the characters that would steer a terminal."""
    return _CONTROLS.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


class RemarkHandler(logging.Handler):
    """Shows what the library logs, which may quote users' text."""

    def emit(self, record: logging.LogRecord) -> None:
        remarks.print(printable(record.getMessage()))


def interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def heed_ctrl_c() -> None:
    """Polars sets reads to resume after Ctrl-C, which would then wait for one more key."""
    signal.siginterrupt(signal.SIGINT, True)
