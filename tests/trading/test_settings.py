import tomllib

import pytest

from market.errors import InputError
from market.settings.changes import apply_assignments, apply_seat_changes
from market.settings.plan import build_plan, load_plan, to_toml
from spirits_tui import api


def trading(**settings):
    return build_plan({"game": "trading", "seats": "rule:trend", "seed": 1} | settings).settings


def test_the_game_alone_gives_the_design_of_henning_et_al():
    preset = load_plan("trading", {"seats": "rule:trend", "seed": 1}).settings
    assert trading(game=" Trading") == preset
    assert (len(preset.seats), preset.periods) == (6, 30)
    assert set(preset.fundamentals) == {14}


def test_in_the_ssw_design_a_share_loses_12_a_period_and_all_start_equally_rich():
    market = load_plan("trading-ssw").settings
    assert market.fundamentals[:15] == list(range(180, 0, -12))
    holdings = [market.base_economy.opening_holding(seat) for seat in market.seat_numbers]
    assert [shares for _, shares in holdings] == [1, 2, 3] * 3
    assert {cash + 180 * shares for cash, shares in holdings} == {652}


def test_a_share_at_its_fundamental_earns_what_cash_does_before_and_after_a_shock():
    shock = {"period": 4, "dividends": [2, 4], "interest": 0.1, "buyback": 5}
    market = trading(periods=6, buyback=30, events=[shock])
    values = [*market.fundamentals[:6], 5]
    for period in (4, 5, 6):
        assert 1.1 * values[period - 1] == pytest.approx(3 + values[period])
    # Nobody foresees a shock.
    assert values[:3] == trading(periods=6, buyback=30).fundamentals[:3]


@pytest.mark.parametrize(
    "written", ["[0.4, 1.0]", "0.4,1.0", "1.0, 0.4", "[0.4,1,]", ["0.4", 1], (1, 0.4)]
)
def test_a_list_may_be_written_as_people_do(written):
    assert trading(dividends=written) == trading()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cash": "1,000"}, "could be one number or a list"),
        ({"dividends": "0,4"}, "could be one number or a list"),
        ({"cash": "[1,000]"}, "could be part of a number"),
        ({"cash": "[1,500, 2,500]"}, "could be part of a number"),
        ({"dividends": "[0,4, 1,0]"}, "could be part of a number"),
        ({"dividends": "0,40,1,00"}, "could be part of a number"),
        ({"cash": 10.005}, "at most two decimals"),
        ({"cash": -1}, "from 0 to"),
        ({"cash": float("nan")}, "write a number"),
        ({"cash": True}, "write a number|true and false"),
        ({"shares": 1.5}, "whole numbers"),
        ({"shares": [0] * 6 + [5]}, "No seat has a share"),
        ({"dividends": []}, "from 1 to 1,000 numbers"),
        ({"dividends": 0, "buyback": 0}, "worth nothing"),
        ({"periods": 1000}, "could pass a trillion"),
        ({"dividend": 3}, "dividend is a setting of the forecasting game"),
        ({"cap": 1000}, "cap is a setting of the forecasting game"),
        ({"fundamental": 20}, "fundamental is a setting of the forecasting game"),
        ({"events": [{"period": 3, "dividend": 2}]}, "Set dividends, interest or buyback"),
        ({"layout": "paper"}, "Choose full or brief"),
        ({"on_failure": "repeat"}, "cannot repeat"),
        ({"seats": "rule:naive"}, "seat 1: the trading game has no rule:naive"),
        ({"seats": "qwen3-14b", "sees": "equation"}, "has no sees"),
        ({"game": "forecasting", "cash": 100}, 'or set game = "trading"'),
        ({"game": "forecasting", "layout": "full"}, "has no full layout"),
        ({"game": "forecasting", "seats": "rule:zero-intelligence"}, "forecasting game has no"),
        ({"game": "forecasting", "events": [{"period": 2, "buyback": 1}]}, "has no buyback"),
        ({"game": "forecasting", "interest": 0}, "at least 0.000001"),
        ({"game": "poker"}, "'forecasting' or 'trading'"),
    ],
)
def test_a_setting_that_does_not_fit_is_refused_with_the_cause(settings, message):
    with pytest.raises(InputError, match=message):
        trading(**settings)


@pytest.mark.parametrize(
    "change", [{"periods": 40}, {"cash": 5}, {"shares": 1}, {"game": "forecasting"}]
)
def test_what_would_rewrite_the_past_cannot_change_in_mid_run(change):
    with pytest.raises(InputError, match="to the end"):
        apply_assignments(trading(), change, 5)


def test_a_seat_cannot_be_handed_to_one_that_cannot_trade():
    with pytest.raises(InputError, match="has no rule:anchor"):
        apply_seat_changes(trading(), {"2": "rule:anchor"})


@pytest.mark.parametrize("preset", ["trading", "trading-ssw"])
def test_a_saved_market_loads_as_it_was(preset):
    # 50 is the default length of the other game.
    plan = load_plan(preset, {"periods": 50, "events": [{"period": 2, "dividends": [1, 2]}]})
    assert build_plan(tomllib.loads(to_toml(plan))).settings == plan.settings


def test_stored_settings_hold_nothing_of_the_other_game():
    assert not {"cap", "dividend"} & trading().model_dump().keys()
    forecasting = build_plan({"seats": "rule:trend"}).settings
    assert not {"game", "cash", "shares", "dividends", "buyback"} & forecasting.model_dump().keys()


@pytest.mark.parametrize(("market", "flags"), [("trading", {}), (None, {"game": "Trading"})])
def test_a_stand_in_is_refused_without_advice_to_download_its_data(market, flags):
    with pytest.raises(InputError, match=r"a stand-in .* cannot trade"):
        api.run_market(market, seats="6xstandin:qwen3-14b", **flags)
    with pytest.raises(InputError, match="spirits data fetch authors"):
        api.run_market("bubble", seats="6xstandin:qwen3-14b")
