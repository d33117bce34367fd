"""Times every feature through the API, the command line and the app.

    python -m benchmarks.features [GRAPH...] [--through api cli app] [--skip WORD...] [--seed 0]

A GRAPH is a file, or a number of facts to generate. The default is 2e4 and 2e6. Each interface
starts from the same project, and goes through the same steps in order. The answers are made up:
one in twenty is a no.
"""

import argparse
import gzip
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pexpect
import polars as pl

import kgvet
from benchmarks import pages
from benchmarks.browser import served
from benchmarks.generator import Generator
from benchmarks.stores import oxigraph
from benchmarks.tables import print_table
from benchmarks.timing import ANSWERS, Steps, median, seconds
from kgvet.formats.sources import read_facts
from kgvet.mining.table import NEW

BASE = "http://example.org/"
EMBEDDING = {"epochs": 1, "time_limit": 20}
MINING = {
    "mine, 4 atoms for one head": {"max_atoms": 4, "embedding_weight": 0, "heads": None},
    "mine with types": {"types": True, "embedding_weight": 0},
    "mine with constants, 2 atoms": {"constants": True, "max_atoms": 2, "embedding_weight": 0},
    "mine with exceptions": {"exceptions": True, "embedding_weight": 0},
    "mine with negative rules": {"negative": True, "embedding_weight": 0},
    "mine with the embedding": {"scorers": "complex"},
    "mine by counts alone": {"embedding_weight": 0},
}
"""The later steps use the rules of the last."""


@dataclass(frozen=True)
class Case:
    files: dict[str, Path]
    """The same graph in each format."""
    next_dump: Path
    """It lacks one fact in a thousand."""
    rule: kgvet.Rule
    fact: tuple[str, str, str]
    """A new instance of the rule, which is a confident one with many of them."""
    opinions: Path
    """A judge's made-up probabilities for a thousand of the rule's instances."""

    @property
    def absent_rule(self) -> str:
        """One that is too long to have been mined."""
        own = self.relation
        return f"{own}(a, c) & {own}(d, c) & {own}(d, b) => {own}(a, b)"

    @property
    def relation(self) -> str:
        return str(self.rule.head).rpartition("(")[0]

    @property
    def constraint(self) -> str:
        return f"{self.relation}(a, b) => at most 5 b"

    def mining(self) -> Iterator[tuple[str, dict]]:
        for name, settings in MINING.items():
            yield (
                name,
                settings | ({"heads": self.rule.head.relation} if "heads" in settings else {}),
            )


