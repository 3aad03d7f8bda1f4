"""Checks imported prices against the forecasts that should have set them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from market.economy import Economy
from market.record.events import ImportedSeat

PRICE_TOLERANCE = 0.0151
"""Half a cent of rounding in the price, and a cent in the forecasts."""


def misfit(
    prices: NDArray[np.float64], seats: Sequence[ImportedSeat], economy: Economy
) -> str | None:
    """Why the prices are not those that the economy gives for the forecasts, if they are not.

    Laboratories treat a missed forecast in different ways, so a period that has one is not checked.
    """
    if not seats:
        return None
    length = min(len(seat.forecasts) for seat in seats)
    means = np.array([seat.forecasts[:length] for seat in seats], float).mean(axis=0)
    implied = np.array([economy.unrounded_price(mean) for mean in means.tolist()])

    def gaps(lead: int) -> NDArray[np.float64]:
        count = max(min(prices.size, length - lead), 0)
        found: NDArray[np.float64] = np.abs(prices[:count] - implied[lead : lead + count])
        return found[np.isfinite(found)]

    def fits(lead: int) -> bool:
        return gaps(lead).size > 1 and gaps(lead).max() <= PRICE_TOLERANCE

    if np.all(gaps(1) <= PRICE_TOLERANCE):
        return None
    if prices.size > 3 and fits(0):
        return (
            "The forecasts stand a period early (off by one). If each is of the next period, use "
            "--forecasts-for next."
        )
    if prices.size > 3 and fits(2):
        return (
            "The forecasts stand a period late (off by one): a row must hold the forecast of its "
            "own period."
        )
    return "Check for an off-by-one, a missing or extra seat, and --interest and --dividend."
