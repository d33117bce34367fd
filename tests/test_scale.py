"""What keeps large graphs in reach, on a generated one of moderate size."""

import json
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import kgvet
from benchmarks.generator import Generator
from kgvet import needs
from kgvet.store import paged

GENERATOR = Generator(200_000, seed=3)


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    file = GENERATOR.write(tmp_path_factory.mktemp("generated") / "graph.tsv")
    return kgvet.Project.create(file.with_name("project"), file)


def test_the_generator_is_seeded_and_gives_hubs_and_a_power_law(generated):
    facts = GENERATOR.facts().collect()
    assert facts.equals(GENERATOR.facts().collect())
    assert not facts.equals(Generator(200_000, seed=4).facts().collect())
    assert len(generated.facts()) == len(facts) == pytest.approx(200_000, rel=0.01)
    assert facts["relation"].n_unique() == 300
    degrees = facts["object"].value_counts(sort=True)["count"].to_numpy()
    slope = np.polyfit(np.log(np.arange(10, 5000)), np.log(degrees[10:5000]), 1)[0]
    assert (degrees[0] > 5000, -1.1 < slope < -0.7) == (True, True)


def test_the_planted_rules_are_found_with_their_confidence(generated):
    found = dict(generated.mine().select("rule", "confidence").rows())
    assert {rule: found[rule] for rule in GENERATOR.rules} == pytest.approx(
        GENERATOR.rules, abs=0.06
    )


def test_a_review_reads_no_terms_or_names_beyond_its_own(town, tmp_path):
    """Half a million other entities sort after the town's. Most of their pages are then ruined."""
    others = pl.select(subject="z" + pl.int_range(500_000).cast(pl.String))
    others = others.with_columns(relation=pl.lit("zone"), object=pl.lit("z0"))
    names = others.select(term="subject", name="subject").vstack(
        pl.DataFrame({"term": "x1", "name": "Xena"})
    )
    whole = kgvet.Project.create(tmp_path / "whole", town.shown, others, names=names)
    ruined = kgvet.Project.open(shutil.copytree(whole.path, tmp_path / "ruined"))
    for path in (*ruined.path.glob("graph-*/entities.parquet"), *ruined.path.glob("names-*/*")):
        with path.open("r+b") as file:
            file.seek(path.stat().st_size // 4)
            file.write(b"\xff" * (path.stat().st_size // 2))

    asked = [town.answer(each.review(town.RULE), 10) for each in (whole, ruined)]
    assert asked[0] == asked[1]
    assert (ruined.names().name("x1"), ruined.names().name("x2")) == ("Xena", "x2")
    with pytest.raises(kgvet.KgvetError, match="damaged"):
        ruined.facts()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_review_maps_little_of_a_large_graph(town, tmp_path):
    others = Generator(2_000_000).facts()
    project = kgvet.Project.create(tmp_path, town.shown, others)
    project.review(town.RULE)  # The first on a dump lists the traits of all entities.
    script = f"""if True:
        import kgvet, re
        review = kgvet.Project.open({str(tmp_path)!r}).review({town.RULE!r})
        review.answer(review.ask(), True), review.ask(), review.estimate()
        smaps = open("/proc/self/smaps").read()
        maps = re.findall(r"(?s)graph-\\w+/\\w+\\.npy\\n.*?Rss: +(\\d+)", smaps)
        print(len(maps), 1024 * sum(map(int, maps)))
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    files, resident = map(int, done.stdout.split())
    sizes = [file.stat().st_size for file in project.path.glob("graph-*/*.npy")]
    assert files == len(sizes)
    assert resident < sum(sizes) / 4


def test_paged_terms_equal_those_in_memory_and_outlive_their_file(tmp_path, monkeypatch):
    for module in ("paged", "files"):
        monkeypatch.setattr(f"kgvet.store.{module}.PAGE", 8)
    terms = sorted(f"{letter}{i}" for i in range(200) for letter in "eé")
    project = kgvet.Project.create(tmp_path, [(term, "r", terms[0]) for term in terms])
    entities = project._contents.graph().entities.including(["new"])
    kgvet.Project.open(tmp_path).load([("a", "r", "b")])
    rows = [0, 7, 8, 399, 400]
    wanted = [[*terms, "new"][row] for row in rows]
    assert entities.terms(np.array(rows)).to_list() == wanted
    assert entities.numbers([*wanted, "", "e", "ü"]).tolist() == [*rows, -1, -1, -1]
    assert isinstance(entities.own, paged.PagedTable)
    assert "whole" not in vars(entities.own)
    assert entities.table["term"].to_list() == [*terms, "new"]


def test_an_embedding_that_cannot_fit_is_refused_with_a_size_that_can(generated, monkeypatch):
    room = round(1.26 * needs.embedding_memory(200_000, 40_000, 64))
    monkeypatch.setattr(needs, "machine_memory", lambda: room)
    with pytest.raises(kgvet.KgvetError, match="Set dimensions to 64"):
        generated.embed(dimensions=2048)


def test_status_says_what_jobs_need_also_before_there_is_a_project(generated, tmp_path):
    def status(*words):
        command = [sys.executable, "-m", "kgvet", "status", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert json.loads(status("-p", generated.path, "--json"))["needs"]["mine"]["fits"]
    huge = json.loads(status("--facts=1e12", "--json"))["needs"]
    assert [need["fits"] for need in huge.values()] == [False] * 5
    assert status("--facts=1e12").count("does not fit") == 5
