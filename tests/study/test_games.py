"""Studies of trading markets, and of both games at once."""

import pytest

from market.errors import InputError
from market.study.design import Amendments, build_study, load_study
from spirits_tui import api
from spirits_tui.runtime.duplicate_arms import check_arms_differ
from tests.support.command import spirits
from tests.support.studies import runs_in

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BOTH = {"seats": "rule:trend", "sweep": {"game": ["forecasting", "Trading"]}}
TRADING = {"game": "trading", "seats": "2xrule:trend,2xrule:zero-intelligence", "periods": 5}


def markets_of(table, folder, **flags):
    study = build_study(table, folder / "s.toml", Amendments(settings=flags))
    return {cell.name: cell.plan.settings for cell in study.cells}


def trades_in(folder):
    return {name: (run.prices, run.trades) for name, run in runs_in(folder).items()}


def test_a_games_table_and_flags_reach_its_markets_alone(tmp_path):
    table = BOTH | {"periods": 9, "Trading": {"cash": 50, "shares": 2, "periods": 7}}
    table["forecasting"] = {"cap": 500, "seat": {"1": "rule:naive"}}
    markets = markets_of(table, tmp_path, **{"trading.cash": "70"})
    forecasting, trading = markets["s, game=forecasting"], markets["s, game=trading"]
    assert (forecasting.cap, forecasting.periods, forecasting.cash) == (500, 9, None)
    assert (trading.cash, trading.shares, trading.periods) == (70, 2, 7)
    assert (forecasting.seat(1).model, trading.seat(1).model) == ("rule:naive", "rule:trend")
    assert list(markets_of(table, tmp_path, game="trading")) == ["s"]


