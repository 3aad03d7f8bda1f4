"""Opens pages in a real Chromium, and fails a test whose page has an error or asks elsewhere.

One browser serves all the tests of a process, so its tests run in the session's event loop:

    pytestmark = pytest.mark.asyncio(loop_scope="session")

    async def test_a_page(open_page):
        page = await open_page(address_or_path, size=PHONE, color_scheme="dark")
        await expect(page.get_by_role("heading")).to_have_text("Welcome")

Playwright's synchronous API cannot be used, since it would keep an event loop running through
every other test of the session.
"""

import os

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.support import PATIENCE
from tests.support.browser import CHROMIUM_FLAGS, Visitors, find_chromium

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="session")
def chromium_path():
    """Return the Chromium on the path. Without one, skip, or fail if REQUIRE_BROWSER is set."""
    path = find_chromium()
    if path:
        return path
    reason = (
        "The tests of pages need Chromium or Chrome. Install one, as with `apt install chromium` "
        "or `brew install --cask google-chrome`."
    )
    if os.environ.get("REQUIRE_BROWSER"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser(chromium_path):
    async with async_playwright() as playwright:
        chromium = await playwright.chromium.launch(
            executable_path=chromium_path, args=CHROMIUM_FLAGS
        )
        yield chromium
        await chromium.close()


@pytest_asyncio.fixture(loop_scope="session")
async def open_page(browser, request):
    """Yield `Visitors.open`, which opens an address or a file as a new visitor."""
    # In any other loop, the first call to the browser would wait for ever.
    marker = request.node.get_closest_marker("asyncio")
    assert marker and marker.kwargs.get("loop_scope") == "session", (
        'Give this file `pytestmark = pytest.mark.asyncio(loop_scope="session")`.'
    )
    visitors = Visitors(browser)
    yield visitors.open
    await visitors.close()
    assert visitors.faults == []
