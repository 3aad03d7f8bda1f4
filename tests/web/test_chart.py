"""The chart that every page uses, and the fixture that watches those pages."""

import re
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.async_api import expect

import spirits_tui.web
from spirits_tui.web.share.page import CHART_SCRIPTS
from tests.support.browser import PHONE, Visitors
from widgets import colours

pytestmark = pytest.mark.asyncio(loop_scope="session")

STATIC = Path(spirits_tui.web.__file__).with_name("static")
PRICE = {"label": "Price", "kind": "price", "values": [50, 80, None, 120, 60]}
# Counts the canvas's pixels that have exactly the given colour, such as "#000000".
COUNT_PIXELS = """colour => {
  const canvas = document.querySelector("canvas");
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  const wanted = parseInt(colour.slice(1) + "ff", 16);
  const view = new DataView(pixels.buffer);
  let count = 0;
  for (let offset = 0; offset < pixels.length; offset += 4) {
    if (view.getUint32(offset) === wanted) count += 1;
  }
  return count;
}"""


@pytest.fixture
def chart_file(tmp_path):
    def read(*names):
        return "\n".join((STATIC / name).read_text() for name in names)

    path = tmp_path / "chart.html"
    path.write_text(
        f"<!doctype html><meta charset=utf-8><style>{read('vendor/uPlot.min.css', 'theme.css')}"
        "</style><div id=chart style='height: 300px'></div>"
        f"<script>{read(*CHART_SCRIPTS)}\n"
        "const chart = SpiritsChart.create(document.querySelector('#chart'), "
        "{onPick: period => document.title = period});</script>"
    )
    return path


async def show(page, *lines, **data):
    await page.evaluate("data => chart.update(data)", {"periods": 5, "lines": list(lines)} | data)


async def wait_for_colour(page, colour):
    await page.wait_for_function(COUNT_PIXELS, arg=colour)


async def test_the_chart_follows_the_size_and_the_theme(open_page, chart_file):
    page = await open_page(chart_file, color_scheme="light")
    await show(page, PRICE)
    await wait_for_colour(page, colours.LIGHT.price)

    await page.emulate_media(color_scheme="dark")
    await wait_for_colour(page, colours.DARK.price)
    assert await page.evaluate(COUNT_PIXELS, colours.LIGHT.price) == 0
    await page.emulate_media(color_scheme="light")
    await wait_for_colour(page, colours.LIGHT.price)

    await page.set_viewport_size({"width": PHONE[0], "height": PHONE[1]})
    await expect(page.locator("canvas")).to_have_css("width", f"{PHONE[0]}px")
    await page.evaluate("chart.destroy()")
    await expect(page.locator("#chart > *")).to_have_count(0)


async def test_the_legend_gives_values_and_a_click_gives_its_period(open_page, chart_file):
    page = await open_page(chart_file)
    group = {"label": "<img src=x>", "kind": "group", "values": [1, 2.125]}
    await show(page, PRICE, group, cursor=2)
    legend = page.get_by_role("listitem")
    await expect(legend).to_have_text(["Period 2", "Price 80.00", "<img src=x> 2.12"])

    await page.locator(".u-over").click()
    await expect(page).to_have_title("3")
    await expect(legend).to_have_text(["Period 3", "Price", "<img src=x>"])


@pytest.mark.parametrize("log", [False, True])
async def test_odd_values_are_drawn(open_page, chart_file, log):
    page = await open_page(chart_file, color_scheme="light")
    for values in ([60], [60, 60], [0, 1e12, 5], [1e-9, 2e-9], [None, 7, None], [1e300, 1]):
        await show(page, PRICE | {"values": []}, log=log)
        await page.wait_for_function(f"!({COUNT_PIXELS})('{colours.LIGHT.price}')")
        await show(page, PRICE | {"values": values}, log=log)
        await wait_for_colour(page, colours.LIGHT.price)


async def test_the_pages_have_the_consoles_colours():
    stylesheet = (STATIC / "theme.css").read_text()
    seat_colours = [*colours.LIGHT.seats, *colours.DARK.seats]
    assert re.findall(r"--seat-\d+: (#\w+)", stylesheet) == seat_colours


@contextmanager
def serving(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


async def test_an_error_and_a_request_to_another_server_are_noticed(browser, tmp_path):
    visitors = Visitors(browser)
    with serving(tmp_path) as home_address, serving(tmp_path) as other_address:
        (tmp_path / "index.html").write_text(
            f"<img src=own.png><img src={other_address}a.png><script>throw Error('oops')</script>"
        )
        await visitors.open(home_address)
        await visitors.close()
    assert sorted(visitors.faults) == ["page error: oops", f"request to {other_address}a.png"]


async def test_volume_is_drawn_as_bars_and_a_quote_as_a_hollow_dot(open_page, chart_file):
    page = await open_page(chart_file)

    async def pixels(variable, data):
        await page.evaluate("data => chart.update(data)", {"periods": 5, "lines": [PRICE]} | data)
        await page.evaluate("new Promise(requestAnimationFrame)")
        style = f"getComputedStyle(document.body).getPropertyValue('{variable}').trim()"
        return await page.evaluate(COUNT_PIXELS, await page.evaluate(style))

    none, half, full = [
        await pixels("--faint", {"volume": {"values": [0, shares], "highest": 8}})
        for shares in (0, 4, 8)
    ]
    assert full - none == pytest.approx(2 * (half - none), rel=0.15) and half > none

    # Only the inside of a quote's dot has the colour of the surface.
    assert await pixels("--surface", {}) == 0
    assert await pixels("--surface", {"lines": [PRICE | {"quotes": [2]}], "cursor": 2}) > 0
    await expect(page.locator(".chart-legend")).to_contain_text("Price 80.00 ○")
