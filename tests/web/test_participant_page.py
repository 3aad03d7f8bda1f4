"""The participant's page: typing a forecast, losing the connection, and taking seats in tabs."""

import itertools
import os
from unittest.mock import patch

import pytest
from playwright.async_api import expect

from market.numbers import readings
from tests.support.hosted_class import (
    HostedClass,
    answer_questions,
    enter,
    forecast,
    give_name,
    join,
    until_asked,
)

pytestmark = pytest.mark.asyncio(loop_scope="session")

SMALL_PHONE = (360, 640)
ABOVE_A_KEYBOARD = {"width": 360, "height": 290}
NEWS = "<b>Analysts</b> warn that the price is far above what the dividends are worth."


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    """Yield a class in which each person gets a group of their own, which starts at once."""
    folder = tmp_path_factory.mktemp("alone")
    market = ("--seats", "human,rule:fundamental", "--set", f'events=[{{period=2, news="{NEWS}"}}]')
    with (
        patch.dict(os.environ, SPIRITS_HOME=str(folder / "home")),
        HostedClass(folder / "class", *market, "--groups", "auto", "--timeout", 3000) as hosted,
    ):
        yield hosted


async def seated(page, name):
    """Take a seat and play the first period. Return the number of the group."""
    await join(page, name)
    await forecast(page, 1, "60", "60")
    await until_asked(page, 2)
    return await group_of(page)


async def group_of(page):
    return int((await page.locator("#identity .own-group").inner_text()).split()[-1])


async def choose(page, label):
    await page.get_by_role("alertdialog").get_by_role("button", name=label, exact=True).click()


async def read_numbers(page, typed_texts):
    script = """async (texts) => {
      const { readNumber } = await import("./static/participant/read-number.js");
      return texts.map(readNumber).map((result) => result.readings ?? result.problem);
    }"""
    return dict(zip(typed_texts, await page.evaluate(script, typed_texts), strict=True))


async def test_numbers_are_read_as_people_write_them_or_refused(open_page, hosted):
    expected = {
        **{typed: [62.5] for typed in ["62.5", "62,5", " 62,50 ", "６２．５", "٦٢٫٥", "६२.५"]},
        **{typed: [1000.5] for typed in ["1.000,5", "1,000.5", "1\u202f000,5", "1'000.5"]},
        **{typed: [0.5] for typed in [".5", ",5", "0,500"]},
        "62.": [62],
        "0": [0],
        "1,000": [1, 1000],
        "62.125": [62.125, 62125],
        "": "missing",
        "  ": "missing",
        "-5": "negative",
        "1" * 16: "too-long",
        **dict.fromkeys(["6 2", "1e3", "6²", "0x10", "62..5", "6,2,5", "62,5.1"], "unreadable"),
        **dict.fromkeys([".", "5-", "62%", "60+2", "Infinity", "6\u200b2", "6o"], "unreadable"),
    }
    page = await open_page(hosted.url)
    assert await read_numbers(page, list(expected)) == expected


async def test_the_page_reads_no_number_otherwise_than_the_console(open_page, hosted):
    pieces = ("", "0", "7", "25", "000", "125", ".", ",", " ")
    typed_texts = sorted({"".join(parts) for parts in itertools.product(pieces, repeat=4)})
    page = await open_page(hosted.url)
    results = await read_numbers(page, typed_texts)
    accepted = {typed: result for typed, result in results.items() if isinstance(result, list)}
    assert len(accepted) > 1000
    assert accepted == {typed: sorted(set(readings(typed).values())) for typed in accepted}


