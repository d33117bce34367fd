import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright


class Server:
    """`kgvet serve`, in a process of its own."""

    def __init__(self, project, *options):
        self.command = [sys.executable, "-m", "kgvet", "serve", "-p", project.path, *options]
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


@pytest.fixture(scope="session")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, chromium_sandbox=os.getuid() != 0)


@pytest.fixture
def page(browser):
    """Fails its test on any script error, or any request that leaves the server."""
    page, faults = browser.new_context().new_page(), []
    page.set_default_timeout(90_000)
    page.on("pageerror", faults.append)
    local = ("http://127.0.0.1:", "blob:", "file:")
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    page.context.close()
    assert not faults
