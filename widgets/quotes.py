"""Tells a quote, at which nothing traded, from a price. A game without trade has no quotes."""

from collections.abc import Sequence

from market.analysis.story.headlines import is_quote, quoted_periods
from market.record.state import RunState
from widgets.chart_data import Series
from widgets.colours import Colours

QUOTE_SIGN = "○"


def price_name(state: RunState, period: int) -> str:
    """Return what to call the price of `period`: "price", or "quote"."""
    return "quote" if is_quote(state, period) else "price"


def quote_marks(state: RunState, cleared: int, colours: Colours) -> Series:
    """Return a mark for a chart's price line at each quote of the first `cleared` periods."""
    periods = [period for period in quoted_periods(state) if period <= cleared]
    return marks_in(periods, state.prices, colours)


def marks_in(periods: Sequence[int], prices: Sequence[float], colours: Colours) -> Series:
    """Return a quote's mark at the price of each of these periods."""
    points = tuple((period, prices[period - 1]) for period in periods)
    return Series(points, f"bold {colours.warning}", "marks", QUOTE_SIGN)
