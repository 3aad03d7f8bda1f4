"""Drawing one answer again: the price of each draw, the cap, and replies that cannot be read."""

import pytest

from backends.protocol import Completion, NoRoomError
from market.asking import spread
from market.asking.moment import moment_of
from market.asking.redraw import Redraws
from market.asking.tables import draws_table
from market.play.run import Run
from market.settings.changes import apply_assignments
from tests.support.scripted import Scripted, answer, by_seed, finish, play


def requests_of(provider):
    return [request for requests in provider.requests.values() for request in requests]


def in_turn(*replies):
    """Return models that give these replies in turn, and then good ones. A number is a forecast."""
    waiting = list(replies)

    def script(seat, request):
        reply = waiting.pop(0) if waiting else 60
        return answer(request, reply) if isinstance(reply, int) else reply

    return Scripted(script)


async def test_a_draws_price_is_that_of_a_market_in_which_the_seat_said_so(tmp_path):
    events = [{"period": 3, "interest": 0.1}]
    run = await play(tmp_path, seats="qwen3-14b,2xrule:trend", price_noise=2, events=events)
    draws = await Redraws(moment_of(run.state, 1, 3), tmp_path).draw(3, Scripted(), print)
    assert len({draw.forecast for draw in draws}) == 3
    for draw in draws:
        says_so = Scripted(lambda seat, request, draw=draw: answer(request, draw.forecast))
        fork = await finish(Run.fork(run.path, 3, tmp_path), says_so)
        assert draw.price == fork.state.prices[2] != run.state.prices[2]


async def test_unreadable_draws_are_counted_and_neither_guessed_nor_asked_again(tmp_path):
    moment = moment_of((await play(tmp_path, seats="1xqwen3-14b")).state, 1, 2)
    cut_off = Completion(
        text='{"justification": "x", "prediction": 70}', model="m", finish="length"
    )
    draws = await Redraws(moment, tmp_path).draw(4, in_turn("About 70.", cut_off, 50, 52), print)
    table = draws_table(moment, draws)
    assert [row["forecast"] for row in table.rows] == [None, None, 50, 52]
    assert [row["price"] is None for row in table.rows] == [True, True, False, False]
    assert "2 draws forecast 50.00 to 52.00" in table.note
    assert "2 of 4 draws could not be read" in table.note

    later = Scripted()
    more = await Redraws(moment, tmp_path).draw(5, later, print)
    assert more[:4] == draws and [call.seed for call in requests_of(later)] == [more[4].seed]


async def test_with_no_readable_draw_there_is_no_spread(tmp_path):
    moment = moment_of((await play(tmp_path, seats="1xqwen3-14b")).state, 1, 2)
    draws = await Redraws(moment, tmp_path).draw(1, in_turn("No."), print)
    assert spread.summary(moment, draws) == ["1 of 1 draw could not be read, and gave no forecast."]
    assert spread.dot_plot(moment, draws, 60) is None


@pytest.mark.parametrize("before", [[], ["Unreadable."], [5000]])
async def test_a_draw_above_the_cap_is_asked_again_just_as_the_engine_would(tmp_path, before):
    market = {"seats": "1xqwen3-14b", "attempts": 3}
    run = await play(tmp_path, in_turn(60, *before), **market)
    engines_models = in_turn(60, *before, 5000)
    await play(tmp_path, engines_models, **market)
    as_the_engine_asks = engines_models.requests[1][len(before) + 2]

    moment = moment_of(run.state, 1, 2)
    models = in_turn(5000, 900)
    [draw] = await Redraws(moment, tmp_path / "once").draw(1, models, print)
    assert requests_of(models)[1].messages == as_the_engine_asks.messages
    assert (draw.forecast, draw.over_cap, draw.mark) == (900, 5000, None)

    stubborn = in_turn(*[5000] * 9)
    [draw] = await Redraws(moment, tmp_path / "always").draw(1, stubborn, print)
    assert (draw.forecast, draw.mark, len(draw.replies)) == (1000, "capped", 3 - len(before))


async def test_a_fork_with_another_cap_does_not_take_over_a_reply_to_the_old_one(tmp_path):
    parent = await play(tmp_path, seats="1xqwen3-14b")
    fork = Run.fork(parent.path, 2, tmp_path)
    fork.change(apply_assignments(fork.state.settings, {"cap": 500}, 2))
    await finish(fork)
    await Redraws(moment_of(parent.state, 1, 2), tmp_path).draw(1, in_turn(5000, 400), print)

    models = in_turn(300)
    [draw] = await Redraws(moment_of(fork.state, 1, 2), tmp_path).draw(1, models, print)
    [request] = requests_of(models)  # the first attempt had the same prompt, and is shared
    assert "500" in request.messages[0].content and draw.forecast == 300


async def test_fewer_draws_go_at_once_where_memory_is_short(tmp_path):
    class Cramped(Scripted):
        async def open(self, bookings):
            if len(bookings) > 3:
                raise NoRoomError("No room.")
            return await super().open(bookings)

    moment = moment_of((await play(tmp_path, seats="1xqwen3-14b")).state, 1, 2)
    cramped = await Redraws(moment, tmp_path / "a").draw(12, Cramped(by_seed), print)
    assert cramped == await Redraws(moment, tmp_path / "b").draw(12, Scripted(), print)
    assert len({draw.seed for draw in cramped}) == 12


async def test_the_plot_puts_each_forecast_in_its_place(tmp_path):
    moment = moment_of((await play(tmp_path, in_turn(60, 55), seats="1xqwen3-14b")).state, 1, 2)
    draws = await Redraws(moment, tmp_path).draw(4, in_turn(50, 52, 52, 60), print)
    plot = spread.dot_plot(moment, draws, 23)
    assert [*plot.dots, plot.axis] == [
        "        ●",
        "      ● ●       ●",
        "50.00 ─────▲───── 60.00",
    ]