@pytest.mark.parametrize(
    ("table", "flags", "message"),
    [
        (BOTH | {"cash": 50}, {}, r"also plays forecasting. Give it under \[trading\]"),
        (BOTH, {"cap": "1000"}, "as --set forecasting.cap=VALUE"),
        (BOTH | {"sweep": BOTH["sweep"] | {"cash": [1, 2]}}, {}, "write a group for each value"),
        (BOTH | {"trading": {"cap": 5}}, {}, "cap is a setting of the forecasting game"),
        (BOTH | {"trading": {"game": "trading"}}, {}, "cannot set the game"),
        (BOTH | {"trading": True}, {}, "must be a table"),
        ({"seats": "rule:trend", "trading": {"cash": 5}}, {}, "which this study does not play"),
        (TRADING, {"forecasting.cap": "5"}, "which this study does not play"),
        (TRADING | {"sweep": {"cash": [1, 2]}}, {"trading.cash": "5"}, "cash is swept"),
        (TRADING | {"sweep": {"dividends": [0.4, 1]}}, {}, r"dividends = \[\[0.4\], \[1\]\]"),
    ],
)
def test_no_setting_is_ignored_or_guessed(tmp_path, table, flags, message):
    with pytest.raises(InputError, match=message):
        markets_of(table, tmp_path, **flags)


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (TRADING | {"tables": ["categories"]}, "forecasting game only"),
        (TRADING | {"exhibits": {"one": {"table": "rules"}}}, "forecasting game only"),
        ({"seats": "rule:trend", "tables": ["wealth"]}, "needs a run of the trading game"),
        (BOTH | {"compare": ["turnover"]}, "forecasting game, in which a run has no turnover"),
        (BOTH | {"tables": ["compare"]}, "needs measures"),
    ],
)
def test_a_result_that_the_game_lacks_is_refused_before_any_run(tmp_path, study, message):
    with pytest.raises(InputError, match=message):
        api.run_study(study, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_sweep_of_tradings_terms_labels_each_run_with_what_it_played(tmp_path):
    sweep = {"dividends": [[0.4, 1.0], [0, 3]], "cash": [50, [20, 200]], "buyback": [10]}
    folder = api.run_study(TRADING | {"sweep": sweep}, tmp_path / "out")
    played = {}
    for run in runs_in(folder).values():
        played[run.labels["dividends"], run.labels["cash"]] = run.settings
    assert len(played) == 4
    assert played["[0, 3]", "[20, 200]"].dividends == (0, 3)
    assert played["[0, 3]", "[20, 200]"].cash == (20, 200)
    chosen = spirits("analyse", folder, "--where", "dividends=[0, 3]", "--format", "csv").stdout
    assert len(chosen.splitlines()) == 3 and "0.4, 1" not in chosen


def test_a_study_that_is_cut_short_and_extended_equals_one_played_in_other_processes(tmp_path):
    study = TRADING | {"events": [{"period": 3, "dividends": [2]}], "sweep": {"shares": [1, 4]}}
    folder = api.run_study(study, tmp_path / "grown")
    for path in folder.glob("*.jsonl"):
        path.write_bytes(b"".join(path.read_bytes().splitlines(True)[:-8]))
    api.run_study(study, folder, repeats=2)
    whole = api.run_study(study, tmp_path / "whole", repeats=2, jobs=2)
    assert trades_in(folder) == trades_in(whole)
    with pytest.raises(InputError, match=r"other settings .*cash=7"):
        api.run_study(study, folder, cash=7)


def test_a_study_of_forks_keeps_the_holdings_and_meets_its_shock(tmp_path):
    parent = api.run_market(**TRADING, seed=1)
    groups = {"control": {}, "richer": {"dividends": [5]}}
    study = {"fork": {"run": str(parent), "at": 3}, "groups": groups, "repeats": 2}
    runs = runs_in(api.run_study(study, tmp_path / "out"))
    [parent_run] = runs_in(parent.parent).values()
    assert runs["control-at-3-000"].trades == parent_run.trades
    assert runs["richer-at-3-001"].trades[:2] == parent_run.trades[:2]
    assert [trade.dividend for trade in runs["richer-at-3-001"].trades[2:]] == [5, 5, 5]
    with pytest.raises(InputError, match="keeps its cash"):
        api.run_study(study | {"trading": {"cash": 1}}, tmp_path / "other")


def test_two_games_seats_one_model_alike_in_both():
    cells = load_study("two-games", Amendments(swaps=["all=qwen3-4b"])).cells
    forecasting, trading = (cell.plan.settings for cell in cells)
    assert (forecasting.game, trading.game) == ("forecasting", "trading")
    assert forecasting.seats == trading.seats and trading.models == ["qwen3-4b"]
    assert (forecasting.periods, forecasting.layout) == (trading.periods, trading.layout)


def test_two_games_can_be_tried_with_rules_and_leads_with_the_comparison(tmp_path):
    flags = ("--swap", "all=rule:trend", "--repeats", 3, "--periods", 8, "--headless")
    output = spirits("study", "two-games", *flags, "--out", tmp_path).stdout
    first_finding = output.split("\n\n")[2]
    assert "A: two-games, game=forecasting" in first_finding
    assert {run.settings.game for run in runs_in(tmp_path).values()} == {"forecasting", "trading"}


def test_arms_that_differ_in_their_game_or_their_cash_are_no_duplicates(tmp_path):
    groups = {
        "forecast": {},
        "trade": {"game": "trading"},
        "rich": {"game": "trading", "cash": 900},
    }
    study = {"seats": "anthropic:claude-opus-4-7", "groups": groups}
    check_arms_differ(build_study(study, tmp_path, Amendments()))
    groups["cool"] = {"game": "trading", "temperature": 0.2}
    with pytest.raises(InputError, match="'trade' and 'cool' would be one treatment"):
        check_arms_differ(build_study(study, tmp_path, Amendments()))


def test_a_rehearsal_with_a_trading_model_is_refused_before_anything_is_made(tmp_path):
    done = spirits("study", "two-games", "--rehearse", "--out", tmp_path / "out", status=2)
    assert "forecasting game only" in done.stderr and "all=rule:trend" in done.stderr
    assert not (tmp_path / "out").exists()
