"""A shared run in a real browser: its controls, and what it shows of each kind of run."""

import json
from pathlib import Path

import pytest
from playwright.async_api import expect

from backends.protocol import Completion, Usage
from market.analysis.story.summary import summarise
from market.data.importing.options import ImportOptions
from market.data.sources import load_states
from market.play.run import Run
from market.record.recordings import recordings
from market.record.runfile import read_run
from market.settings.changes import apply_assignments, apply_seat_changes
from spirits_tui.runtime.playback import Replay
from spirits_tui.web.share.page import replay_page
from tests.support.browser import PHONE
from tests.support.console import console, see
from tests.support.people import people, play_class
from tests.support.scripted import Scripted, answer, finish, new_run, play

pytestmark = pytest.mark.asyncio(loop_scope="session")

CASES = Path(__file__).parents[1] / "fixtures/cases"
MARKUP = "</script><!--<script>document.title='ran'</script><img src=x> &amp; {{ 7*7 }} \\u003c"


@pytest.fixture
def show(open_page, tmp_path):
    """Return a function that shares a run and opens its page."""

    async def share_and_open(state, period=None, **options):
        path = tmp_path / "replay.html"
        path.write_text(replay_page(state), "utf-8")
        return await open_page(path.as_uri() + (f"#{period}" if period else ""), **options)

    return share_and_open


@pytest.fixture
def bubble(tmp_path):
    return read_run(recordings()["smollm3-bubble"].unpack(tmp_path))


async def is_at(page, period):
    await expect(page.get_by_role("slider", name="Period")).to_have_value(str(period))
    await expect(page.locator("#seats-heading")).to_have_text(f"The seats in period {period}")


def earnings_row(page, seat):
    return page.locator("#earnings tbody tr").nth(seat - 1).locator("th, td")


async def fits_the_window(page):
    return await page.evaluate("document.documentElement.scrollWidth <= innerWidth")


async def test_the_keys_and_the_controls_move_through_the_run(show, bubble):
    page = await show(bubble)
    await is_at(page, 50)
    steps = [("ArrowRight", 50), ("ArrowLeft", 49), ("[", 17), ("[", 16), ("]", 17), ("]", 17)]
    for key, period in steps:
        await page.keyboard.press(key)
        await is_at(page, period)
    await expect(page.locator("#moment")).to_contain_text("The peak, 916.71")

    # With the focus on the slider, an arrow must still move by one period and not by two.
    slider = page.get_by_role("slider", name="Period")
    await slider.press("Home")
    await slider.press("ArrowRight")
    await is_at(page, 2)
    spoken = f"Period 2 of 50, price {bubble.prices[1]:.2f}"
    await expect(slider).to_have_attribute("aria-valuetext", spoken)
    await page.get_by_role("button", name="Next period").click()
    await is_at(page, 3)
    await page.get_by_role("button", name="Period 14").click()
    await is_at(page, 14)
    await page.locator(".u-over").click()
    await is_at(page, 26)
    await page.keyboard.press("l")
    await expect(page.get_by_label("Log scale")).to_be_checked()


async def test_playing_starts_again_from_the_end_and_can_be_paused(show, bubble):
    page = await show(bubble)
    await is_at(page, 50)
    await page.clock.install(time=0)
    await page.clock.pause_at(3600)
    await page.keyboard.press("Space")
    await page.clock.run_for(2500)
    await is_at(page, 3)
    await expect(page.locator("#commentary")).to_have_attribute("aria-live", "off")
    await page.get_by_role("button", name="Pause").press("Space")
    await page.clock.run_for(5000)
    await is_at(page, 3)
    await expect(page.locator("#commentary")).to_have_attribute("aria-live", "polite")

    await page.get_by_role("slider").fill("47")
    await page.get_by_label("Speed").select_option("Fast")
    await page.get_by_role("button", name="Play").click()
    await page.clock.run_for(1000)
    await is_at(page, 50)
    await expect(page.get_by_role("button", name="Play")).to_be_visible()


async def test_the_page_shows_what_the_console_shows(show, bubble):
    page = await show(bubble, 14)
    await is_at(page, 14)
    rows = [await earnings_row(page, seat).all_inner_texts() for seat in bubble.seats]
    sentence = await page.locator("#explanation").inner_text()
    await expect(page.locator("#summary p").first).to_have_text(summarise(bubble))

    replay = Replay(bubble, None, paused=True)
    replay.jump_to(14)
    async with console(replay).run_test(size=(260, 50)) as pilot:
        screen = await see(pilot, "Earnings, period 14", "price 836.04", "BUBBLE")
    await expect(page.locator(".card-head")).to_contain_text("Price 836.04 bubble")
    assert sentence[:70] in screen
    for _, forecast, *results in rows:
        [line] = [line for line in screen.splitlines() if forecast in line and results[1] in line]
        assert line.replace("│", " ").split()[-4:] == results


