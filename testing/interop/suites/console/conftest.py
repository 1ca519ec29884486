"""A real Chromium, in which any error of a page fails the test."""

import json
import shutil
from collections.abc import Callable, Iterator

import pytest
from harness import BINARY, PATIENCE_SECONDS, Hub
from playwright.sync_api import Browser, Page, Playwright, expect, sync_playwright

expect.set_options(timeout=PATIENCE_SECONDS * 1000 / 4)


@pytest.fixture(scope="module")
def driver() -> Iterator[Playwright]:
    """It keeps an event loop running on this thread, so it must be gone before a test of another suite starts one."""
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture
def errors() -> Iterator[list[str]]:
    """What pages have logged as errors. A test that expects one takes it out."""
    logged: list[str] = []
    yield logged
    assert logged == []


@pytest.fixture
def browser(driver: Playwright, hub: Hub, errors: list[str]) -> Iterator[Browser]:
    """One for each test, which closes before the hub stops and before the errors are counted.

    Never close a context or a tab by itself. Chromium forgets to close a tab that arrives at a new page at that
    moment, and Playwright then waits with no limit. A whole browser is killed if it does not close.
    """
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need `chromium` on the PATH"
    only_this_machine = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    with driver.chromium.launch(executable_path=chromium, args=[only_this_machine, "--no-proxy-server"]) as launched:
        yield launched


@pytest.fixture
def sign_in(browser: Browser, hub: Hub, errors: list[str]) -> Callable[..., Page]:
    """Opens the link that `errandry open` prints with the given flags, in a profile of its own."""

    def open_console(*flags: str, url: str = hub.url, **settings: object) -> Page:
        context = browser.new_context(base_url=f"{url}/console/", **settings)
        context.set_default_timeout(PATIENCE_SECONDS * 1000 / 4)
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(url + json.loads(hub.run([BINARY, "open", "--json", *flags]))["path"])
        page.wait_for_url(f"{url}/console/")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        return page

    return open_console


@pytest.fixture
def page(sign_in: Callable[..., Page]) -> Page:
    return sign_in()
