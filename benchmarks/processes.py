"""Runs a process under GNU time."""

import os
import subprocess
import sys
import time


def measured(
    command: list[object], limit: float = 3600, statuses: tuple[int, ...] = (0,), **environment: str
) -> tuple[str, float, float]:
    """A process's output, its seconds, and its peak memory in MB."""
    began, words = time.perf_counter(), ["time", "--format=%M", "timeout", limit, *command]
    done = subprocess.run(
        map(str, words), capture_output=True, text=True, env=os.environ | environment
    )
    if done.returncode not in (*statuses, 124):
        sys.exit(done.stderr)
    return done.stdout, time.perf_counter() - began, int(done.stderr.split()[-1]) / 1024