async def test_words_stay_text_and_thinking_is_a_click_away(show, tmp_path):
    def script(seat, request):
        text = answer(request, 60, f"{MARKUP}\u202e\u2028 שלום {'w' * 300}")
        if seat == 2:
            return f"<think>Inline thought</think>{text}"
        return Completion(text=text, thinking=f"Apart {MARKUP}", model="script")

    seats = [{"model": "qwen3-14b", "label": "<b>x</b>", "instruction": MARKUP}, "gemma3-27b"]
    events = [{"period": 2, "news": MARKUP}]
    run = await play(tmp_path, Scripted(script), seats=[*seats, "rule:trend"], events=events)
    page = await show(run.state, 2, size=PHONE)

    words = page.locator("#seat-1 .words")
    await expect(words).to_be_visible()
    assert await words.text_content() == f"{MARKUP} שלום {'w' * 300}"
    await expect(page.locator("#seat-1 h3")).to_have_text("Seat 1 <b>x</b>: qwen3-14b")
    await expect(page.locator("#moment")).to_have_text(f"News: {MARKUP}")
    await expect(page.locator("#facts")).to_contain_text(MARKUP)
    await expect(page.locator("img")).to_have_count(0)
    await expect(page).to_have_title("qwen3-14b + gemma3-27b + rule:trend · Machine Spirits")

    thinking = page.locator("#seat-1 .thinking")
    await expect(thinking).to_be_hidden()
    await page.locator("#seat-1 summary").click()
    await page.keyboard.press("ArrowRight")
    await is_at(page, 3)
    await expect(thinking).to_be_visible()
    await expect(thinking).to_have_text(f"Apart {MARKUP}")
    await expect(page.locator("#seat-2 .thinking")).to_have_text("Inline thought")
    await expect(page.locator("#seat-3 summary")).to_be_hidden()
    assert await fits_the_window(page)


async def test_the_policy_stops_a_script_that_is_not_the_pages_own(browser, bubble):
    page = await browser.new_page()
    intruder = "<script>document.title = 'ran'</script></body>"
    await page.set_content(replay_page(bubble).replace("</body>", intruder))
    await is_at(page, 50)
    assert await page.title() == "Six AIs blow a bubble · Machine Spirits"
    await page.close()


async def test_a_fork_shows_its_parent_its_shock_and_who_held_a_seat_when(show, tmp_path):
    parent = await play(tmp_path, seats="3xrule:trend", periods=8)
    fork = Run.fork(parent.path, 4, tmp_path)
    swapped = apply_seat_changes(fork.state.settings, {1: "rule:fundamental"})
    fork.change(apply_assignments(swapped, {"dividend": 6}, 4))
    state = (await finish(fork)).state
    page = await show(state, 3)
    legend = page.locator(".chart-legend")
    await expect(page.locator("#seat-1 h3")).to_have_text("Seat 1 rule:trend")
    await expect(legend).to_contain_text("Fundamental 60.00")

    await page.keyboard.press("]")
    await expect(page.locator("#moment")).to_have_text(
        "The fork begins. Dividend 6, fundamental 60 to 120."
    )
    await expect(page.locator("#seat-1 h3")).to_have_text("Seat 1 rule:fundamental")
    await expect(earnings_row(page, 1).first).to_have_text("1 †rule:fundamental")
    await expect(legend).to_contain_text("Fundamental 120.00")
    await expect(legend).to_contain_text(f"Parent {parent.state.prices[3]:.2f}")
    change = state.seats[2].total() - parent.state.seats[2].total()
    ranked = page.locator("#ranking tr", has_text="Seat 2")
    await expect(ranked.locator("td").last).to_have_text(f"{change:+z,.0f}")


async def test_a_fill_in_is_marked_and_is_not_drawn_as_the_persons_forecast(show, tmp_path):
    run = await play_class(tmp_path, person=people(absent={(2, 5)}))
    page = await show(run.state, 5)
    await expect(page.locator(".pane .badge")).to_have_text(["fill-in"])
    await expect(page.locator("#seat-2")).to_contain_text("The person gave no answer")
    await expect(page.locator("#ranking")).to_contain_text("Seat 2 human, with 1 fill-in")
    await page.keyboard.press("ArrowRight")
    await expect(page.locator(".pane .badge")).to_have_count(0)
    cells = earnings_row(page, 2)
    await expect(cells.nth(3)).to_have_text("absent")
    await expect(cells.nth(4)).to_have_text("0")
    line = json.loads(await page.locator("#data").text_content())["chart"]["forecasts"][1]
    assert [period for period, value in enumerate(line["values"], 1) if value is None] == [6]


