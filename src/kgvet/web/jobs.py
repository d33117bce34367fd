"""Runs one long job at a time, in a process of its own.

So a job can be cancelled at any point, and a file that takes too much memory does not take the
server down. A project is whole after any crash, and so after a cancelled job too.
"""

import multiprocessing
import signal
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from kgvet.errors import KgvetError
from kgvet.progress import Step, watched_by

_DIED = "the job broke off, for lack of memory or by a fault in the server's log."


class Job(BaseModel):
    id: str
    kind: Literal["read", "load", "mine"]
    status: Literal["running", "done", "failed", "cancelled"] = "running"
    error: str | None = None
    result: Any = None


class Jobs:
    def __init__(self) -> None:
        self.last: Job | None = None
        self.step: Step | None = None
        """Where the job stands; or the server itself, in a long call."""
        self._lock = threading.Lock()

    def note(self, step: Step | None) -> None:
        self.step = step

    def require_idle(self) -> None:
        if self.last and self.last.status == "running":
            raise KgvetError("another graph is being read or mined. Wait for that, or cancel it.")

    def find(self, id: str) -> Job | None:
        return self.last if self.last and self.last.id == id else None

    def start(
        self, job: Job, work: Callable[[], object], then: Callable[[], object] = lambda: None
    ) -> Job:
        """A job with the id of the last one is not started again. `work` must pickle. If it
        succeeds, `then` is called."""
        with self._lock:
            if started := self.find(job.id):
                return started
            self.require_idle()
            scratch = tempfile.TemporaryDirectory(prefix="kgvet-", ignore_cleanup_errors=True)
            context = multiprocessing.get_context("spawn")
            receiver, sender = context.Pipe(duplex=False)
            arguments = work, sender, Path(scratch.name)
            self._process = context.Process(target=_work, args=arguments, daemon=True)
            with sender:
                self._process.start()
            self._follower = threading.Thread(
                target=self._follow, args=(job, receiver, scratch, then), daemon=True
            )
            self.last = job
            self._follower.start()
            return job

    def cancel(self) -> None:
        with self._lock:
            if self.last and self.last.status == "running":
                self.last.status = "cancelled"
                self._process.kill()
                self._follower.join()

    def _follow(
        self,
        job: Job,
        receiver: Connection,
        scratch: tempfile.TemporaryDirectory[str],
        then: Callable[[], object],
    ) -> None:
        outcome: object = KgvetError(_DIED)
        with scratch, receiver:
            with suppress(EOFError, OSError):
                while isinstance(message := receiver.recv(), Step | None):
                    self.note(message)
                outcome = message
                self._process.kill()  # An orderly exit would only take time.
            self._process.join()
        self.note(None)
        if not isinstance(outcome, KgvetError):
            then()
            job.result, job.status = outcome, "done"
        elif job.status == "running":
            job.error, job.status = str(outcome), "failed"


def _work(work: Callable[[], object], sender: Connection, scratch: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the server ends this process.
    tempfile.tempdir = str(scratch)
    with watched_by(sender.send):
        try:
            sender.send(work())
        except KgvetError as error:
            sender.send(KgvetError(str(error).replace(f"{scratch}/", "")))
