"""Installs kgvet in a new environment outside the checkout, and runs the demo and the app there.

    python scripts/check_install.py

The built wheel is installed, and then the last commit by its git URL; both plain, and both with the
extra `embed`. The plain wheel is tried with its install made read-only.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EMBEDDED = "format-1-from-0.3"
# Root may write to anything, unless it gives that right up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []


def run(*command: object, **options: object) -> None:
    subprocess.run([str(word) for word in command], check=True, **options)


def try_out(kgvet: list[object], folder: Path, environment: dict[str, str]) -> None:
    folder.mkdir()
    options = {"cwd": folder, "env": environment}
    run(
        *kgvet, "demo", "--budget=2", stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **options
    )
    run(*kgvet, "report", "-p", "kgvet-demo", **options)
    serve = [*kgvet, "serve", "-p", "kgvet-demo", "--port=0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            address = server.stdout.readline().strip()
            get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
            for file in (static := ROOT / "src/kgvet/web/static").rglob("*.*"):
                served = get(address + file.relative_to(static).as_posix()).read()
                assert served == file.read_bytes(), file
            status = json.load(get(f"{address}api/project"))["status"]
            assert sum(status["verdicts"].values()) == 2, status
        finally:
            server.terminate()


def try_without_embed(kgvet: list[object], folder: Path, environment: dict[str, str]) -> None:
    """On a project that holds trained embeddings, and was mined with them."""
    shutil.copytree(ROOT / "tests/store/projects" / EMBEDDED, folder / "kgvet-project")
    options = {"cwd": folder, "env": environment, "stdout": subprocess.DEVNULL}
    for command in ("rules", "mine"):
        run(*kgvet, command, **options)
    refusal = subprocess.run([*kgvet, "embed"], stderr=subprocess.PIPE, text=True, **options)
    assert (refusal.returncode, "pip install 'kgvet[embed]'" in refusal.stderr) == (2, True)


def try_the_papers(kgvet: list[object], folder: Path, environment: dict[str, str]) -> None:
    """RuLES and COLT, each by its one command, on a graph of couples."""
    folder.mkdir()
    couples = [(f"x{n}", f"y{n}", f"city{n % 5}") for n in range(30)]
    facts = [f"{x}\tspouse\t{y}\n{y}\tlivesIn\t{city}\n" for x, y, city in couples]
    homes = [f"{x}\tlivesIn\t{city}" for x, _, city in couples]
    (folder / "graph.tsv").write_text("".join(facts) + "\n".join(homes[:20]))
    (folder / "key.tsv").write_text("".join(f"{home}\tyes\n" for home in homes))
    rule = "spouse(a, c) & livesIn(c, b) => livesIn(a, b)"
    commands = {
        "mine graph.tsv --preset rules --exceptions --scorers transe": "embed.",
        f"run graph.tsv --method colt-gp --rule '{rule}' --answers key.tsv --budget 3": "3 answer",
    }
    for command, expected in commands.items():
        words = [*kgvet, *shlex.split(command)]
        output = subprocess.check_output(words, cwd=folder, env=environment, text=True)
        assert expected in output, output


def main(scratch: Path) -> None:
    venv, home = scratch / "venv", scratch / "home"
    uv, kgvet = [Path(sys.executable).with_name("uv"), "--quiet"], [venv / "bin/kgvet"]
    install = [*uv, "pip", "install", "--python", venv, "--reinstall-package", "kgvet"]
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(*uv, "build", "--wheel", "--python", venv, "--out-dir", scratch, ROOT)
    sources = {"wheel": next(scratch.glob("kgvet-*.whl")).as_uri()}
    if (ROOT / ".git").exists():
        sources["git URL"] = f"git+{ROOT.as_uri()}"
    home.mkdir()
    bare = {"PATH": os.defpath, "HOME": str(home), "OMP_NUM_THREADS": "1"}
    cached = bare | {"NUMBA_CACHE_DIR": str(scratch / "kernels")}

    for name, url in sources.items():
        run(*install, f"kgvet @ {url}")
        assert not list(venv.glob("lib/*/site-packages/*torch*"))
        if name == "wheel":
            with read_only(venv, home):
                try_out([*AS_A_USER, *kgvet], scratch / name, bare)
        else:
            try_out(kgvet, scratch / name, cached)
        try_without_embed(kgvet, scratch / f"plain {name}", cached)
        print(f"The {name} works without PyTorch.")
    for name, url in sources.items():
        run(*install, f"kgvet[embed] @ {url}")
        try_the_papers(kgvet, scratch / f"papers by {name}", cached)
        print(f"The {name} works with the extra embed.")


@contextmanager
def read_only(*roots: Path) -> Iterator[None]:
    """The files are links into uv's cache, so only the folders change their mode."""
    chmod = ["find", *roots, "-type", "d", "-exec", "chmod"]
    run(*chmod, "a-w", "{}", "+")
    try:
        touch = subprocess.run([*AS_A_USER, "touch", roots[0] / "x"], capture_output=True)
        assert touch.returncode
        yield
    finally:
        run(*chmod, "u+w", "{}", "+")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
