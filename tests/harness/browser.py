"""The system's Chromium and, on request, a Firefox, driven by Playwright."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

# The first has no window of its own to draw, and so takes half the time.
CHROMIUM = next(filter(None, map(shutil.which, ["chromium-headless-shell", "chromium", "chromium-browser"])), None)
# The path of a stock Firefox. Playwright 1.60 drives Firefox 157; 1.66 sends it a command that it does not know.
FIREFOX = os.environ.get("DAGSPEC_FIREFOX")
_WITHOUT_NETWORK = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=_WITHOUT_NETWORK) as browser,
    ):
        yield browser


@contextmanager
def firefox():
    with (
        sync_playwright() as playwright,
        playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX) as browser,
    ):
        yield browser


BROWSERS = {"chromium": chromium, **({"firefox": firefox} if FIREFOX else {})}
