"""Tables, tests and exports of trading runs, alone and beside forecasting runs."""

import csv
import io
import json

import pandas as pd
import pytest

from market.analysis.groups.trading_cautions import ABOUT_THE_SCALES
from market.analysis.measures.columns import described_run_columns
from market.analysis.tables.by_name import TABLE_NAMES
from market.analysis.tables.means import run_columns
from market.data.columns import described_export_columns
from market.data.export import ALL_COLUMNS, COLUMNS
from market.errors import InputError
from market.record.runfile import read_run
from market.seats.stand_in import names
from spirits_tui import api
from tests.analysis.support import json_output
from tests.support.command import spirits

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SEATS = "2xrule:trend,2xrule:fundamental"


def study(folder, **settings):
    groups = {"control": SEATS, "trend": "4xrule:trend"}
    common = {"groups": groups, "noise": 1, "repeats": 3, "periods": 12, "seed": 1}
    return api.run_study(common | settings, folder, jobs=1)


@pytest.fixture(scope="module")
def forecasting(tmp_path_factory):
    return study(tmp_path_factory.mktemp("forecasting"))


@pytest.fixture(scope="module")
def trading(tmp_path_factory):
    """A study whose groups have the very names of the forecasting study's."""
    return study(tmp_path_factory.mktemp("trading"), game="trading", cash=[100, 60])


@pytest.fixture(scope="module")
def both(forecasting, trading):
    return api.load_runs(forecasting, trading)


def export(*arguments):
    return list(csv.DictReader(io.StringIO(spirits("export", *arguments).stdout)))


@pytest.mark.parametrize("by", ["group", "base_group", "seed", "periods", "game"])
def test_the_games_are_never_pooled(both, by):
    table = both.table(by=by)
    assert table.groupby("game").runs.sum().to_dict() == {"forecasting": 6, "trading": 6}
    assert list(table.turnover.isna()) == list(table.game == "forecasting")


def test_choosing_the_forecasting_runs_gives_what_they_give_alone(forecasting, trading):
    for flags in ([], ["--json"], ["--table", "intervals"], ["--table", "seats"]):
        alone = spirits("analyse", forecasting, *flags).stdout
        assert "game" not in alone and "turnover" not in alone
        chosen = spirits("analyse", forecasting, trading, "--where", "game=forecasting", *flags)
        assert chosen.stdout == alone


@pytest.mark.parametrize("name", sorted({*TABLE_NAMES} - {"rational", "switching", "shares"}))
def test_every_table_takes_both_games(both, name):
    options = {"against": "noise"} if name in ("tipping", "variance") else {}
    table = both.table(name, **options)
    assert len(table) and both.latex(name, **options)
    if "leaves out" not in table.attrs["note"]:
        assert set(table.get("game", table.group.str.extract("game=(.*)")[0])) == {
            "forecasting",
            "trading",
        }


def test_json_has_the_same_keys_for_both_games(forecasting, trading):
    printed = json_output("analyse", forecasting, trading)
    for rows in printed.values():
        assert len({frozenset(row) for row in rows}) == 1
        assert all((row["turnover"] is None) == (row["game"] == "forecasting") for row in rows)


def test_mispricing_is_compared_with_intervals_and_a_caution(both):
    rad = both.table("runs").groupby("game").rad.mean()
    table = both.table("games", by="game").set_index("game")
    assert table.rad.to_dict() == pytest.approx(rad.to_dict())
    assert (table.rad_ci_low < table.rad).all() and (table.rad < table.rad_ci_high).all()
    with pytest.warns(UserWarning, match="differ in more than the task"):
        test = both.compare("forecasting", "trading", by="game")
    assert list(test.measure) == ["rd", "rad"] and test.mean_b[1] == pytest.approx(rad["trading"])
    for frame in (table, test, both.power(by="game")):
        assert "the fundamental (60 against 14)" in frame.attrs["note"]


def test_each_game_is_set_against_its_own_control(both):
    effects = both.table("effects")
    assert set(zip(effects.group, effects.against, strict=True)) == {
        (f"trend, game={game}", f"control, game={game}") for game in ("forecasting", "trading")
    }


def test_a_measure_of_the_other_game_is_refused_by_name(both, trading):
    with pytest.raises(InputError, match="forecasting game, in which a run has no turnover"):
        both.compare(by="game", measures="turnover")
    traders = api.load_runs(trading)
    with pytest.raises(InputError, match="trading game, in which a seat has no earnings"):
        traders.compare(seat=1, measures="earnings")
    assert list(traders.compare(seat=1).measure) == ["gain"]
    assert list(traders.power(measures="turnover").measure) == ["turnover"]


def test_an_equivalence_says_which_kind_of_run_it_rests_on(both):
    test = both.compare(by="game", where="group=control", measures="rad", equivalent=2)
    assert "without a bubble, or with a RAD up to 0.75, as all" in test.attrs["note"]


