"""Visitors to pages in a real browser, who note every error and every request to elsewhere."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit

from tests.support import PATIENCE

PHONE = (390, 844)
LAPTOP = (1366, 768)
PROJECTOR = (1920, 1080)
# Chromium logs these itself when a request is refused or a server is down, as some tests arrange.
NETWORK_MESSAGES = ("Failed to load resource", "WebSocket connection to")

CHROMIUM_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
# These keep Chromium from calling its makers' servers. Playwright adds the other such flags.
CHROMIUM_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)


def find_chromium():
    """Return the path of an installed Chromium or Chrome, or `None`."""
    for name in CHROMIUM_NAMES:
        path = shutil.which(name)
        if path:
            return path
    return None


def _place_of(address):
    """Return what an address belongs to: its host and port, or for a file, its path."""
    parts = urlsplit(address)
    return parts.path if parts.scheme == "file" else parts.netloc


class Visitors:
    """The visitors of one test. `faults` lists what has gone wrong on their pages."""

    def __init__(self, browser):
        self.browser = browser
        self.faults = []
        self._contexts = []

    async def open(self, address, size=LAPTOP, also_allowed=(), **options):
        """Open an address or a `Path` as a new visitor with empty storage, and return the page.

        The page may ask only that server or file, and those of the addresses in `also_allowed`.
        Any other request is blocked. `options` go to Playwright's `new_context`. For a second tab
        of the same visitor, use `page.context.new_page()`.
        """
        if isinstance(address, Path):
            address = address.as_uri()
        allowed_places = {_place_of(allowed) for allowed in (address, *also_allowed)}

        def is_elsewhere(url):
            return not url.startswith(("data:", "blob:")) and _place_of(url) not in allowed_places

        def note_request(request):
            if is_elsewhere(request.url):
                self.faults.append(f"request to {request.url}")

        width, height = size
        context = await self.browser.new_context(
            viewport={"width": width, "height": height}, **options
        )
        self._contexts.append(context)
        context.set_default_timeout(PATIENCE * 1000)
        context.on("request", note_request)
        context.on("page", lambda page: page.on("websocket", note_request))
        context.on("weberror", lambda error: self.faults.append(f"page error: {error.error}"))
        context.on("console", self._note_console_error)
        await context.route(is_elsewhere, lambda route: route.abort())

        page = await context.new_page()
        await page.goto(address)
        return page

    def _note_console_error(self, message):
        # What a page's own policy blocks never becomes a request, and shows only in the console.
        if message.type == "error" and not message.text.startswith(NETWORK_MESSAGES):
            self.faults.append(message.text)

    async def close(self):
        for context in self._contexts:
            await context.close()
