"""Finding, reading, writing and deciding on rules in a real browser."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

import kgvet
from tests.web.steps import (
    click,
    expect_answered,
    expect_rows,
    listed,
    options,
    pick,
    press,
    visit,
)

SENTENCE = "if A –spouse→ C and C –livesIn→ B, then A –livesIn→ B"
ONE_HOME = "livesIn(a, b) => at most 1 b"


def shown_rules(page):
    return page.locator("tbody a > .rule").evaluate_all("all => all.map(each => each.title)")


def test_the_list_is_searched_filtered_and_sorted_and_the_address_keeps_that(page, app, reviewed):
    reviewed.decide(reviewed.add_rule("spouse(a, b) => worksAt(a, b)"), "off")
    reviewed.decide("spouse(b, a) => spouse(a, b)", "accepted")
    visit(page, app(reviewed), "rules?sort=confidence")
    rules = reviewed.rules(constraints=False)
    for label in ("status", "origin"):
        for value in options(page, label.capitalize()):
            expect_rows(page, len(rules.filter(**{label: value}) if value else rules))

    stakes = dict(reviewed.listing()["rule", "at_stake"].rows())
    numbers = dict(reviewed.listing()["rule", "number"].rows())
    holds = dict(rules["rule", "confidence"].rows())
    is_off = {text: -1000 * (status == "off") for text, status in rules["rule", "status"].rows()}
    for heading, key in (("Rule", lambda r: is_off[r] - numbers[r]), ("Holds", holds.get)):
        click(page, heading)
        page.wait_for_selector("[aria-busy=false]")
        assert shown_rules(page) == sorted(shown_rules(page), key=key, reverse=True)
    click(page, "Really right")
    expect(page.locator("th[aria-sort]")).to_contain_text("Really right")
    shares = [int(text.strip("<>%")) for text in page.locator(".estimate b").all_inner_texts()]
    assert len(shares) > 1
    assert shares[0] == max(shares)
    for order in ("descending", "ascending"):
        page.get_by_role("button", name="Would").click()
        expect(page.locator("th:has([data-key=at_stake])")).to_have_attribute("aria-sort", order)
    assert shown_rules(page) == sorted(shown_rules(page), key=stakes.get)

    page.get_by_role("searchbox").fill("if A –spouse→ C and lives in")
    expect_rows(page, sum("spouse" in r and "livesIn" in r and "c" in r for r in rules["rule"]))
    before, title = shown_rules(page), page.title()
    page.locator("tbody a").first.click()
    expect(page.get_by_role("link", name="Edit a copy")).to_be_visible()
    assert page.title() != title
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(page.locator("th:has([data-key=at_stake])")).to_have_attribute(
            "aria-sort", "ascending"
        )
        expect(page.get_by_role("searchbox")).to_have_value("if A –spouse→ C and lives in")
        assert shown_rules(page) == before


def test_a_rules_page_shows_its_facts_and_takes_each_decision(page, app, reviewed, town):
    visit(page, app(reviewed), f"rule/{quote(town.RULE)}")
    expect(page.locator("h1")).to_have_text(SENTENCE)
    new = reviewed.instances(town.RULE).filter(known=False).drop("known")
    for in_patch in options(page, "In the patch"):
        left = new if in_patch == "true" else new.join(reviewed.patch(), new.columns, "anti")
        expect_rows(page, len(left))
    assert set(listed(page)) <= set(new.rows())
    expect(page.locator("tbody tr").first).to_contain_text("because")
    estimate = reviewed.review(town.RULE).estimate().confidence
    expect(page.locator(".tiles")).to_contain_text(f"{estimate:.0%}really right")

    click(page, "Accept…")
    entailed = len(reviewed.preview(town.RULE).entailed)
    expect(page.get_by_text(f"adds {entailed} facts to the patch")).to_be_visible()
    click(page, "Cancel")
    for buttons, status in (
        (("Accept…", "Accept it"), "accepted"),
        (("No longer accept",), "open"),
        (("Switch off",), "off"),
        (("Switch on",), "open"),
    ):
        for name in buttons:
            click(page, name)
        expect(page.locator(f"p > .tag.{status}")).to_be_visible()
        assert reviewed.rules().filter(rule=town.RULE)["status"].item() == status
    page.get_by_role("link", name="Review", exact=True).click()
    page.wait_for_selector(".sentence")
    press(page, "x")
    expect(page.locator("p > .tag.off")).to_be_visible()


def test_a_constraint_is_accepted_and_its_violations_are_judged(page, app, project, town):
    homes = [(f"x{i}", "livesIn", "Rome") for i in range(6)]
    project.load(town.shown + homes[:3])
    project.add_rule(ONE_HOME)
    project.load(town.shown + homes)
    visit(page, app(project), "constraints")
    click(page, "Accept…")
    click(page, "Accept it")
    expect(page.locator(".tag.accepted")).to_be_visible()
    for value in options(page, "Status"):
        expect_rows(page, int(value in ("", "accepted")))
    page.get_by_role("link", name="Violations").click()
    found = project.check()
    assert 0 < found["new"].sum() < len(found)
    page.wait_for_selector("tbody")
    for only_new in options(page, "Which"):
        expect_rows(page, found["new"].sum() if only_new == "true" else len(found))
    click(row := page.locator("tbody tr").first, "No")
    expect(row).to_contain_text("1 change entered the patch")
    assert project.patch().row(0)[:4] == (*listed(page)[0], "remove")


def test_a_rule_is_written_by_name_and_saved_as_it_is_shown(page, app, project, town):
    project.load(names={"spouse": "Ehegattin", "livesIn": "wohnt in", "city1": "Lomé"})
    visit(page, app(project), "write")
    pick(page, "Condition 1: relation", "ehe", "Ehegattin")
    expect(page.locator("#preview li").first).to_contain_text("–Ehegattin→")
    page.get_by_role("combobox", name="Condition 1: object").fill("c")
    click(page, "Add a condition")
    pick(page, "Condition 2: relation", "wohnt", "wohnt in")
    pick(page, "Conclusion: relation", "in", "wohnt in")
    expect(page.locator("#preview")).to_contain_text("no condition says what B is")
    box = page.get_by_role("combobox", name="Condition 2: object")
    box.fill("lome")
    expect(page.get_by_role("option", name="Lomé")).to_be_visible()
    box.press("ArrowDown")
    box.press("Enter")
    pick(page, "Conclusion: object", "lome", "Lomé")
    text = 'spouse(a, c) & livesIn(c, "city1") => livesIn(a, "city1")'
    instances, known = project.count(text)
    expect(page.locator("#preview")).to_contain_text(f"It gives {instances} facts: the graph has")
    expect(page.locator("#preview li").first).to_contain_text("because")

    page.get_by_label("Conclusion", exact=True).select_option("true")
    expect(page.locator("#preview")).to_contain_text(f"adds nothing. The graph has {known} facts")
    page.get_by_label("Conclusion", exact=True).select_option("false")
    page.get_by_label("Condition 2", exact=True).select_option("true")
    expect(page.locator("#preview .rule")).to_contain_text("unless")
    page.reload()
    page.fill("#reviewer", "ann")
    expect(page.locator("#preview .rule")).to_contain_text("unless")
    page.get_by_role("button", name="Remove").last.click()
    click(page, "Save")
    expect(page.locator("h1")).to_contain_text("then A –wohnt in→ Lomé")
    assert project.rules()["rule"].to_list() == [
        str(project.rule('spouse(a, c) => livesIn(a, "city1")'))
    ]


def test_a_rule_as_text_is_explained_and_its_last_edit_is_saved(page, app, reviewed, town):
    visit(page, app(reviewed), "write")
    click(page, "Start from an example")
    expect(page.locator("#preview li").first).to_be_visible()
    click(page, "Write it as text")
    expect(box := page.get_by_label("Rule text")).to_have_value(reviewed.listing()["rule"][0])
    click(page, "Clear")
    for text, words in (
        ("spuse(a, b) => spouse(b, a)", "Did you mean spouse?"),
        ("lives in(a, b) => spouse(b, a)", "Put a name of several words in quotes"),
        (ONE_HOME, "may have no other"),
    ):
        box.fill(text)
        expect(page.locator("#preview")).to_contain_text(words)
    click(page, "Choose by name")
    expect(page.get_by_role("alert")).to_contain_text("Only text can express")
    box.fill(last := "spouse(a, c) & worksAt(c, b) => livesIn(a, b)")
    click(page, "Save and review")
    expect_answered(page, 0)
    assert reviewed.rules(origin="written")["rule"].to_list() == [last]

    visit(page, page.url.split("#")[0], f"rule/{quote(town.RULE)}")
    page.get_by_role("link", name="Edit a copy").click()
    expect(page.get_by_role("combobox", name="Condition 2: relation")).to_have_value("livesIn")


@pytest.mark.parametrize("on_its_page", [False, True])
def test_the_refinement_that_is_shown_is_the_one_that_is_kept(page, app, tmp_path, on_its_page):
    facts = [(f"w{i}", "by", f"p{i}") for i in range(200)]
    facts += [(f"w{i}", "type", "series" if i % 2 else "film") for i in range(200)]
    facts += [(f"w{i}", "writer", f"p{i}") for i in range(0, 200, 4)]
    project = kgvet.Project.create(tmp_path, facts)
    review = project.review(rule := project.add_rule("by(a, b) => writer(a, b)"))
    for _ in range(20):
        review.answer(question := review.ask(), int(question.subject[1:]) % 2 == 0)
    visit(page, app(project), f"rule/{rule.id}" if on_its_page else "results/refinements")
    if on_its_page:
        click(page, "Refine")
    expect(page.get_by_text("It keeps 100 facts and drops 100")).to_be_visible()
    shown = page.locator(".card .rule").last.get_attribute("title")
    while review.undo():  # A new search would now find another rule, or none.
        pass
    click(page, "Keep as a new rule")
    page.get_by_role("link", name="Open the new rule").click()
    expect(page.get_by_text("Refined from another rule")).to_be_visible()
    assert project.rules(origin="refined")["rule", "improves"].rows() == [(shown, str(rule))]
