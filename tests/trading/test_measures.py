"""A trading run's measures, against arithmetic that is done here from its run file."""

import json
from statistics import mean

import pytest

from market.analysis.groups.grouping import make_groups
from market.analysis.measures.series import Series
from market.errors import MarketStopped
from market.games.moves import Move, Order
from market.play.run import Run
from market.record.runfile import read_run
from market.seats.base import Absent
from market.settings.changes import apply_seat_changes
from spirits_tui import api
from spirits_tui.runtime.playback import Replay
from tests.support.console import console, screen_text, see
from tests.support.people import play_class
from tests.support.scripted import Scripted, finish, new_run, play

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SSW_FUNDAMENTALS = [12 * periods_left for periods_left in range(15, 0, -1)]


def periods_in(path):
    entries = map(json.loads, path.read_text().splitlines())
    return [entry for entry in entries if entry["event"] == "period"]


def only_row(path, table="runs", **options):
    [row] = api.load_runs(path).table(table, **options).to_dict("records")
    return row


def scripted(*answers):
    """Return a trader that gives these answers in turn."""
    return lambda seen, rng: answers[seen.period - 1]


@pytest.fixture(scope="module")
def ssw(tmp_path_factory):
    return api.run_market("trading-ssw", seed=3, out=tmp_path_factory.mktemp("ssw") / "run.jsonl")


def test_rd_and_rad_divide_by_the_mean_of_a_falling_fundamental(ssw):
    periods = periods_in(ssw)
    prices = [period["price"] for period in periods]
    gaps = [price - value for price, value in zip(prices, SSW_FUNDAMENTALS, strict=True)]
    row = only_row(ssw)
    assert row["rd"] == pytest.approx(mean(gaps) / 96)
    assert row["rad"] == pytest.approx(mean(map(abs, gaps)) / 96)
    assert row["rdmax"] == pytest.approx(max(gaps) / 96)
    assert row["peak_price"] == max(prices)
    assert row["turnover"] == pytest.approx(
        sum(period["trade"]["volume"] for period in periods) / 18
    )


def test_unequal_endowments_give_each_seat_its_own_gain(ssw):
    seats = api.load_runs(ssw).table("seats")
    periods = periods_in(ssw)
    final_cash = periods[-1]["trade"]["cash"]
    dividends = sum(period["trade"]["dividend"] for period in periods)
    if_it_had_held = [cash + shares * dividends for cash, shares in [(472, 1), (292, 2), (112, 3)]]
    assert list(seats.wealth) == final_cash
    assert list(seats.gain) == pytest.approx([cash - 652 for cash in final_cash])
    profits = [cash - held for cash, held in zip(final_cash, if_it_had_held * 3, strict=True)]
    assert list(seats.trade_profit) == pytest.approx(profits)


def test_a_market_that_was_worked_out_by_hand():
    # Period 1 trades 2 shares at 15. Period 2 quotes 30, and period 3 trades 1 share at 12.
    buyer = scripted(
        {"orders": [("buy", 2, 16)], "prediction": 17},
        {"orders": [("buy", 1, 20)], "prediction": 19},
        {"orders": [("buy", 1, 12)], "prediction": 12},
    )
    seller = scripted([("sell", 2, 14)], [("sell", 1, 40)], [("sell", 1, 12)])
    market = {"periods": 3, "dividends": 2, "interest": 0, "buyback": 6, "shares": [1, 4]}
    runs = api.load_runs(api.run_market("trading", seats=[buyer, seller], **market))

    # The fundamentals are 12, 10 and 8.
    [run] = runs.table("runs").to_dict("records")
    assert run["rd"] == pytest.approx((3 + 20 + 4) / 30)
    assert run["traded_rad"] == pytest.approx((3 + 4) / 20)
    assert (run["turnover"], run["quotes"], run["peak_price"]) == (3 / 5, 1, 30)
    assert (run["consistency"], run["forecast_error"]) == pytest.approx((2 / 3, (2 + 11 + 0) / 3))
    note = runs.table().attrs["note"]
    assert "1 of 3 prices were only quotes" in note and "peak price was only a quote" in note

    seats = runs.table("wealth")
    assert list(seats.opening_wealth) == [112, 148]
    assert list(seats.wealth) == [100 - 42 + 2 * (3 + 3 + 4) + 24, 100 + 42 + 2 * (2 + 2 + 1) + 6]
    assert list(seats.trade_profit) == [2 * (12 - 15) + (8 - 12), 10]
    assert seats.consistency[0] == pytest.approx(2 / 3) and seats.consistency.isna()[1]


def test_a_swap_and_a_shock_share_out_a_seats_gain_and_profit():
    parent = api.run_market("trading", seed=2, periods=12)
    fork = api.fork_run(parent, 5, seat={1: "rule:fundamental"}, interest=0.1, buyback=20)
    periods = periods_in(fork)
    held = 100
    for number, period in enumerate(periods, 1):
        held = held * (1.05 if number < 5 else 1.1) + 4 * period["trade"]["dividend"]
    final_wealth = periods[-1]["trade"]["cash"][0] + 20 * periods[-1]["trade"]["shares"][0]

    seats = api.load_runs(fork).table("seats")
    before, after = seats[seats.seat == 1].to_dict("records")
    assert (before["periods"], after["periods"]) == ("1-4", "5-12")
    assert seats.wealth.isna().sum() == 1 and after["wealth"] == pytest.approx(final_wealth)
    assert before["gain"] == pytest.approx(periods[3]["trade"]["wealth"][0] - 156)
    assert before["gain"] + after["gain"] == pytest.approx(final_wealth - 156)
    # Interest is rounded to the cent in each period.
    profit = before["trade_profit"] + after["trade_profit"]
    assert profit == pytest.approx(final_wealth - held - 4 * 20, abs=0.1)
    assert seats.trade_profit.sum() == pytest.approx(0, abs=0.04)


