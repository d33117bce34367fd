"""Answering questions in a real browser."""

import re
import sqlite3

import pytest
from playwright.sync_api import expect

import kgvet
from tests.web.steps import asked, click, expect_answered, options, pick, press, read, visit


@pytest.fixture
def route(project, town):
    return f"review/rule/{project.add_rule(town.RULE).id}"


def said(project):
    return [(row[:3], row[3], row[4]) for row in project.verdicts().iter_rows()]


def lose_next_reply(page, path):
    """The server carries out the request, and the page never hears of it."""

    def lose(route):
        route.fetch()
        route.abort()

    page.route(f"**/{path}?*", lose, times=1)


def test_keys_and_buttons_answer_and_undo(page, app, project, route):
    visit(page, app(project), route)
    first = asked(page)
    assert "The model gave" not in page.inner_text("main")
    press(page, "y", 1)
    expect(page.locator(".recent")).to_contain_text("The model gave it")
    press(page, "n", 2)
    press(page, "u", 1)
    press(page, "Backspace", 0)
    assert asked(page) == first
    for count, name in enumerate(("Yes", "No"), start=1):
        read(page)
        click(page, name)
        expect_answered(page, count)
    read(page)
    click(page, "Unsure")
    expect(page.locator("#answered")).to_have_text("2 answered: 1 yes, 1 no. 1 unsure.")
    assert project.verdicts()["verdict"].to_list() == [True, False, None]
    page.reload()
    click(page, "Undo")
    expect(page.locator("#answered")).to_have_text("2 answered: 1 yes, 1 no.")


def test_no_unread_question_is_answered(page, app, project, route):
    visit(page, app(project), route)
    read(page)
    page.get_by_role("button", name="Yes").dblclick()
    expect_answered(page, 1)
    press(page, "Space")
    press(page, "Enter")
    page.get_by_role("button", name="Yes").focus()
    for key, count in (("Enter", 2), ("y", 3)):
        for _ in range(3):  # Down again, with no up, is a held key.
            read(page)
            page.keyboard.down(key)
            expect_answered(page, count)
        page.keyboard.up(key)
    read(page)
    assert len(project.verdicts()) == 3


def test_an_undo_right_after_a_key_counts_and_keeps_to_its_screen(page, app, project, route):
    project.import_verdicts([(*project.facts().row(0), True)], "tester")
    visit(page, address := app(project), "audit")
    press(page, "Backspace")
    expect(page.get_by_text("There is nothing to undo on this screen")).to_be_visible()
    visit(page, address, route)
    press(page, "y")
    page.keyboard.press("u")
    expect(page.get_by_text("Undone:")).to_be_visible()
    assert len(project.verdicts()) == 1


def test_each_tab_keeps_its_own_name_and_undoes_its_own(context, app, project, route):
    address, ann, bob = app(project), context.new_page(), context.new_page()
    for page, name in ((ann, "ann"), (bob, "bob")):
        visit(page, address, "")
        page.fill("#reviewer", name)
        visit(page, address, route)
    assert asked(ann) != asked(bob)
    facts = [asked(bob)]
    press(bob, "n", 1)
    ann.reload()
    expect_answered(ann, 1)
    facts.append(asked(ann))
    press(ann, "y", 2)
    assert said(project) == [(facts[0], False, "bob"), (facts[1], True, "ann")]
    press(ann, "u", 1)
    press(ann, "u")
    expect(ann.get_by_text("nothing to undo")).to_be_visible()
    assert said(project) == [(facts[0], False, "bob")]