def test_the_export_lets_anyone_redo_the_accounts(trading):
    path = trading / "control-000.jsonl"
    holdings = {}
    rows = export(path)
    for row in rows:
        cash, shares = holdings.get(row["seat"], (row["opening_cash"], row["opening_shares"]))
        bought = int(row["bought"]) - int(row["sold"])
        assert int(row["shares"]) == int(shares) + bought
        after_trade = float(cash) - bought * float(row["price"])
        dividends = float(row["dividend_paid"]) * int(row["shares"])
        assert float(row["cash"]) == pytest.approx(after_trade * 1.05 + dividends, abs=0.0051)
        assert row["quote"] == str(row["volume"] == "0")
        holdings[row["seat"]] = row["cash"], row["shares"]
    assert len(rows) == 48
    for column in ("earnings", "cap", "dividend", "economy", "slope", "price_noise", "fill_in"):
        assert {row[column] for row in rows} == {""}


def test_the_orders_let_anyone_redo_the_auction(forecasting, trading):
    done = spirits("export", forecasting, trading, "--orders")
    assert "Left out 6 runs" in done.stderr
    orders = pd.read_csv(io.StringIO(done.stdout))
    assert len(orders) == len(api.load_runs(trading).orders()) and orders.volume.any()
    for _, book in orders.groupby(["run", "period"]):
        bids, asks = book[book.side == "buy"], book[book.side == "sell"]
        volume = max(
            min(bids.quantity[bids.limit >= limit].sum(), asks.quantity[asks.limit <= limit].sum())
            for limit in book.limit
        )
        assert {volume} == {*book.volume} == {bids.filled.sum()} == {asks.filled.sum()}
    assert "none of these is one" in spirits("export", forecasting, "--orders", status=2).stderr


def test_both_games_go_into_one_export(forecasting, trading):
    alone, mixed = export(forecasting), export(forecasting, trading)
    assert tuple(alone[0]) == COLUMNS and tuple(mixed[0]) == ALL_COLUMNS
    blanks = dict.fromkeys(ALL_COLUMNS, "") | {"game": "forecasting"}
    assert mixed[: len(alone)] == [blanks | row for row in alone]
    assert mixed[len(alone) :] == export(trading)
    assert len(described_export_columns(ALL_COLUMNS)) == len(ALL_COLUMNS)
    assert "mean of f" in described_run_columns(run_columns(["trading"]))["rd"].description


def test_an_unfinished_period_is_exported_with_its_orders_and_no_result(trading, tmp_path):
    lines = (trading / "control-000.jsonl").read_text().splitlines(True)
    last_price = max(n for n, line in enumerate(lines) if json.loads(line)["event"] == "period")
    path = tmp_path / "cut.jsonl"
    path.write_text("".join(lines[: last_price - 1]))
    last = export(path)[-1]
    assert last["period"] == "12" and last["orders"]
    assert {last[name] for name in ("price", "volume", "quote", "cash", "wealth", "bought")} == {""}
    assert export(path, "--orders")[-1]["filled"] == ""
    assert api.load_runs(path).holdings().period.max() == 11


def test_a_label_stays_text_in_a_spreadsheet():
    path = api.run_market("trading", seats=[{"model": "rule:trend", "label": "=1+1"}], periods=1)
    assert {export(path, *flags)[0]["label"] for flags in ([], ["--orders"])} == {"'=1+1"}


def test_the_api_takes_the_games_settings_and_gives_volumes_and_holdings():
    parent = api.run_market("trading", cash=[100, 200], dividends=[0.4, 1.0], periods=6, seed=1)
    fork = api.fork_run(parent, 4, buyback=20)
    state = read_run(fork)
    runs = api.load_runs(fork)
    assert list(runs.forecasts().query("seat == 2").buyback) == [14] * 3 + [20] * 3
    assert set(runs.orders().query("seat == 2 and period == 1").cash_before) == {200}
    prices = runs.prices()
    assert list(prices.price) == state.prices
    assert list(prices.volume) == [trade.volume for trade in state.trades]
    cash = runs.holdings().pivot(index="period", columns="seat", values="cash")
    assert cash.to_numpy().tolist() == [list(trade.cash) for trade in state.trades]


@pytest.mark.parametrize("flags", [[], ["--prices-only"], ["--fundamental", "14"]])
def test_an_export_of_trading_is_never_read_as_forecasting(forecasting, trading, tmp_path, flags):
    for number, arguments in enumerate([[trading], [forecasting, trading], [trading, "--orders"]]):
        path = tmp_path / f"{number}.csv"
        spirits("export", *arguments, "--out", path)
        assert "cannot be read" in spirits("analyse", path, *flags, status=2).stderr