def test_only_an_event_is_a_shock_where_the_fundamental_falls():
    parent = api.run_market("trading-ssw", seats="3xrule:fundamental", seed=1)
    assert only_row(parent)["periods_to_reconverge"] is None
    shocked = only_row(api.fork_run(parent, 8, dividends=[0, 10]))
    assert (shocked["periods_to_converge"], shocked["periods_to_reconverge"]) == (1, 1)


def test_a_study_of_forks_counts_only_the_periods_from_the_fork(ssw, tmp_path):
    groups = {"control": {}, "richer": {"dividends": [20, 30]}}
    folder = api.run_study(
        {"fork": {"run": str(ssw), "at": 11}, "groups": groups}, tmp_path, jobs=1
    )
    path = next(folder.glob("richer*.jsonl"))
    periods = periods_in(path)
    fundamentals = [125, 100, 75, 50, 25]
    gaps = [period["price"] - f for period, f in zip(periods[10:], fundamentals, strict=True)]
    row = only_row(path)
    assert row["rad"] == pytest.approx(mean(map(abs, gaps)) / 75)
    assert row["turnover"] == sum(period["trade"]["volume"] for period in periods[10:]) / 18
    wealths = zip(periods[9]["trade"]["wealth"], periods[-1]["trade"]["wealth"], strict=True)
    gains = [after - before for before, after in wealths]
    assert list(api.load_runs(path).table("seats").gain) == pytest.approx(gains)
    assert set(api.load_runs(folder).table("effects").measure) == {"rd", "rad", "turnover"}


def reply(quantity):
    order = {"side": "sell", "quantity": quantity, "limit": 14}
    return json.dumps({"justification": "Because.", "prediction": 14, "orders": [order]})


async def test_refused_orders_count_for_the_run_but_not_for_a_successor(tmp_path):
    # One refusal in period 1, and then nothing but refusals.
    models = Scripted(lambda seat, request: reply(1 if len(models.requests[1]) == 2 else 9))
    run = new_run(tmp_path, game="trading", seats="qwen3-14b,rule:trend", periods=3, attempts=2)
    with pytest.raises(MarketStopped):
        await finish(run, models)
    assert only_row(run.path, "main")["refused"] == 3

    resumed = Run.resume(run.path)
    resumed.change(apply_seat_changes(resumed.state.settings, {1: "rule:fundamental"}))
    await finish(resumed)
    assert only_row(run.path)["refused"] == 3
    seats = api.load_runs(run.path).table("seats")
    assert dict(zip(seats.model, seats.refused, strict=True)) == {
        "qwen3-14b": 1,
        "rule:fundamental": 0,
        "rule:trend": 0,
    }


async def test_a_fill_in_holds_and_is_in_no_measure_of_forecasts(tmp_path):
    async def person(seat, seen):
        return (
            Absent() if seen.period == 2 else Move((10,), (Order(side="buy", quantity=1, limit=9),))
        )

    run = await play_class(tmp_path, "human,rule:fundamental", person, game="trading", periods=3)
    runs = api.load_runs(run.path)
    table = runs.table("seats")
    row = table.iloc[0]
    assert (row.filled, row.forecasts, row.consistency) == (1, 2, 1)
    assert row.wealth == run.state.trades[-1].wealth[0] and table.refused.isna()[0]
    assert "sends no orders" in table.attrs["note"] and "moves the price" not in table.attrs["note"]
    assert list(runs.forecasts().query("seat == 1").orders) == [
        "buy 1 at 9.00",
        "",
        "buy 1 at 9.00",
    ]


def test_runs_with_the_same_prices_and_other_trades_are_no_copies():
    def trading(quantity):
        seats = [scripted([("buy", quantity, 14)]), scripted([("sell", quantity, 14)])]
        return Series.of(read_run(api.run_market("trading", seats=seats, periods=1, seed=1)))

    [group] = make_groups([trading(1), trading(2), trading(2)], by="game")
    assert (len(group.runs), len(group.copies)) == (2, 1)


async def test_the_console_analyses_a_trading_run_so_far(tmp_path):
    seats = "2xrule:trend,2xrule:zero-intelligence"
    state = (await play(tmp_path, game="trading", seats=seats, periods=8)).state
    replay = Replay(state, None, paused=True)
    replay.jump_to(5)
    async with console(replay).run_test(size=(140, 40)) as pilot:
        await pilot.press("a")
        await see(pilot, "Each seat's wealth", "This is not final", "(turnover)")
        text = screen_text(pilot.app)
    assert f"{state.trades[4].wealth[0]:.2f}" in text
    assert "bubble" not in text and "paper" not in text and "nan" not in text
