"""Times `kgvet check` beside SHACL engines, from the same files to a count of violations.

    python -m benchmarks.check [FACTS...] [--python PATH] [--engines NAME...]

The engines are the PyPI packages of these names, installed for the interpreter in --python.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.processes import measured
from benchmarks.tables import print_table
from kgvet.graph.spellings import PREFIXES, expanded

E, FAULTS = "http://example.org/", 0.001
SHAPES = """
:Person a sh:NodeShape ; sh:targetClass :Person ;
    sh:property [ sh:path :bornIn ; sh:class :Place ; sh:minCount 1 ; sh:maxCount 1 ] ,
        [ sh:path :born ; sh:datatype xsd:date ; sh:maxCount 1 ] ,
        [ sh:path :height ; sh:datatype xsd:integer ; sh:minInclusive 40 ; sh:maxInclusive 260 ] ,
        [ sh:path :status ; sh:in ( :single :married :widowed ) ] ,
        [ sh:path :knows ; sh:class :Person ] ,
        [ sh:path rdfs:label ; sh:minCount 1 ] .
:Knowing a sh:NodeShape ; sh:targetSubjectsOf :knows ; sh:class :Person .
"""

_COUNT = "print(len(set(report.subjects(SH.sourceShape, None))))"
_LIKE_PYSHACL = (
    "import sys, {0}; from rdflib.namespace import SH\n"
    "report = {0}.validate(sys.argv[1], shacl_graph=sys.argv[2])[1]\n" + _COUNT
)
ENGINES = {
    "pyshacl": _LIKE_PYSHACL.format("pyshacl"),
    "pyshacl-turbo": _LIKE_PYSHACL.format("pyshacl_turbo"),
    "pyshifty": "import pathlib, sys, shifty\n"
    "found = shifty.validate_algebra(*map(pathlib.Path, sys.argv[1:]), infer=False)\n"
    "print(sum(len(each.reasons) for each in found.violations))",
    "pyrudof": "import sys, pyrudof\n"
    "engine = pyrudof.Rudof(pyrudof.RudofConfig())\n"
    "engine.read_data(sys.argv[1], format=pyrudof.RDFFormat.NTriples)\n"
    "engine.read_shacl(sys.argv[2]); print(len(engine.validate_shacl()))",
}


def write_people(path: Path, facts: int) -> None:
    """Ten facts a person, of which one in a thousand has another relation's value or is missing."""
    rng, count = np.random.default_rng(0), facts // 10

    def iris(start: str, numbers: np.ndarray) -> pl.Series:
        return f"<{E}{start}" + pl.Series(numbers).cast(pl.String) + ">"

    def choice(*names: str) -> pl.Series:
        return f"<{E}" + pl.Series(rng.choice(names, count)) + ">"

    def typed(values: np.ndarray, datatype: str) -> pl.Series:
        return '"' + pl.Series(values.astype(str)) + f'"^^<{PREFIXES["xsd"]}{datatype}>'

    people, towns = iris("p", np.arange(count)), iris("t", np.arange(count // 100 + 1))
    kind, label, subclass = (
        f"<{expanded(n)}>" for n in ("rdf:type", "rdfs:label", "rdfs:subClassOf")
    )
    days = np.datetime64("1920-01-01") + rng.integers(30_000, size=count)
    heights = np.where(rng.random(count) < FAULTS, 1800, rng.integers(140, 210, count))
    columns = [
        (kind, choice("Cook", "Pilot", "Person")),
        (label, '"Person ' + pl.Series(np.arange(count)).cast(pl.String) + '"@en'),
        (f"<{E}height>", typed(heights, "integer")),
        (f"<{E}bornIn>", towns.gather(rng.integers(len(towns), size=count))),
        (f"<{E}born>", typed(days, "date")),
        (f"<{E}status>", choice("single", "married", "widowed")),
        *((f"<{E}knows>", people.gather(rng.integers(count, size=count))) for _ in range(4)),
    ]
    lines = [towns + f" {kind} <{E}Town> ."]
    for at, (relation, values) in enumerate(columns):
        if at > 2:
            values = values.zip_with(pl.Series(rng.random(count) > FAULTS), choice("unknown"))
        lines.append((people + f" {relation} " + values + " .").filter(rng.random(count) > FAULTS))
    pairs = ("Cook", "Person"), ("Pilot", "Person"), ("Town", "Place")
    lines.append(pl.Series([f"<{E}{a}> {subclass} <{E}{b}> ." for a, b in pairs]))
    path.write_text("\n".join(pl.concat(lines)) + "\n")


def results_in(violations: str) -> int:
    """SHACL reports a subject of the wrong type once, and kgvet each of its facts."""
    rows = json.loads(violations)
    return len({(r["id"], r["subject"], "=> a is" in r["rule"] or r["object"]) for r in rows})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", nargs="*", type=float, default=[1e4, 1e6])
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--engines", nargs="*", choices=ENGINES, default=list(ENGINES))
    given, rows = parser.parse_args(), []
    for size in given.sizes:
        with tempfile.TemporaryDirectory() as folder:
            data, shapes = Path(folder) / "people.nt", Path(folder) / "shapes.ttl"
            write_people(data, int(size))
            prefixes = {"": E} | PREFIXES
            shapes.write_text(
                "".join(f"@prefix {p}: <{i}> .\n" for p, i in prefixes.items()) + SHAPES
            )
            own = [sys.executable, "-m", "kgvet", "check", data, "--rules", shapes, "--json"]
            measured(own, statuses=(0, 1))  # This compiles the kernels, if they are not yet.
            found, seconds, memory = measured(own, statuses=(0, 1))
            results = {"kgvet": (results_in(found), seconds, memory)}
            for name in given.engines:
                found, *cost = measured([given.python, "-c", ENGINES[name], data, shapes])
                results[name] = int(found), *cost
        rows += [
            {"facts": int(size), "engine": name, "violations": count, "seconds": took}
            | {"ratio": took / seconds, "MB": round(peak)}
            for name, (count, took, peak) in results.items()
        ]
    print_table(pl.DataFrame(rows), decimals=1)


if __name__ == "__main__":
    main()
