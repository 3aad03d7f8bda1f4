"""The host's and the projector's pages, and what a host can change about all three."""

import asyncio
import json

import pytest
from playwright.async_api import expect

from tests.support.browser import PHONE
from tests.support.hosted_class import (
    HostedClass,
    answer_questions,
    call,
    enter,
    forecast,
    give_name,
    join,
    play_by_program,
    token_of,
    until_asked,
)
from tests.support.provider import Call

pytestmark = pytest.mark.asyncio(loop_scope="session")

SMALL_PROJECTOR = (1280, 720)
HOSTILE_NAME = "<img src=x onerror=alert(1)>{name}$&"
HOSTILE_WORDS = "</p><script>alert(1)</script><b>Buy</b> " + "W" * 150

# Lists each visible piece of text that is off the screen, or smaller than a 40th of its height.
UNREADABLE_TEXT = """() => [...document.querySelectorAll("main *")]
  .filter((node) => [...node.childNodes].some((child) => child.data?.trim()))
  .filter((node) => node.checkVisibility() && !node.closest("footer"))
  .filter((node) => {
    const box = node.getBoundingClientRect();
    const isOnScreen = box.left >= 0 && box.right <= innerWidth && box.bottom <= innerHeight;
    return !isOnScreen || parseFloat(getComputedStyle(node).fontSize) < innerHeight / 40 - 1;
  })
  .map((node) => node.textContent)"""


def follow_the_trend(view):
    *_, earlier_price, last_price = view["prices"]
    return round(last_price + 0.8 * (last_price - earlier_price), 2)


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).last.click()


async def test_the_host_runs_a_class_in_which_names_and_words_stay_text(
    open_page, tmp_path, provider, monkeypatch
):
    steady_answer = Call.answer.fget
    monkeypatch.setattr(
        Call,
        "answer",
        property(lambda call: steady_answer(call).replace('"Steady."', json.dumps(HOSTILE_WORDS))),
    )
    market = ("--seats", "2xhuman,gpt-4o-mini", "--budget", 5, "--seed", 1, "--timeout", 3000)
    with HostedClass(tmp_path / "class", *market) as hosted:
        host = await open_page(hosted.host_url)
        projector = await open_page(hosted.projector_url, SMALL_PROJECTOR)
        page = await open_page(hosted.url, PHONE)
        await join(page, HOSTILE_NAME)
        await expect(page.locator("#lobby .own-name")).to_have_text(HOSTILE_NAME)
        await expect(projector.locator("#names li")).to_have_text(HOSTILE_NAME)

        # The host starts short of a person, while the model's provider refuses.
        provider.script = lambda call: 401
        await press(host, "Start")
        await press(host, "Start, and give them to rule:naive")
        await forecast(page, 1, "55", "55")
        await expect(host.locator(".status")).to_have_text("Stopped")
        provider.script = lambda call: None
        await press(host, "Try again")
        await press(host, "Raise it to $10.00, and try again")
        await until_asked(page, 2)
        assert (await hosted.view())["host"]["budget"] == 10
        await expect(host.locator(".seats bdi")).to_contain_text(
            [HOSTILE_NAME, "rule:naive", "gpt"]
        )

        await press(host, "Pause")
        await expect(page.locator("#paused")).to_be_visible()
        [before] = (await hosted.view())["groups"]
        async with host.expect_response("**/api/control"):
            await press(host, "+30 seconds")
        [after] = (await hosted.view())["groups"]
        assert after["seconds_left"] == pytest.approx(before["seconds_left"] + 30)

        await enter(page, "56")
        await expect(page.locator("#period")).to_have_text("Period 3 of 50")
        await expect(page.locator("#forecast-label")).to_have_text("Waiting for the host…")
        await press(host, "Play one period")
        await forecast(page, 3, str(follow_the_trend({"prices": hosted.run_of(1).prices})))
        await expect(page.locator("#period")).to_have_text("Period 4 of 50")
        await press(host, "Resume")
        async with hosted.client() as client:
            await play_by_program(client, await token_of(page), follow_the_trend, until_period=40)

        await press(host, f"Remove: {HOSTILE_NAME}")
        await expect(host.get_by_role("alertdialog")).to_contain_text(f"Remove {HOSTILE_NAME},")
        await press(host, "Cancel")
        await press(host, "End the class")
        await host.get_by_role("alertdialog").get_by_role("button", name="End the class").click()
        await press(host, "Seats")
        await expect(projector.locator("#seat-cards")).to_contain_text("Language model")
        await expect(projector.locator("#quotes")).to_contain_text("Seat 2")
        await projector.keyboard.press("ArrowRight")  # past what the rule wrote
        await expect(projector.locator("#quotes p").first).to_have_text(HOSTILE_WORDS)
        assert await projector.evaluate(UNREADABLE_TEXT) == []
        await expect(page.locator("#debrief blockquote p").last).to_have_text(HOSTILE_WORDS)

        await press(host, "Results")
        await expect(projector.locator("#leaderboard")).to_contain_text(HOSTILE_NAME)
        assert await projector.evaluate(UNREADABLE_TEXT) == []
        await expect(page.locator("#debrief .figure").first).to_have_text("Trend follower")
        await expect(page.locator("#debrief")).to_contain_text("you added about 8 to your forecast")
        await expect(page.locator("#debrief")).to_contain_text("you are most like")
        for visited in (page, host, projector):
            await expect(visited.locator("main script, main img[src=x]")).to_have_count(0)
            assert await visited.evaluate("document.documentElement.scrollWidth <= innerWidth")

        # The projector's link, which a room may have seen, does not open the host's page.
        await projector.goto(hosted.projector_url.replace("projector#", "host#"))
        await expect(projector.locator("#link-invalid")).to_be_visible()


