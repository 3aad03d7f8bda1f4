"""How closely a stand-in follows the market, learned from the forecasts on record.

A stand-in measures each forecast from an anchor: a weighted sum of the last price p and its own
last forecast a, in logs. Near the record the weights hardly matter. Away from it they decide
whether the forecast goes with the price, or stays at the level that the teacher kept to.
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

FULL_RESPONSE = 0.9
"""From here on a teacher simply follows. Noise makes a true response of 1 measure a little less."""
STEADY_CHANGE = 0.1
"""A price is steady if its last change, in logs, is less than this."""
FEWEST_STEADY = 30
"""With fewer forecasts at steady prices, all the others are used too."""
FOLDS = 10


class Anchor(NamedTuple):
    price_weight: float
    forecast_weight: float

    @property
    def keeps_to_a_level(self) -> bool:
        """Whether a fixed level has the rest of the weight."""
        return self.price_weight + self.forecast_weight < 1

    def of(self, situations: Floats) -> Floats:
        """For one situation, or for each row of many."""
        prices, forecasts = _prices_and_forecasts(situations)
        return self.price_weight * prices + self.forecast_weight * forecasts


FOLLOWER = Anchor(0.5, 0.5)
REPEATER = Anchor(0.0, 1.0)


class Response(NamedTuple):
    """How far forecasts rise when the price and the last forecast both rise by one."""

    size: float
    margin: float
    """Two standard errors."""


def learn_anchor(examples: Examples) -> Anchor:
    """A teacher that always forecast the same gets no weight on the price, whatever the level."""
    if not len(examples):
        return FOLLOWER
    # In a boom or a crash, the trend and the cap hide where a forecast would settle.
    steady = np.abs(examples.situations[:, PRICE_CHANGE]) < STEADY_CHANGE
    if steady.sum() < FEWEST_STEADY:
        steady = np.ones(len(examples), bool)
    situations = examples.situations[steady]
    answers = examples.answers[steady]

    response = _response(situations, answers)
    if response.size > 0.5 and response.size + response.margin >= FULL_RESPONSE:
        _, last_forecasts = _prices_and_forecasts(examples.situations)
        never_changed = np.allclose(examples.answers, last_forecasts, rtol=0, atol=1e-9)
        return REPEATER if never_changed else FOLLOWER

    # One odd run among many at the same level must not make a follower of the teacher, so the
    # response is the least that remains with any tenth of the runs left out.
    size = response.size
    folds = examples.run_numbers[steady] % FOLDS
    for fold in np.unique(folds):
        if (kept := folds != fold).any():
            size = min(size, _response(situations[kept], answers[kept]).size)
    if size <= response.margin:
        return Anchor(0.0, 0.0)
    weight = round(size / 2, 3)  # so that every machine gets the same
    return Anchor(weight, weight)


def _prices_and_forecasts(situations: Floats) -> tuple[Floats, Floats]:
    prices = situations[..., PRICE]
    return prices, prices + situations[..., FORECAST_GAP]


def _response(situations: Floats, answers: Floats) -> Response:
    """The slope on p, in a regression of the answers on p and a - p."""
    terms = situations[:, [PRICE, FORECAST_GAP]]
    terms = terms - terms.mean(axis=0)
    deviations = answers - answers.mean()
    # The tiny ridge gives a slope of zero where the price never moved.
    inverse = np.linalg.inv(terms.T @ terms + 1e-9 * np.eye(2))
    slopes = inverse @ (terms.T @ deviations)
    residual_variance = (deviations - terms @ slopes).var()
    return Response(float(slopes[0]), 2 * math.sqrt(abs(residual_variance * inverse[0, 0])))
