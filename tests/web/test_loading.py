"""From a dropped file to a project, in a real browser."""

import os
import random
import shutil
import time

import pytest
from marionette_driver import By, Wait
from marionette_driver.errors import NoSuchElementException, StaleElementException
from marionette_driver.marionette import Marionette
from playwright.sync_api import expect

import kgvet
from tests.web.steps import click, downloaded, options, press, visit

LOAD = "Load it, and find the rules"


def written(path, facts, separator="\t"):
    path.write_text("".join(separator.join(fact) + "\n" for fact in facts))
    return path


def drop(page, path):
    page.evaluate(
        """([name, text]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], name));
            document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        }""",
        [path.name, path.read_text()],
    )


def test_with_a_token_a_file_becomes_a_patch_and_then_the_next_dump_comes(
    page, serve, town, tmp_path, monkeypatch
):
    monkeypatch.setenv("KGVET_TOKEN", "0123456789abcdef")
    address = serve(path := tmp_path / "project").address
    assert page.goto(address.split("?")[0]).status == 401
    page.goto(address)
    page.wait_for_selector(".drop")
    drop(page, written(tmp_path / "town.tsv", town.shown))
    expect(page.locator("main")).to_contain_text(f"{len(town.shown)} facts")
    expect(page.locator("tbody tr")).to_have_count(3)
    names = written(tmp_path / "de.csv", [("livesIn", "wohnt in")], ",")
    page.get_by_label("Add a file of names").set_input_files(names)
    expect(page.locator("tbody")).to_contain_text("–wohnt in→")
    assert not path.exists()
    page.reload()
    click(page, LOAD)

    click(page, "Start curating")
    page.get_by_label("Your name", exact=True).fill("ann")
    page.keyboard.press("Enter")
    page.wait_for_selector(".sentence")
    press(page, "y", 1)
    page.get_by_role("link", name="See the patch").click()
    page.get_by_label("Format").select_option("tsv")
    fact = tuple(downloaded(page).decode().splitlines()[1].split("\t")[:3])
    project = kgvet.Project.open(path)
    assert project.verdicts().drop("time").rows() == [(*fact, True, "ann")]

    page.get_by_role("link", name="Home").click()
    page.get_by_role("link", name="Load the next dump").click()
    page.get_by_label("Choose files").set_input_files(
        written(tmp_path / "next.tsv", [*town.shown[2:], fact])
    )
    expect(page.locator("main")).to_contain_text("it has 1 new fact and lacks 2")
    assert "altogether" not in page.inner_text("main")
    subset = written(tmp_path / "part.tsv", [each for each in town.shown if each[1] != "livesIn"])
    page.get_by_label("Choose other files").set_input_files(subset)
    expect(page.locator("main")).to_contain_text("It lacks 1 relation altogether: wohnt in.")
    page.get_by_label("Choose other files").set_input_files(tmp_path / "next.tsv")
    expect(page.locator("main")).to_contain_text("it has 1 new fact and lacks 2")
    click(page, LOAD)
    expect(page.locator(".tiles").first).to_contain_text(f"{len(town.shown) - 1}facts")
    expect(page.get_by_role("button", name="Start curating")).to_be_visible()
    assert project.is_mined()
    assert (len(project.verdicts()), len(project.patch())) == (1, 0)
    assert project.names().name("livesIn") == "wohnt in"


def test_a_refused_file_is_mended_by_its_option_and_another_graph_is_told(
    page, app, project, tmp_path
):
    project.import_verdicts([(*project.facts().row(0), True)])
    visit(page, app(project), "load")
    (file := tmp_path / "old.csv").write_bytes("Lomé,in,Togo\nOslo,in,Norge\n".encode("cp1252"))
    page.get_by_label("Choose files").set_input_files(file)
    expect(alert := page.get_by_role("alert")).to_contain_text("“Encoding”")
    assert "kgvet-" not in alert.inner_text()
    page.get_by_label("Encoding").fill("cp1252")
    click(page, "Read again")
    expect(page.locator("main")).to_contain_text("This looks like another graph")
    click(page, "Start afresh with it")
    click(page, "Replace the graph, and find the rules")
    expect(page.locator(".tiles").first).to_contain_text("2facts")
    assert "Lomé" in project.facts()["subject"]
    assert len(kgvet.Project.open(project.path / "replaced-1").verdicts()) == 1


