"""Real browsers, with pages that must raise no error and ask no other host for anything."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.dashboards import site_of
from support.programs import need_program

expect.set_options(timeout=60_000)

# Their own background traffic finds no host.
_CHROMIUM_OFFLINE = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
_FIREFOX_OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}


@contextmanager
def launched(name, downloads):
    options = {"executable_path": need_program(name), "downloads_path": downloads}
    with sync_playwright() as playwright:
        if name == "chromium":
            browser = playwright.chromium.launch(**options, args=_CHROMIUM_OFFLINE)
        else:  # this channel drives a stock Firefox, through WebDriver BiDi
            browser = playwright.firefox.launch(
                **options, channel="moz-firefox", firefox_user_prefs=_FIREFOX_OFFLINE
            )
        yield browser
        browser.close()


@contextmanager
def watched_page(browser):
    context = browser.new_context()
    page, faults, requests = context.new_page(), [], []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda said: said.type == "error" and faults.append(said.text))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    context.close()
    assert faults == []
    own = r"file:|data:|blob:|http://127\.0\.0\.1:"
    assert [url for url in requests if not re.match(own, url)] == []


def open_site(page, project, name="index.html"):
    page.goto(f"{site_of(project).as_uri()}/{name}")


def copied(page, name):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name=name).click()
    expect(page.get_by_role("button", name="Copied").last).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")
