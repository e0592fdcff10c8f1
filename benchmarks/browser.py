"""Headless Chromium, for the report's benchmark and tests."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

_FLAGS = (
    *("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"),
    *("disable-background-networking", "disable-component-update", "disable-dev-shm-usage"),
    "host-resolver-rules=MAP * ~NOTFOUND",  # the page has to work offline
    *("window-size=1280,1150", "hide-scrollbars"),
)


def has_chromium() -> bool:
    return bool(shutil.which("chromium") and shutil.which("chromedriver"))


@contextmanager
def chromium() -> Iterator[webdriver.Chrome]:
    if not has_chromium():
        raise SystemExit("this needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*_FLAGS, *["no-sandbox"] * as_root):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def open_report(driver: webdriver.Chrome, page: Path) -> float:
    """Seconds from the start of loading until every chart is drawn and the search works."""
    driver.get(page.resolve().as_uri())
    ready = "return document.body.dataset.readyAfter"
    return int(WebDriverWait(driver, 60, 0.1).until(lambda _: driver.execute_script(ready))) / 1000
