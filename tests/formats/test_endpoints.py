"""Graphs from real SPARQL servers, and patches back into them."""

import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import httpx2
import pyoxigraph as ox
import pytest
from typer.testing import CliRunner

import kgvet
from benchmarks import stores
from kgvet.cli.commands import app
from kgvet.formats.stores import answers, sparql
from kgvet.graph.terms import XSD

E = "http://example.org/"
VALUES = [f'"7"^^<{XSD}integer>', r'"a\t\"b\"\n} #"@en', '"Ада"', f'"2020-01-02"^^<{XSD}date>']
EDGES = {(f"{E}n{at}", f"{E}r{at % 3}", f"{E}n{at * 7 % 100}") for at in range(250)}
FACTS = {"a": EDGES, "b": {(f"{E}n1", f"{E}says", value) for value in VALUES} | {min(EDGES)}}


def spelt(fact):
    return " ".join(term if term.startswith('"') else f"<{term}>" for term in fact)


QUADS = "".join(f"{spelt(fact)} <{E}{name}> .\n" for name, facts in FACTS.items() for fact in facts)
QUADS = QUADS.replace('"Ада"', f'"Ада"^^<{XSD}string>')


@pytest.fixture(scope="module", params=["oxigraph", "virtuoso"])
def server(request, tmp_path_factory):
    """Where it takes queries, and where updates. Virtuoso gives 60 rows at most."""
    (data := (folder := tmp_path_factory.mktemp(request.param)) / "data.nq").write_text(QUADS)
    if request.param == "oxigraph":
        with stores.oxigraph(folder / "store", data) as url:
            yield f"{url}/query", f"{url}/update"
    else:
        if not shutil.which("virtuoso-t") and not os.environ.get("CI"):
            pytest.skip("Virtuoso is not installed")
        with stores.virtuoso(folder, 60, data) as url:
            yield f"{url}/sparql", f"{url}/sparql-auth"


def facts(project):
    return set(project.facts().rows())


def test_a_whole_store_a_graph_and_a_query_come_whole(server, tmp_path, monkeypatch):
    monkeypatch.setattr(answers, "_BYTES_AT_ONCE", 999)

    def read(name, **settings):
        return facts(kgvet.Project.create(tmp_path / name, server[0], **settings))

    assert read("whole") == FACTS["a"] | FACTS["b"]
    assert read("graph", named_graph=f"{E}b") == FACTS["b"]
    (file := tmp_path / "q.rq").write_text(
        f"PREFIX : <{E}> # {{ select\n"
        "construct { ?o :back ?s ; :n '}' } WHERE { GRAPH :a { ?s :r0 ?o } }"
    )
    pairs = [(s, o) for s, r, o in EDGES if r == f"{E}r0"]
    expected = {(o, f"{E}back", s) for s, o in pairs} | {(o, f"{E}n", '"}"') for _, o in pairs}
    assert read("query", query=str(file)) == expected
    assert read("short", query="CONSTRUCT WHERE { ?s ?p ?o }", named_graph=f"{E}a") == EDGES
    assert (
        len(read("few", query=f"CONSTRUCT {{ ?s ?p ?o }} FROM <{E}a> {{ ?s ?p ?o }} LIMIT 70"))
        == 70
    )


def test_apply_shows_sends_and_takes_back_only_what_it_changed(server, tmp_path, monkeypatch):
    def kgvet_apply(*options):
        return CliRunner().invoke(app, ["apply", server[1], "-p", str(project.path), *options])

    def now(name):
        return facts(kgvet.Project.create(tmp_path / name, server[0]))

    monkeypatch.setenv(sparql.USER, "dba")
    monkeypatch.setenv(sparql.PASSWORD, "dba")
    project = kgvet.Project.create(tmp_path / "project", server[0])
    before, gone = facts(project), FACTS["b"]
    new = {(f"{E}n{at}", f"{E}r0", f"{E}n{to}") for at in range(100) for to in (1, 2, 3)} - before
    early = (f"{E}n2", f"{E}says", r'"x\" } ; DROP ALL #"')
    project.import_verdicts([(*early, True)])
    project.update(server[1], into=f"{E}b").send()
    project.import_verdicts([*((*f, True) for f in new), *((*f, False) for f in gone)])

    unasked = kgvet_apply()
    assert f"will gain {len(new)} facts and lose 6. 1 change is there already" in unasked.output
    assert "--yes" in str(unasked.exception)
    assert now("unasked") == before | {early}
    assert kgvet_apply("--yes").exit_code == 0
    assert now("applied") == (before | new | {early}) - gone
    assert "needs no change" in kgvet_apply("--yes").output

    assert kgvet_apply("--undo", "--yes").exit_code == 0
    assert now("undone") == before | {early}
    reverse = (project.path / "applied/1.reverse.ru").read_text()
    httpx2.post(
        server[1], data={"update": reverse}, auth=httpx2.DigestAuth("dba", "dba")
    ).raise_for_status()
    assert now("by its file") == before


