"""A class that trades, in Chromium: a phone, the projector and the host's page."""

import pytest
from playwright.async_api import expect

from tests.support.browser import PROJECTOR
from tests.support.classroom import as_sent, people_in
from tests.support.hosted_class import HostedClass, call, give_name, token_of

pytestmark = pytest.mark.asyncio(loop_scope="session")

SMALL_PHONE = (360, 640)
MARKET = ("trading", "--seats", "2xhuman", "--set", "dividends=[1]", "--set", "buyback=20")
TERMS = ("--timeout", 3000, "--rate", "1/100", "--fee", 2, "--currency", "EUR")


async def join(page, name):
    await give_name(page, name)
    await page.locator("#instructions > button").click()
    for choice in ("The period's price", "It lapses", "How much money"):
        await page.get_by_role("radio", name=choice).check()
    await page.locator("#take-seat").click()


async def until_asked(page, period):
    label = page.locator("#forecast-label")
    await expect(label).to_have_text(f"Your forecast of the price in period {period}")
    await expect(label).to_be_visible()


async def type_answer(page, forecast, *orders):
    await page.locator("#forecast").fill(forecast)
    while await page.locator(".order").count():
        await page.get_by_label("Remove this order").first.click()
    for side, quantity, limit in orders:
        await page.locator(f"#add-{side}").click()
        await page.keyboard.type(quantity)
        await page.keyboard.press("Enter")
        await page.keyboard.type(limit)
        await page.keyboard.press("Enter")


async def trade_by_program(hosted, token, period, *orders):
    async with hosted.client() as client:
        answer = {"period": period, "forecasts": [15], "orders": as_sent(*orders), "message": "Hi"}
        await call(client, "api/answer", token, **answer)


async def join_by_program(hosted, name):
    async with hosted.client() as client:
        return (await call(client, "api/join", name=name))["token"]


async def test_a_class_trades_through_a_reload_a_missed_deadline_and_a_crash(open_page, tmp_path):
    with HostedClass(tmp_path / "class", *MARKET, "--periods", 4, *TERMS) as hosted:
        projector = await open_page(hosted.projector_url, PROJECTOR)
        host = await open_page(hosted.host_url)
        ann = await open_page(hosted.url, SMALL_PHONE)
        await join(ann, "Ann")
        await expect(ann.locator("#lobby")).to_be_visible()
        await expect(ann.locator("#reread")).to_contain_text("€10.00 for every 1000.00 of your")
        bob = await join_by_program(hosted, "Bob")

        await until_asked(ann, 1)
        await type_answer(ann, "16", ("buy", "3", "16,5"), ("sell", "1", "30"))
        await expect(ann.locator("#entry-note")).to_have_text("At most, you pay 49.50 and sell 1.")
        await ann.locator("#send").click()
        sent = "Sent: Buy 3 at up to 16.50; Sell 1 at 30.00 or more"
        await expect(ann.locator("#entry-note")).to_have_text(sent)
        await ann.reload()
        await expect(ann.locator("#entry-note")).to_have_text(sent)
        await trade_by_program(hosted, bob, 1, ("sell", 2, 15.5))

        await until_asked(ann, 2)
        await expect(ann.locator("#holding p")).to_have_text(["Cash 77.40", "Shares 6"])
        await expect(ann.locator("#last-turn li")).to_have_text(
            [
                "Buy 3 at up to 16.50: you bought 2 at 16.00.",
                "Sell 1 at 30.00 or more: no trade.",
                "Dividends +6.00, interest +3.40.",
            ]
        )

        # Period 2: the host stops waiting while Ann is typing.
        await type_answer(ann, "17", ("sell", "2", "18"))
        await trade_by_program(hosted, bob, 2, ("buy", 1, 12))
        await host.get_by_role("button", name="Make hold: Ann").click()
        await until_asked(ann, 3)
        await expect(ann.locator("#last-turn")).to_contain_text("period 2, so you held")
        await expect(ann.locator("#last-price-label")).to_have_text("Quote in period 2")
        await expect(projector.locator("#group-prices b")).to_have_text("○ 12.00")
        await expect(host.locator(".progress")).to_contain_text("Quote 12.00")

        # Period 3: what she typed is sent only once she confirms it, and outlives the server.
        hosted.kill()
        await ann.locator("#send").click()
        await expect(ann.get_by_role("alertdialog")).to_contain_text("answer for period 3?")
        await ann.get_by_role("button", name="Yes, send it").click()
        await expect(ann.locator("#entry-note")).to_contain_text("Sending: Sell 2")
        hosted.start()
        await expect(ann.locator("#entry-note")).to_have_text("Sent: Sell 2 at 18.00 or more")
        await trade_by_program(hosted, bob, 3, ("buy", 4, 18))

        await until_asked(ann, 4)
        await type_answer(ann, "20")
        await ann.get_by_role("button", name="Hold: send no orders").click()
        await expect(ann.locator("#entry-note")).to_have_text("Sent: Hold")
        await trade_by_program(hosted, bob, 4)

        await expect(ann.locator("#closing-note")).to_contain_text("bought back: 4, at 20.00")
        wealth = f"{hosted.run_of(1).trades[-1].wealth[0]:.2f}"
        await expect(ann.locator("#final-points")).to_have_text(wealth)
        await hosted.control("reveal", stage="results")
        row = people_in(hosted.folder)["Ann"]
        await expect(ann.locator("#payment")).to_have_text(f"€{row['payment']}")
        await expect(ann.locator("#debrief")).to_contain_text("Bought 2, sold 2")
        await expect(projector.locator("#headline")).to_have_text("Who ended richest")
        await expect(projector.locator("#leaderboard tr").first).to_contain_text(wealth)
        await projector.get_by_role("button", name="Comparison").click()
        await expect(projector.locator("#comparison td").last).to_have_text("0.5")
        assert await ann.evaluate("document.documentElement.scrollWidth") == SMALL_PHONE[0]
        assert row["points"] == wealth


