"""The lines and marks of a shared page's chart, in the form that static/chart.js takes."""

import math
from collections.abc import Sequence

from market.analysis.story.large_markets import middle_forecasts
from market.analysis.story.moments import moments_of
from market.bubble import BUBBLE_MULTIPLE
from market.record.state import RunState
from spirits_tui.web.share.periods import Fields

MIN_VALUE_SPAN = 0.2
"""The least range of the value axis, in fundamentals, so that a calm market looks calm."""


def chart_of(state: RunState) -> Fields:
    """Return the chart of a run that has a price. The script cuts it off at the period in view."""
    parent = state.header.parent
    last_target = state.settings.base_economy.target(len(state.prices))
    periods = max(last_target, len(parent.prices) if parent else 0)
    background = _background_lines(state, periods)
    return {
        "periods": periods,
        "prices": state.prices,
        "background": background,
        "forecasts": _forecast_lines(state, last_target),
        "marks": _marks(state),
        "range": _least_range(state),
    }


def _background_lines(state: RunState, periods: int) -> list[Fields]:
    """Return the lines that are drawn whole in every period."""
    lines: list[Fields] = []
    highest_price = max(state.prices)
    parent = state.header.parent
    if parent:
        lines.append({"label": "Parent", "kind": "reference", "values": list(parent.prices)})
        highest_price = max([highest_price, *parent.prices])
    if not state.fundamental_known:
        return lines

    fundamentals = state.settings.fundamentals[:periods]
    lines.append({"label": "Fundamental", "kind": "fundamental", "values": fundamentals})
    # As in the console, the threshold of a bubble shows only if a price reaches it.
    thresholds = [BUBBLE_MULTIPLE * fundamental for fundamental in fundamentals]
    if state.settings.base_economy.can_bubble and highest_price >= min(thresholds):
        lines.append({"label": "Bubble above", "kind": "threshold", "values": thresholds})
    return lines


def _forecast_lines(state: RunState, last_target: int) -> list[Fields]:
    """Return a line for each seat, or in a large market two that enclose most of its forecasts."""
    if state.settings.is_large:
        bands = [middle_forecasts(state, period) for period in range(1, last_target + 1)]
        lower = [band[0] if band else None for band in bands]
        upper = [band[1] if band else None for band in bands]
        return [
            {"label": "10th percentile of forecasts", "colour": 1, "values": lower},
            {"label": "90th", "colour": 1, "values": upper},
        ]

    lines = []
    for number, seat in state.seats.items():
        values = []
        for period, forecast in enumerate(seat.forecasts[:last_target], 1):
            is_its_own = not math.isnan(forecast) and not seat.is_filled_in(period)
            values.append(forecast if is_its_own else None)
        lines.append(
            {"label": f"Seat {number}", "colour": number, "values": values, "legend": False}
        )
    return lines


def _marks(state: RunState) -> list[Fields]:
    """Return the notable moments and the fork, in order, each with a label and a sentence."""
    marks: list[Fields] = []
    parent = state.header.parent
    if parent:
        marks.append({"period": parent.period, "label": "fork", "words": "the fork begins."})
    for moment in moments_of(state, len(state.prices)):
        label = "bubble" if moment.kind == "start" else moment.kind
        marks.append({"period": moment.period, "label": label, "words": moment.words})
    return sorted(marks, key=lambda mark: mark["period"])


def _least_range(state: RunState) -> Sequence[float]:
    """Return values that the axis must hold in every period, so that it stays still in a replay."""
    reference = state.settings.fundamentals[0] if state.fundamental_known else state.prices[0]
    low = min(reference, *state.prices)
    high = max(reference, *state.prices)
    padding = max(MIN_VALUE_SPAN * reference - (high - low), 0) / 2
    return [max(low - padding, 0), high + padding]
