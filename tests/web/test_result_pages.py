"""The patch, the predictions and the answers in a real browser; and what every page must do."""

import re

import pytest
from playwright.sync_api import expect

import kgvet
from kgvet.web.report import write_report
from tests.web.steps import click, downloaded, expect_rows, listed, options, press, visit

WIKIDATA = "https://www.wikidata.org/wiki/Property:P27"


def certified(project, precision=0.8):
    certification = project.certify(precision=precision)
    while question := certification.ask():
        certification.answer(question, True)
    assert certification.status == "certified"
    return certification


def test_answered_predictions_keep_their_places_so_that_none_is_skipped(page, app, reviewed):
    everything = set(reviewed.changes().select("subject", "relation", "object").rows())
    visit(page, app(reviewed), "results/predictions")
    seen = listed(page)
    (first := page.locator("tbody tr").first).get_by_text("Why?").click()
    expect(first).to_contain_text("For:")
    for at, name in enumerate(["Yes", "No", "Unsure"] * 3):
        click(row := page.locator("tbody tr").nth(at), name)
        expect(row).to_contain_text("Saved.")
    reviewed.decide("spouse(b, a) => spouse(a, b)", "off")
    assert reviewed.verdicts()["verdict"][-3:].to_list() == [True, False, None]
    while (onward := page.get_by_role("button", name="Next")).is_enabled():
        onward.click()
        expect(page.get_by_text(f"{len(seen) + 1} to ")).to_be_visible()
        seen += listed(page)
    assert sorted(seen) == sorted(everything)

    last = listed(page)
    page.reload()
    page.wait_for_selector("tbody")
    assert listed(page) == last
    click(page, "Previous")
    expect(page.locator("tbody tr")).to_have_count(25)
    page.goto(re.sub(r"offset=\d+", "offset=9000", page.url))
    expect(page.get_by_role("button", name="Next")).to_be_disabled()
    assert listed(page) == last
    page.goto(re.sub(r"listing=[\d-]+", "listing=forgotten", page.url))
    expect(page.get_by_text("starts from its first page")).to_be_visible()
    expect(page.get_by_role("button", name="Previous")).to_be_disabled()
    click(page, "Update the list")
    expect_rows(page, len(reviewed.changes()))


def test_predictions_are_filtered_and_certified_ones_are_marked(page, app, reviewed):
    certified(reviewed)
    visit(page, app(reviewed), "results/predictions")
    fact = ["subject", "relation", "object"]
    expect_rows(page, len(reviewed.changes().join(reviewed.patch(), fact, "anti")))
    page.get_by_label("In the patch").select_option("true")
    for action in options(page, "Change"):
        for share in options(page, "How sure"):
            expect_rows(page, len(reviewed.changes(float(share), removals=action == "remove")))
    in_patch = set(reviewed.patch().filter(basis="certified")[fact].rows())
    marked = page.locator("tbody").get_by_text("in the patch: certified")
    expect(marked).to_have_count(len(in_patch & set(listed(page))))
    assert marked.count()


def test_a_correction_says_what_it_did_to_the_patch(page, app, reviewed):
    certified(reviewed)
    reviewed.import_verdicts([(*reviewed.verdicts().row(0)[:3], None)], "bob")
    reviewed.import_verdicts([(*(row := reviewed.verdicts().row(1))[:3], not row[3])], "bob")
    visit(page, app(reviewed), "results/verdicts")
    verdicts = reviewed.verdicts()["verdict"].to_list()
    for only in options(page, "Answer"):
        verdict = {"yes": True, "no": False}.get(only)
        expect_rows(page, verdicts.count(verdict) if only else len(verdicts))
    for disputed in options(page, "Which"):
        expect_rows(page, 2 if disputed == "true" else len(verdicts))

    before = len(reviewed.patch())
    click(row := page.locator("tbody tr").nth(2), "No")
    expect(row).to_contain_text("left the patch")
    lost = before - len(reviewed.patch())
    assert lost > 1
    expect(row).to_contain_text(f"{lost} changes left the patch")
    expect(row.get_by_role("button", name="No")).to_have_attribute("aria-pressed", "true")


def test_the_patch_is_scoped_and_filtered_and_the_report_follows(page, app, reviewed):
    certified(reviewed)
    reviewed.import_verdicts([(*reviewed.facts().row(at), False) for at in range(3)])
    visit(page, app(reviewed), "results/patch")
    for threshold in options(page, "What the patch holds"):
        patch = reviewed.patch(float(threshold) if threshold else None)
        added = len(patch.filter(action="add"))
        expect(page.locator("#summary")).to_contain_text(f"adds {added} facts")
        expect_rows(page, len(patch))
        assert f"adds {added} missing" in downloaded(page, "Report for a colleague").decode()
    for label, column in (("Change", "action"), ("Basis", "basis")):
        for value in options(page, label):
            expect_rows(page, len(patch.filter(**{column: value}) if value else patch))


