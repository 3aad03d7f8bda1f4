"""Tells a quote, at which nothing traded, from a price. A game without trade has no quotes."""

from market.analysis.story.headlines import is_quote
from market.record.state import RunState
from widgets.chart_data import Series
from widgets.colours import Colours

QUOTE_SIGN = "○"


def price_name(state: RunState, period: int) -> str:
    """Return what to call the price of `period`: "price", or "quote"."""
    return "quote" if is_quote(state, period) else "price"


def quote_marks(state: RunState, cleared: int, colours: Colours) -> Series:
    """Return a mark for a chart's price line at each quote of the first `cleared` periods."""
    points = []
    for period, trade in enumerate(state.trades[:cleared], 1):
        if trade.is_quote:
            points.append((period, state.prices[period - 1]))
    return Series(tuple(points), f"bold {colours.warning}", "marks", QUOTE_SIGN)
