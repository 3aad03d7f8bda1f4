"""The charts and tables that the widgets draw, and how long answers stay in view."""

import asyncio
import math
import re
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from market.analysis.story.large_markets import colour_numbers
from market.analysis.story.ledger import ADJUSTED_NOTE, REPLACED_NOTE
from market.record.recordings import recordings
from market.settings.plan import load_plan
from spirits_tui.runtime import playback
from tests.support.console import console, see, until
from tests.support.scripted import Scripted, answer, new_run
from widgets.chart_data import ChartData, Series
from widgets.colours import DARK
from widgets.earnings import EarningsTable
from widgets.plot import SEVERAL_SEATS, Plot
from widgets.shares import GroupShares, SharesTable

BRAILLE = "[\u2801-\u28ff]"
DOT_ROW_BITS = (0x09, 0x12, 0x24, 0xC0)
"""The bits of a braille character's code for each of its four rows of dots, from the top."""


def plot_lines(*series, low=0, high=1000, width=44, height=7, log=False):
    """Draw the series over 11 periods, and return the chart's lines without their styles."""
    chart = ChartData(series, 11, low, high, log)
    return [line.plain for line in Plot(chart, width, height, DARK).lines()]


def test_a_steady_rise_is_drawn_in_steps_finer_than_a_row():
    lines = plot_lines(Series(((1, 0), (11, 1000)), "white", "shaded line"))
    dot_heights = set()
    for row, line in enumerate(lines):
        for character in re.findall(BRAILLE, line):
            for height, dots in enumerate(DOT_ROW_BITS):
                if ord(character) & dots:
                    dot_heights.add(4 * row + height)
    assert len(dot_heights) > 2 * len(lines)


def test_the_fundamental_names_its_own_row_on_a_low_chart():
    lines = plot_lines(Series(((1, 60),), "green", "level", labelled=True))
    [with_level] = [line for line in lines if re.search(BRAILLE, line)]
    assert with_level.split()[0] == "60"


@given(st.lists(st.floats(0, 1000), min_size=6, max_size=6))
@settings(max_examples=30)
def test_seats_digits_never_read_as_a_number(forecasts):
    digits = [
        Series(((9, forecast),), "red", "signs", str(seat))
        for seat, forecast in enumerate(forecasts, 1)
    ]
    plotted = "\n".join(line[5:] for line in plot_lines(*digits)[:-1])
    assert not re.search(r"\d\d", plotted)
    assert len(re.findall(r"\d", plotted)) == 6 or SEVERAL_SEATS in plotted


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("style", ["line", "shaded line", "dots", "signs", "level"])
def test_values_that_plotext_cannot_take_are_kept_from_it(style, log):
    points = ((1, 0), (2, 1e12), (3, math.nan), (4, 60), (5, -1e12))
    lines = plot_lines(Series(points, "white", style), log=log)
    assert [len(line) for line in lines] == [44] * 7


def test_in_a_large_market_a_seat_has_its_kinds_colour():
    colours = colour_numbers(load_plan("large").settings)
    assert [colours[seat] for seat in (1, 60, 61, 85, 86)] == [1, 1, 2, 2, 3]


@pytest.mark.parametrize("footnote", [REPLACED_NOTE, ADJUSTED_NOTE])
async def test_the_earnings_table_keeps_its_words_whole_at_80_columns(tmp_path, footnote):
    provider = Scripted(lambda seat, request: answer(request, 60))
    async with console(new_run(tmp_path), provider).run_test(size=(80, 24)) as pilot:
        await pilot.press("n")
        await see(pilot, "Earnings, period 1", "error")
        pilot.app.screen.query_one(EarningsTable).border_subtitle = footnote
        await see(pilot, footnote)


def test_a_studys_bar_gives_each_category_its_share():
    categories = ("bubble-persistent", None, *["no-bubble-low-volatility"] * 3)
    group = GroupShares("calm", "red", 8, categories, (0.2, 0.4))
    lines = SharesTable().draw((group,), 24, 6, DARK)
    assert lines[0].plain == "calm 5/8 ░░░░░░██ 20-40%"


@pytest.fixture
def clock(monkeypatch):
    """The console's clock, which moves only when the test moves it."""
    now = SimpleNamespace(seconds=0.0)
    stopped = SimpleNamespace(monotonic=lambda: now.seconds)
    monkeypatch.setattr("spirits_tui.runtime.playback.time", stopped)
    monkeypatch.setattr("spirits_tui.runtime.player.time", stopped)
    monkeypatch.setattr(playback, "PACE_OF_MODELS", 6.0)
    return now


async def test_a_replay_holds_all_six_answers_beside_their_price(clock):
    replay = playback.replay_of(recordings()["smollm3-bubble"])
    playing = asyncio.create_task(replay.play(lambda: None))

    async def status_at(seconds):
        clock.seconds = seconds
        replay.retry()
        for _ in range(10):
            await asyncio.sleep(0)
        return replay.cleared, {view.status for view in replay.views().values()}

    assert await status_at(0) == await status_at(1.9) == (0, {"answering"})
    assert await status_at(2.1) == await status_at(6.0) == (1, {"answered"})
    assert await status_at(6.2) == (1, {"answering"})
    playing.cancel()


async def test_a_live_market_holds_them_however_long_the_period_took(clock, tmp_path):
    def slow(seat, request):
        clock.seconds += 100
        return answer(request, 60)

    run = new_run(tmp_path)
    async with console(run, Scripted(slow), paused=False).run_test(size=(120, 35)) as pilot:
        assert (await see(pilot, "period 1/4", "price 60.00")).count("60.00 for 2") == 6
        assert len(run.state.prices) == 1
        clock.seconds += 4.1
        pilot.app.screen.playback.retry()
        await until(pilot, lambda: len(run.state.prices) == 2)