async def test_only_a_number_that_the_person_means_is_sent(open_page, hosted):
    page = await open_page(hosted.url, SMALL_PHONE)
    group = await seated(page, "Typist")
    problem = page.locator("#entry-problem")

    for typed, words in (("", "Type a number"), ("6 2", "not a number"), ("-4", "below zero")):
        await enter(page, typed)
        await expect(problem).to_contain_text(words)
        await expect(page.locator("#forecast")).to_have_value(typed)

    # A second Enter backs out of a question, and never confirms.
    await enter(page, "625")
    await expect(page.get_by_role("alertdialog")).to_contain_text("625 is far from the last price")
    await page.keyboard.press("Enter")
    await expect(page.locator("#forecast")).to_be_focused()

    await enter(page, "62,125")
    await choose(page, "62.125, which is about 62")
    await until_asked(page, 3)

    # The cap is unknown until a forecast has been sent above it.
    assert "1000" not in await page.locator("#market").inner_text()
    await enter(page, "1.000,5")
    await choose(page, "Yes, send 1000.5")
    await expect(problem).to_have_text("A forecast above 1000 is not accepted.")
    await expect(page.locator("#forecast")).to_have_value("1.000,5")
    await enter(page, "1,000")
    await choose(page, "1000")
    await choose(page, "Yes, send 1000")
    await until_asked(page, 4)
    await expect(page.locator("#entry-note")).to_have_text("The highest forecast allowed is 1000.")

    seat = hosted.run_of(group).seats[1]
    assert seat.forecasts == [60, 60, 62.125, 1000]
    assert [attempt.outcome for attempt in seat.attempts[3]] == ["over-cap", "accepted"]


async def test_a_draft_outlives_its_period_but_is_not_sent_for_the_next_unasked(open_page, hosted):
    page = await open_page(hosted.url, SMALL_PHONE)
    group = await seated(page, "Slow")
    await page.keyboard.type("6")
    await hosted.control("fill", group=group)
    await until_asked(page, 3)
    await page.keyboard.type("1\n")
    await expect(page.get_by_role("alertdialog")).to_contain_text(
        "Is 61 your forecast for period 4"
    )

    # A question that is still open when its period ends is withdrawn.
    await hosted.control("fill", group=group)
    await until_asked(page, 4)
    await expect(page.get_by_role("alertdialog")).to_have_count(0)
    await expect(page.locator("#forecast")).to_have_value("61")
    assert [answer.mark for answer in hosted.run_of(group).seats[1].answers][1:] == ["filled"] * 2


async def test_the_chart_and_the_entry_fit_above_a_keyboard(open_page, hosted):
    page = await open_page(hosted.url, SMALL_PHONE)
    await seated(page, "Thumbs")
    await expect(page.locator("#fresh-news-text")).to_have_text(NEWS)
    await expect(page.locator("#announcer")).to_contain_text(NEWS)
    await page.set_viewport_size(ABOVE_A_KEYBOARD)
    await expect(page.locator("body")).to_contain_class("short")
    await enter(page, "6 2")
    for part in ("#time", "#last-price", "#fresh-news", "#chart", "#forecast", "#entry-problem"):
        await expect(page.locator(part)).to_be_in_viewport(ratio=0.99)

    # Sending by the button must not take the focus, or the keyboard would close in every period.
    await page.locator("#forecast").fill("62")
    await page.evaluate("forecast.addEventListener('blur', () => (window.wasBlurred = true))")
    await page.get_by_role("button", name="Send").click()
    await until_asked(page, 3)
    assert not await page.evaluate("window.wasBlurred")


class Wifi:
    """Stands between a page and its server. While it is down, messages vanish without an error."""

    def __init__(self):
        self.is_up = True

    async def attach(self, page):
        await page.route_web_socket("**/api/live", self._relay_socket)
        await page.route("**/api/*", self._relay_request)
        await page.reload()

    def _relay_socket(self, page_side):
        server_side = page_side.connect_to_server()
        is_dead = False

        def relay(destination, message):
            nonlocal is_dead
            # A socket that has lost a message never carries another.
            is_dead = is_dead or not self.is_up
            if not is_dead:
                destination.send(message)

        page_side.on_message(lambda message: relay(server_side, message))
        server_side.on_message(lambda message: relay(page_side, message))

    async def _relay_request(self, route):
        await (route.continue_() if self.is_up else route.abort())


async def unlock_phone(page):
    await page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