async def test_the_page_refuses_what_is_unclear_or_too_dear_and_sends_nothing(open_page, tmp_path):
    refused_answers = [
        ("15", [("buy", "", "")], "Fill it in, or remove it"),
        ("15", [("buy", "1.5", "14")], "whole number"),
        ("15", [("buy", "1,000", "0.01")], "“1,000” can be read in two ways"),
        ("15", [("sell", "1", "14.205")], "“14.205” can be read in two ways"),
        ("15", [("sell", "1", "0.001")], "from 0.01"),
        ("15", [("buy", "5", "20"), ("buy", "1", ",01")], "cost 100.01, and you have only 100.00"),
        ("15", [("sell", "5", "20")], "sell 5, and you have 4"),
        ("15", [("buy", "1", "20"), ("sell", "1", "20")], "trade with yourself"),
        ("", [("buy", "1", "14")], "the price that you expect"),
    ]
    options = ("--periods", 2, "--set", "talk=all", "--timeout", 0)
    with HostedClass(tmp_path / "class", *MARKET, *options) as hosted:
        bob = await join_by_program(hosted, "Bob")
        ann = await open_page(hosted.url, SMALL_PHONE)
        await join(ann, "Ann")
        await until_asked(ann, 1)
        for forecast, orders, reason in refused_answers:
            await type_answer(ann, forecast, *orders)
            await ann.locator("#send").click()
            await expect(ann.locator("#entry-problem")).to_contain_text(reason)
            await expect(ann.locator("#entry-problem")).to_be_in_viewport()

        # What the page lets through is refused by the server, and comes back to be corrected.
        async with hosted.client() as client:
            welcome = await call(client, "api/welcome")
        welcome["facts"]["max_limit"] *= 10
        await ann.route("**/api/welcome", lambda route: route.fulfill(json=welcome))
        await ann.reload()
        await type_answer(ann, "15", ("sell", "1", "2000000"))
        await ann.locator("#send").click()
        await expect(ann.locator("#entry-problem")).to_contain_text("No order was taken")
        await expect(ann.locator(".limit")).to_have_value("2000000")

        await type_answer(ann, "15", ("sell", "4", "1.5"))
        await ann.locator("#send").click()
        await expect(ann.get_by_role("alertdialog")).to_contain_text("far from your forecast")
        await ann.get_by_role("button", name="Change it").click()
        assert hosted.run_of(1).seats[2].answers == []

        # Nobody sends an order, and the quote, which is then the fundamental, is not shown.
        await type_answer(ann, "15")
        await ann.locator("#message").fill("Wait")
        await ann.locator("#hold").click()
        await trade_by_program(hosted, bob, 1)
        await until_asked(ann, 2)
        await expect(ann.locator("#last-price")).to_have_text("–")
        await expect(ann.locator("#inbox-list li")).to_have_text(["Seat 1Hi"])
        assert hosted.run_of(1).talk.said(1, 2).message == "Wait"

        # An answer from another page stands, and this one says so.
        await type_answer(ann, "15", ("buy", "1", "14"))
        await trade_by_program(hosted, await token_of(ann), 2, ("sell", 1, 25))
        await expect(ann.locator("#entry-note")).to_have_text("Sent: Sell 1 at 25.00 or more")
        await hosted.control("end")
        await expect(ann.locator("#closing-note")).to_contain_text("ended early")
