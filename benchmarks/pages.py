"""Times the app's pages in Chromium, from a dropped file to the report.

    python -m benchmarks.pages [FACTS...] [--seed 0]

The graphs are generated, by default with 2e5 and 2e6 facts. Each step has its seconds, and the
longest of its stretches in which the page showed no sign of work.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import polars as pl
from playwright.sync_api import Page

import kgvet
from benchmarks.browser import served, until_painted
from benchmarks.generator import Generator
from benchmarks.tables import print_table
from benchmarks.timing import ANSWERS, Steps, median, seconds

_WORKING = ".busy, .step, [aria-busy=true], #waiting:not([hidden])"
_WATCH = f"""() => {{
    let sign = performance.now();
    window.longestSilence = () => [window.silence, window.silence = 0, sign = performance.now()][0];
    setInterval(() => {{
        window.silence = Math.max(window.silence ?? 0, performance.now() - sign);
        if (document.querySelector("{_WORKING}")) sign = performance.now();
    }}, 10);
}}"""


def steps(page: Page, address: str, file: Path, path: Path) -> Steps:
    def until(shown: str) -> None:
        page.wait_for_selector(shown)
        page.wait_for_function(f"() => !document.querySelector('{_WORKING}')", polling=10)

    def visit(route: str, shown: str = "table, .empty") -> None:
        page.evaluate("() => document.querySelector('main').replaceChildren()")
        page.goto(f"{address}#/{route}")
        until(shown)

    def press(button: str, shown: str) -> None:
        page.get_by_role("button", name=button).first.click()
        until(shown)

    def download(button: str) -> None:
        with page.expect_download():
            page.get_by_role("button", name=button).click()

    def answers(count: int) -> float:
        return median(until_painted(page, key) for key in islice(cycle(ANSWERS), count))

    def read() -> None:
        page.set_input_files(".drop input", file)
        until("table")

    def find(entity: str) -> None:
        page.get_by_role("combobox", name="Conclusion: object").fill(entity)
        page.wait_for_selector("[role=option]")

    yield "read the file", read
    yield "load and mine", lambda: press("Load it", "text=Next: curate")
    yield "curate: first question", lambda: press("Start curating", ".sentence")
    yield "curate: an answer", lambda: answers(120)
    yield "list rules", lambda: visit("rules")
    rule = (project := kgvet.Project.open(path)).listing()["id"][0]
    yield "show a rule", lambda: visit(f"rule/{rule}")
    yield "write a rule", lambda: visit(f"write/{rule}", "#preview button")
    yield "find an entity", lambda: find(project.facts(most=1)[0, 2])
    yield "constraints", lambda: visit("constraints")
    yield "check", lambda: visit("violations", "table, .empty, p")
    yield "one rule: first question", lambda: visit(f"review/rule/{rule}", ".sentence")
    yield "one rule: an answer", lambda: answers(15)
    yield "all rules: first question", lambda: visit("review/all", ".sentence")
    yield "all rules: an answer", lambda: answers(15)
    yield "audit: first question", lambda: visit("audit", ".sentence")
    yield "audit: an answer", lambda: answers(15)
    yield "predictions", lambda: visit("results/predictions")
    yield "answer in a list", lambda: press("Yes", "text=Saved.")
    yield "list verdicts", lambda: visit("results/verdicts")
    yield "refinements", lambda: visit("results/refinements", "h1")
    yield "status", lambda: visit("", "h1")
    yield "patch", lambda: visit("results/patch")
    yield "export a workbook", lambda: download("Download")
    yield "report", lambda: download("Report")


def timings(facts: int, seed: int, folder: Path) -> Iterator[dict]:
    graph, path = Generator(facts, seed).facts().collect(), folder / "project"
    graph.write_csv(file := folder / "graph.tsv", separator="\t", quote_style="never")
    with served(path) as (address, page):
        page.set_default_timeout(0)
        page.goto(address)
        page.evaluate(_WATCH)
        for step, work in steps(page, address, file, path):
            page.evaluate("longestSilence()")
            row = {"facts": facts, "step": step, "seconds": seconds(work)}
            # Between answers the page is rightly at rest.
            silence = None if "an answer" in step else page.evaluate("longestSilence()") / 1000
            yield row | {"with no sign": silence}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("facts", nargs="*", type=float, default=[2e5, 2e6])
    parser.add_argument("--seed", type=int, default=0)
    given, rows = parser.parse_args(), []
    for facts in given.facts:
        with tempfile.TemporaryDirectory() as folder:
            for row in timings(int(facts), given.seed, Path(folder)):
                rows.append(row)
                print(row, file=sys.stderr)
    print_table(pl.DataFrame(rows), decimals=2)


if __name__ == "__main__":
    main()
