"""With real Dask processes on the loopback address."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import kgvet
from benchmarks.generator import Generator
from benchmarks.loopback import loopback
from kgvet.mining import cluster


@pytest.fixture(scope="module")
def dask():
    with loopback(2) as started:
        yield started


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    return kgvet.Project.create(tmp_path_factory.mktemp("generated"), Generator(100_000).facts())


@pytest.mark.parametrize(
    "settings",
    [{"max_atoms": 4}, {"constants": True}, {"exceptions": True, "negative": True}],
    ids=str,
)
def test_the_result_equals_the_local_one(dask, embedded, tmp_path, settings):
    project = kgvet.Project.open(shutil.copytree(embedded.path, tmp_path / "copy"))
    local = project.mine(**settings)
    assert local["embedding_quality"].count() > 3
    before = dask.client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert project.mine(cluster=dask.address, **settings).equals(local)
    after = dask.client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert all(after[worker] > before[worker] for worker in before)


def test_the_command_takes_the_address(dask, generated):
    command = [sys.executable, "-m", "kgvet", "mine", "-p", generated.path, "--json"]
    done = subprocess.run([*command, "--cluster", dask.address], capture_output=True, check=True)
    assert json.loads(done.stdout) == generated.mine().to_dicts()
    assert done.stderr == b""


def test_workers_read_no_terms_to_count(dask, generated, tmp_path):
    project = kgvet.Project.open(shutil.copytree(generated.path, tmp_path / "copy"))
    local = project.mine()
    (terms,) = project.path.glob("graph-*/entities.parquet")
    with terms.open("r+b") as file:  # Only the footer stays, which says how many there are.
        file.write(bytes(terms.stat().st_size // 2))
    assert project.mine(cluster=dask.address).equals(local)


def test_a_time_limit_frees_the_workers(dask, generated):
    generated.mine(cluster=dask.address, max_atoms=4, constants=True, time_limit=1)
    assert generated.status()["rules"]["partial"]
    freed = dask.client.map(abs, [-1, -2], pure=False)
    assert [future.result(timeout=60) for future in freed] == [1, 2]


def test_a_worker_that_lacks_the_folder_is_named_as_the_cause(dask, project):
    project.facts()
    shutil.rmtree(next(project.path.glob("graph-*")))
    with pytest.raises(kgvet.KgvetError, match="at the same path"):
        project.mine(cluster=dask.address)


def test_the_result_survives_a_killed_worker_and_no_workers_are_an_error(generated, monkeypatch):
    local = generated.mine(exceptions=True)
    with loopback(2) as dask, ThreadPoolExecutor(1) as thread:
        workers = dask.client.scheduler_info()["workers"]
        (address,) = (address for address, about in workers.items() if about["name"] == "w0")
        mining = thread.submit(generated.mine, cluster=dask.address, exceptions=True)

        def freeze_midway():
            """Once it holds a result that is still needed, and has further tasks."""
            dask.workers["w0"].send_signal(signal.SIGSTOP)
            if dask.client.processing()[address] and dask.client.has_what()[address]:
                return True
            dask.workers["w0"].send_signal(signal.SIGCONT)
            time.sleep(0.005)
            return False

        while not freeze_midway():
            assert not mining.done()
        dask.workers["w0"].kill()
        assert mining.result(timeout=120).equals(local)

        dask.workers["w1"].kill()
        monkeypatch.setattr(cluster, "PATIENCE", 0.5)
        with pytest.raises(kgvet.KgvetError, match="no worker"):
            generated.mine(cluster=dask.address)
    assert generated.rules().equals(local)


@pytest.mark.parametrize("loss", ["last worker", "frozen worker", "scheduler"])
def test_a_loss_that_cannot_be_made_good_ends_the_search(generated, monkeypatch, capfd, loss):
    """It strikes between a task's end and the fetching of its result."""
    monkeypatch.setattr(cluster, "PATIENCE", 0.5)
    monkeypatch.setattr(cluster, "_TO_CONNECT", 2)
    monkeypatch.setattr(cluster, "_TO_HALT", 0.5)
    outcome = cluster.Cluster._outcome
    with loopback(1) as dask:
        victim = dask.scheduler if loss == "scheduler" else dask.workers["w0"]

        def struck(executor, future):
            if future.exception() is None:
                dask.client.close()
                victim.send_signal(signal.SIGSTOP if "frozen" in loss else signal.SIGKILL)
                monkeypatch.setattr(cluster.Cluster, "_outcome", outcome)
                executor._deadline = time.monotonic() + 1 if "frozen" in loss else None
            return outcome(executor, future)

        monkeypatch.setattr(cluster.Cluster, "_outcome", struck)
        if "frozen" in loss:
            generated.mine(cluster=dask.address, time_limit=600)
            assert generated.status()["rules"]["partial"]
        else:
            with pytest.raises(kgvet.KgvetError, match=r"no worker|cluster at .* failed"):
                generated.mine(cluster=dask.address)
    assert "Traceback" not in capfd.readouterr().err


def test_a_wrong_address_is_a_user_error(project, monkeypatch):
    monkeypatch.setattr(cluster, "_TO_CONNECT", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", "odd://127.0.0.1:1"):
            with pytest.raises(kgvet.KgvetError, match="cannot reach"):
                project.mine(cluster=address)
