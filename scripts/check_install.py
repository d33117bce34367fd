"""Installs kgvet in a new environment outside the checkout, and runs the demo and the app there.

    python scripts/check_install.py

First the built wheel is installed, and made read-only; then the last commit, by its git URL.
"""

import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Root may write to anything, unless it gives that right up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []


def run(*command: object, **options: object) -> None:
    subprocess.run([str(word) for word in command], check=True, **options)


def try_out(kgvet: list[object], folder: Path, home: Path) -> None:
    folder.mkdir()
    options = {"cwd": folder, "env": {"PATH": os.defpath, "HOME": str(home)}}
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


def main(scratch: Path) -> None:
    venv, home = scratch / "venv", scratch / "home"
    uv, kgvet = [Path(sys.executable).with_name("uv"), "--quiet"], [venv / "bin/kgvet"]
    install = [*uv, "pip", "install", "--python", venv]
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(*uv, "build", "--wheel", "--python", venv, "--out-dir", scratch, ROOT)
    run(*install, *scratch.glob("kgvet-*.whl"))

    home.mkdir()
    # The files are links into uv's cache, so only the folders change their mode.
    folders = ["find", venv, home, "-type", "d", "-exec", "chmod"]
    run(*folders, "a-w", "{}", "+")
    try:
        assert subprocess.run([*AS_A_USER, "touch", venv / "x"], capture_output=True).returncode
        try_out([*AS_A_USER, *kgvet], scratch / "read-only", home)
    finally:
        run(*folders, "u+w", "{}", "+")
    print("The wheel works, with neither the install nor the home folder writable.")

    if (ROOT / ".git").exists():
        run(*install, "--reinstall-package", "kgvet", f"git+{ROOT.as_uri()}")
        try_out(kgvet, scratch / "from-git", home)
        print("The git URL works.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
