"""Describes what a seat knew when it forecast, as a vector of nine features called a situation.

Prices and forecasts are taken as logs of multiples of the run's first fundamental. With p, q and r
the last three prices and a and b the seat's last two forecasts, newest first, the features are

    0   p
    1   p - q
    2   q - r
    3   a - p
    4   b - p
    5   ln(period)
    6   the highest price so far
    7   the higher of the last price and the last forecast, as a share of the cap (not in logs)
    8   the last price, as a share of the cap (not in logs)
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from market.seats.stand_in.file import RecordedRun

Floats = NDArray[np.float64]

FEATURE_COUNT = 9
PRICE_FEATURE_COUNT = 5
"""The first five features are made from the latest prices and forecasts."""

# The positions of p, p - q and a - p.
PRICE = 0
PRICE_CHANGE = 1
FORECAST_GAP = 3

MIN_MULTIPLE = 1 / 60
"""A value below this multiple of the fundamental is raised to it, because zero has no log."""


def log_multiple(value: float, fundamental: float) -> float:
    """Return ln(value / fundamental), the scale on which a stand-in works."""
    return math.log(max(value / fundamental, MIN_MULTIPLE))


def situation_of(
    prices: Sequence[float], forecasts: Sequence[float], fundamental: float, cap: float
) -> Floats:
    """Return a seat's situation, from all prices and its own forecasts. Neither may be empty."""
    period = len(prices) + 1
    return np.array(_features(period, prices, max(prices), forecasts, fundamental, cap))


def _features(
    period: int,
    prices: Sequence[float],
    highest_price: float,
    forecasts: Sequence[float],
    fundamental: float,
    cap: float,
) -> tuple[float, ...]:
    """Return the nine features. Only the last three prices and the last two forecasts are read."""
    p = log_multiple(prices[-1], fundamental)
    q = log_multiple(_from_the_end(prices, 2), fundamental)
    r = log_multiple(_from_the_end(prices, 3), fundamental)
    a = log_multiple(forecasts[-1], fundamental)
    b = log_multiple(_from_the_end(forecasts, 2), fundamental)
    return (
        p,
        p - q,
        q - r,
        a - p,
        b - p,
        math.log(period),
        log_multiple(highest_price, fundamental),
        max(prices[-1], forecasts[-1]) / cap,
        prices[-1] / cap,
    )


def _from_the_end(values: Sequence[float], position: int) -> float:
    """Return `values[-position]`, or the oldest value if there are not yet so many."""
    return values[max(len(values) - position, 0)]


class RecordedForecast(NamedTuple):
    """A forecast of the teacher's, in the prices of its own run, for a justification to quote."""

    run: str
    period: int
    last_price: float
    forecast: float


@dataclass(frozen=True)
class Examples:
    """The training data: each recorded forecast after period 1, and the situation it was made in.

    All four fields have one row for each forecast.
    """

    situations: Floats
    answers: Floats
    """The forecasts, as `log_multiple` gives them."""
    run_numbers: NDArray[np.intp]
    sources: list[RecordedForecast]

    @classmethod
    def of(cls, runs: Iterable[RecordedRun], horizon: int) -> Self:
        situations = []
        answers = []
        run_numbers = []
        sources = []
        for run_number, run in enumerate(runs):
            running_highest = list(itertools.accumulate(run.prices, max))
            for track in run.seats:
                # The file's validator has checked that no forecast that is read here is `None`.
                forecasts = cast(tuple[float, ...], track.forecasts)
                for period in track.periods:
                    if period == 1:
                        continue
                    # Slice out just what `_features` reads, so that a long run stays cheap.
                    target = period + horizon - 1
                    *earlier_forecasts, forecast = forecasts[max(target - 3, 0) : target]
                    prices = run.prices[max(period - 4, 0) : period - 1]
                    highest_price = running_highest[period - 2]
                    features = _features(
                        period, prices, highest_price, earlier_forecasts, run.fundamental, run.cap
                    )
                    situations.append(features)
                    answers.append(log_multiple(forecast, run.fundamental))
                    run_numbers.append(run_number)
                    sources.append(RecordedForecast(run.run, period, prices[-1], forecast))
        return cls(
            np.array(situations).reshape(-1, FEATURE_COUNT),  # keeps its shape even when empty
            np.array(answers),
            np.array(run_numbers, np.intp),
            sources,
        )

    def __len__(self) -> int:
        return len(self.sources)
