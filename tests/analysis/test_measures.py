"""The measures of one run, against closed forms and other libraries."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.api import OLS, add_constant
from statsmodels.stats.inter_rater import cohens_kappa as reference_kappa

from market.analysis.groups.statistics import cohens_kappa
from market.analysis.measures import bubbles, published
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.prices import PricePath
from market.analysis.measures.rows import measure_path
from market.analysis.measures.rule_fit import fit_rule, rolling_rules
from market.analysis.measures.series import Series
from market.bubble import Bubble, Shape, find_bubbles, first_bubble
from market.games.forecasting.economy import PAPER_ECONOMY, AssetEconomy
from market.settings.changes import change_seat
from tests.support.scripted import Scripted, finish, new_run, play


def measure(prices, forecasts=None, f=60):
    prices = np.array(prices, float)
    return measure_path(
        prices,
        np.empty((0, 0)) if forecasts is None else np.array(forecasts),
        [AssetEconomy.of(0.05, f / 20)] * prices.size,
        BiasTest(),
    )


@pytest.mark.parametrize(
    ("c", "expected"),
    [
        (400, [3.62, 15.28, 504.44, 318.29, 1.29, 16, 1, 0, 0]),
        (575, [2.53, 15.61, 0, 310.57, 0.68, 9, 1, 0, 0]),
    ],
)
def test_the_rational_rows(c, expected):
    path = np.array(PAPER_ECONOMY.rational_path(c, 50, 1000))
    row = measure(path, path[:, None])
    names = ("rd", "rdmax", "iqr", "std", "gd", "time_to_peak", "half_life", "speculative", "bias")
    assert [round(row[name], 2) for name in names] == expected


def test_closed_forms():
    row = measure([30, 120, 30, 120], [[31, 33], [121, 123], [31, 33], [121, 123]])
    expected = {
        "rd": 0.25,
        "rad": 0.75,
        "rdmax": 1,
        "gd": 0,
        "gad": 1,
        "iqr": 90,
        "std": 2700**0.5,
        "forecast_error": 2,
    }
    expected |= {"dispersion_error": 1, "common_error": 4, "earnings": 1300 - 1300 / 49 * 5}
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert (row["bubble"], row["peak_period"], row["speculative"]) == (False, None, None)


def test_degenerate_paths():
    assert set(measure([]).values()) == {None}
    assert (measure([60])["std"], measure([0, 60])["gd"], measure([60] * 9)["bias"]) == (
        None,
        None,
        None,
    )


@pytest.mark.parametrize("scale", [1, 10])
def test_the_first_bubbles_shape_scales_with_the_fundamental(scale):
    prices = (
        np.array([70, 60, 61, 70, 110, 310, 400, 390, 500, 250, 249, 60, 900, 900, 900]) * scale
    )
    row = measure(prices, f=60 * scale)
    assert [row[name] for name in ("start_period", "peak_period", "half_life", "speculative")] == [
        3,
        9,
        2,
        True,
    ]
    assert measure(prices[:10], f=60 * scale)["half_life"] is None
    assert not measure(np.array([300, 301, 301, 300]) * scale, f=60 * scale)["bubble"]


def test_the_papers_peak_is_the_first_local_maximum_and_the_top_is_the_highest_price():
    prices = [60, 100, 500, 400, 400, 400, 400, 900, 200]
    fundamentals = [60] * len(prices)
    assert first_bubble(prices, fundamentals) == Shape(start=2, peak=3, half_life=6)
    assert find_bubbles(prices, fundamentals) == [Bubble(start=2, top=8, crash=9)]


def test_no_rounded_rational_bubble_is_speculative_or_biased():
    for c in np.linspace(25, 750, 500):
        path = np.array(PAPER_ECONOMY.rational_path(c, 50, 1000))
        row = measure(path.round(2), path[:, None])
        assert (row["bubble"], row["speculative"], row["bias"]) == (True, False, 0)
    assert measure(60 + 100 * 1.06 ** np.arange(30))["speculative"]


@pytest.mark.parametrize("errors", ["classic", "hc3"])
def test_the_bias_test_agrees_with_statsmodels(errors):
    generator = np.random.default_rng(1)
    for _ in range(20):
        forecasts = generator.uniform(40, 80, 50)
        prices = forecasts + generator.normal(0.3, 2, 50)
        fit = OLS(prices, add_constant(forecasts)).fit(
            cov_type="nonrobust" if errors == "classic" else "HC3"
        )
        p = float(fit.f_test((np.eye(2), [0, 1])).pvalue)
        assert [
            BiasTest(p * factor, errors).rejects(prices, forecasts) for factor in (1.01, 0.99)
        ] == [True, False]


def test_a_constant_forecast_has_its_mean_error_tested():
    prices = np.random.default_rng(2).normal(60.5, 2, 50)
    p = stats.ttest_1samp(prices, 60).pvalue
    assert BiasTest(errors="classic").p_value(prices, np.full(50, 60.0)) == pytest.approx(p)
    assert BiasTest().rejects(prices, np.full(50, 58.0))
    assert BiasTest().rejects(prices[:6], np.full(6, 50.0)) is None
    assert BiasTest(errors="hac").rejects(prices, np.full(50, 50.0))


CALM = [60] * 25
SWINGS = [20, 100] * 12 + [60]
WILD = [60] * 20 + [900] * 5


@pytest.mark.parametrize(
    ("prices", "name"),
    zip(
        [CALM * 2, CALM + SWINGS, WILD + CALM, CALM + WILD, WILD * 2, [400] * 50],
        bubbles.CATEGORIES,
        strict=True,
    ),
)
def test_categories(prices, name):
    assert measure(prices)["category"] == name


def test_definitions_and_kappa():
    verdicts = bubbles.definitions(
        PricePath.whole(np.array(WILD + CALM, float), [PAPER_ECONOMY] * 50)
    )
    assert (len(verdicts), sum(verdicts.values()), verdicts["5f/5"], verdicts["5f/7"]) == (
        19,
        12,
        True,
        False,
    )
    assert cohens_kappa([1, 1, 1, 0, 0], [1, 1, 0, 0, 0]) == pytest.approx(
        reference_kappa([[2, 1], [0, 2]]).kappa
    )
    assert cohens_kappa([1, 1], [1, 1]) is None


def test_each_published_row_is_nearest_to_itself():
    assert {published.nearest(row, 60)[0]["distance"] for row in published.table_2()} == {0}
    humans = {"rd": 2.4, "rdmax": 12, "iqr": 2100, "bubble": 0.8}
    assert published.nearest(humans, 600)[0]["name"] == "Humans"


async def test_rule_fits_recover_the_rules(tmp_path):
    seats = "rule:fundamental,rule:naive,rule:adaptive,9xrule:trend"
    series = Series.of((await play(tmp_path, seats=seats, periods=50, gain=2.5)).state)
    assert series.marks["clipped"]
    for seat, weights in enumerate(
        [(0, 0, 1, 0), (1, 0, 0, 0), (0.65, 0.35, 0, 0), (1, 0, 0, 2.5)], 1
    ):
        assert fit_rule(series, series.spans[seat - 1])[:4] == pytest.approx(weights, abs=1e-6)


async def test_a_switch_of_rule_shows_in_the_rolling_fit(tmp_path):
    run = new_run(tmp_path, seats="rule:fundamental,5xm", periods=40)
    await run.take_seats(Scripted())
    for _ in range(20):
        await run.step()
    run.change(change_seat(run.state.settings, 1, {"model": "rule:weak-trend"}))
    series = Series.of((await finish(run)).state)
    rules = rolling_rules(series, series.spans[0]) | rolling_rules(series, series.spans[1])
    assert (rules[20].in_words(), rules[39].in_words()) == ("fundamentalist", "trend follower")
    assert 24 not in rules and [rules[25].trend, rules[39].trend] == pytest.approx([0.4, 0.4])
