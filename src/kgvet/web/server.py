"""The app, and serving it."""

import os
import secrets
import socket
import webbrowser
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from kgvet.errors import KgvetError
from kgvet.project import Project
from kgvet.web import report, results, reviewing, rules
from kgvet.web.desk import Desk
from kgvet.web.guard import Guard, is_loopback

_SHORTEST_TOKEN = 16


def make_app(project: Project, guard: Guard | None = None) -> FastAPI:
    # The interactive documentation pages are off, since they load from a CDN.
    app = FastAPI(title="kgvet", version=version("kgvet"), docs_url=None, redoc_url=None)
    app.state.desk, app.state.guard = Desk(project), guard or Guard()
    app.middleware("http")(app.state.guard)
    for part in (rules, reviewing, results, report):
        app.include_router(part.router, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))

    @app.exception_handler(KgvetError)
    def explained(_: Request, error: KgvetError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 400)

    # The usual replies would quote the input, which may be no valid JSON or UTF-8 itself.
    @app.exception_handler(RequestValidationError)
    @app.exception_handler(UnicodeError)
    def malformed(_: Request, error: Exception) -> JSONResponse:
        faults = error.errors() if isinstance(error, RequestValidationError) else []
        detail = [{key: fault[key] for key in ("loc", "msg", "type")} for fault in faults]
        return JSONResponse({"detail": detail or "the text is not valid Unicode."}, 422)

    return app


def serve(
    project: Project, host: str, port: int | None, announce: Callable[[str], None], *, browse: bool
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
        make_app(project, guard), lifespan="off", log_level="warning", timeout_graceful_shutdown=2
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
