"""What a seat knew when it forecast, as numbers that can be compared.

Prices and forecasts are taken in logs, as multiples of the run's first fundamental. With p, q and r
the last three prices, and a and b the seat's last two forecasts, a situation is

    p, p - q, q - r, a - p, b - p, ln(period), the highest price so far, and two shares of the cap
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from market.seats.stand_in.file import SeenRun

Floats = NDArray[np.float64]

PARTS = 9
PRICE_PARTS = 5
"""The first so many parts are made of the latest prices and forecasts."""
PRICE, PRICE_CHANGE, FORECAST_GAP = 0, 1, 3
"""Where a situation holds p, p - q and a - p."""
LOWEST = 1 / 60
"""Of the fundamental. Anything lower counts as this, since zero has no log."""


def log_of(value: float, fundamental: float) -> float:
    return math.log(max(value / fundamental, LOWEST))


def situation_of(
    prices: Sequence[float], forecasts: Sequence[float], fundamental: float, cap: float
) -> Floats:
    """From all that the seat knew, which is at least one price and one forecast of its own."""
    return np.array(_parts(len(prices) + 1, prices, max(prices), forecasts, fundamental, cap))


def _parts(
    period: int,
    prices: Sequence[float],
    highest: float,
    forecasts: Sequence[float],
    fundamental: float,
    cap: float,
) -> tuple[float, ...]:
    """Reads only the ends of `prices` and `forecasts`. The oldest stands in for any missing."""
    p, q, r = (log_of(prices[max(len(prices) - back, 0)], fundamental) for back in (1, 2, 3))
    a, b = (log_of(forecasts[max(len(forecasts) - back, 0)], fundamental) for back in (1, 2))
    cap_shares = (max(prices[-1], forecasts[-1]) / cap, prices[-1] / cap)
    past = (math.log(period), log_of(highest, fundamental))
    return (p, p - q, q - r, a - p, b - p, *past, *cap_shares)


class Source(NamedTuple):
    """A recorded forecast, in the units of its own run."""

    run: str
    period: int
    last_price: float
    forecast: float


@dataclass(frozen=True)
class Examples:
    """Every recorded forecast after the opening, with the situation in which it was made."""

    situations: Floats
    """One row for each forecast."""
    answers: Floats
    """The forecasts, in logs."""
    run_numbers: NDArray[np.intp]
    sources: list[Source]

    @classmethod
    def of(cls, runs: Iterable[SeenRun], horizon: int) -> Self:
        situations = []
        answers = []
        run_numbers = []
        sources = []
        for run_number, run in enumerate(runs):
            highest_prices = list(itertools.accumulate(run.prices, max))
            for track in run.seats:
                # The file's validator has checked that none of those read here is missing.
                forecasts = cast(tuple[float, ...], track.forecasts)
                for period in track.periods:
                    if period == 1:
                        continue
                    target = period + horizon - 1
                    *earlier, forecast = forecasts[max(target - 3, 0) : target]
                    prices = run.prices[max(period - 4, 0) : period - 1]
                    highest = highest_prices[period - 2]
                    situations.append(
                        _parts(period, prices, highest, earlier, run.fundamental, run.cap)
                    )
                    answers.append(log_of(forecast, run.fundamental))
                    run_numbers.append(run_number)
                    sources.append(Source(run.run, period, prices[-1], forecast))
        return cls(
            np.array(situations).reshape(-1, PARTS),
            np.array(answers),
            np.array(run_numbers, np.intp),
            sources,
        )

    def __len__(self) -> int:
        return len(self.sources)