def through_api(case: Case, path: Path) -> Steps:
    project, out = kgvet.Project.open(path), path.parent
    yield "load and mine", lambda: kgvet.Project.create(out / "new", case.files["tsv"]).mine()
    for name, file in case.files.items():
        yield f"load {name}", lambda file=file: project.load(file, replace=True)
    yield "load the next dump", lambda: project.load(case.next_dump)
    yield "status", project.status
    yield "embed", lambda: project.embed(**EMBEDDING)
    for name, settings in case.mining():
        yield name, lambda settings=settings: project.mine(**settings)
        if "negative" in settings:
            yield "those rules: first question", lambda: project.review(persist=False).ask()
    yield "list rules, the first time", lambda: kgvet.Project.open(path).listing()
    yield "list rules", lambda: kgvet.Project.open(path).listing()
    yield "show a rule", lambda: project.at_stake(case.rule)
    yield "why not", lambda: project.why_not(case.absent_rule)
    yield "accept a constraint", lambda: project.decide(case.constraint, "accepted")
    yield "check", project.check
    yield "check another dump", lambda: project.check(case.files["tsv"])
    yield "suspects", project.suspects
    yield "export rules", lambda: project.export_rules(out / "api.txt")
    yield "export SHACL", lambda: project.export_rules(out / "api.ttl", base=BASE)
    yield "import rules", lambda: project.import_rules(out / "api.txt")
    yield "consult a table", lambda: project.consult(case.opinions, name="judge", budget=1000)

    def questions(what: str, start: Callable[[kgvet.Project], kgvet.Review]) -> Steps:
        opened = []

        def first_question() -> None:
            opened.append(start(kgvet.Project.open(path)))
            opened[0].ask()

        def answer(key: str) -> None:
            if question := opened[0].ask():
                opened[0].answer(question, key == "y")
            opened[0].ask(), opened[0].progress() if what == "curate" else opened[0].estimate()

        yield f"{what}: first question", first_question
        yield f"{what}: an answer", lambda: median(seconds(lambda k=k: answer(k)) for k in ANSWERS)
        if what == "one rule":
            yield "one rule: predictions", lambda: opened[0].predictions()

    yield from questions("curate", lambda fresh: fresh.curate())
    yield "curate: going on", lambda: kgvet.Project.open(path).curate().ask()
    yield from questions("one rule", lambda fresh: fresh.review(case.rule))
    yield from questions("colt-gp", lambda fresh: fresh.review(case.rule, "colt-gp", persist=False))
    yield from questions("all rules", lambda fresh: fresh.review())
    yield from questions("audit", lambda fresh: fresh.audit())
    yield "refine", lambda: project.refine(case.rule, store=False)
    yield "explain", lambda: project.explain(*case.fact)
    yield from questions("certify", lambda fresh: fresh.certify(precision=0.8))
    yield "list verdicts", project.verdicts
    yield "export verdicts", lambda: project.export_verdicts(out / "api.tsv")
    yield "import verdicts", lambda: project.import_verdicts(out / "api.tsv")
    yield "held back", project.held_back
    yield "export the patch", lambda: project.export(out / "patch.ru", base=BASE)
    yield "export a workbook", lambda: project.export(out / "api.xlsx")
    with oxigraph(out / "api-store", case.files["nt"]) as store:
        yield "apply", lambda: project.update(f"{store}/update").send()
        yield "undo that", lambda: project.update(f"{store}/update", undo=True).send()
    yield "export the graph", lambda: project.export(out / "graph.nt", graph=True, base=BASE)


def through_cli(case: Case, path: Path) -> Steps:
    program, out = [sys.executable, "-m", "kgvet", "-p", str(path)], path.parent

    def command(*words: object, **settings: object) -> Callable[[], object]:
        options = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in settings.items()
        ]
        return lambda: run([*program, *map(str, words), *options])

    def questions(what: str, *words: str) -> Steps:
        """In a pseudo-terminal, until the screen is drawn."""
        screens = []

        def first_question() -> None:
            screens.append(pexpect.spawn(program[0], [*program[1:], *words], timeout=3600))
            screens[0].delaybeforesend = None
            screens[0].expect("answered of")

        def answer(key: str) -> None:
            screens[0].send(key)
            screens[0].expect(["answered of", pexpect.EOF])

        yield f"{what}: first question", first_question
        keys = (key for key in ANSWERS if not screens[0].eof())
        yield f"{what}: an answer", lambda: median(seconds(lambda k=k: answer(k)) for k in keys)
        for screen in screens:
            screen.close()

    yield "load and mine", command("mine", case.files["tsv"], project=out / "in-one-go")
    for name, file in case.files.items():
        yield f"load {name}", command("load", file, replace=True)
    yield "load the next dump", command("load", case.next_dump)
    yield "status", command("status")
    yield "embed", command("embed", **EMBEDDING)
    for name, settings in case.mining():
        yield name, command("mine", **settings)
    yield "list rules, the first time", command("rules")
    yield "list rules", command("rules")
    yield "show a rule", command("show", case.rule)
    yield "why not", command("why-not", case.absent_rule)
    yield "accept a constraint", command("accept", case.constraint, yes=True)
    yield "check", command("check")
    yield "check another dump", command("check", case.files["tsv"])
    yield "suspects", command("suspects")
    yield "export rules", command("export-rules", out / "cli.txt")
    yield "export SHACL", command("export-rules", out / "cli.ttl", base=BASE)
    yield "import rules", command("import-rules", out / "cli.txt")
    yield "consult a table", command("consult", answers=case.opinions)
    yield from questions("curate", "curate")
    yield "curate: going on", command("curate", budget=0)
    yield from questions("one rule", "review", str(case.rule))
    yield from questions("all rules", "review")
    yield from questions("audit", "audit")
    yield "refine", command("refine", case.rule, "--no-store")
    yield "explain", command("explain", "--", *case.fact)
    yield from questions("certify", "certify", "--precision=0.8")
    yield "list verdicts", command("verdicts")
    yield "export verdicts", command("export-verdicts", out / "cli.tsv")
    yield "import verdicts", command("import-verdicts", out / "cli.tsv")
    yield "held back", command("held-back")
    yield "export the patch", command("export", out / "cli.ru", base=BASE)
    yield "export a workbook", command("export", out / "cli.xlsx")
    with oxigraph(out / "cli-store", case.files["nt"]) as store:
        yield "apply", command("apply", f"{store}/update", yes=True)
        yield "undo that", command("apply", f"{store}/update", yes=True, undo=True)
    yield "export the graph", command("export", out / "cli.nt", graph=True)
    yield "report", command("report", out / "report.html")


