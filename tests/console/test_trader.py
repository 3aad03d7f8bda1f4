"""A person who trades at the console."""

import asyncio
import re

from textual.events import Key

from market.games.trading.orders import orders_in_words
from market.play.run import Run
from market.record.runfile import read_run
from market.settings.plan import load_plan
from tests.support.console import choose, console, screen_text, see, until
from tests.support.scripted import Scripted, new_run, play

NARROW = (80, 24)


def trading_run(folder, seats="human,2xrule:fundamental", **settings):
    return new_run(folder, seats, game="trading", **settings)


def type_at_once(pilot, text):
    """Send all the keys together, as a slow connection does. `|` is Enter, and `^` is Ctrl+U."""
    names = {"|": "enter", "^": "ctrl+u", "\t": "tab"}
    for character in text:
        pilot.app.post_message(
            Key(names[character], None) if character in names else Key(character, character)
        )


def sent(run):
    return [orders_in_words(answer.orders) for answer in run.state.seats[1].answers]


async def test_a_trader_is_told_what_each_period_came_to(tmp_path):
    run = trading_run(tmp_path, periods=3, dividends=[0.7])
    async with console(run).run_test(size=NARROW) as pilot:
        await see(pilot, "Instructions", "you have 100.00 in cash and 4 shares", "that you expect")
        type_at_once(pilot, "14,5|buy 3 at 14,01, sell 1 at 20")
        await see(pilot, "Enter sends: buy 3 at 14.01, sell 1 at 20.00.")
        await pilot.press("enter")
        # Each rule offers one share at 14.01. 100 - 28.02 leaves 71.98, of which 5% is 3.60.
        await see(
            pilot,
            "2 shares traded at 14.01. You bought 2, for 28.02.",
            "4.20 in dividends, at 0.70 a share, and 3.60 in interest.",
            "buy 3 at 14.01 (2 filled), sell 1 at 20.00 (not filled)",
            "Period 2: you have 79.78 in cash and 6 shares",
        )
        type_at_once(pilot, "14|h|")
        await see(pilot, "nothing traded, so 14.00 is only a quote", "○14.00", "You sent no orders")
        type_at_once(pilot, "14|" + "".join(f"s 1 {limit} " for limit in range(13, 19)) + "|")
        await see(pilot, "fundamental", "rule:")
    stored = read_run(run.path)
    assert stored.finished and stored.seats[1].forecasts == [14.5, 14, 14]
    assert sent(run)[:2] == ["buy 3 at 14.01, sell 1 at 20.00", "hold"]


async def test_a_refused_order_stays_as_it_was_typed_and_reaches_no_market(tmp_path):
    run = trading_run(tmp_path)
    refusals = {
        "": "To send no orders, type hold",
        "buy 8 at 14": "could cost 112.00, and you have only 100.00",
        "sell 5 at 14": "sell 5 shares, and you have only 4",
        "b 1 15 s 1 14": "was not below your sell limit",
        "sell 1 at 1,000": "could be 1 or 1000",
        "[/b] 1 at 9": "is not an order",
    }
    async with console(run).run_test(size=NARROW) as pilot:
        await see(pilot, "that you expect")
        type_at_once(pilot, "1,000|")
        await see(pilot, "That could be 1 or 1000")
        type_at_once(pilot, "14|")
        for line, reason in refusals.items():
            type_at_once(pilot, f"^{line}|")
            await see(pilot, reason, f"Orders: {line}", "Forecast: 14 ")
    assert not any(run.state.seats[1].attempts.values())


async def test_a_slipped_decimal_mark_must_be_confirmed(tmp_path):
    run = trading_run(tmp_path)
    async with console(run).run_test(size=NARROW) as pilot:
        await see(pilot, "that you expect")
        type_at_once(pilot, "14|sell 1 at 1.4|")
        await see(pilot, "'sell 1 at 1.40' is far from your forecast, 14. Enter again")
        type_at_once(pilot, "^sell 1 at 1.5|")  # an edit needs a confirmation of its own
        await see(pilot, "'sell 1 at 1.50' is far")
        assert not sent(run)
        await pilot.press("enter")
        await see(pilot, "Period 2: you have")
        type_at_once(pilot, "140|hold|")
        await see(pilot, "Your forecast of 140 is far from the last price")
    assert sent(run) == ["sell 1 at 1.50"]


async def test_a_trader_sees_nothing_of_the_fundamental_or_of_other_seats(tmp_path):
    events = [
        {"period": 2, "buyback": 77, "interest": 0.1, "news": "A [/b] rumour."},
        {"period": 2, "news": "For others only.", "seats": [2]},
    ]
    seats = [{"model": "human"}, {"model": "rule:zero-intelligence", "label": "Zed"}]
    run = trading_run(tmp_path, seats, cash=[100, 987.65], buyback=20, events=events)
    texts = []
    async with console(run).run_test(size=(140, 40)) as pilot:
        texts.append(await see(pilot, "that you expect"))
        type_at_once(pilot, "9|h|")
        texts.append(await see(pilot, "News: A [/b] rumour.", "Period 2: you have"))
        cash = run.state.trades[0].cash[0]
        type_at_once(pilot, "9|h||")
        texts.append(await see(pilot, f"and {cash / 10:.2f} in interest"))
    secrets = ["Zed", "rule:", "For others", "987.65", "77.00", "undamental", "coin"]
    secrets += [f"{fundamental:.2f}" for fundamental in run.state.settings.fundamentals]
    secrets += [f"{trade.cash[1]:.2f}" for trade in run.state.trades]
    assert not [secret for secret in secrets if secret in "".join(texts)]


