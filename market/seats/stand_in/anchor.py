"""Learns how closely a teacher's forecasts follow the market.

A stand-in measures each forecast from an anchor: a weighted sum of the last price p and its own
last forecast a, both in logs. The weights hardly matter in situations like the recorded ones. At
prices that the teacher never saw, they decide whether the forecast goes with the price, or stays at
the level that the teacher kept to:

    weights of p and a   the teacher
    0.5, 0.5             follows the market
    between              goes part of the way
    0, 0                 keeps to one level, whatever the price
    0, 1                 repeats each seat's first forecast
"""

import math
from typing import NamedTuple

import numpy as np

from market.seats.stand_in.situations import (
    FORECAST_GAP,
    PRICE,
    PRICE_CHANGE,
    Examples,
    Floats,
)

FOLLOWER_SENSITIVITY = 0.9
"""A teacher follows the market if its sensitivity could be this high. A true sensitivity of 1
measures a little lower, because of noise."""
MIN_FOLLOWER_ESTIMATE = 0.5
"""The estimate itself must be above this too, so that a wide margin alone is not enough."""
MAX_STEADY_CHANGE = 0.1
"""A price is steady if its last change, in logs, is less than this."""
MIN_STEADY_EXAMPLES = 30
"""With fewer forecasts at steady prices than this, all forecasts are used."""
FOLDS = 10


class Anchor(NamedTuple):
    price_weight: float
    forecast_weight: float

    @property
    def keeps_to_a_level(self) -> bool:
        """Whether the weights sum to less than 1, so that a fixed level has the rest."""
        return self.price_weight + self.forecast_weight < 1

    def of(self, situations: Floats) -> Floats:
        """Return the anchor of one situation, or of each row in a matrix of them."""
        prices, forecasts = _last_prices_and_forecasts(situations)
        return self.price_weight * prices + self.forecast_weight * forecasts


FOLLOWER = Anchor(0.5, 0.5)
REPEATER = Anchor(0.0, 1.0)
FIXED_LEVEL = Anchor(0.0, 0.0)


class _Sensitivity(NamedTuple):
    """How far forecasts rise when the price and the last forecast both rise by one."""

    estimate: float
    margin: float
    """Two standard errors."""


def learn_anchor(examples: Examples) -> Anchor:
    """Choose the anchor's weights, by a regression of the recorded forecasts on the price."""
    if not len(examples):
        return FOLLOWER

    # In a boom or a crash, the trend and the cap hide where a forecast would settle.
    is_used = np.abs(examples.situations[:, PRICE_CHANGE]) < MAX_STEADY_CHANGE
    if is_used.sum() < MIN_STEADY_EXAMPLES:
        is_used = np.ones(len(examples), bool)
    situations = examples.situations[is_used]
    answers = examples.answers[is_used]

    estimate, margin = _sensitivity(situations, answers)
    if estimate > MIN_FOLLOWER_ESTIMATE and estimate + margin >= FOLLOWER_SENSITIVITY:
        # A teacher that repeats its own last forecast has a sensitivity of 1 as well.
        _, last_forecasts = _last_prices_and_forecasts(examples.situations)
        never_changed = np.allclose(examples.answers, last_forecasts, rtol=0, atol=1e-9)
        return REPEATER if never_changed else FOLLOWER

    # One odd run among many at the same level must not make the teacher look like a follower. So
    # leave out each tenth of the runs in turn, and keep the lowest estimate.
    lowest_estimate = estimate
    folds = examples.run_numbers[is_used] % FOLDS
    for left_out_fold in np.unique(folds):
        is_kept = folds != left_out_fold
        if is_kept.any():
            without_fold = _sensitivity(situations[is_kept], answers[is_kept])
            lowest_estimate = min(lowest_estimate, without_fold.estimate)
    if lowest_estimate <= margin:
        return FIXED_LEVEL
    weight = round(lowest_estimate / 2, 3)  # rounded, so that every machine gets the same weight
    return Anchor(weight, weight)


def _last_prices_and_forecasts(situations: Floats) -> tuple[Floats, Floats]:
    prices = situations[..., PRICE]
    return prices, prices + situations[..., FORECAST_GAP]


def _sensitivity(situations: Floats, answers: Floats) -> _Sensitivity:
    """Return the slope on p in a least-squares regression of the answers on p and a - p."""
    regressors = situations[:, [PRICE, FORECAST_GAP]]
    regressors = regressors - regressors.mean(axis=0)
    centred_answers = answers - answers.mean()
    # The tiny ridge penalty gives a slope of zero where the price never moved.
    inverse_gram = np.linalg.inv(regressors.T @ regressors + 1e-9 * np.eye(2))
    slopes = inverse_gram @ (regressors.T @ centred_answers)
    residual_variance = (centred_answers - regressors @ slopes).var()
    standard_error = math.sqrt(abs(residual_variance * inverse_gram[0, 0]))
    return _Sensitivity(float(slopes[0]), 2 * standard_error)