def through_app(case: Case, path: Path) -> Steps:
    """From a dropped file on, in a project of its own. Pages are timed in Chromium."""
    with served(fresh := path.with_name("dropped")) as (address, page):
        page.set_default_timeout(0)
        page.goto(address)
        yield from pages.steps(page, address, case.files["tsv"], fresh)


def run(command: list[str]) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 2:
        raise kgvet.KgvetError(done.stderr)
    if "Traceback" in done.stderr or "check" not in command:  # Violations give the status 1.
        done.check_returncode()


def in_each_format(facts: pl.DataFrame, folder: Path) -> dict[str, Path]:
    """TSV comes last, since RDF gives the terms another spelling."""
    names = ("nt", "nt.gz", "ttl", "csv", "parquet", "tsv")
    files = {name: folder / f"given.{name}" for name in names}
    kgvet.Project.create(folder / "start", facts).export(files["nt"], graph=True, base=BASE)
    with files["nt"].open("rb") as plain, gzip.open(files["nt.gz"], "wb", 1) as packed:
        shutil.copyfileobj(plain, packed)
    files["ttl"].hardlink_to(files["nt"])
    facts.write_csv(files["csv"], quote_style="always")
    facts.write_parquet(files["parquet"])
    facts.write_csv(files["tsv"], separator="\t", quote_style="never")
    return files


def prepare(graph: str, seed: int, folder: Path) -> Case:
    is_file = Path(graph).exists()
    facts = read_facts([graph]) if is_file else Generator(int(float(graph)), seed).facts().collect()
    files = in_each_format(facts, folder)
    project = kgvet.Project.open(folder / "start")
    rules = project.mine().filter(~pl.col("negative"), NEW > 0)
    rule = project.rule(rules.sort(NEW * pl.col("confidence") ** 3)["rule"][-1])
    dump = folder / "next.tsv"
    kept = facts.filter(pl.int_range(pl.len()) % 1000 > 0)
    kept.write_csv(dump, separator="\t", quote_style="never")
    new = project.instances(rule).filter(known=False).drop("known")
    new[:1000].with_columns(probability=0.9).write_csv(opinions := folder / "opinions.csv")
    return Case(files, dump, rule, new.row(0), opinions)


def main() -> None:
    interfaces = {"api": through_api, "cli": through_cli, "app": through_app}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graphs", nargs="*", default=["2e4", "2e6"])
    parser.add_argument("--through", nargs="+", default=list(interfaces), choices=interfaces)
    parser.add_argument("--skip", nargs="+", default=[], help="steps with any of these words")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()

    rows = []
    for graph in given.graphs:
        with tempfile.TemporaryDirectory() as scratch:
            case = prepare(graph, given.seed, folder := Path(scratch))
            for interface in given.through:
                column = f"{Path(graph).parent.name or graph}, {interface}"
                path = shutil.copytree(folder / "start", folder / interface)
                for step, work in interfaces[interface](case, path):
                    if any(word in step for word in given.skip):
                        continue
                    try:
                        rows.append({"step": step, "column": column, "seconds": seconds(work)})
                        print(f"{column}: {step}: {rows[-1]['seconds']:.3f}", file=sys.stderr)
                    except kgvet.KgvetError as refusal:
                        print(f"{column}: {step}: refused: {refusal}", file=sys.stderr)
    print_table(pl.DataFrame(rows).pivot("column", index="step"), decimals=2)


if __name__ == "__main__":
    main()