def test_a_retry_after_a_lost_reply_does_no_harm(page, app, project, route):
    visit(page, app(project), route)
    first = asked(page)
    press(page, "y", 1)
    second = asked(page)
    lose_next_reply(page, "answer")
    press(page, "y")
    expect(page.get_by_role("alert")).to_contain_text("Press again")
    page.reload()
    expect_answered(page, 2)
    press(page, "u", 1)
    assert (asked(page), said(project)) == (second, [(first, True, "tester")])

    lose_next_reply(page, "answer")
    press(page, "y")
    expect(page.get_by_role("alert")).to_contain_text("Press again")
    press(page, "n", 2)
    assert said(project) == [(first, True, "tester"), (second, False, "tester")]

    lose_next_reply(page, "undo")
    press(page, "u")
    expect(page.get_by_role("alert")).to_contain_text("Not undone")
    press(page, "u", 1)
    assert (asked(page), said(project)) == (second, [(first, True, "tester")])


def test_a_full_disk_and_a_killed_server_lose_nothing(page, serve, project, route):
    visit(page, (server := serve(project)).address, route)
    press(page, "y", 1)
    question = asked(page)
    with sqlite3.connect(project.path / "project.sqlite") as database:
        database.execute(
            "CREATE TRIGGER f BEFORE INSERT ON answers BEGIN SELECT RAISE(FAIL, 'disk full'); END"
        )
    press(page, "n")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Not saved.*disk full"))
    with database:
        database.execute("DROP TRIGGER f")
    press(page, "n", 2)

    def die_after_storing(route):
        route.fetch()
        server.kill()
        route.abort()

    page.route("**/undo?*", die_after_storing, times=1)
    press(page, "u")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Not undone.*does not reply"))
    server.start()
    press(page, "u", 1)
    assert (asked(page), project.verdicts()["verdict"].to_list()) == (question, [True])


def test_a_name_is_asked_for_and_changing_it_loses_nothing(page, app, project, monkeypatch):
    monkeypatch.delenv("KGVET_REVIEWER")
    visit(page, app(project), "audit")
    expect(page.locator("#reviewer")).to_have_value("")
    page.get_by_label("Your name", exact=True).fill("an")
    click(page, "Go on")
    fact = asked(page)
    press(page, "v")
    page.get_by_label("Note").fill("seen it")
    page.fill("#reviewer", "ann")
    click(page, "Yes")
    expect_answered(page, 1)
    assert said(project) == [(fact, True, "ann")]
    assert project.audit(reviewer="ann").own_answer(fact).context.note == "seen it"
    assert project.accuracy().confidence is not None
    assert asked(page) == project.audit(reviewer="ann").ask().fact


def test_an_audit_lists_its_errors_and_asks_doubts_again(page, app, project):
    visit(page, app(project), "audit")
    for relation in options(page, "What to audit"):
        title = f"How much of “{relation}”" if relation else "How much of the graph"
        expect(page.locator("aside h2").first).to_contain_text(title)
    doubts = []
    for count in range(1, 12):
        doubts.append(asked(page))
        press(page, "s")
        expect(page.locator("#answered")).to_have_text(f"0 answered: 0 yes, 0 no. {count} unsure.")
    assert "stop now" not in page.inner_text("main")

    click(page, "Ask again")
    expect(page.get_by_text("You were unsure of it before")).to_be_visible()
    assert asked(page) == doubts[0]
    press(page, "?")
    expect(page.locator(".sentence")).to_have_text(re.compile("{}.*{}.*{}$".format(*doubts[1])))
    press(page, "n", 1)
    assert asked(page) == doubts[2]
    expect(page.locator("#errors")).to_contain_text("1 error found{} –{}→ {}".format(*doubts[1]))
    page.get_by_role("link", name="See all removals").click()
    expect(page.locator("tbody tr")).to_have_count(1)


