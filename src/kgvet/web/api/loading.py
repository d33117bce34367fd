"""Uploads, and the long jobs that turn them into a project with rules."""

import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from kgvet.errors import KgvetError
from kgvet.progress import Step
from kgvet.web import intake
from kgvet.web.api.common import TheWorkspace
from kgvet.web.guard import MOST_UPLOADED, TOO_LARGE
from kgvet.web.jobs import Job, Jobs

router = APIRouter(tags=["loading"])
Id = Annotated[str, Query(pattern=r"^[\w-]{1,64}$")]
FileName = Annotated[str, Query(pattern=r"^[^./\\:\x00-\x1f][^/\\:\x00-\x1f]*$", max_length=200)]


class Uploads:
    """The files that were dropped last, in a folder that goes once they are loaded."""

    def __init__(self) -> None:
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._id = ""

    def folder(self, id: str) -> Path:
        if self._scratch is None or id != self._id:
            raise KgvetError("the server no longer has these files. Choose them again.")
        return Path(self._scratch.name)

    def begin(self, id: str) -> Path:
        if self._scratch is None or id != self._id:
            self.close()
            self._scratch, self._id = tempfile.TemporaryDirectory(prefix="kgvet-"), id
        return self.folder(id)

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()
        self._scratch = None


async def _jobs(request: Request) -> Jobs:
    jobs: Jobs = request.app.state.jobs
    return jobs


async def _uploads(request: Request) -> Uploads:
    uploads: Uploads = request.app.state.uploads
    return uploads


TheJobs = Annotated[Jobs, Depends(_jobs)]
TheUploads = Annotated[Uploads, Depends(_uploads)]


class Activity(BaseModel):
    job: Job | None
    """The latest."""
    step: Step | None
    """The title of what is being done, the share that is done, and a remark."""


@router.put("/uploads", status_code=204)
async def upload(
    request: Request, jobs: TheJobs, uploads: TheUploads, upload: Id, name: FileName
) -> None:
    """The body is one file of an `upload`. A new upload's id lets go of the earlier files."""
    jobs.require_idle()
    folder = uploads.begin(upload)
    size = int(request.headers.get("content-length", 0))
    others = sum(each.stat().st_size for each in folder.iterdir() if each.name != name)
    if others + size > MOST_UPLOADED:
        raise HTTPException(413, TOO_LARGE)
    try:
        # Under another name until it is whole, since half a graph reads as a graph.
        with tempfile.TemporaryDirectory(prefix="kgvet-") as scratch:
            with (received := Path(scratch) / "part").open("wb") as file:
                async for chunk in request.stream():
                    await run_in_threadpool(file.write, chunk)
            shutil.move(received, folder / name)
    except OSError as error:
        raise KgvetError(f"the server cannot keep {name}: {error.strerror}.") from None


@router.post("/uploads/{action}")
def take_in(
    workspace: TheWorkspace,
    jobs: TheJobs,
    uploads: TheUploads,
    action: Literal["read", "load"],
    upload: Id,
    job: Id,
    given: intake.Intake,
) -> Job:
    """Start to read the files on trial, or to load them. `job` is any new id."""
    if started := jobs.find(job):
        return started
    new, arguments = Job(id=job, kind=action), (workspace.path, uploads.folder(upload), given)
    if action == "read":
        return jobs.start(new, partial(intake.read, *arguments))
    return jobs.start(new, partial(intake.load, *arguments), then=uploads.close)


@router.post("/mining")
def mine(workspace: TheWorkspace, jobs: TheJobs, job: Id) -> Job:
    """Start to mine, unless that is done for this dump."""
    return jobs.start(Job(id=job, kind="mine"), partial(intake.mine, workspace.project.path))


@router.get("/activity")
async def activity(jobs: TheJobs) -> Activity:
    return Activity(job=jobs.last, step=jobs.step)


@router.post("/activity/cancel", status_code=204)
def cancel(jobs: TheJobs, job: Id) -> None:
    if jobs.find(job):
        jobs.cancel()
