"""The calm run and the bubble that a trading market's intervals allow its runs to have missed.

No cap holds a trading price back, only the traders' cash, and that grows with interest. So the size
of the bubble follows from the market's terms: in it, one share costs all of the richest seat's
cash. With the default terms that is a RAD of 20, about what six trend followers reach.
"""

from collections.abc import Sequence

import numpy as np

from market.analysis.measures.prices import Floats
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import Bounds
from market.games.trading.economy import as_trading

# Where seats have little cash, the bubble is at least as high as that of the people in Henning et
# al. (2025), whose mean path peaks at this many times the fundamental.
MIN_BUBBLE_HEIGHT = 3.3
SIGNED_DEVIATIONS = ("rd", "gd", "traded_rd")
ABSOLUTE_DEVIATIONS = ("rad", "gad", "traded_rad")
MEASURES = (*SIGNED_DEVIATIONS, *ABSOLUTE_DEVIATIONS, "rdmax", "peak_price", "iqr", "std")


class TradingHumps(Bounds):
    """The low and the high hump of a trading measure. Runs may lie between, and miss both."""


def trading_humps(measure: str, runs: Sequence[Series]) -> TradingHumps | None:
    """Return the humps of a measure, or `None` if bubbles do not set it apart."""
    if measure not in MEASURES:
        return None
    # A price can also collapse, which takes a signed deviation down to -1.
    lowest = -1.0 if measure in SIGNED_DEVIATIONS else 0.0
    return TradingHumps(lowest, max(_in_a_bubble(measure, series) for series in runs))


def _in_a_bubble(measure: str, series: Series) -> float:
    fundamentals = series.path.fundamentals
    cash = _most_cash_without_trading(series)[series.since - 1 :]
    prices = np.maximum(cash, MIN_BUBBLE_HEIGHT * fundamentals)
    if measure in ("peak_price", "iqr"):
        return float(prices.max())
    if measure == "std":  # as if half of the prices were at the peak, and half near 0
        return float(prices.max() / 2)
    gaps = (prices - fundamentals) / fundamentals.mean()
    return float(gaps.max() if measure == "rdmax" else gaps.mean())


def _most_cash_without_trading(series: Series) -> Floats:
    """Return the richest seat's expected cash at the start of each period, if nobody trades."""
    settings = series.settings
    opening = as_trading(settings.base_economy)
    holdings = {opening.opening_holding(seat) for seat in settings.seat_numbers}
    cash = np.array([holding.cash for holding in holdings])
    shares = np.array([holding.shares for holding in holdings])
    most_cash = []
    for economy in map(as_trading, settings.course[: settings.periods]):
        most_cash.append(cash.max())
        cash = cash * (1 + economy.interest) + shares * economy.mean_dividend
    return np.array(most_cash)
