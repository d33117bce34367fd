"""The app in Chromium."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

_UNTIL_PAINTED = """(key) => new Promise((done) => {
    const began = performance.now();
    const stop = () => done(performance.now() - began);
    const watcher = new MutationObserver(() => requestAnimationFrame(() => setTimeout(stop)));
    watcher.observe(document.querySelector(".sentence").parentNode, {childList: true});
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""


@contextmanager
def served(project: Path) -> Iterator[tuple[str, Page]]:
    """The address of a server of the project, and a page to open it in."""
    command = [sys.executable, "-m", "kgvet", "serve", "-p", project, "--port", "0"]
    options = {"executable_path": shutil.which("chromium"), "chromium_sandbox": os.getuid() != 0}
    named = os.environ | {"KGVET_REVIEWER": "benchmark"}
    with (
        sync_playwright() as playwright,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=named) as server,
    ):
        try:
            yield server.stdout.readline().strip(), playwright.chromium.launch(**options).new_page()
        finally:
            server.terminate()


def until_painted(page: Page, key: str) -> float:
    """The seconds from a key press until the next question is on the screen."""
    page.wait_for_timeout(350)  # The page ignores a press that follows another too soon.
    return page.evaluate(_UNTIL_PAINTED, key) / 1000