def test_every_role_and_option_reaches_the_server(page, app, project, tmp_path):
    sent = []
    page.route(
        "**/read?*", lambda route: (sent.append(route.request.post_data_json), route.abort())
    )

    def intake():
        sent.clear()
        click(page, "Read again")
        expect(page.get_by_role("alert")).to_be_visible()
        return sent[0]

    visit(page, app(project), "load")
    page.get_by_label("Choose files").set_input_files(written(tmp_path / "a.tsv", ["arb"]))
    expect(page.get_by_role("alert")).to_be_visible()
    for role in options(page, "What a.tsv holds"):
        roles = [name for name, files in intake().items() if files and "a.tsv" in files]
        assert roles == [role] * (role != "unused")
    page.get_by_text("How to read them").click()
    for label in ("Layout", "Format", "Skip bad lines"):
        name = label.lower().replace(" ", "_")
        for value in options(page, label):
            assert intake()["options"].get(name, "") == value
            kgvet.settings.ReadSettings.of({name: True if value == "true" else value or None})
    for box in page.locator(".fields input").all():
        box.fill("x")
    typed = dict.fromkeys(("columns", "relation", "name_column", "language", "encoding"), "x")
    assert intake()["options"] == typed


def test_mining_shows_progress_is_cancelled_and_starts_again(page, app, tmp_path):
    rng = random.Random(0)
    ends = [f"e{number}" for number in range(2000)]
    facts = [(rng.choice(ends), f"r{rng.randrange(40)}", rng.choice(ends)) for _ in range(150_000)]
    project = kgvet.Project.create(tmp_path / "project", facts)
    visit(page, app(project), "")
    click(page, "Find the rules")
    expect(page.get_by_role("progressbar", name="Mining")).to_be_visible()
    page.reload()
    click(page, "Cancel")
    expect(page.get_by_role("alert")).to_contain_text("Cancelled")
    assert len(project.facts()) == len(set(facts))

    project.load(facts[:50], replace=True)
    click(page, "Find the rules")
    expect(page.get_by_role("heading", name="Next: find the rules")).to_have_count(0)
    assert project.status()["rules"]


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Firefox is not installed")
    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    log = str(tmp_path / "firefox.log")
    browser = Marionette(bin=program, headless=True, port=0, gecko_log=log, prefs=prefs)
    browser.start_session()
    yield browser
    browser.delete_session()
    browser.cleanup()


def test_the_main_path_runs_in_firefox(firefox, app, town, tmp_path):
    wait = Wait(firefox, 90, ignored_exceptions=(NoSuchElementException, StaleElementException))

    def find(path):
        return wait.until(lambda _: firefox.find_element(By.XPATH, path))

    firefox.navigate(app(tmp_path / "project"))
    find("//input[@type='file']").send_keys(str(written(tmp_path / "town.tsv", town.shown)))
    find(f"//button[.='{LOAD}']").click()
    find("//button[.='Start curating']").click()
    for count, key in enumerate("yny"):
        find(f"//*[@id='answered'][starts-with(., '{count} answered')]")
        time.sleep(0.35)
        firefox.actions.sequence("key", "keys").key_down(key).key_up(key).perform()
    find("//*[@id='answered'][starts-with(., '3 answered')]")
    find("//a[.='See the patch']").click()
    find("//option[@value='tsv']").click()
    find("//button[.='Download']").click()
    file, project = tmp_path / "patch.tsv", kgvet.Project.open(tmp_path / "project")
    wait.until(lambda _: file.exists() and file.stat().st_size)
    assert file.read_bytes() == project.render("tsv").data
    assert project.verdicts()["verdict"].to_list() == [True, False, True]
