"""Whether a market finds its fundamental, and whether its seats agree.

These follow Heemeijer, Hommes, Sonnemans and Tuinstra (2009) in kind. The band is our choice.
"""

import itertools

import numpy as np

from market.analysis.measures.prices import Floats, PricePath
from market.analysis.measures.unknowns import Bounds, Readings, Reason, Undecided

BAND = 0.05
SETTLED_PERIODS = 3
AGREEMENT = ("coordination", "forecast_spread")
MEASURES = ("converged", "periods_to_converge", "periods_to_reconverge", *AGREEMENT)


def convergence(path: PricePath) -> dict[str, float | Undecided | None]:
    """Whether and when the price settles before the first shock, and the mean time after shocks."""
    first, *after_shocks = (_periods_to_settle(path, stretch) for stretch in _stretches(path))
    converged = Undecided(first.reason) if isinstance(first, Undecided) else first is not None
    return {
        "converged": converged,
        "periods_to_converge": first,
        "periods_to_reconverge": _mean_if_all_settled(after_shocks),
    }


def _stretches(path: PricePath) -> list[range]:
    """The positions from each shock to the next.

    A shock is a move of a fundamental that has stood long enough for a price to settle on it. So a
    fundamental that drifts in every period makes one stretch.
    """
    moves = (np.flatnonzero(np.diff(path.fundamentals)) + 1).tolist()
    shocks = [
        move for before, move in itertools.pairwise([0, *moves]) if move - before >= SETTLED_PERIODS
    ]
    edges = [0, *shocks, path.fundamentals.size]
    return [range(start, stop) for start, stop in itertools.pairwise(edges)]


def _periods_to_settle(path: PricePath, stretch: range) -> int | Undecided | None:
    """The period of the stretch from which the price stays in the band, if for long enough."""
    any_period = Bounds(1, len(stretch))
    if not path.fundamental_known:
        return Undecided(Reason.NO_FUNDAMENTAL, any_period)
    if len(stretch) < SETTLED_PERIODS:
        return Undecided(Reason.TOO_SHORT, any_period)
    if stretch.stop > path.prices.size:
        return Undecided(Reason.UNFINISHED, any_period)
    fundamentals = path.fundamentals[stretch]
    is_near = np.abs(path.prices[stretch] - fundamentals) <= BAND * fundamentals
    stay = len(list(itertools.takewhile(bool, is_near[::-1])))
    return len(stretch) - stay + 1 if stay >= SETTLED_PERIODS else None


def _mean_if_all_settled(periods: list[int | Undecided | None]) -> float | Undecided | None:
    if not periods or None in periods:
        return None
    readings = Readings.of(periods)
    if readings.undecided:
        return Undecided(readings.undecided[0].reason, readings.bounds)
    return readings.mean


def agreement(forecasts: Floats, common: float, dispersion: float) -> dict[str, float | None]:
    """coordination = common / (common + dispersion), the two parts of the paper's Equation 3.

    The spread is the median over periods of the standard deviation of the seats' forecasts.
    """
    several = forecasts[np.isfinite(forecasts).sum(axis=1) > 1]
    if not several.size:
        return {}
    total = common + dispersion
    return {
        "coordination": common / total if total > 1e-12 else None,
        "forecast_spread": float(np.median(np.nanstd(several, axis=1, ddof=1))),
    }
