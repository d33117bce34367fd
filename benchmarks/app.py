"""Times the review app in Chromium, from a key press to the next question being painted.

    python -m benchmarks.app PROJECT [PAGE...]

A PAGE is rules, review/all, audit or review/rule/ID. The answers go to a copy of the project.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import Page, sync_playwright

import kgvet
from benchmarks.repair import copied
from benchmarks.tables import print_table

UNTIL_PAINTED = """([act, watched]) => new Promise((done) => {
    const began = performance.now();
    const stop = () => done(performance.now() - began);
    const watcher = new MutationObserver(() => requestAnimationFrame(() => setTimeout(stop)));
    watcher.observe(document.querySelector(watched).parentNode, {childList: true});
    if (act.length > 1) document.querySelector(`[data-key=${act}]`).click();
    else document.body.dispatchEvent(new KeyboardEvent("keydown", {key: act, bubbles: true}));
})"""


def timed(page: Page, address: str, name: str) -> dict:
    """On the rules page, a step sorts by another column or turns the page."""
    watched, acts = (
        ("table", ["at_stake", "Next", "confidence"] * 5)
        if name == "rules"
        else (".sentence", "yny" * 15)
    )
    page.goto("about:blank")
    began = time.perf_counter()
    page.goto(f"{address}#/{name}")
    page.wait_for_selector(watched, timeout=300_000)
    opening, times = time.perf_counter() - began, []
    for act in acts:
        page.wait_for_timeout(350)
        times.append(page.evaluate(UNTIL_PAINTED, [act, watched]))
    steps = {"median ms": float(np.median(times)), "slowest ms": float(max(times))}
    return {"page": name, "seconds to open": opening} | steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("project", type=Path)
    parser.add_argument("pages", nargs="*", default=["rules", "review/all", "audit"])
    given = parser.parse_args()
    with copied(kgvet.Project.open(given.project)) as project, sync_playwright() as playwright:
        print(f"{len(project.facts()):,} facts, {len(project.rules()):,} rules")
        command = [sys.executable, "-m", "kgvet", "serve", "-p", project.path, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = server.stdout.readline().strip()
                options = {
                    "executable_path": shutil.which("chromium"),
                    "chromium_sandbox": os.getuid() != 0,
                }
                page = playwright.chromium.launch(**options).new_page()
                print_table(pl.DataFrame([timed(page, address, name) for name in given.pages]), 1)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