def test_a_curation_takes_a_right_value_and_drops_a_rule(page, app, reviewed):
    visit(page, app(reviewed), "")
    click(page, "Start curating")
    expect(page.locator("#outlook")).to_contain_text("300 more answers should bring it to about")
    expect(page.locator(".figure")).to_have_text(str(len(reviewed.patch())))

    rule = page.locator(".about .rule").get_attribute("title")
    lose_next_reply(page, "rule/status")
    press(page, "x")
    expect(page.get_by_role("alert")).to_be_visible()
    press(page, "x")
    expect(page.get_by_text("Switched off:")).to_be_visible()
    assert reviewed.rules(status="off")["rule"].to_list() == [rule]
    assert page.locator(".about .rule").get_attribute("title") != rule
    press(page, "u")
    expect(page.get_by_text("The rule is on again")).to_be_visible()
    assert reviewed.rules(status="off").is_empty()

    subject, relation, wrong = asked(page)
    right = next(term for term in reviewed.facts(relation)["object"] if term != wrong)
    press(page, "v")
    pick(page, "The right value", right.upper(), right)
    page.get_by_label("Source").fill("example.org")
    page.reload()
    expect(page.get_by_label("Source")).to_have_value("example.org")
    read(page)
    page.get_by_label("Source").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("A source is a URL")
    page.get_by_label("Source").fill("https://example.org/a")
    page.get_by_label("Source").press("Enter")
    expect_answered(page, 1)
    assert said(reviewed)[-2:] == [
        ((subject, relation, wrong), False, "tester"),
        ((subject, relation, right), True, "tester"),
    ]
    expect(page.get_by_label("Source")).to_have_value("")


def test_each_budget_and_precision_is_what_the_curation_gets(page, app, reviewed, large_town):
    address = app(reviewed)
    for budget, precision in ((100, 0.95), (600, 0.99), (300, 0.8), (100, 0.9)):
        visit(page, address, "")
        if is_under_way := reviewed.last_budget():
            page.get_by_text("Plan for another number").click()
        page.get_by_label("How many answers").select_option(str(budget))
        page.get_by_label("Precision").select_option(str(precision))
        click(page, "Start anew" if is_under_way else "Start curating")
        expect(page.locator("#answered")).to_contain_text(f"of the {budget} that you planned")
        assert reviewed.last_budget().settings.precision == precision
    large_town.answer(reviewed.curate(2, 0.97), 2)
    for _ in range(2):  # A reload begins no new budget.
        visit(page, address, "curate")
        expect(page.get_by_text("You have given the answers that you planned")).to_be_visible()
    click(page, "Curate some more")
    expect(page.locator("#answered")).to_contain_text("0 answered of the 300")
    assert reviewed.last_budget().settings.precision == 0.97
    reviewed.load(large_town.shown[1:])
    visit(page, address, "curate")
    expect(page.get_by_label("Precision")).to_have_value("0.97")
    assert reviewed.last_budget().is_stale


def test_all_rules_are_reviewed_in_plain_words(page, app, reviewed):
    visit(page, app(reviewed), "review/all")
    good = len(reviewed.review().estimates().filter(standing="good"))
    expect(page.locator("aside")).to_contain_text(re.compile(f"{good} rules? proved good"))
    press(page, "y", 61)


def test_a_held_back_change_is_resolved(page, app, project):
    project.import_verdicts([("x1", "livesIn", "Atlantis", True)])
    visit(page, app(project), "")
    expect(page.get_by_text("Held back: 1 fact with an unknown term")).to_be_visible()
    page.get_by_role("link", name="in the patch").click()
    page.get_by_role("link", name="Resolve").click()
    expect(page.locator(".about")).to_contain_text("The graph has no term Atlantis")
    press(page, "y")
    expect(page.get_by_text("There is nothing more to ask")).to_be_visible()
    assert project.patch()["object"].to_list() == ["Atlantis"]


def test_a_question_shows_its_sentence_as_text(page, app, tmp_path):
    edge = {"subject": "a", "relation": "r", "object": "b", "sentence": "So <b>it</b> was told."}
    visit(page, app(kgvet.Project.create(tmp_path, [edge])), "audit")
    expect(page.locator("main")).to_contain_text("sentence: So <b>it</b> was told.")
