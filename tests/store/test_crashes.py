"""Real processes, killed at random moments or run out of disk."""

import os
import random
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import kgvet

# Starts a fresh child for each line of input, and says its process id. Only the imports are shared.
FORKING = """
import os, signal, sys, kgvet.project, kgvet.embedding.trainer
import kgvet.compiling, numba, pydantic.type_adapter, scipy.sparse, scipy.special
numba.njit(lambda: 0)()
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for line in sys.stdin:
    if not (child := os.fork()):
        project = kgvet.Project.open(sys.argv[1])
        say = lambda *words: os.write(1, (" ".join(map(str, words)) + "\\n").encode())
        exec(sys.argv[2])
    try:
        os.waitpid(child, 0)
    except ChildProcessError:
        print("ended", flush=True)
"""
ANSWERING = """
review = project.review(facts=[(f"{line.strip()}-{i}", "r", "o") for i in range(300)])
while question := review.ask():
    review.answer(question, True)
    say(os.getpid(), question.subject)
"""
CHANGING = """
dumps = [[(f"p{i}", r, f"p{(i + 1) % n}") for i in range(n) for r in "qr"] for n in (50, 70)]
while True:
    for dump in dumps:
        project.load(dump, names={"p0": str(len(dump))})
        project.embed(dimensions=4, epochs=1)
        project.mine()
        say(os.getpid(), "done")
"""


def killed(project, program, rounds, most_seconds, seed):
    """Yields, after each kill, what the child had said."""
    rng, command = random.Random(seed), [sys.executable, "-c", FORKING, project.path, program]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as parent:
        for round in range(rounds):
            print(f"{seed}-{round}", file=parent.stdin, flush=True)
            said = [parent.stdout.readline()]
            time.sleep(rng.random() * most_seconds)
            os.kill(int(said[0].split()[0]), 9)
            yield [line.split()[1] for line in [*said, *iter(parent.stdout.readline, "ended\n")]]


def test_two_hundred_kills_of_two_reviews_at_once_lose_no_acknowledged_answer(project):
    project.review(facts=[("a", "r", "b")]).ask()  # Compiles the kernels once, for all children.

    def lane(seed):
        return {subject for said in killed(project, ANSWERING, 100, 0.03, seed) for subject in said}

    with ThreadPoolExecutor(2) as pool:
        acknowledged = set().union(*pool.map(lane, (1, 2)))
    stored = set(kgvet.Project.open(project.path).verdicts()["subject"])
    assert len(acknowledged) >= 200
    assert acknowledged <= stored
    assert len(stored - acknowledged) <= 200


def test_a_kill_during_load_embed_or_mine_leaves_one_whole_state(tmp_path):
    project = kgvet.Project.create(tmp_path, [("p0", r, "p1") for r in "qr"])
    project.import_verdicts([("gone", "r", "o", True)])
    for _ in killed(project, CHANGING, 12, 0.15, seed=0):
        again = kgvet.Project.open(project.path)
        size, status = len(again.facts()), again.status()
        assert (size, status["graph"]["facts"]) == (int(again.names().name("p0")), size)
        assert set(again.rules()["support"]) == {size // 2}
        assert status["embedding"]["stale"] or len(again.vectors()[1]) == size // 2
        assert len(again.verdicts()) == 1


@pytest.mark.parametrize(
    "command",
    [
        ["load", "big.tsv"],
        ["embed", "--epochs", "1"],
        ["mine", "--constants"],
        ["import-verdicts", "said.tsv"],
    ],
)
def test_a_full_disk_gives_a_message_and_leaves_the_old_state(project, town, tmp_path, command):
    """A limit on the size of files makes writes fail as a full disk does."""
    project.embed(dimensions=4, epochs=1)
    project.mine(constants=True, top_k=5)
    for name, more in (("big.tsv", ""), ("said.tsv", "\tyes")):
        facts = town.shown + [(f"s{i}", "spouse", f"o{i}") for i in range(5000)]
        (tmp_path / name).write_text("".join("\t".join(fact) + f"{more}\n" for fact in facts))
    before = project.status(), project.rules().rows(), sorted(project.path.iterdir())
    done = subprocess.run(
        [sys.executable, "-B", "-m", "kgvet", "-p", project.path, *command],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert (done.returncode, done.stderr[:13]) == (2, "error: cannot")
    again = kgvet.Project.open(project.path)
    assert (again.status(), again.rules().rows(), sorted(project.path.iterdir())) == before
