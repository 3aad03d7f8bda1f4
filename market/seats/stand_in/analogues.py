"""Forecasts by analogy: do what the teacher did in one of the most similar recorded situations.

All values are logs of multiples of the fundamental. A move is a forecast minus its anchor
(`anchor.py`). For a present situation x, a recorded neighbour n suggests

    forecast = anchor(x) + move(n) + damping * slopes . (x - n)

The last term corrects for the gap between the two situations. Its slopes come from a local ridge
regression, as in the analogue methods of Farmer and Sidorowich (1987). Without it, a rise that is
faster than its neighbours' slows down, and bubbles come out too low.
"""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from market.seats.stand_in.anchor import learn_anchor
from market.seats.stand_in.file import RecordedRun
from market.seats.stand_in.situations import (
    PRICE,
    PRICE_FEATURE_COUNT,
    Examples,
    Floats,
    RecordedForecast,
)

FEATURE_WEIGHTS = np.array([1.5, 8, 4, 5, 2, 0.7, 0.4, 3, 3])
"""How much each feature of a situation counts in the distance between two situations."""
NEIGHBOURS = 10
"""A forecast imitates one of this many nearest situations, drawn at random."""
REGRESSION_NEIGHBOURS = 30
"""The local regression uses this many nearest situations."""
RIDGE_PENALTY = 0.1
"""The regression's penalty, as a share of the mean sum of squares of its features."""
MIN_RIDGE_PENALTY = 1e-5
"""Keeps the regression solvable when all its situations are the same."""
HALF_DAMPING_GAP = 0.4
"""The correction is halved at this gap. Above twice the fundamental, the gap grows with price."""
MAX_LOG_PRICE = 50
"""Bounds the log price in the damping, so that its arithmetic cannot overflow."""
RANGE_MARGIN_SHARE = 0.1
RANGE_MARGIN_FIXED = 0.005
"""A feature is out of range if it passes the recorded range by a tenth of that range plus 0.5%."""


class Candidates(NamedTuple):
    """The nearest recorded situations."""

    examples: NDArray[np.intp]
    """Their positions in `Examples`."""
    forecasts: Floats
    """The forecast that each suggests for the present situation, in logs."""
    distance: float
    """The distance to the nearest of them."""


class Guess(NamedTuple):
    forecast: float
    distance: float
    """The distance to the nearest recorded situation."""
    imitated: RecordedForecast


class Opening(NamedTuple):
    """The forecasts for period 1."""

    forecasts: list[float]
    run: str | None
    """The recorded run from which they were copied, or `None` if there was none to copy."""


class _RecordedOpening(NamedTuple):
    multiples_of_fundamental: list[float]
    run: str


