"""A real Chromium that talks to nothing but the page it is sent to."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.tools import chromium_program

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    path = chromium_program()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()
