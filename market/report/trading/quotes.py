"""Marks the prices at which nothing traded, in figures and in their captions."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from market.analysis.measures.series import Series
from market.report.drawing import LegendEntries, legend_line
from market.text import counted

QUOTE_STYLE: dict[str, Any] = {
    "marker": "o",
    "markersize": 3,
    "markerfacecolor": "white",
    "markeredgewidth": 0.6,
}


def quoted_periods(series: Series) -> list[int]:
    """Return the periods whose price is only a quote. A game without trade has none."""
    if not series.trading:
        return []
    periods: list[int] = (np.flatnonzero(series.trading.is_quote) + 1).tolist()
    return periods


def mark_quotes(axes: Axes, prices: Sequence[float], periods: Sequence[int], colour: str) -> None:
    """Put a hollow dot on the price of each of these periods."""
    if periods:
        quotes = [prices[period - 1] for period in periods]
        axes.plot(periods, quotes, linestyle="", color=colour, zorder=4, **QUOTE_STYLE)


def quote_legend(has_quotes: bool) -> LegendEntries:
    if not has_quotes:
        return []
    return [("Quote: nothing traded", legend_line("black", linestyle="", **QUOTE_STYLE))]


def quote_note(runs: Iterable[Series]) -> str:
    """Count the quotes among the trading runs' prices, for a caption. Without any it is empty."""
    trading_runs = [series for series in runs if series.trading]
    quotes = sum(len(quoted_periods(series)) for series in trading_runs)
    if not quotes:
        return ""
    prices = counted(sum(series.prices.size for series in trading_runs), "price")
    return f"Quotes, at which nothing traded, are {quotes:,} of the trading runs' {prices}."
