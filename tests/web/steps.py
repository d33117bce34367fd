"""What a person does on a page, for the browser tests."""

import re
from pathlib import Path

from playwright.sync_api import expect

_IS_IDLE = "() => !document.querySelector('.busy, [aria-busy=true]')"


def visit(page, address, route):
    page.goto("about:blank")
    page.goto(f"{address}#/{route}")
    page.wait_for_selector("h1")
    page.wait_for_function(_IS_IDLE)


def read(page):
    page.wait_for_timeout(330)  # Any sooner, an answer is taken for a double press.


def press(page, key, answered=None):
    read(page)
    page.keyboard.press(key)
    if answered is not None:
        expect_answered(page, answered)


def expect_answered(page, count):
    expect(page.locator("#answered")).to_have_text(re.compile(f"^{count} answered"))


def asked(page):
    return triple(page.inner_text(".sentence"))


def triple(text):
    return re.match(r"(.*?)\s+–(.*?)→\s+(\S+)", text, re.DOTALL).groups()


def listed(page):
    return [triple(text) for text in page.locator("tbody td.main").all_inner_texts()]


def click(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def options(page, label):
    """Chooses each option of a list in turn, the first one last, and yields its value."""
    choice = page.get_by_label(label, exact=True)
    first, *others = choice.locator("option").evaluate_all("all => all.map(each => each.value)")
    for value in (*others, first):
        choice.select_option(value)
        page.wait_for_function(_IS_IDLE)
        yield value


def expect_rows(page, count):
    if count:
        expect(page.locator(".bar [role=status]").last).to_have_text(re.compile(f" of {count:,}$"))
    else:
        expect(page.locator(".empty")).to_be_visible()


def downloaded(page, button="Download"):
    with page.expect_download() as download:
        click(page, button)
    return Path(download.value.path()).read_bytes()


def pick(page, label, typed, name):
    page.get_by_role("combobox", name=label, exact=True).fill(typed)
    page.get_by_role("listbox", name=label, exact=True).get_by_text(name, exact=True).click()