async def test_a_lost_answer_is_sent_again_but_never_for_a_later_period(open_page, hosted):
    page = await open_page(hosted.url, SMALL_PHONE)
    wifi = Wifi()
    await wifi.attach(page)
    group = await seated(page, "Roamer")

    wifi.is_up = False
    await enter(page, "61")
    await expect(page.locator("#trouble")).to_contain_text("No connection")
    await expect(page.locator("#entry-note")).to_have_text("Sending 61…")
    wifi.is_up = True
    await until_asked(page, 3)

    wifi.is_up = False
    await enter(page, "62")
    await hosted.control("fill", group=group)
    wifi.is_up = True
    await unlock_phone(page)
    await expect(page.locator("#entry-problem")).to_have_text(
        "Your 62 came too late, and was not used."
    )
    await forecast(page, 4, "63")
    await until_asked(page, 5)

    run = hosted.run_of(group)
    assert run.seats[1].forecasts == [60, 60, 61, run.prices[1], 63]


async def test_the_page_works_where_sockets_and_storage_are_blocked(open_page, hosted):
    page = await open_page(hosted.url, SMALL_PHONE)
    await page.route_web_socket("**/api/live", lambda socket: socket.close())
    await page.add_init_script(
        """for (const name of ["localStorage", "sessionStorage"]) {
          Object.defineProperty(window, name, { get() { throw new Error("Blocked"); } });
        }"""
    )
    await page.reload()
    group = await seated(page, "Guarded")
    await expect(page.locator("#trouble")).to_be_empty()
    assert hosted.run_of(group).seats[1].forecasts == [60, 60]


async def test_a_join_whose_reply_is_lost_takes_one_seat(open_page, hosted):
    page = await open_page(hosted.url, SMALL_PHONE)

    async def lose_the_reply(route):
        await route.fetch()
        await route.abort()

    await page.route("**/api/join", lose_the_reply, times=1)
    await seated(page, "Unlucky")
    assert (await hosted.view())["names"].count("Unlucky") == 1


async def test_a_second_tab_takes_a_second_seat_only_on_purpose(open_page, hosted):
    first_tab = await open_page(hosted.url, SMALL_PHONE)
    await seated(first_tab, "Teacher")

    scanned_again = await first_tab.context.new_page()
    await scanned_again.goto(hosted.url)
    await scanned_again.get_by_role("button", name="Carry on as Teacher").click()
    await until_asked(scanned_again, 2)

    trial = await first_tab.context.new_page()
    await trial.goto(hosted.url)
    await trial.get_by_role("button", name="Join as another person").click()
    await join(trial, "teacher")
    await expect(trial.locator("#name-problem")).to_contain_text("Someone has that name already")
    await give_name(trial, "Trial")
    await until_asked(trial, 1)

    for tab, name in ((first_tab, "Teacher"), (trial, "Trial")):
        await tab.reload()
        await expect(tab.locator("#identity .own-name")).to_have_text(name)


async def test_a_seat_needs_right_answers_and_can_be_taken_again_once_freed(open_page, hosted):
    page = await open_page(hosted.url, SMALL_PHONE)
    await give_name(page, "Reader")
    await expect(page.get_by_role("heading", name="Instructions")).to_be_focused()
    await page.get_by_role("button", name="Continue").click()
    await page.get_by_label("That of period 8").check()
    await page.get_by_role("button", name="Take my seat").click()
    await expect(page.locator("fieldset").first).to_contain_text("Not quite.")
    await expect(page.locator("fieldset").last).to_contain_text("Choose an answer.")
    assert "Reader" not in (await hosted.view())["names"]

    await page.get_by_role("button", name="Instructions").click()
    await expect(page.get_by_role("dialog")).to_contain_text("pension fund")
    await page.keyboard.press("Escape")
    await answer_questions(page)
    await until_asked(page, 1)

    # The keyboard moves on from the first period's extra field, even if that was left empty.
    group = await group_of(page)
    await expect(page.locator("#opening-forecast")).to_be_focused()
    await hosted.control("fill", group=group)
    await expect(page.locator("#forecast")).to_be_focused()

    await hosted.control("free", group=group, seat=1)
    await expect(page.locator("#gone-reason")).to_have_text("The host has freed your seat.")
    await page.get_by_role("button", name="Join again").click()
    await join(page, "Reader")
    await until_asked(page, 2)