async def test_failed_attempts_and_a_capped_forecast_are_told(show, tmp_path):
    too_high = Scripted(lambda seat, request: answer(request, 5000))
    run = await play(tmp_path, too_high, seats="qwen3-14b", periods=1, economy="negative")
    page = await show(run.state)
    await expect(page.locator("#seat-1 .forecast")).to_have_text("capped 1000.00 for 1")
    await expect(page.locator("#seat-1")).to_contain_text("Attempt 2 failed because it was above")
    await expect(page.locator("#background")).to_contain_text("High forecasts lower the price.")


async def test_a_large_market_shows_averages_and_every_seat_on_request(show, tmp_path):
    run = await play(tmp_path, seats="80xrule:trend,20xrule:anchor", noise=3, periods=20)
    page = await show(run.state, size=PHONE)
    await expect(page.locator("#data")).to_have_attribute("type", "application/gzip")
    anchors = [run.state.seats[number] for number in range(81, 101)]
    forecast = sum(seat.forecasts[-1] for seat in anchors) / 20
    total = sum(seat.total() for seat in anchors) / 20
    averages = ["20 × rule:anchor", f"{forecast:.2f}", f"{total:,.0f}"]
    await expect(earnings_row(page, 2)).to_have_text(averages)

    await expect(page.get_by_role("article")).to_have_count(6)
    await page.get_by_role("button", name="Show all 100 seats").click()
    await expect(page.get_by_role("article")).to_have_count(100)
    await expect(page.locator("#seat-100")).to_contain_text(f"Total: {anchors[-1].total():,.0f}.")
    assert await fits_the_window(page)


async def test_an_unfinished_run_goes_as_far_as_it_was_played(show, tmp_path):
    run = new_run(tmp_path, seats="2xrule:trend", periods=9)
    page = await show(run.state)
    await expect(page.locator("#summary")).to_contain_text("No period has been played.")
    await expect(page.get_by_role("slider")).to_have_count(0)

    await run.take_seats(Scripted())
    for _ in range(2):
        await run.step()
    run.close()
    page = await show(run.state, 9)
    await expect(page.locator("#position")).to_have_text("Period 2 of 9")
    await expect(page.locator("header")).to_contain_text("unfinished after 2 of 9 periods")


async def test_outside_data_show_no_number_that_they_lack(show, tmp_path):
    def imported(path, **options):
        return next(load_states([path], ImportOptions(**options), lambda warning: None))

    (tmp_path / "prices.csv").write_text("period,price\n1,400\n2,500\n3,600\n4,700\n")
    page = await show(imported(tmp_path / "prices.csv", prices_only=True))
    await expect(page.locator(".chart-legend li")).to_have_text(["Period 4", "Price 700.00"])
    for absent in ("#earnings", "#seats", "#ranking", "#in-bubble"):
        await expect(page.locator(absent)).to_be_hidden()

    state = imported(CASES / "missed-forecast.csv")
    [(seat, period)] = [
        (number, period)
        for number, seat in state.seats.items()
        for period, answer in enumerate(seat.answers, 1)
        if not answer.forecasts
    ]
    page = await show(state, period)
    await expect(page.locator(f"#seat-{seat} .forecast")).to_have_text("no forecast")
    await page.keyboard.press("ArrowRight")
    await expect(earnings_row(page, seat).nth(3)).to_have_text("missed")


async def test_without_a_script_the_summary_can_still_be_read(show, bubble):
    page = await show(bubble, java_script_enabled=False)
    await expect(page.locator("#no-replay")).to_be_visible()
    await expect(page.locator("#summary p").first).to_have_text(summarise(bubble))
    await expect(page.locator("#ranking tbody tr")).to_have_count(6)


async def test_unseen_thinking_is_worded_as_in_the_console(show, tmp_path):
    traces = {
        1: {"usage": Usage(prompt=2000, output=1300, reasoning=1260)},
        2: {"thought_unseen": True},
        3: {"usage": Usage(prompt=2000, output=90, reasoning=70), "thinking": "Hm."},
    }

    def script(seat, request):
        return Completion(text=answer(request, 60), model="scripted", **traces.get(seat, {}))

    run = await play(tmp_path, Scripted(script), periods=1)
    page = await show(run.state)
    lines = ["Thought unseen for 1,260 tokens.", "Thought unseen.", "", "", "", ""]
    await expect(page.locator(".pane .unseen")).to_have_text(lines)
    await expect(page.locator(".pane details:visible")).to_have_count(1)
