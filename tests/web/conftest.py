import os
import shutil
import socket
import subprocess
import sys
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

import kgvet
from kgvet.web.server import make_app
from tests.conftest import Town

PATIENCE = 90_000
expect.set_options(timeout=PATIENCE)


class Server:
    """`kgvet serve`, in a process of its own."""

    def __init__(self, project, *options):
        path = getattr(project, "path", project)
        self.command = [sys.executable, "-m", "kgvet", "serve", "-p", path, *options]
        self.start(port=0)

    def start(self, port=None):
        command = [*self.command, "--port", str(self.port if port is None else port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        self.port = int(self.address.split(":")[2].split("/")[0])

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def serve():
    servers = []

    def serve(project, *options):
        servers.append(Server(project, *options))
        return servers[-1]

    yield serve
    for server in servers:
        if server.process.returncode is None:
            server.kill()


@pytest.fixture
def app():
    """Gives the address of a server in a thread, which starts much sooner than a process."""
    running = []

    def app(project):
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        opened = kgvet.Project.open(project.path) if hasattr(project, "path") else project
        server = uvicorn.Server(uvicorn.Config(make_app(opened), log_level="warning"))
        running.append((server, threading.Thread(target=server.run, args=([listener],))))
        running[-1][1].start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}/"

    yield app
    for server, thread in running:
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="session")
def large_town():
    return Town(couples=400)


@pytest.fixture(scope="session")
def _reviewed(tmp_path_factory, large_town):
    (project := kgvet.Project.create(tmp_path_factory.mktemp("reviewed"), large_town.shown)).mine()
    large_town.answer(project.review(reviewer="tester"), 60)
    return project


@pytest.fixture
def reviewed(_reviewed, tmp_path):
    """The large town, mined, after 60 answers."""
    return kgvet.Project.open(shutil.copytree(_reviewed.path, tmp_path / "reviewed"))


@pytest.fixture(scope="session")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, chromium_sandbox=os.getuid() != 0)


@pytest.fixture
def context(browser):
    """Fails its test on any script error, any crash of a call, or any request to another host."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(PATIENCE)
    local = ("http://127.0.0.1:", "blob:", "file:")
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
    context.on("response", lambda got: got.status in (422, 500) and faults.append(got.url))
    yield context
    context.close()
    assert not faults


@pytest.fixture
def page(context):
    return context.new_page()