def test_each_claim_is_frozen_as_chosen_and_an_attempt_can_be_discarded(page, app, reviewed):
    claims = []
    page.on(
        "request", lambda sent: "certificates?" in sent.url and claims.append(sent.post_data_json)
    )
    page.route("**/certificates?*", lambda route: route.abort())
    visit(page, address := app(reviewed), "results/patch")
    page.get_by_text("Certify one set yourself").click()
    for removals in options(page, "What to certify"):
        for precision in options(page, "Precision"):
            click(page, "Certify")
            expect(page.get_by_role("alert")).to_be_visible()
            assert claims.pop() == {"precision": float(precision), "removals": removals == "true"}
    page.unroute("**/certificates?*")

    page.get_by_label("Precision").select_option("0.8")
    click(page, "Certify")
    page.wait_for_selector(".sentence")
    visit(page, address, "results/patch")
    expect(page.get_by_text("It puts nothing into the patch")).to_be_visible()
    assert "At least" not in downloaded(page, "Report for a colleague").decode()
    click(page, "Discard")
    expect(page.get_by_text("Not shown")).to_have_count(0)
    assert reviewed.certificates().is_empty()

    certification = reviewed.certify(precision=0.8)
    assert certification.certificate.attempt == 2
    while certification.outcome.progress < 0.9:
        certification.answer(certification.ask(), True)
    page.reload()
    page.get_by_role("link", name="Go on").click()
    page.wait_for_selector(".sentence")
    while certification.status == "open":
        press(page, "y", certification.answered + 1)
    expect(page.get_by_text("Certified: at least 80% of the set is right")).to_be_visible()
    with pytest.raises(kgvet.KgvetError, match="holds"):
        reviewed.discard(certification.certificate.id)


def test_the_report_lists_removals_however_many_additions_there_are(page, project, tmp_path):
    project.mine()
    new = [(f"x{i}", "worksAt", f"y{j}", True) for i in range(30) for j in range(20)]
    project.import_verdicts(new + [(*project.facts("spouse").row(at), False) for at in range(3)])
    write_report(project, tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".findings")).to_contain_text("adds 600 missing facts and removes 3 wrong")
    expect(page.locator("h2:text('Facts to remove') + table tbody tr")).to_have_count(3)
    unanswered = len(project.review().estimates().filter(answered=0))
    expect(page.get_by_text("not reviewed")).to_have_count(unanswered)
    assert unanswered


def test_a_slow_reply_shows_progress(page, app, project):
    visit(page, address := app(project), "")
    held = []
    page.route("**/rules?*", lambda route: held.append(route))
    page.goto(f"{address}#/rules")
    expect(page.locator("#waiting")).to_contain_text("Working")
    held[0].continue_()
    expect(page.locator("#waiting")).to_be_hidden()


def test_the_colours_switch_and_stay(page, app, project):
    visit(page, app(project), "")
    colour = "() => getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(colour)
    click(page, "Switch between light and dark")
    page.reload()
    assert page.evaluate(colour) != light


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
    project.curate()
    project.decide(f'"{markup}"(a, _) => P27(a, _)', "accepted")
    project.import_verdicts([(people[-1], "P27", "https://example.org/x", True)], reviewer=markup)
    return project


def test_every_page_has_its_title_keeps_text_as_text_and_fits_a_phone(page, app, hostile, tmp_path):
    address, rule = app(hostile), hostile.listing()["id"][0]
    write_report(hostile, tmp_path / "report.html")
    page.set_viewport_size({"width": 360, "height": 740})
    page.on("dialog", lambda _: pytest.fail("a script ran"))
    plain, titles = ("", "load", "results/refinements"), set()
    routes = [*plain, "curate", "rules", f"rule/{rule}", f"write/{rule}", "review/all", "audit"]
    routes += ["constraints", "violations", "results/predictions", "results/patch"]
    for route in [*routes, "results/verdicts", None]:
        if route is None:
            page.goto((tmp_path / "report.html").as_uri())
        else:
            visit(page, address, route)
        if route not in plain:
            expect(page.locator("main")).to_contain_text("<script>alert(1)</script>")
        assert page.locator("main img, main script").count() == 0
        links = page.locator("main a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
        assert all(link.startswith(("#/", "https://example.org/", WIKIDATA)) for link in links)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, route
        assert page.title() not in titles
        titles.add(page.title())
