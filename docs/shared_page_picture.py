"""Takes docs/images/shared-page.png in Chromium. `make screenshots` runs it."""

import os
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from spirits_tui import api
from tests.support.browser import CHROMIUM_FLAGS, find_chromium

PICTURE = Path(__file__).with_name("images") / "shared-page.png"


def take_picture(page_file: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 910}, color_scheme="light")
        page.goto(f"{page_file.as_uri()}#12")
        page.wait_for_selector("canvas")
        page.screenshot(path=PICTURE)
        browser.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SPIRITS_HOME"] = folder
        take_picture(api.share_run("smollm3-bubble", Path(folder) / "replay.html"))
