"""The app in a real browser, against a real server."""

import csv
import re
import sqlite3
from pathlib import Path

import pytest
from playwright.sync_api import expect

import kgvet
from kgvet.web.report import write_report
from tests.conftest import Town

expect.set_options(timeout=90_000)


def press(page, key, answered=None):
    page.wait_for_timeout(320)  # Any sooner would be a double press.
    page.keyboard.press(key)
    if answered is not None:
        expect(page.locator("#answered")).to_have_text(re.compile(f"^{answered} answered"))


def asked(page):
    return page.locator(".sentence").inner_text()


def reviewing(page, server, project, town):
    page.goto(f"{server.address}#/review/rule/{project.add_rule(town.RULE).id}")
    expect(page.locator("#answered")).to_be_visible()


def test_a_rule_is_found_reviewed_by_keyboard_and_its_estimate_listed(page, serve, project, town):
    project.mine()
    page.goto(serve(project).address)
    page.get_by_role("searchbox").fill(project.rule(town.RULE).id)
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody")).to_contain_text(
        "if A has spouse C and C lives in B, then A lives in B"
    )
    page.locator("tbody").get_by_role("link").press("Enter")

    expect(page.locator(".path .asked")).to_contain_text("livesIn?")
    first = asked(page)
    assert "The model gave" not in page.inner_text("main")
    press(page, "y", 1)
    expect(page.locator(".recent")).to_contain_text("The model gave it")
    press(page, "n", 2)
    press(page, "u", 1)
    press(page, "u", 0)
    assert asked(page) == first
    press(page, "s", 1)
    press(page, "y", 2)
    assert project.verdicts()["verdict"].to_list() == [None, True]
    assert len(page.locator(".chart polyline").get_attribute("points").split()) == 3

    figure = page.inner_text(".figure")
    page.get_by_role("link", name="Rules", exact=True).click()
    expect(
        page.locator("tr", has_text="if A has spouse C and C lives in B, then A lives")
    ).to_contain_text(figure)
    page.get_by_role("button", name="At stake").click()
    most = (project.rules()["body_size"] - project.rules()["support"]).max()
    expect(page.locator("tbody tr").first).to_contain_text(f"+{most:,}")


def test_a_double_press_counts_once_and_a_failed_save_shows(page, serve, project, town):
    reviewing(page, server := serve(project), project, town)
    page.evaluate("""async () => {
        const press = (repeat) => document.body.dispatchEvent(
            new KeyboardEvent("keydown", {key: "y", bubbles: true, repeat}));
        press(false); press(false);
        const shown = new Promise((done) => new MutationObserver(done)
            .observe(document.querySelector(".recent"), {childList: true}));
        await shown;
        press(false);
        await new Promise((done) => setTimeout(done, 400));
        press(true);
    }""")
    press(page, "x", 1)
    assert len(project.verdicts()) == 1

    question = asked(page)
    with sqlite3.connect(project.path / "project.sqlite") as database:
        database.execute(
            "CREATE TRIGGER f BEFORE INSERT ON answers BEGIN SELECT RAISE(FAIL, 'disk full'); END"
        )
    press(page, "n")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Not saved.*disk full"))
    with database:
        database.execute("DROP TRIGGER f")
    server.kill()
    press(page, "n")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Not saved.*does not reply"))
    assert (asked(page), len(project.verdicts())) == (question, 1)

    server.start()
    press(page, "n", 2)
    expect(page.get_by_role("alert")).to_have_count(0)
    question = asked(page)
    page.reload()
    expect(page.locator(".sentence")).to_have_text(question)
    assert project.verdicts()["verdict"].to_list() == [True, False]


def test_a_rule_is_checked_as_it_is_typed_and_then_reviewed(page, serve, project, town):
    page.goto(serve(project).address)
    expect(page.get_by_text("No rules yet")).to_be_visible()
    page.get_by_text("Write your own rule").click()
    page.get_by_label("Rule text").fill("spuse(a, b) => spouse(b, a)")
    expect(page.locator(".notice")).to_contain_text("Did you mean spouse?")
    page.get_by_label("Rule text").fill(town.RULE)
    expect(page.get_by_text(f"{len(project.instances(town.RULE))} instances")).to_be_visible()
    page.get_by_role("button", name="Save and review").click()
    page.get_by_role("button", name="Yes").click()
    expect(page.locator("#answered")).to_contain_text("1 answered")
    assert project.rules()["rule"].to_list() == [town.RULE]


