"""A whole class in Chromium, from the QR code to the debrief, checked against its files."""

import pytest
from playwright.async_api import expect

from tests.support.browser import PHONE, PROJECTOR
from tests.support.classroom import people_in
from tests.support.hosted_class import HostedClass, enter, forecast, join, until_asked

pytestmark = pytest.mark.asyncio(loop_scope="session")

PERIODS = 5
COMPLETION_URL = "https://app.example/complete?cc=C1"
# No test waits for this deadline, and no machine is slow enough to reach it.
TERMS = ("--timeout", 3000, "--rate", "1/2600", "--fee", 2, "--currency", "EUR")


async def test_a_class_plays_through_a_reload_a_dropout_and_a_crash(open_page, tmp_path):
    consent = tmp_path / "consent.txt"
    consent.write_text("We keep your forecasts.\n\nYou may stop at any time.")
    market = ("--seats", "3xhuman,rule:trend", "--periods", PERIODS, "--seed", 1)
    research = ("--consent", consent, "--completion-url", COMPLETION_URL)

    with HostedClass(tmp_path / "class", *market, *TERMS, *research) as hosted:
        projector = await open_page(hosted.projector_url, PROJECTOR)
        host = await open_page(hosted.host_url)
        ann, bob, cat = await take_seats(open_page, hosted, projector)
        # The room can read the address bar.
        assert "#" not in projector.url + host.url

        await forecast(ann, 1, "50", "52,5")
        await expect(ann.locator("#entry-note")).to_have_text("Sent: 50 · 52.5")
        await forecast(bob, 1, "60", "61.25")
        await expect(host.locator("#waiting-for")).to_have_text("Waiting for \u2068Cat\u2069")
        await forecast(cat, 1, "70", "70")

        # Period 2: a reload, both after answering and before.
        await forecast(ann, 2, "55")
        await expect(ann.locator("#entry-note")).to_have_text("Sent: 55")
        await ann.reload()
        await expect(ann.locator("#entry-note")).to_have_text("Sent: 55")
        await bob.reload()
        await forecast(bob, 2, "56")
        await forecast(cat, 2, "57")

        # Period 3: Cat drops out, and the host stops waiting for her.
        await until_asked(cat, 3)
        await cat.goto("about:blank")
        await expect(host.locator(".seats li").nth(2)).to_contain_text("offline")
        await forecast(ann, 3, "58")
        await forecast(bob, 3, "59")
        await host.get_by_role("button", name="Fill in: Cat").click()
        await until_asked(ann, 4)
        await cat.goto(hosted.url)
        await expect(cat.locator("#entry-note")).to_contain_text("No forecast came from you")
        await expect(cat.locator("#history-rows tr").first).to_contain_text("Filled in")

        # Period 4: kill -9. Ann has answered, Bob answers meanwhile, and Cat is typing.
        await enter(ann, "60,5")
        await expect(ann.locator("#entry-note")).to_have_text("Sent: 60.5")
        await until_asked(bob, 4)
        await cat.locator("#forecast").fill("6")
        hosted.kill()
        for page in (bob, projector):
            await expect(page.locator("#trouble")).to_have_text("No connection. Trying again…")
        await enter(bob, "61")
        await expect(bob.locator("#entry-note")).to_have_text("Sending 61…")
        hosted.start()
        await expect(bob.locator("#entry-note")).to_have_text("Sent: 61")
        await expect(host.locator("#waiting-for")).to_have_text("Waiting for \u2068Cat\u2069")
        await expect(cat.locator("#trouble")).to_be_empty()
        await cat.keyboard.type("2\n")

        for page, typed in ((ann, "63"), (bob, "64"), (cat, "65")):
            await forecast(page, 5, typed)
        await expect(projector.locator("#headline")).to_have_text("The markets have closed")

        run = hosted.run_of(1)
        assert run.finished
        assert run.seats[1].forecasts == [50, 52.5, 55, 58, 60.5, 63]
        assert run.seats[2].forecasts == [60, 61.25, 56, 59, 61, 64]
        assert run.seats[3].forecasts == [70, 70, 57, run.prices[1], 62, 65]
        marks = {seat: [answer.mark for answer in run.seats[seat].answers] for seat in (1, 2, 3)}
        assert marks == {1: [None] * 5, 2: [None] * 5, 3: [None, None, "filled", None, None]}

        await check_ending(ann, run, people_in(hosted.folder)["Ann"])
        await check_debrief(ann, host, projector, run)


