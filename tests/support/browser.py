"""Real Chromium, with pages that must raise no error and ask no other host for anything."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.programs import need_program

expect.set_options(timeout=60_000)


@contextmanager
def launched():
    program = need_program("chromium")
    # Its own background traffic finds no host.
    offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=offline)
        yield browser
        browser.close()


@contextmanager
def watched_page(browser):
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, faults, requests = context.new_page(), [], []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda said: said.type == "error" and faults.append(said.text))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    context.close()
    assert faults == []
    assert [url for url in requests if not re.match(r"file:|data:|http://127\.0\.0\.1:", url)] == []


def copied(page, name):
    page.get_by_role("button", name=name).click()
    expect(page.get_by_role("button", name="Copied").last).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")