@pytest.mark.parametrize("town", [Town(couples=400)])
def test_results_are_overruled_certified_corrected_and_downloaded(page, serve, project, town):
    project.mine()
    town.answer(project.review(), 60)
    page.goto(f"{serve(project).address}#/results/predictions")
    row = page.locator("tbody tr").first
    row.get_by_text("Why?").click()
    expect(row).to_contain_text("because")
    row.get_by_role("button", name="No").click()
    expect(row).to_contain_text("Saved.")
    *fact, verdict, _, _ = project.verdicts().row(-1)
    assert verdict is False

    page.get_by_role("link", name="Verdicts").click()
    expect(page.get_by_text("of 61")).to_be_visible()
    row.get_by_role("button", name="Yes").click()
    expect(row).to_contain_text("Saved.")

    page.get_by_role("link", name="Patch").click()
    page.get_by_label("Precision").select_option("0.8")
    page.get_by_role("button", name="Certify").click()
    expect(page.locator("#answered")).to_be_visible()
    certification = project.certification(project.certificates()["id"].item())
    while certification.outcome.drawn < 3 or (
        certification.status == "open" and certification.outcome.progress < 0.9
    ):
        certification.answer(certification.ask(), True)
    page.reload()
    expect(page.locator("#answered")).to_be_visible()
    while certification.status == "open":
        press(page, "y", certification.answered + 1)
    expect(page.get_by_text("You can stop now: the set is certified")).to_be_visible()

    page.get_by_role("link", name="See the results").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    rows = list(csv.DictReader(Path(download.value.path()).read_text().splitlines()))
    assert {row["basis"] for row in rows} == {"confirmed", "certified"}
    assert fact in [[row["subject"], row["relation"], row["object"]] for row in rows]
    page.get_by_label("Format").select_option(label="QuickStatements")
    page.get_by_role("button", name="Download").click()
    (those := page.get_by_role("button", name="Download those")).wait_for()
    with page.expect_download(lambda each: "set-aside" in each.suggested_filename) as download:
        those.click()
    assert Path(download.value.path()).read_text().count("no Wikidata id") == len(rows)


@pytest.fixture
def hostile(tmp_path):
    markup = "<img src=x onerror=alert(1)><script>alert(1)</script>" + "W" * 90
    people = [f"javascript://%0Aalert({i})" for i in range(30)]
    facts = [(p, r, "https://example.org/x") for p in people for r in (markup, "P27")]
    texts = dict.fromkeys([*people, markup], markup)
    project = kgvet.Project.create(
        tmp_path / "<b>", facts[:-9:1] + facts[-8::2], names=texts, descriptions=texts
    )
    project.mine()
    project.import_verdicts([(people[-1], "P27", "https://example.org/x", True)], reviewer=markup)
    return project


def test_users_text_stays_text_and_every_page_fits_a_phone(page, serve, hostile, tmp_path):
    address = serve(hostile).address
    write_report(hostile, tmp_path / "report.html")
    page.set_viewport_size({"width": 360, "height": 740})
    page.on("dialog", lambda _: pytest.fail("a script ran"))
    pages = [
        "rules",
        "review/all",
        "audit",
        *(f"results/{t}" for t in ("predictions", "patch", "verdicts")),
    ]
    for url in [*(f"{address}#/{each}" for each in pages), (tmp_path / "report.html").as_uri()]:
        page.goto("about:blank")
        page.goto(url)
        expect(page.locator("main")).to_contain_text("<script>alert(1)</script>")
        assert page.locator("main img, main script").count() == 0
        links = page.locator("main a").evaluate_all(
            "links => links.map(a => a.getAttribute('href'))"
        )
        assert all(link.startswith(("#/", "https://example.org/")) for link in links)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, url


def test_a_refinement_is_proposed_and_kept(page, serve, tmp_path):
    facts = [(f"w{i}", "by", f"p{i}") for i in range(200)]
    facts += [(f"w{i}", "type", "series" if i % 2 else "film") for i in range(200)]
    project = kgvet.Project.create(
        tmp_path, facts, [(f"w{i}", "writer", f"p{i}") for i in range(0, 200, 4)]
    )
    review = project.review(project.add_rule("by(a, b) => writer(a, b)"))
    for _ in range(20):
        review.answer(question := review.ask(), int(question.subject[1:]) % 2 == 0)
    page.goto(f"{serve(project).address}#/results/refinements")
    expect(page.get_by_text("It keeps 100 instances and drops 100")).to_be_visible()
    page.get_by_role("button", name="Keep as a new rule").click()
    page.get_by_role("link", name="Review the new rule").click()
    expect(page.locator("#answered")).to_contain_text("of 100 facts")


def test_a_question_shows_its_sentence_as_text(page, serve, tmp_path):
    edge = {"subject": "a", "relation": "r", "object": "b", "sentence": "So <b>it</b> was told."}
    page.goto(f"{serve(kgvet.Project.create(tmp_path, [edge])).address}#/audit")
    expect(page.locator("main")).to_contain_text("sentence: So <b>it</b> was told.")
