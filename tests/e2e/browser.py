"""Debian's Chromium, with no network, driven by Playwright."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

from harness import need


@contextlib.contextmanager
def chromium():
    path = need(shutil.which("chromium"), "Chromium")
    # Only loopback resolves, so that the browser's own services reach nothing either.
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@contextlib.contextmanager
def tab(browser, **settings):
    """A tab in which any message, error or request for another file is a failure."""
    with browser.new_context(offline=True, **settings) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda r: r.is_navigation_request() or faults.append(r.url))
        try:
            yield page
        finally:
            assert not faults


def load(page, path):
    page.goto(path.as_uri())
    page.wait_for_selector("#page[data-shown]")