async def take_seats(open_page, hosted, projector):
    await expect(projector.locator("#address")).to_have_text(hosted.url[len("http://") : -1])
    pages = []
    for name in ("Ann", "Bob", "Cat"):
        await expect(projector.locator("#joined")).to_have_text(f"{len(pages)} of 3 have joined")
        await expect(projector.locator("#names li")).to_have_count(len(pages))
        page = await open_page(hosted.url, PHONE)
        await expect(page.locator("#consent-text")).to_contain_text("You may stop at any time.")
        await page.get_by_role("button", name="I agree").click()
        await join(page, name)
        await expect(page.locator("#market" if name == "Cat" else "#lobby")).to_be_visible()
        await expect(page.locator("#reread .card")).to_have_text(
            "You are paid €2.00 for taking part. You earn €1.00 for every 2,600 points."
        )
        pages.append(page)
    return pages


async def check_ending(page, run, listed):
    """The first seat's page shows what the run file and the list of payments have."""
    seat = run.seats[1]
    await expect(page.locator("#final-points")).to_have_text(f"{sum(seat.earnings):,.0f}")
    await expect(page.locator("#payment")).to_have_text(f"€{listed['payment']}")
    await expect(page.locator("#completion-link")).to_have_attribute("href", COMPLETION_URL)
    for period, price in enumerate(run.prices, 1):
        cells = page.locator("#history-rows tr").nth(-period).locator("td")
        own_forecast, earned = seat.forecasts[period - 1], seat.earnings[period - 1]
        expected = [str(period), f"{price:.2f}", f"{own_forecast:.2f}", f"{earned:,.0f}"]
        await expect(cells).to_have_text(expected)


async def check_debrief(page, host, projector, run):
    """Each stage appears when the host reveals it, and not before."""
    await expect(projector.locator("#group-prices b")).to_have_text(f"{run.prices[-1]:.2f}")
    await expect(page.locator("#debrief")).to_be_empty()

    await host.get_by_role("button", name="Fundamental").click()
    await expect(projector.locator("#headline")).to_have_text("The fundamental: 3 ÷ 5% = 60")
    await expect(page.locator("#debrief .figure")).to_have_text("60")
    assert "rule:trend" not in await projector.content() + await page.content()

    await host.get_by_role("button", name="Seats").click()
    kinds = ["Person", "Person", "Person", "Fixed rule"]
    await expect(projector.locator("#seat-cards b")).to_have_text(kinds)
    await expect(projector.locator("#quotes")).to_contain_text(
        run.seats[4].answers[0].justification
    )
    await expect(page.locator(".seat-holder")).to_contain_text(["You", *kinds[1:]])

    await host.get_by_role("button", name="Results").click()
    names = {1: "Ann", 2: "Bob", 3: "Cat", 4: "rule:trend"}
    ranking = sorted(names, key=lambda seat: -sum(run.seats[seat].earnings))
    await expect(projector.locator("#leaderboard bdi")).to_have_text([names[n] for n in ranking])
    await expect(page.locator("#rank")).to_have_text(f"{ranking.index(1) + 1} of 4")
    # Five periods are too few to show a rule.
    await expect(page.locator("#debrief")).to_contain_text("No simple rule fits")

    await projector.keyboard.press("PageDown")
    deviation_at_peak = max(run.prices) / 60 - 1
    class_row = projector.locator("[data-source=class] td")
    await expect(class_row.nth(2)).to_have_text(f"{deviation_at_peak:+.0%}")
    await expect(projector.locator("[data-source=paper-people]")).to_contain_text("+240%")
    await expect(projector.locator("#comparison")).to_contain_text("This class played 5 periods")

    async with host.expect_download() as started:
        await host.get_by_role("button", name="Download names and points").click()
    downloaded = await (await started.value).path()
    assert all(name in downloaded.read_text("utf-8-sig") for name in ("Ann", "Bob", "Cat"))
