"""A shared trading run in a real browser."""

import json

import pytest
from playwright.async_api import expect

from market.analysis.story.parent import fork_and_parent_earnings
from market.play.run import Run
from market.settings.changes import apply_assignments
from spirits_tui.web.share.page import replay_page
from tests.support.browser import PHONE
from tests.support.scripted import Scripted, finish, play

pytestmark = pytest.mark.asyncio(loop_scope="session")

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"> {{ 7*7 }}"
# In period 2 nothing crosses, and in period 3 one order is wild and the other seat holds.
BIDS = {1: (2, 15), 2: (1, 12), 3: (5000, 0.01)}
ASKS = {1: [("sell", 3, 14.2)], 2: [("sell", 1, 1_000_000)], 3: []}


async def played(folder):
    def buyer(seat, request):
        quantity, limit = BIDS[len(models.requests[seat])]
        orders = [{"side": "buy", "quantity": quantity, "limit": limit}]
        return json.dumps({"justification": MARKUP, "prediction": 14.5, "orders": orders})

    models = Scripted(buyer)
    seats = [{"model": "qwen3-14b", "label": "<b>x</b>"}, lambda seen, rng: ASKS[seen.period]]
    return await play(folder, models, game="trading", seats=seats, periods=3, dividends=0.7)


async def opened(open_page, folder, state, period):
    path = folder / "replay.html"
    path.write_text(replay_page(state), "utf-8")
    return await open_page(f"{path.as_uri()}#{period}", size=PHONE)


async def test_a_period_shows_its_orders_fills_holdings_and_curves(open_page, tmp_path):
    page = await opened(open_page, tmp_path, (await played(tmp_path)).state, 1)
    await expect(page.locator("#price-heading")).to_have_text("Price 14.60")
    await expect(page.locator("#chart .chart-legend")).to_contain_text("Volume 2")
    await expect(page.locator(".orders")).to_have_text(
        ["buy 2 at 15.00 filled", "sell 3 at 14.20 2 filled"]
    )
    await expect(page.locator("#seat-1 .words")).to_have_text(MARKUP)
    # (100 - 2 x 14.60) x 1.05 + 6 x 0.70, and that plus 6 x 14.60
    first_row = page.locator("#earnings tbody tr").first.locator("th, td")
    await expect(first_row).to_have_text(["1 <b>x</b>: qwen3-14b", "+2", "78.54", "6", "166.14"])
    await expect(page.locator("#curves .chart-legend")).to_contain_text("2 traded at 14.60")

    # The dot lies where demand ends, between the bid above it and the ask below it.
    measure = "node => (({ x, y, width, height }) => [x + width, y, y + height])(node.getBBox())"
    demand_end, bid, _ = await page.locator("#curves path.buy").evaluate(measure)
    _, _, ask = await page.locator("#curves path.sell").evaluate(measure)
    dot = page.locator("#curves circle.cleared")
    assert float(await dot.get_attribute("cx")) == pytest.approx(demand_end)
    assert float(await dot.get_attribute("cy")) == pytest.approx((bid + ask) / 2)

    await page.keyboard.press("ArrowRight")
    await expect(page.locator("#price-heading")).to_have_text("Quote 500006.00")
    await expect(page.locator("#curves circle.quoted-at")).to_be_visible()
    await page.keyboard.press("ArrowRight")
    await expect(page.locator("#seat-2 .orders")).to_have_text("hold")
    await expect(page.locator("#footnotes")).to_contain_text("at the buy-back of 14.00")
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    text = await page.locator("body").inner_text()
    assert not any(word in text for word in ("Cap on", "oints", "Hommes", "Bubble"))
    assert await page.locator("img").count() == 0


async def test_a_fork_is_ranked_by_wealth_beside_its_parent(open_page, tmp_path):
    seats = "7xrule:trend,7xrule:zero-intelligence"
    parent = await play(tmp_path, game="trading", seats=seats, cash=[50, 200], periods=6)
    fork = Run.fork(parent.path, 3, tmp_path)
    fork.change(apply_assignments(fork.state.settings, {"buyback": 30}, 3))
    state = (await finish(fork)).state
    wealth, parents_wealth = state.trades[-1].wealth, parent.state.trades[-1].wealth
    both = list(zip(wealth, parents_wealth, strict=True))
    assert list(fork_and_parent_earnings(state).values()) == both

    page = await opened(open_page, tmp_path, state, 6)
    best, in_parent = max(both)
    cells = page.locator("#ranking tbody tr").first.locator("td")
    await expect(cells).to_have_text(["1", f"{best:,.2f}", f"{best - in_parent:+,.2f}"])
    await expect(page.locator("#earnings tbody th")).to_have_text(
        ["7 × rule:trend", "7 × rule:zero-intelligence"]
    )