async def test_no_price_is_shown_until_somebody_has_sent_an_order(tmp_path):
    # The other seat has nothing to trade with. With no orders, the quote is the fundamental, 37.
    terms = {"cash": [100, 0], "shares": [4, 0], "dividends": [0], "interest": 0, "buyback": 37}
    run = trading_run(tmp_path, "human,rule:fundamental", periods=5, **terms)
    async with console(run).run_test(size=NARROW) as pilot:
        await see(pilot, "that you expect")
        await pilot.press(*["pagedown"] * 5)  # past the buy-back in the instructions
        type_at_once(pilot, "9|h|")
        texts = [await see(pilot, "Period 1: nobody sent an order, so there is no price yet.")]
        type_at_once(pilot, "9|b 1 1|")
        texts.append(await see(pilot, "is far from your forecast, 9"))
        await pilot.press("enter")
        texts.append(await see(pilot, "so 1.00 is only a quote", "○1.00", "none", "Price, and"))
    assert run.state.prices[:2] == [37, 1]
    assert not re.search(r"[2-4]\d|nan", "".join(texts).replace("20 ", ""))


async def test_orders_outlast_quitting_while_a_model_thinks(home):
    async def never_answer(seat, request):
        await asyncio.Event().wait()

    run = trading_run(home / "runs", "human,qwen3-14b", talk="all")
    async with console(run, Scripted(never_answer)).run_test(size=NARROW) as pilot:
        await see(pilot, "that you expect", "the other traders read it")
        type_at_once(pilot, "14|buy 1 at 13\tBuy now|")
        await see(pilot, "You sent: buy 1 at 13.00.")

    reply = '{"justification": "x", "prediction": 14, "orders": [], "message": "No."}'
    resumed = Run.resume(run.path)
    provider = Scripted(lambda seat, request: reply)
    async with console(resumed, provider).run_test(size=NARROW) as pilot:
        await see(pilot, "buy 1 at 13.00 (not filled)", "Seat 2 No.", "Period 2: you have")
        await until(pilot, lambda: len(provider.requests[1]) == 2)
    assert sent(resumed) == ["buy 1 at 13.00"]
    assert "Buy now" in provider.requests[1][-1].messages[-1].content


async def test_a_person_takes_over_a_seat_that_gave_no_forecasts(home):
    parent = await play(home / "runs", seats="rule:zero-intelligence", game="trading", periods=6)
    async with console().run_test(size=(140, 40)) as pilot:
        await see(pilot, "WATCH")
        await pilot.press("p")
        await see(pilot, "1 of 1 run", "RAD ")
        await pilot.press("f")
        await see(pilot, "Seats to change", "dividends=[0, 2]")
        await pilot.press("space", "tab", *"human", "enter")
        trade = parent.state.trades[4]
        text = await see(pilot, f"Period 6: you have {trade.cash[0]:.2f} in cash")
        assert not re.search(r"\bnan\b", text)
        type_at_once(pilot, f"{parent.state.prices[4]}|hold|")
        await until(pilot, lambda: pilot.app.players[-1].state.finished)


async def test_an_unfinished_game_gives_nothing_away_in_the_lists(home):
    plan = load_plan("trade-a-seat")
    assert not re.search(r"\d|rule|worth", plan.about)
    async with console().run_test(size=NARROW) as pilot:
        await choose(pilot, "Trade shares")
        await choose(pilot, "Trade for yourself", "right")
        assert "fundamental" not in await see(pilot, "You and 5 others")
        await pilot.press("enter")
        await see(pilot, "that you expect")
        type_at_once(pilot, "14|h|")
        await see(pilot, "Period 2: you have")
        await pilot.press("escape")
        await see(pilot, "Your seat")
        await pilot.press("p")
        await see(pilot, "Your game", "revealed when")
        assert "fundamental" not in screen_text(pilot.app)
        [path] = (home / "runs").iterdir()
        assert "rule" not in path.name
        for key, action in (("f", "Fork (y)"), ("x", "Export (y)")):
            await pilot.press(key)
            assert "rule" not in await see(pilot, "Your game is not over", action)
            await pilot.press("escape")
            await until(pilot, lambda: "not over" not in screen_text(pilot.app))
        await pilot.press("enter")
        await see(pilot, "Your game is not over")
        await pilot.press("enter")
        await see(pilot, "Period 2: you have")