class Analogues:
    """A nearest-neighbour model of the forecasts in some recorded runs."""

    def __init__(self, runs: Sequence[RecordedRun], horizon: int) -> None:
        self.examples = Examples.of(runs, horizon)
        self.anchor = learn_anchor(self.examples)
        self._openings = _openings_in(runs, horizon)
        situations = self.examples.situations
        self._moves = self.examples.answers - self.anchor.of(situations)
        self._weighted_situations = FEATURE_WEIGHTS * situations
        self._squared_norms = (self._weighted_situations**2).sum(axis=1)
        price_features = situations[:, :PRICE_FEATURE_COUNT]
        self._lowest = price_features.min(axis=0, initial=math.inf)
        self._highest = price_features.max(axis=0, initial=-math.inf)

    def is_far(self, situation: Floats, distance: float, reach: float) -> bool:
        """Return whether the situation is unlike any that was recorded.

        It is if the `distance` to the nearest one is over `reach`, or if a price feature is outside
        its recorded range. The second test matters where that range is narrow. For a teacher that
        only ever saw a price of 60, a price of 65 is new, though the distance is small.
        """
        margins = RANGE_MARGIN_SHARE * (self._highest - self._lowest) + RANGE_MARGIN_FIXED
        features = situation[:PRICE_FEATURE_COUNT]
        is_outside = (features < self._lowest - margins) | (features > self._highest + margins)
        return distance > reach or bool(is_outside.any())

    def price_is_beyond(self, situation: Floats, factor: float) -> bool:
        """Return whether the last price is outside the recorded range by more than this factor."""
        log_excess_above = situation[PRICE] - self._highest[PRICE]
        log_excess_below = self._lowest[PRICE] - situation[PRICE]
        return bool(max(log_excess_above, log_excess_below) > math.log(factor))

    def squared_distances(self, situation: Floats) -> Floats:
        """Return the squared distance to each recorded situation, as |n|^2 - 2 n.x + |x|^2."""
        weighted = FEATURE_WEIGHTS * situation
        dot_products = np.einsum("ij,j", self._weighted_situations, weighted)
        squares: Floats = self._squared_norms - 2 * dot_products + weighted @ weighted
        # Rounding makes equal situations tie on every machine.
        return squares.round(9)

    def candidates(self, situation: Floats) -> Candidates:
        """Return the nearest recorded situations, and the forecast that each suggests."""
        squares = self.squared_distances(situation)
        neighbourhood = _positions_of_smallest(squares, REGRESSION_NEIGHBOURS)
        nearest = neighbourhood[_positions_of_smallest(squares[neighbourhood], NEIGHBOURS)]

        # Correct each neighbour's move for its gap. The slopes hold only locally, so the wider
        # the gap is, the more the correction is damped.
        all_gaps = FEATURE_WEIGHTS * situation - self._weighted_situations[nearest]
        gaps = all_gaps[:, :PRICE_FEATURE_COUNT]
        damping = 1 / (1 + (gaps**2).sum(axis=1) / self._half_damping_gap(situation) ** 2)
        moves = self._moves[nearest] + damping * (gaps @ self._local_slopes(neighbourhood))

        distance = math.sqrt(max(squares[nearest].min(), 0))
        return Candidates(nearest, self.anchor.of(situation) + moves, distance)

    def _half_damping_gap(self, situation: Floats) -> float:
        log_price = min(situation[PRICE], MAX_LOG_PRICE)
        if self.anchor.keeps_to_a_level:
            # Such a teacher's slopes may be mere noise, which must not be carried to prices that
            # it never saw.
            log_price = min(log_price, self._highest[PRICE])
        return float(HALF_DAMPING_GAP * max(1, math.exp(log_price) / 2) ** 1.5)

    def _local_slopes(self, neighbourhood: NDArray[np.intp]) -> Floats:
        """Regress these examples' moves y on their price features X: (X'X + penalty I)^-1 X'y."""
        features = self._weighted_situations[neighbourhood, :PRICE_FEATURE_COUNT]
        centred = features - features.mean(axis=0)
        gram = centred.T @ centred
        penalty = RIDGE_PENALTY * gram.trace() / PRICE_FEATURE_COUNT + MIN_RIDGE_PENALTY
        penalised_gram = gram + penalty * np.eye(PRICE_FEATURE_COUNT)
        return cast(Floats, np.linalg.solve(penalised_gram, centred.T @ self._moves[neighbourhood]))

    def guess(self, situation: Floats, fundamental: float, cap: float, rng: random.Random) -> Guess:
        """Draw one of the candidates, and turn its forecast into a price within the cap."""
        candidates = self.candidates(situation)
        drawn = rng.randrange(candidates.examples.size)
        # The cap is applied in logs so that `exp` cannot overflow, and again after rounding.
        log_forecast = min(candidates.forecasts[drawn], math.log(cap / fundamental))
        forecast = _as_price(fundamental * math.exp(log_forecast), cap)
        imitated = self.examples.sources[candidates.examples[drawn]]
        return Guess(forecast, candidates.distance, imitated)

    def opening(self, due: int, fundamental: float, cap: float, rng: random.Random) -> Opening:
        """Return `due` forecasts for period 1, copied from a recorded opening drawn at random."""
        if not self._openings:
            # At the usual fundamental of 60 this is 50, the middle of the opening range.
            return Opening([_as_price(fundamental * 5 / 6, cap)] * due, None)
        multiples, run = rng.choice(self._openings)
        # If the teacher gave one forecast and two are due, the one serves for both.
        multiples = [*multiples, multiples[-1]][:due]
        return Opening([_as_price(fundamental * multiple, cap) for multiple in multiples], run)


def _as_price(value: float, cap: float) -> float:
    return min(round(value, 2), cap)


def _positions_of_smallest(values: Floats, count: int) -> NDArray[np.intp]:
    """Return the positions of the `count` smallest values, and of any that tie with them."""
    rank = min(count, values.size) - 1
    threshold = np.partition(values, rank)[rank]
    return np.flatnonzero(values <= threshold)


def _openings_in(runs: Sequence[RecordedRun], horizon: int) -> list[_RecordedOpening]:
    """Return the first forecasts of each seat that the teacher held from the start."""
    openings: list[_RecordedOpening] = []
    late_openings: list[_RecordedOpening] = []
    for run in runs:
        for track in run.seats:
            # If the data lack an opening forecast, the earliest that they have stand in for it.
            lacks_its_opening = None in track.forecasts[:horizon]
            if 1 in track.periods or lacks_its_opening:
                forecasts = [forecast for forecast in track.forecasts if forecast is not None]
                multiples = [forecast / run.fundamental for forecast in forecasts[:horizon]]
                # A latecomer had seen many prices, so theirs are taken only if there are no others.
                came_late = all(forecast is None for forecast in track.forecasts[: horizon + 1])
                chosen = late_openings if came_late else openings
                chosen.append(_RecordedOpening(multiples, run.run))
    return openings or late_openings
