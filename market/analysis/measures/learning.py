"""The measures of learning: whether the price converges, and whether the seats coordinate.

They are of the kind used by Heemeijer, Hommes, Sonnemans and Tuinstra (2009). The width of the
band around the fundamental is our choice.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from market.analysis.measures.prices import Floats, PricePath
from market.analysis.measures.unknowns import Bounds, Readings, Reason, Undecided

# A price has settled if it stays within BAND of the fundamental, for at least SETTLED_PERIODS.
BAND = 0.05
SETTLED_PERIODS = 3

AGREEMENT = ("coordination", "forecast_spread")
MEASURES = ("converged", "periods_to_converge", "periods_to_reconverge", *AGREEMENT)


def convergence(path: PricePath, shocks: Sequence[int]) -> dict[str, float | Undecided | None]:
    """Return whether and when the price settles before any shock, and how soon after shocks.

    `shocks` are the indices of the periods that begin with one.
    """
    edges = [0, *shocks, path.fundamentals.size]
    stretches = [range(start, stop) for start, stop in itertools.pairwise(edges)]
    at_first, *after_shocks = [_periods_to_settle(path, stretch) for stretch in stretches]
    converged: bool | Undecided = at_first is not None
    if isinstance(at_first, Undecided):
        converged = Undecided(at_first.reason)
    return {
        "converged": converged,
        "periods_to_converge": at_first,
        "periods_to_reconverge": _mean_if_all_settled(after_shocks),
    }


def _periods_to_settle(path: PricePath, stretch: range) -> int | Undecided | None:
    """Return the period of the stretch, counted from 1, from which the price stays in the band.

    It is `None` if the price does not settle.
    """
    any_period = Bounds(1, len(stretch))
    if not path.fundamental_known:
        return Undecided(Reason.NO_FUNDAMENTAL, any_period)
    if len(stretch) < SETTLED_PERIODS:
        return Undecided(Reason.TOO_SHORT, any_period)
    if stretch.stop > path.prices.size:
        return Undecided(Reason.UNFINISHED, any_period)

    fundamentals = path.fundamentals[stretch]
    is_in_band = np.abs(path.prices[stretch] - fundamentals) <= BAND * fundamentals
    final_streak = 0
    for in_band in is_in_band[::-1]:
        if not in_band:
            break
        final_streak += 1
    if final_streak < SETTLED_PERIODS:
        return None
    return len(stretch) - final_streak + 1


def _mean_if_all_settled(periods: list[int | Undecided | None]) -> float | Undecided | None:
    if not periods or None in periods:
        return None
    readings = Readings.of(periods)
    if readings.undecided:
        return Undecided(readings.undecided[0].reason, readings.bounds)
    return readings.mean


def agreement(forecasts: Floats, common: float, dispersion: float) -> dict[str, float | None]:
    """Return how closely the seats' forecasts agree, or nothing if no period has two forecasts.

        coordination = common / (common + dispersion)

    Those are the two parts of the squared error in the paper's Equation 3. `forecast_spread` is the
    median, over periods, of the standard deviation of the seats' forecasts.
    """
    has_several = np.isfinite(forecasts).sum(axis=1) > 1
    comparable = forecasts[has_several]
    if not comparable.size:
        return {}
    total = common + dispersion
    return {
        "coordination": common / total if total > 1e-12 else None,
        "forecast_spread": float(np.median(np.nanstd(comparable, axis=1, ddof=1))),
    }
