"""A Dask scheduler and its workers, as real processes on this machine."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from distributed import Client


class Loopback(NamedTuple):
    address: str
    client: Client
    scheduler: subprocess.Popen
    workers: dict[str, subprocess.Popen]
    """By the name that each has on the scheduler."""


@contextmanager
def loopback(workers: int) -> Iterator[Loopback]:
    """Each worker has one thread, and no nanny that would start it again."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        file = folder / "scheduler.json"

        def start(*words: str) -> subprocess.Popen:
            shared = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *words, *shared, f"--scheduler-file={file}"]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port=0")
        options = ["--nthreads=1", "--no-nanny", "--memory-limit=0", f"--local-directory={folder}"]
        started = {f"w{n}": start("worker", f"--name=w{n}", *options) for n in range(workers)}
        client = stack.enter_context(Client(scheduler_file=file, set_as_default=False))
        client.wait_for_workers(workers, timeout=60)
        yield Loopback(json.loads(file.read_text())["address"], client, scheduler, started)
