"""Times `kgvet load` on one generated graph in each kind of file, and from two real servers.

    python -m benchmarks.readers [--facts N] [KIND...]

For a server, the yardstick is the time in which it sends those facts to a client that drops them.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx2
import numpy as np
import polars as pl
import xlsxwriter

from benchmarks import processes, stores
from benchmarks.tables import print_table

E, WD = "http://example.org/", "http://www.wikidata.org/entity/"


def edges(count: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    s, o = rng.integers(1, count // 5, (2, count))
    table = pl.DataFrame({"s": s, "r": rng.integers(1, 50, count), "o": o, "w": rng.random(count)})
    return table.with_columns(pl.col("w").round(3)).unique(["s", "r", "o"], maintain_order=True)


def lines(form: str, columns: str, start: str = "", end: str = "") -> Callable[..., None]:
    """Writes a line for each edge. Each `{}` of the `form` takes the next of the `columns`."""

    def write(table: pl.DataFrame, path: Path) -> None:
        first, *pieces = form.split("{}")
        cells = [
            pl.col(c).cast(pl.String) + piece for c, piece in zip(columns, pieces, strict=True)
        ]
        text = table.select(pl.concat_str(pl.lit(first), *cells).str.join("\n")).item()
        path.write_text(f"{start}{text}\n{end}")

    return write


def excel(table: pl.DataFrame, path: Path) -> None:
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for at, (s, r, o, _) in enumerate(table.iter_rows()):
            sheet.write_row(at, 0, (f"e{s}", f"r{r}", f"e{o}"))


def wikidata(table: pl.DataFrame, path: Path) -> None:
    with path.open("w") as file:
        for s, relations, objects in table.group_by("s").agg("r", "o").iter_rows():
            claims: dict[str, list[object]] = {}
            for r, o in zip(relations, objects, strict=True):
                value = {"type": "wikibase-entityid", "value": {"id": f"Q{o}"}}
                claims.setdefault(f"P{r}", []).append({"mainsnak": {"datavalue": value}})
            print(json.dumps({"type": "item", "id": f"Q{s}", "claims": claims}), file=file)


_RECORD = '{"subject": "e{}", "predicate": "r{}", "object": "e{}", "score": {}}'
_NODE = '{"id": "{}", "labels": ["Thing"]}'
_APOC = f'{{"type": "relationship", "label": "R{{}}", "start": {_NODE}, "end": {_NODE}}}'
_EDGE = '<edge source="e{}" target="e{}"><data key="label">r{}</data><data key="w">{}</data></edge>'
_TRIPLE = f"<{E}e{{}}> <{E}r{{}}> <{E}e{{}}>"
FILES = {
    "plain.tsv": lines("e{}\tr{}\te{}", "sro"),
    "plain.nt": lines(f"{_TRIPLE} .", "sro"),
    "plain.nq": lines(f"{_TRIPLE} <{E}g> .", "sro"),
    "spaces.txt": lines("e{} e{} r{}", "sor"),
    "scored.tsv": lines("e{}\tr{}\te{}\t{}", "srow"),
    "train2id.txt": lambda table, path: lines("{} {} {}", "sor", f"{len(table)}\n")(table, path),
    "apoc.csv": lines(',,"{}","{}","R{}"', "sor", "_id,_labels,_start,_end,_type\n"),
    "wide.csv": lines(
        f"{WD}Q{{}},n{{}},{WD}Q{{}},n{{}}", "ssoo", "item,itemLabel,site,siteLabel\n"
    ),
    "primekg.csv": lines("r{},{},n{},{},n{}", "rssoo", "relation,x_index,x_name,y_index,y_name\n"),
    "records.json": lines(f",{_RECORD}", "srow", "[" + _RECORD.replace("{}", "0"), "]"),
    "records.jsonl": lines(_RECORD, "srow"),
    "apoc.json": lines(_APOC, "rso"),
    "edges.graphml": lines(_EDGE, "sorw", "<graphml><graph>", "</graph></graphml>"),
    "sheet.xlsx": excel,
    "wikidata.json": wikidata,
    "star.ttl": lines(f"{_TRIPLE} {{| <{E}score> {{}} |}} .", "srow"),
}


def loading(source: str | Path, folder: Path) -> dict[str, float]:
    """In a fresh process."""
    command = [sys.executable, "-m", "kgvet", "load", source, "-p", tempfile.mkdtemp(dir=folder)]
    summary, seconds, megabytes = processes.measured(command)
    print(summary.splitlines()[0], file=sys.stderr)
    return {"seconds": seconds, "MB": round(megabytes)}


def sending(url: str, pattern: str, accept: str) -> float:
    began, query = time.perf_counter(), f"CONSTRUCT {{ ?s ?p ?o }} WHERE {{ {pattern} }}"
    with httpx2.stream(
        "POST", url, data={"query": query}, headers={"Accept": accept}, timeout=None
    ) as answer:
        for _ in answer.raise_for_status().iter_raw():
            pass
    return time.perf_counter() - began


def measured(table: pl.DataFrame, kinds: list[str], folder: Path) -> Iterator[dict[str, object]]:
    for name in (name for name in FILES if name in kinds):
        FILES[name](table, folder / name)
        yield {"source": name} | loading(folder / name, folder)
    if "oxigraph" in kinds:
        FILES["plain.nt"](table, data := folder / "plain.nt")
        with stores.oxigraph(folder / "store", data) as url:
            sent = min(
                sending(f"{url}/query", "?s ?p ?o", "application/n-triples") for _ in range(2)
            )
            yield {"source": "Oxigraph", "sent in": sent} | loading(f"{url}/query", folder)
    if "virtuoso" in kinds:
        FILES["plain.nq"](table, data := folder / "plain.nq")
        with stores.virtuoso(folder, 2 * len(table), data) as url:
            sent = sending(f"{url}/sparql", f"GRAPH <{E}g> {{ ?s ?p ?o }}", "text/plain")
            yield {"source": "Virtuoso", "sent in": sent} | loading(f"{url}/sparql", folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=[*FILES, "oxigraph", "virtuoso"])
    parser.add_argument("--facts", type=float, default=1e6)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = list(measured(edges(int(given.facts)), given.kinds, Path(folder)))
    print_table(pl.DataFrame(rows), 2)


if __name__ == "__main__":
    main()
