"""A signed-in browser behaves as on any site, though only the script can send the pass."""

import json
from pathlib import Path

from harness import BINARY, until
from playwright.sync_api import expect
from stage import PNG, Actor, submit


def test_open_signs_in_through_a_file_and_its_link_works_once(hub, browser):
    recorder = hub.home / "browser"
    recorder.write_text('#!/bin/sh\necho "$@" > "$0.got"\n')
    recorder.chmod(0o700)
    link = hub.run(["env", f"BROWSER={recorder}", f"HOME={hub.home}", BINARY, "open"]).strip()
    [page_file] = hub.home.glob("errandry-sign-in-*.html")
    page = browser.new_context().new_page()
    page.goto(page_file.as_uri(), wait_until="commit")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    assert page.url == f"{hub.url}/console/"
    late = browser.new_context().new_page()
    late.goto(link)
    expect(late.locator("main")).to_contain_text("This link has been used")


def test_a_reload_keeps_its_place_and_signing_out_empties_every_tab(hub, page, errors):
    Actor(hub, "alpha")
    task = submit(hub, to="alpha", input="\n".join(f"Line {number}" for number in range(200)))
    page.set_viewport_size({"width": 800, "height": 300})
    page.goto(f"tasks/{task['id']}")
    expect(page.locator("main")).to_contain_text("Line 199")
    page.evaluate("scrollTo(0, 150)")
    until(lambda: page.evaluate("history.state?.top") == 150)
    page.reload()
    expect(page.locator("main")).to_contain_text("Line 199")
    assert page.evaluate("scrollY") == 150

    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Agents").click(modifiers=["Control"])
    expect(opened.value.locator("#agent-alpha")).to_be_visible()
    page.get_by_role("link", name="Tasks", exact=True).click()
    expect(page.get_by_label("State")).to_be_visible()
    page.go_back()
    expect(page.locator("main")).to_contain_text("Line 199")

    page.get_by_role("button", name="Sign out").click()
    for tab in (page, opened.value):
        expect(tab.locator("main")).to_contain_text("This browser is not signed in.")
    assert page.evaluate("localStorage.length") == 0
    assert all("401" in error for error in errors)
    errors.clear()


def test_a_file_is_downloaded_by_its_link_and_by_its_address(hub, page):
    alpha = Actor(hub, "alpha")
    task = submit(hub, to="alpha", input="Draw")
    artifact = {"name": "map", "parts": [{"file": alpha.upload("map 1.png", "image/png", PNG)}]}
    alpha.report(alpha.claim(), "progress", artifact=artifact)
    page.goto(f"tasks/{task['id']}")
    link = page.get_by_role("link", name="map 1.png")
    expect(page.locator("main img")).to_have_js_property("naturalWidth", 1)

    with page.expect_download() as whole:
        page.get_by_role("link", name="JSON").click()
    assert json.loads(Path(whole.value.path()).read_text())["input"] == "Draw"
    for start in (link.click, lambda: page.goto(link.get_attribute("href"))):
        with page.expect_download() as got:
            start()
        assert (got.value.suggested_filename, Path(got.value.path()).read_bytes()) == ("map 1.png", PNG)
