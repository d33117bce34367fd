import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx2
import pytest
from fastapi.testclient import TestClient

import kgvet
from kgvet.web.guard import Guard
from kgvet.web.jobs import Job, Jobs
from kgvet.web.server import make_app

TOKEN = "0123456789abcdef"


def client_of(project, guard=None):
    return TestClient(make_app(project, guard), "http://127.0.0.1:8484", follow_redirects=False)


def terms(screen):
    fact = screen["question"]["fact"]
    return [fact[place]["term"] for place in ("subject", "relation", "object")]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example:8484"},
        {"Host": "evil.example@127.0.0.1"},
        {"Host": "192.0.2.1"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_a_foreign_host_or_origin_can_neither_read_nor_write(project, headers):
    client, given = client_of(project), {"fact": ["a", "r", "b"], "verdict": True, "reviewer": "x"}
    assert client.get("/api/verdicts", headers=headers).status_code == 403
    assert client.post("/api/verdicts", json=given, headers=headers).status_code == 403
    assert project.verdicts().is_empty()
    own = {"Host": "localhost:8484", "Origin": "http://localhost:8484"}
    assert client.post("/api/verdicts", json=given, headers=own).status_code == 204


def test_a_token_is_needed_for_everything_and_leaves_the_address(project):
    client = client_of(project, Guard(TOKEN, {"kg.example"}))
    for path in ("/", "/app.js", "/openapi.json", "/api/project", "/?token=wrong", "/?token=é"):
        assert client.get(path).status_code == 401
    for host, status in (("kg.example", 200), ("192.0.2.1:80", 200), ("evil.example", 403)):
        headers = {"Host": host, "Authorization": f"Bearer {TOKEN}"}
        assert client.get("/api/project", headers=headers).status_code == status
    assert client.get(f"/?token={TOKEN}").headers["location"] == "/"
    assert client.get("/api/project").json()["reviewer"] is None


def test_any_address_but_loopback_gets_a_token(serve, project):
    server = serve(project, "--host", "0.0.0.0")
    with httpx2.Client(
        base_url=f"http://127.0.0.1:{server.port}", trust_env=False, timeout=60
    ) as client:
        assert client.get("/api/project").status_code == 401
        client.get("/?" + server.address.split("?")[1])
        assert client.get("/api/project").status_code == 200


def test_five_reviewers_at_once_lose_no_answer_and_get_different_questions(serve, project, town):
    project.mine()
    address = serve(project).address

    def work(name):
        with httpx2.Client(
            base_url=f"{address}api/reviews", trust_env=False, timeout=120
        ) as client:
            screen, given = client.get("/all", params={"reviewer": name}).json(), []
            for _ in range(12):
                fact = tuple(terms(screen))
                answer = {"fact": fact, "verdict": fact in town.true, "reviewer": name}
                client.post("/all/answer", json=answer).raise_for_status()
                screen = client.post("/all/answer", json=answer).json()["screen"]
                given.append((*fact, fact in town.true, name))
            return given

    with ThreadPoolExecutor(5) as pool:
        given = [row for rows in pool.map(work, "abcde") for row in rows]
    assert sorted(project.verdicts().drop("time").rows()) == sorted(given)
    assert len({row[:3] for row in given}) == 60


def test_the_screen_is_the_python_reviews_and_follows_the_project(project, town):
    client, query = client_of(project), {"target": town.RULE, "reviewer": "tester"}
    review, history = project.review(town.RULE), []
    for _ in range(12):
        history.append(review.estimate().confidence)
        town.answer(review, 1)
    screen = client.get("/api/reviews/rule", params=query).json()
    assert tuple(terms(screen)) == review.ask().fact
    assert [p["estimate"]["confidence"] for p in screen["history"][:-1]] == pytest.approx(history)
    assert "probability" not in str(screen)

    project.load([("p", "spouse", "q"), ("q", "livesIn", "Rome")], names={"Rome": "Roma"})
    screen = client.get("/api/reviews/rule", params=query).json()
    assert screen["question"]["fact"]["object"]["name"] == "Roma"


def test_the_command_line_and_a_server_work_on_one_project(serve, project, town, tmp_path):
    (tmp_path / "said.csv").write_text("someone,livesIn,city1,yes\n")
    query = {"target": town.RULE, "reviewer": "web"}
    with httpx2.Client(
        base_url=f"{serve(project).address}api", trust_env=False, timeout=120
    ) as client:
        screen, answers = client.get("/reviews/rule", params=query).json(), 0
        for command in (["mine"], ["import-verdicts", tmp_path / "said.csv"]):
            with subprocess.Popen(
                [sys.executable, "-m", "kgvet", "-p", project.path, *command]
            ) as cli:
                while cli.poll() is None and screen["question"]:
                    given = {"fact": terms(screen), "verdict": True, "reviewer": "web"}
                    screen = client.post("/reviews/rule/answer", params=query, json=given).json()[
                        "screen"
                    ]
                    answers += 1
            assert cli.returncode == 0
        assert client.get("/rules").json()["total"] == len(project.rules()) > 0
        assert client.get("/verdicts").json()["total"] == answers + 1


def test_pages_are_empty_once_no_rule_has_an_instance(project, town):
    project.mine()
    town.answer(project.review(), 1)
    project.load([(f"x{i}", r, f"b{i}") for i, r in enumerate(project.relations()["relation"])])
    for path in ("report", "rules?wait=true", "predictions", "refinements", "patch?threshold=0.9"):
        assert client_of(project).get(f"/api/{path}").status_code == 200


def test_rules_are_searched_by_name_and_mistakes_explained(project):
    project.mine()
    project.load(names={"worksAt": "Employer"})
    client = client_of(project)
    found = client.get("/api/rules", params={"q": "employ SPOUSE"}).json()["rows"]
    expected = [text for text in project.rules()["rule"] if "worksAt" in text and "spouse" in text]
    assert sorted(row["rule"]["text"] for row in found) == sorted(expected) != []

    reply = client.get("/api/reviews/certificate", params={"target": "x", "reviewer": "a"})
    assert (reply.status_code, "no attempt" in reply.json()["detail"]) == (400, True)
    given = {"fact": ["a", "r", "b"], "verdict": "no", "reviewer": "x"}
    assert client.post("/api/verdicts", json=given).status_code == 422
    assert "/api/reviews/{kind}/answer" in client.get("/openapi.json").json()["paths"]


def test_an_upload_names_no_path_and_no_host(tmp_path):
    (secret := tmp_path / "secret.tsv").write_text("a\tr\tb\n")
    with client_of(tmp_path / "project") as client:
        for name in ("../a.tsv", str(secret), "..", "a\\b", "c:a", "a\0"):
            reply = client.put("/api/uploads", params={"upload": "u", "name": name}, content=b"a")
            assert reply.status_code == 422
        query = {"upload": "u", "name": "a.tsv", "job": "1"}
        too_long = {"Content-Length": str(2 * 10**9 + 1)}
        assert "2 GB" in client.put("/api/uploads", params=query, headers=too_long).json()["detail"]
        assert client.put("/api/uploads", params=query, content=b"a" * 2**21).status_code == 204

        with_query = {"graph": ["a.tsv"], "options": {"query": str(secret)}}
        assert client.post("/api/uploads/read", params=query, json=with_query).status_code == 422
        for _ in range(2):  # The second is a retry, and starts nothing.
            client.post("/api/uploads/load", params=query, json={"graph": [str(secret)]})
        other = client.post("/api/uploads/read", params=query | {"job": "2"}, json={})
        assert "Wait for that" in other.json()["detail"]
        while (job := client.get("/api/activity").json()["job"])["status"] == "running":
            time.sleep(0.1)
    assert "has not been uploaded" in job["error"]
    assert not (tmp_path / "project").exists()


def test_a_job_that_dies_is_reported():
    (jobs := Jobs()).start(job := Job(id="1", kind="mine"), partial(os._exit, 1))
    while job.status == "running":
        time.sleep(0.1)
    assert (job.status, "broke off" in job.error) == ("failed", True)
    jobs.require_idle()


def test_a_refused_retry_keeps_the_first_answer_and_a_correction_its_place(project, town):
    project.mine()
    client = client_of(project)
    client.post("/api/curation", json={"budget": 5})
    screen = client.get("/api/reviews/curate", params={"reviewer": "ann"}).json()
    subject, relation, wrong = fact = terms(screen)
    right = next(term for term in project.facts(relation)["object"] if term != wrong)
    given = {"fact": fact, "verdict": False, "reviewer": "ann", "seen": screen["seen"]}
    for remarks, status in (({"value": right}, 200),) * 2 + (({"source": "no URL"}, 400),):
        assert client.post("/api/reviews/curate/answer", json=given | remarks).status_code == status
        assert project.verdicts()["object", "verdict"].rows() == [(wrong, False), (right, True)]

    client.post("/api/verdicts", json=given | {"verdict": True})
    assert project.verdicts().drop("time").rows() == [(subject, relation, wrong, True, "ann")]
    assert project.last_budget().spent == 1
    client.post("/api/reviews/audit/undo", json=given)  # The fact is none of the audit's.
    assert project.verdicts().is_empty()


def test_an_attempt_that_is_discarded_elsewhere_asks_no_more(reviewed):
    client = client_of(kgvet.Project.open(reviewed.path))
    query = {"target": reviewed.certify(precision=0.8).certificate.id, "reviewer": "ann"}
    assert client.get("/api/reviews/certificate", params=query).json()["question"]
    reviewed.discard(query["target"])
    assert "no attempt" in client.get("/api/reviews/certificate", params=query).json()["detail"]


def test_looking_at_an_unstored_rule_changes_nothing(reviewed):
    client, before = client_of(reviewed), reviewed.revision()
    for path in ("rule", "rule/estimate", "rule/facts", "rule/acceptance"):
        query = {"rule": 'spouse(a, b) => livesIn(a, "city1")'}
        assert client.get(f"/api/{path}", params=query).status_code == 200
    assert reviewed.revision() == before