async def test_fifty_groups_fit_on_a_small_projector(open_page, tmp_path):
    market = ("--seats", "human,rule:trend", "--groups", 50, "--periods", 2, "--seed", 1)
    with HostedClass(tmp_path / "class", *market, "--timeout", 0) as hosted:
        # With no page open, the command would end soon after the last period.
        projector = await open_page(hosted.projector_url, SMALL_PROJECTOR)
        await expect(projector.locator("#joined")).to_have_text("0 of 50 have joined")
        async with hosted.client() as client:

            async def play(number):
                joined = await call(client, "api/join", name=f"Participant {number}")
                await play_by_program(client, joined["token"], lambda view: 20.0 * number)

            await asyncio.gather(*(play(number) for number in range(1, 51)))
        await hosted.control("reveal", stage="results")

        await expect(projector.locator("#leaderboard tr")).to_have_count(10)
        for tab in ("Leaderboard", "Comparison", "Seats", "Prices"):
            await press(projector, tab)
            assert await projector.evaluate(UNREADABLE_TEXT) == [], tab
        shown = await projector.locator("#group-prices b").all_inner_texts()
        last_prices = [hosted.run_of(group).prices[-1] for group in range(1, 51)]
        assert [float(price) for price in shown] == pytest.approx(last_prices, abs=0.5)

        await press(projector, "Seats")
        await projector.keyboard.press("ArrowDown")
        await expect(projector.locator("#headline")).to_have_text("Who was in group 2")


async def test_a_study_has_its_own_texts_ids_and_deadlines(open_page, tmp_path):
    texts = tmp_path / "texts.toml"
    texts.write_text(
        """
        language = "de"
        direction = "rtl"
        title = "<i>Preise</i> raten"
        continue = "Weiter"
        refusal-outside-id-taken = "Diese Kennung ist vergeben."
        """
    )
    market = ("--seats", "human,rule:naive", "--groups", 2, "--periods", 2, "--timeout", 0.2)
    with HostedClass(
        tmp_path / "class", *market, "--texts", texts, "--outside-id", "PID"
    ) as hosted:
        page = await open_page(hosted.url, PHONE)
        await expect(page.locator("#gone-reason")).to_contain_text("lacks your participant id")

        await page.goto(f"{hosted.url}?PID=p1")
        await expect(page.get_by_role("heading")).to_have_text("<i>Preise</i> raten")
        await expect(page.locator("html")).to_have_attribute("lang", "de")
        await expect(page.locator("html")).to_have_attribute("dir", "rtl")
        await give_name(page, "Ann")
        await press(page, "Weiter")
        await answer_questions(page)

        # Ann lets every deadline pass.
        await expect(page.locator("#final-points")).to_have_text("0")
        await expect(page.locator("#history-rows .tag")).to_have_text(["Filled in"] * 3)
        first_price = f"{hosted.run_of(1).prices[0]:.2f}".replace(".", ",")
        await expect(page.locator("#history-rows tr").last).to_contain_text(first_price)

        # Her link leads back to her seat in her own browser, and to no seat in another.
        new_tab = await page.context.new_page()
        await new_tab.goto(page.url)
        await expect(new_tab.locator("#completion")).to_be_visible()
        elsewhere = await open_page(page.url, PHONE)
        await join(elsewhere, "Bob")
        await expect(elsewhere.locator("#join-problem")).to_have_text("Diese Kennung ist vergeben.")


async def test_nobody_joins_a_new_class_with_the_last_one_s_instructions(open_page, tmp_path):
    with HostedClass(tmp_path / "trial", "--seats", "2xhuman", "--timeout", 10) as trial:
        page = await open_page(trial.url, PHONE)
        await give_name(page, "Early")
        await press(page, "Continue")
    with HostedClass(tmp_path / "real", "--seats", "2xhuman", "--timeout", 45, port=trial.port):
        await answer_questions(page)
        await join(page, "Early")
        await expect(page.locator("#lobby-timeout")).to_contain_text("45 seconds")
