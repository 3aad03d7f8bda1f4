"""The economies and their events, against closed forms."""

import numpy as np
import pytest

from market.errors import InputError
from market.record.runfile import read_run
from market.settings.plan import build_plan
from spirits_tui import api
from tests.support.scripted import Scripted, play

ECONOMIES = [
    {"economy": "asset"},
    {"economy": "asset", "horizon": 1},
    {"economy": "positive"},
    {"economy": "negative"},
    {"economy": "negative", "horizon": 2, "slope": -0.5},
]


def prices(**settings):
    return np.array(read_run(api.run_market(**{"seed": 3, "price_noise": 0} | settings)).prices)


@pytest.mark.parametrize("economy", ECONOMIES, ids=str)
def test_rational_seats_hold_the_fundamental_as_it_moves(economy):
    events = [{"period": 4, "fundamental": 35}]
    path = prices(seats="rule:fundamental", periods=6, fundamental=80, events=events, **economy)
    assert path.tolist() == [80] * 3 + [35] * 3


@pytest.mark.parametrize(
    ("economy", "slope"),
    list(zip(ECONOMIES, [1 / 1.05, 1 / 1.05, 20 / 21, -20 / 21, -0.5], strict=True)),
)
def test_naive_seats_converge_at_the_rate_of_the_slope(economy, slope):
    gaps = prices(seats="rule:naive", periods=12, **economy) - 60
    assert abs(gaps[0]) > 1
    assert gaps[1:] == pytest.approx(slope * gaps[:-1], abs=0.0051)


def test_price_noise_has_its_size_and_goes_by_the_seed_alone():
    market = {"economy": "negative", "periods": 300, "price_noise": 2}
    noise = prices(seats="1xrule:fundamental", **market) - 60
    others = read_run(api.run_market(seats="2xrule:adaptive", seed=3, **market))
    assert noise.std() == pytest.approx(2, rel=0.15)
    assert others.noise == pytest.approx(noise, abs=0.0051)


@pytest.mark.parametrize("economy", ECONOMIES[:4], ids=str)
def test_known_rules_are_recovered_from_their_runs_and_from_an_export(economy):
    seats = "rule:adaptive,rule:weak-trend,rule:fundamental"
    shock = [{"period": 20, "fundamental": 45}]
    runs = api.load_runs(
        api.run_market(seats=seats, seed=1, price_noise=2, events=shock, **economy)
    )
    for loaded in (runs, api.load_runs(runs.forecasts())):
        terms = loaded.table("seats")[["price_weight", "own_weight", "fundamental_weight", "trend"]]
        expected = [[0.65, 0.35, 0, 0], [1, 0, 0, 0.4], [0, 0, 1, 0]]
        assert terms.to_numpy() == pytest.approx(np.array(expected), abs=1e-6)
        assert loaded.table("runs").rd[0] == pytest.approx(runs.table("runs").rd[0])


@pytest.mark.parametrize("name", ["positive", "negative"])
def test_one_period_ahead_data_get_no_rules_until_their_economy_is_given(name):
    seats = "2xrule:adaptive,2xrule:weak-trend,rule:fundamental"
    played = api.load_runs(api.run_market(seats=seats, seed=1, economy=name, noise=1))
    data = played.forecasts()[["period", "seat", "forecast", "price"]]
    with pytest.warns(UserWarning, match="--economy|--horizon 1"):
        assert api.load_runs(data).table("seats").trend.isna().all()
    fitted = api.load_runs(data, economy=name).table("seats")
    assert fitted.trend.tolist() == pytest.approx(played.table("seats").trend.tolist())


def test_measures_that_mean_nothing_in_an_economy_are_null():
    def row(**market):
        return api.load_runs(api.run_market(seed=1, **market)).table("runs").iloc[0]

    negative = row(seats="rule:adaptive", economy="negative")
    assert negative[["bubble", "bubble_mean", "category", "speculative"]].isna().all()
    assert negative.converged and negative.periods_to_converge < 10
    positive = row(seats="rule:trend", economy="positive", noise=2)
    assert positive.bubble and positive.speculative is None and not positive.converged


def test_periods_to_converge_and_coordination_have_their_closed_forms():
    """From 90, a gap of 30 shrinks by half each period: 15, 7.5, 3.75, then within 3."""
    market = {"economy": "positive", "slope": 0.5, "price_noise": 0, "periods": 20}

    def naive(seen, rng):
        return seen.prices[-1] if seen.prices else 90

    shock = [{"period": 11, "fundamental": 120}]
    run = api.load_runs(api.run_market(seats=[naive, naive], events=shock, **market))
    row = run.table("runs").iloc[0]
    assert (row.periods_to_converge, row.periods_to_reconverge) == (4, 4)
    assert (row.coordination, row.forecast_spread) == (1, 0)
    apart = api.run_market(seats=[lambda seen, rng: 50, lambda seen, rng: 70], **market)
    row = api.load_runs(apart).table("runs").iloc[0]
    assert (row.coordination, row.forecast_spread) == (0, pytest.approx(200**0.5))


@pytest.mark.parametrize("layout", ["paper", "compact", "brief"])
@pytest.mark.parametrize(("economy", "words"), [("positive", "trader"), ("negative", "producer")])
async def test_prompts_tell_of_the_economy_and_hide_its_numbers(tmp_path, layout, economy, words):
    provider = Scripted()
    await play(tmp_path, provider, layout=layout, economy=economy, fundamental=83.17)
    first, _, third, _ = provider.requests[1]
    assert first.shape.number_keys == ("prediction",)
    assert "price in period 3" in third.messages[-1].content
    text = " ".join(message.content for message in third.messages)
    assert words in text and "dividend" not in text and "83.17" not in text


@pytest.mark.parametrize("layout", ["paper", "compact", "brief"])
async def test_news_reaches_its_seats_from_its_period_and_a_shock_alone_nobody(tmp_path, layout):
    event = {"period": 3, "dividend": 7.25, "news": "Oil {{ was }} found.", "seats": [2]}
    provider = Scripted()
    await play(tmp_path, provider, layout=layout, events=[event])
    told = {
        seat: ["Oil {{ was }} found." in request.messages[-1].content for request in requests]
        for seat, requests in provider.requests.items()
    }
    assert told[2] == [False, False, True, True] and not any(told[1])
    assert "7.25" not in provider.requests[1][-1].messages[0].content


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"economy": "negative", "slope": 0.5}, "not negative feedback"),
        ({"economy": "negative", "dividend": 4}, "has no dividend"),
        ({"slope": -0.5}, "set economy to positive or negative"),
        ({"interest": 0.1, "dividend": 3.5, "fundamental": 60}, "only two of the three"),
        ({"events": [{"period": 51, "dividend": 4}]}, "period 51"),
        ({"events": [{"period": 5}]}, "does nothing"),
        ({"events": [{"period": 5, "divdend": 4}]}, "Did you mean dividend"),
        ({"events": [{"period": 5, "news": "x", "seats": [7]}]}, "seat 7"),
        ({"news": "x"}, "part of an event"),
    ],
)
def test_an_economy_that_makes_no_sense_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        build_plan({"seats": "rule:naive"} | settings)