class Unreliable(BaseHTTPRequestHandler):
    """Answers from a store, and lets the test's `fault` spoil the rows of each answer."""

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.server.logins.add(self.headers["Authorization"])
        status, body, kind = 403, b"", ox.QueryResultsFormat.JSON
        if query := form.get("query", [""])[0]:
            is_page = query.startswith("SELECT ?s ?p ?o")
            kind = ox.QueryResultsFormat.TSV if is_page else kind
            status, body = 200, self.server.store.query(query).serialize(format=kind)
            if is_page:
                self.server.pages += 1
                status, body = self.server.fault(self.server.pages, query, body)
        self.send_response(status)
        self.send_header("Content-Type", kind.media_type)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def unreliable(monkeypatch):
    monkeypatch.setattr(sparql, "_FIRST_PAUSE", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Unreliable) as server:
        server.store, server.pages, server.logins = ox.Store(), 0, set()
        server.store.load("".join(f"{spelt(f)} .\n" for f in EDGES), ox.RdfFormat.N_TRIPLES)
        server.url, server.fault = f"http://127.0.0.1:{server.server_port}/", lambda *a: (200, a[2])
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def rows(body, start, end):
    header, *lines = body.splitlines(keepends=True)
    return header + b"".join(lines[start:end])


@pytest.mark.parametrize(
    "fault",
    [
        lambda page, query, body: (503, b"") if page % 3 else (200, rows(body, 0, 100)),
        lambda page, query, body: (200, body[:3000]),
        lambda page, query, body: (200, rows(body, 0, 40) + b"Query timed out\n"),
        lambda page, query, body: (200, body) if "LIMIT" in query else (504, b""),
        lambda page, query, body: (200, rows(body, 9, 99) if page == 1 else body),
    ],
    ids=["busy and capped", "cut in a row", "message", "too slow for all", "no steady order"],
)
def test_a_server_that_fails_for_a_while_still_gives_all(unreliable, tmp_path, fault):
    unreliable.fault = fault
    assert facts(kgvet.Project.create(tmp_path, unreliable.url)) == EDGES


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (
            lambda page, query, body: (200, rows(body, 0, 0 if "OFFSET" in query else 99)),
            "counts 250",
        ),
        (lambda page, query, body: (500, b"Out of memory"), "500.*Out of memory"),
    ],
)
def test_part_of_a_graph_is_never_kept(unreliable, tmp_path, fault, message):
    unreliable.fault = fault
    with pytest.raises(kgvet.KgvetError, match=message):
        kgvet.Project.create(tmp_path / "project", unreliable.url)
    assert not (tmp_path / "project").exists()


def test_pages_that_label_blank_nodes_afresh_are_refused(unreliable, tmp_path):
    unreliable.store.load("[] <a:p> 1 . " * 9, ox.RdfFormat.TURTLE)
    unreliable.fault = lambda page, query, body: (
        200,
        re.sub(rb"_:\w+", b"_:b0", rows(body, 0, 99)),
    )
    with pytest.raises(kgvet.KgvetError, match="blank nodes afresh"):
        kgvet.Project.create(tmp_path, unreliable.url)


def test_credentials_are_sent_but_never_stored_or_shown(unreliable, tmp_path, monkeypatch):
    monkeypatch.setenv(sparql.TOKEN, "s3cret")
    project = kgvet.Project.create(tmp_path, f"{unreliable.url}?key=s3cret")
    project.import_verdicts([(*min(EDGES), False)])
    with pytest.raises(kgvet.KgvetError, match=r"(?s)403.*The store is as it was") as refusal:
        project.update(f"{unreliable.url}?key=s3cret").send()
    assert unreliable.logins == {"Bearer s3cret"}
    with pytest.raises(kgvet.KgvetError, match="out of the URL") as other:
        project.load(unreliable.url.replace("//", "//me:s3cret@"))
    assert "s3cret" not in f"{refusal.value}{other.value}"
    assert not any(b"s3cret" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_a_removal_finds_the_graph_that_a_query_did_not_tell(server, tmp_path, monkeypatch):
    monkeypatch.setenv(sparql.USER, "dba")
    monkeypatch.setenv(sparql.PASSWORD, "dba")
    project = kgvet.Project.create(tmp_path, EDGES)
    project.import_verdicts([(*min(EDGES), False), (f"{E}n1", f"{E}r0", f"{E}n1", True)])
    changes = project.update(server[1], into=f"{E}c").changes
    assert sorted(changes.select("graph", "action").rows()) == [
        *((f"{E}a", "remove"), (f"{E}b", "remove"), (f"{E}c", "add"))
    ]
