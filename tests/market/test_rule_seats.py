"""The rule seats, against their formulas."""

import math

import pytest

from market.bubble import has_bubble
from market.games.forecasting.heuristics import Switching
from tests.support.scripted import play

FORMULAS = {
    "fundamental": lambda prices, last_forecast: 60,
    "naive": lambda prices, last_forecast: prices[-1],
    "adaptive": lambda prices, last_forecast: 0.65 * prices[-1] + 0.35 * last_forecast,
    "weak-trend": lambda prices, last_forecast: 1.4 * prices[-1] - 0.4 * prices[-2:][0],
    "strong-trend": lambda prices, last_forecast: 2.3 * prices[-1] - 1.3 * prices[-2:][0],
    "trend": lambda prices, last_forecast: 3 * prices[-1] - 2 * prices[-2:][0],
    "anchor": lambda prices, last_forecast: (
        0.5 * (sum(prices) / len(prices) + prices[-1]) + prices[-1] - prices[-2:][0]
    ),
}


async def test_each_rule_follows_its_formula(tmp_path):
    state = (await play(tmp_path, seats=[f"rule:{name}" for name in FORMULAS], periods=12)).state
    for seat, formula in zip(state.seats.values(), FORMULAS.values(), strict=True):
        assert 0 <= seat.forecasts[0] == seat.forecasts[1] <= 100
        for period in range(2, 13):
            expected = formula(state.prices[: period - 1], seat.forecasts[period - 1])
            assert seat.forecasts[period] == pytest.approx(expected)
            assert f"= {seat.forecasts[period]:.2f}." in seat.answers[period - 1].justification


def test_switching_moves_weight_to_the_rule_that_was_right():
    # All four forecast 50 in period 2. In period 3 they say 56.5, 64, 73 and 67.5, and period 4's
    # price is 73.
    assert Switching(0.4, 0.7, 0.9).forecast([50, 60], 50, 2).value == pytest.approx(
        (56.5 + 64 + 73 + 67.5) / 4
    )
    odds = [math.exp(-0.4 * error**2) for error in (16.5, 9, 0, 5.5)]
    weights = [0.9 * 0.25 + 0.1 * odd / sum(odds) for odd in odds]
    adaptive = 0.65 * 73 + 0.35 * (0.65 * 65 + 0.35 * 56.5)
    forecasts = [adaptive, 73 + 0.4 * 8, 73 + 1.3 * 8, 0.5 * (62 + 73) + 8]
    expected = sum(weight * forecast for weight, forecast in zip(weights, forecasts, strict=True))
    assert Switching(0.4, 0.7, 0.9).forecast([50, 60, 65, 73], 50, 2).value == pytest.approx(
        expected
    )


async def test_six_trend_followers_reach_the_cap_and_are_clipped(tmp_path):
    state = (await play(tmp_path, seats="rule:trend", periods=50)).state
    assert (min(state.prices), max(state.prices), has_bubble(state.prices, [60] * 50)) == (
        2.86,
        955.24,
        True,
    )
    assert "clipped" in {answer.mark for answer in state.seats[1].answers}


async def test_noise_is_seeded(tmp_path):
    runs = [
        await play(tmp_path, seats="rule:fundamental", noise=2, seed=seed) for seed in (1, 1, 2)
    ]
    assert runs[0].state.prices == runs[1].state.prices != runs[2].state.prices