def test_the_forecasting_rows_of_a_mixed_export_can_be_read_back(both, forecasting):
    rows = both.forecasts()
    read_back = api.load_runs(rows[rows.game == "forecasting"]).table()
    assert sorted(read_back.rd) == pytest.approx(sorted(api.load_runs(forecasting).table().rd))
    cut_down = rows[rows.game == "trading"][["run", "period", "seat", "forecast", "price", "game"]]
    with pytest.raises(InputError, match="cannot be read"):
        api.load_runs(cut_down, fundamental=14)


@pytest.mark.parametrize(
    "text",
    [
        "period,seat,side,limit,quantity\n1,1,buy,14,2\n",
        "Round,Trader,Buy/Sell,Price,Qty\n1,1,B,14,2\n",
        "period,seat,cash,shares,forecast\n1,1,100,4,14\n",
        "period,seat,price,cash,shares,forecast\n1,1,14,100,4,14\n",
        "period,seat,price,volume,forecast\n1,1,14,3,14\n",
    ],
)
def test_outside_data_with_orders_are_refused(tmp_path, text):
    path = tmp_path / "lab.csv"
    path.write_text(text)
    assert "cannot be read" in spirits("analyse", path, "--fundamental", 14, status=2).stderr


def test_a_trading_markets_prices_can_be_measured_alone(trading, tmp_path):
    path = tmp_path / "lab.csv"
    path.write_text("period,price,volume\n1,14,2\n2,21,0\n3,28,1\n")
    assert "--prices-only" in spirits("analyse", path, status=2).stderr
    groups = json_output("analyse", path, trading, "--fundamental", 14)["groups"]
    [lab] = [group for group in groups if group["group"] == "lab"]
    assert (lab["rad"], lab["game"], lab["turnover"]) == (0.5, "unknown", None)


def test_a_study_can_swap_and_name_a_rule_that_only_trades(tmp_path):
    study = {"game": "trading", "seats": "rule:trend,rule:zero-intelligence", "periods": 2}
    study |= {"repeats": 1}
    for name, options, models in (
        ("out", {"swap": {"rule:zero-intelligence": "rule:fundamental"}}, {"trend", "fundamental"}),
        ("in", {"swap": {"rule:trend": "rule:zero-intelligence"}}, {"zero-intelligence"}),
        ("named", {"seats": ["2xrule:zero-intelligence"]}, {"zero-intelligence"}),
    ):
        runs = api.load_runs(api.run_study(study, tmp_path / name, jobs=1, **options))
        assert set(runs.forecasts().model) == {f"rule:{model}" for model in models}


def test_a_stand_in_is_refused_before_its_data_are_looked_for(trading, tmp_path, monkeypatch):
    monkeypatch.setattr(names, "find_file", lambda name: pytest.fail("it was looked for"))
    stand_in = "standin:qwen3-14b"
    parent = min(trading.glob("*.jsonl"))
    forks = {"fork": {"run": str(parent), "at": [2]}, "groups": {"a": {"seat": {"1": stand_in}}}}
    for start in (
        lambda: api.run_market("trading", seats=stand_in),
        lambda: api.fork_run(parent, 2, seat={1: stand_in}),
        lambda: api.run_study(
            {"game": "trading", "seats": SEATS}, tmp_path, swap={"rule:trend": stand_in}
        ),
        lambda: api.run_study({"game": "trading"}, tmp_path, seats=[stand_in]),
        lambda: api.run_study(forks, tmp_path),
    ):
        with pytest.raises(InputError, match="so it cannot trade"):
            start()


@pytest.mark.parametrize("has_shock", [False, True])
def test_every_comparison_says_if_the_games_divide_by_different_fundamentals(tmp_path, has_shock):
    events = [{"period": 4, "dividend": 6}] if has_shock else []
    games = {"groups": {"f": {"events": events}, "t": {"game": "trading", "interest": 0}}}
    common = {"seats": SEATS, "noise": 1, "repeats": 3, "periods": 6, "seed": 1}
    runs = api.load_runs(api.run_study(common | games, tmp_path / "study", jobs=1))

    tables = [runs.table(name) for name in ("main", "mispricing", "intervals", "games", "effects")]
    tables += [runs.compare(), runs.compare(equivalent=1), runs.power(measures=["rd"])]
    texts = [table.attrs["note"] for table in tables]
    texts += [runs.figure(kind).caption for kind in ("games", "outcome")]
    assert [ABOUT_THE_SCALES in text for text in texts] == [has_shock] * len(texts)

    # Where nothing is said, one formula gives the RD of both games.
    prices = runs.prices().groupby("run")[["price", "fundamental"]].mean()
    reported = runs.table("runs").set_index("run").rd
    by_one_formula = prices.price / prices.fundamental - 1
    assert ((reported - by_one_formula).abs().max() < 1e-9) == (not has_shock)
