"""Real servers on loopback, for the tests and the benchmarks."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2

_VIRTUOSO = """[Database]
DatabaseFile = {folder}/virtuoso.db
ErrorLogFile = {folder}/virtuoso.log
TransactionFile = {folder}/virtuoso.trx
xa_persistent_file = {folder}/virtuoso.pxa
[TempDatabase]
DatabaseFile = {folder}/temp.db
TransactionFile = {folder}/temp.trx
[Parameters]
ServerPort = 127.0.0.1:{sql}
DisableUnixSocket = 1
DirsAllowed = {folder}
NumberOfBuffers = 40000
[HTTPServer]
ServerPort = 127.0.0.1:{http}
ServerThreads = 5
[SPARQL]
ResultSetMaxRows = {cap}
"""


@contextmanager
def oxigraph(folder: Path, data: Path | None = None) -> Iterator[str]:
    """Its address. Queries go to /query, and updates to /update."""
    program, address = Path(sys.executable).with_name("oxigraph"), f"127.0.0.1:{free_port()}"
    if data:
        subprocess.run([program, "load", "-l", folder, "-f", data], check=True, capture_output=True)
    with serving([program, "serve", "-l", folder, "-b", address], f"http://{address}/query"):
        yield f"http://{address}"


@contextmanager
def virtuoso(folder: Path, cap: int, quads: Path | None = None) -> Iterator[str]:
    """Its address. It gives at most `cap` rows. /sparql-auth takes updates from dba:dba."""
    sql, http = free_port(), free_port()
    (settings := folder / "virtuoso.ini").write_text(
        _VIRTUOSO.format(folder=folder, sql=sql, http=http, cap=cap)
    )
    with serving(["virtuoso-t", "-f", "-c", settings], f"http://127.0.0.1:{http}/sparql"):
        if quads:
            load = f"exec=DB.DBA.TTLP_MT(file_open('{quads}'), '', 'urn:graph', 512);"
            subprocess.run(
                ["isql-vt", f"127.0.0.1:{sql}", "dba", "dba", load], check=True, capture_output=True
            )
        yield f"http://127.0.0.1:{http}"


@contextmanager
def serving(command: list[str | Path], url: str) -> Iterator[None]:
    """Runs a server, from when its `url` answers."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(1200):
                if server.poll() is not None or _answers(url):
                    break
                time.sleep(0.1)
            if not _answers(url):
                raise RuntimeError(f"{command[0]} did not start")
            yield
        finally:
            server.kill()


def _answers(url: str) -> bool:
    try:
        return httpx2.get(url, params={"query": "ASK {}"}).is_success
    except httpx2.TransportError:
        return False


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
