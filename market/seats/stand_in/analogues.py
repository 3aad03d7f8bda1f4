"""Forecasting by analogy: do what was done in one of the most similar situations on record.

A move is a forecast less its anchor (`anchor.py`), in logs. A neighbour's move is corrected for the
gap between its situation and the present one by a local ridge regression, as in the analogue
methods of Farmer and Sidorowich (1987). Without that, a rise that is faster than its neighbours'
slows down, and bubbles come out too low.
"""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from market.seats.stand_in.anchor import learn_anchor
from market.seats.stand_in.file import SeenRun
from market.seats.stand_in.situations import (
    PRICE,
    PRICE_PARTS,
    Examples,
    Floats,
    Source,
)

WEIGHTS = np.array([1.5, 8, 4, 5, 2, 0.7, 0.4, 3, 3])
"""Of each part of a situation, in a distance."""
NEIGHBOURS = 10
SLOPE_NEIGHBOURS = 30
RIDGE = 0.1
SLOPE_REACH = 0.4
"""The correction halves at this gap, and at a wider one where prices are high."""
RANGE_MARGIN = 0.1
LEAST_MARGIN = 0.005
"""A part may pass its recorded range by a tenth of that range, and half a percent."""


class Candidates(NamedTuple):
    """The nearest situations on record, and the forecast that each suggests, in logs."""

    examples: NDArray[np.intp]
    forecasts: Floats
    distance: float
    """To the nearest of them."""


class Guess(NamedTuple):
    forecast: float
    distance: float
    source: Source


class Opening(NamedTuple):
    forecasts: list[float]
    run: str | None
    """Where it was made, if it is from the record."""


class Analogues:
    def __init__(self, runs: Sequence[SeenRun], horizon: int) -> None:
        self.examples = Examples.of(runs, horizon)
        self.anchor = learn_anchor(self.examples)
        self._openings = _openings_in(runs, horizon)
        situations = self.examples.situations
        self._moves = self.examples.answers - self.anchor.of(situations)
        self._places = WEIGHTS * situations
        self._norms = (self._places**2).sum(axis=1)
        self._lowest = situations[:, :PRICE_PARTS].min(axis=0, initial=math.inf)
        self._highest = situations[:, :PRICE_PARTS].max(axis=0, initial=-math.inf)

    def is_far(self, situation: Floats, distance: float, reach: float) -> bool:
        """Whether the record has nothing like this, given the `distance` to its nearest example.

        The distance alone misses too much where the record is narrow. For a teacher that only
        ever saw a price of 60, a price of 65 is new, however small that step is in a bubble.
        """
        margins = RANGE_MARGIN * (self._highest - self._lowest) + LEAST_MARGIN
        parts = situation[:PRICE_PARTS]
        is_outside = (parts < self._lowest - margins) | (parts > self._highest + margins)
        return distance > reach or bool(is_outside.any())

    def price_is_beyond(self, situation: Floats, factor: float) -> bool:
        """Whether the last price is over `factor` times the highest on record, or as far below."""
        excess = max(
            situation[PRICE] - self._highest[PRICE], self._lowest[PRICE] - situation[PRICE]
        )
        return bool(excess > math.log(factor))

    def squared_distances(self, situation: Floats) -> Floats:
        """Rounded, so that equal situations tie on every machine."""
        place = WEIGHTS * situation
        squares: Floats = self._norms - 2 * np.einsum("ij,j", self._places, place) + place @ place
        return squares.round(9)

    def candidates(self, situation: Floats) -> Candidates:
        squares = self.squared_distances(situation)
        around = _least(squares, SLOPE_NEIGHBOURS)
        nearest = around[_least(squares[around], NEIGHBOURS)]
        gaps = (WEIGHTS * situation - self._places[nearest])[:, :PRICE_PARTS]
        trust = 1 / (1 + (gaps**2).sum(axis=1) / self._slope_reach(situation) ** 2)
        moves = self._moves[nearest] + trust * (gaps @ self._slopes(around))
        distance = math.sqrt(max(squares[nearest].min(), 0))
        return Candidates(nearest, self.anchor.of(situation) + moves, distance)

    def _slope_reach(self, situation: Floats) -> float:
        log_price = min(situation[PRICE], 50)
        if self.anchor.keeps_to_a_level:
            # Its slopes may be mere noise, which must not be carried to prices that it never saw.
            log_price = min(log_price, self._highest[PRICE])
        return float(SLOPE_REACH * max(1, math.exp(log_price) / 2) ** 1.5)

    def _slopes(self, around: NDArray[np.intp]) -> Floats:
        terms = self._places[around, :PRICE_PARTS]
        terms = terms - terms.mean(axis=0)
        spread = terms.T @ terms
        penalty = RIDGE * spread.trace() / PRICE_PARTS + 1e-5
        slopes = np.linalg.solve(
            spread + penalty * np.eye(PRICE_PARTS), terms.T @ self._moves[around]
        )
        return cast(Floats, slopes)

    def guess(self, situation: Floats, fundamental: float, cap: float, rng: random.Random) -> Guess:
        candidates = self.candidates(situation)
        drawn = rng.randrange(candidates.examples.size)
        level = min(candidates.forecasts[drawn], math.log(cap / fundamental))
        forecast = min(round(fundamental * math.exp(level), 2), cap)
        source = self.examples.sources[candidates.examples[drawn]]
        return Guess(forecast, candidates.distance, source)

    def opening(self, due: int, fundamental: float, cap: float, rng: random.Random) -> Opening:
        """Where it has seen no opening, the middle of the usual range stands for one."""
        if not self._openings:
            return Opening([min(round(fundamental * 5 / 6, 2), cap)] * due, None)
        multiples, run = rng.choice(self._openings)
        padded = [*multiples, multiples[-1]][:due]
        return Opening([min(round(fundamental * multiple, 2), cap) for multiple in padded], run)


def _least(values: Floats, count: int) -> NDArray[np.intp]:
    """The positions of the `count` least values, and of all that tie with them."""
    rank = min(count, values.size) - 1
    return np.flatnonzero(values <= np.partition(values, rank)[rank])


def _openings_in(runs: Sequence[SeenRun], horizon: int) -> list[Opening]:
    """First forecasts, as multiples of the fundamental."""
    openings = []
    for run in runs:
        for track in run.seats:
            if 1 in track.periods or None in track.forecasts[:horizon]:
                given = [forecast for forecast in track.forecasts if forecast is not None]
                multiples = [forecast / run.fundamental for forecast in given[:horizon]]
                openings.append(Opening(multiples, run.run))
    return openings
