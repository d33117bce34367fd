"""The app, and serving it."""

import os
import secrets
import socket
import webbrowser
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from kgvet.errors import BaseNeededError, KgvetError
from kgvet.progress import watched_by
from kgvet.project import Project
from kgvet.web.api import downloads, facts, home, loading, patch, reviewing, rules, writing
from kgvet.web.guard import Guard, is_loopback
from kgvet.web.jobs import Jobs
from kgvet.web.workspace import Workspace

_SHORTEST_TOKEN = 16


def make_app(project: Project | Path, guard: Guard | None = None) -> FastAPI:
    """A path is where the project is to be, once a graph is uploaded."""
    # The interactive documentation pages are off, since they load from a CDN.
    app = FastAPI(
        title="kgvet", version=version("kgvet"), docs_url=None, redoc_url=None, lifespan=_running
    )
    app.state.workspace, app.state.guard = Workspace(project), guard or Guard()
    app.state.jobs, app.state.uploads = Jobs(), loading.Uploads()
    app.middleware("http")(app.state.guard)
    for module in (home, loading, reviewing, rules, writing, facts, patch, downloads):
        app.include_router(module.router, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))

    @app.exception_handler(KgvetError)
    def explained(_: Request, error: KgvetError) -> JSONResponse:
        return JSONResponse({"detail": str(error).replace("with --base", "in the field Base")}, 400)

    @app.exception_handler(BaseNeededError)
    def base_needed(_: Request, error: BaseNeededError) -> JSONResponse:
        detail = (
            f"this format needs an IRI for the plain id {error.term}. Give a base: what your store "
            "puts in front of such ids, such as http://example.org/, or the word wikidata."
        )
        return JSONResponse({"detail": detail}, 400)

    @app.exception_handler(ClientDisconnect)
    def abandoned(_: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": "the upload was broken off."}, 400)

    # The usual replies would quote the input, which may be no valid JSON or UTF-8 itself.
    @app.exception_handler(RequestValidationError)
    @app.exception_handler(UnicodeError)
    def malformed(_: Request, error: Exception) -> JSONResponse:
        faults = error.errors() if isinstance(error, RequestValidationError) else []
        detail = [{key: fault[key] for key in ("loc", "msg", "type")} for fault in faults]
        return JSONResponse({"detail": detail or "the text is not valid Unicode."}, 422)

    return app


@asynccontextmanager
async def _running(app: FastAPI) -> AsyncIterator[None]:
    with watched_by(app.state.jobs.note):
        yield
    app.state.jobs.cancel()
    app.state.uploads.close()


def serve(
    project: Project | Path,
    host: str,
    port: int | None,
    announce: Callable[[str], None],
    *,
    browse: bool,
) -> None:
    """Until Ctrl-C. Any address but loopback needs a token: $KGVET_TOKEN, or a new one."""
    token = os.environ.get("KGVET_TOKEN") or (
        None if is_loopback(host) else secrets.token_urlsafe()
    )
    if token and len(token) < _SHORTEST_TOKEN:
        raise KgvetError(f"KGVET_TOKEN needs {_SHORTEST_TOKEN} characters or more.")
    guard = Guard(token, {host.lower(), socket.gethostname().lower()})
    listener = _listen(host, port)
    name = (
        socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    )
    address = f"http://{name}:{listener.getsockname()[1]}/" + (
        f"?token={quote(token)}" if token else ""
    )
    announce(address)
    if browse:
        webbrowser.open(address)
    config = uvicorn.Config(
        make_app(project, guard), log_level="warning", timeout_graceful_shutdown=2
    )
    uvicorn.Server(config).run([listener])


def _listen(host: str, port: int | None) -> socket.socket:
    """With no port, the first free one from 8484."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(8484, 8504) if port is None else [port]:
        try:
            listener = socket.create_server((host, candidate), family=family)
        except OSError as error:
            cause = error.strerror
        else:
            # Asyncio sets this only on sockets that it made. Without it each reply waits 40 ms.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise KgvetError(f"cannot listen on {host}: {cause}. Choose another --host or --port.")
