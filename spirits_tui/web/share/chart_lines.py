"""The lines and marks of a shared page's chart, which static/chart.js draws."""

import math
from collections import defaultdict

from market.analysis.story.large_markets import middle_forecasts
from market.analysis.story.moments import moments_of
from market.bubble import BUBBLE_MULTIPLE
from market.record.state import RunState
from spirits_tui.web.share.games import shared_game
from spirits_tui.web.share.periods import Fields

MIN_VALUE_SPAN = 0.2
"""The least range of the value axis, in fundamentals, so that a calm market looks calm."""
EXTREME_SHARE = 0.03
"""This share of the forecasts, at either end, may lie off the chart."""


def chart_of(state: RunState) -> Fields:
    """Return the chart of a run that has a price. The script cuts it off at the period in view."""
    parent = state.header.parent
    last_target = state.settings.base_economy.target(len(state.prices))
    periods = max(last_target, len(parent.prices), parent.period) if parent else last_target
    forecast_lines = _forecast_lines(state, last_target)
    chart = {
        "periods": periods,
        "prices": state.prices,
        "background": _background_lines(state, periods),
        "forecasts": forecast_lines,
        "range": _least_range(state, forecast_lines),
    }
    if state.trades:
        chart["volumes"] = [trade.volume for trade in state.trades]
    return chart


def _background_lines(state: RunState, periods: int) -> list[Fields]:
    """Return the lines that are drawn whole in every period."""
    lines: list[Fields] = []
    highest_price = max(state.prices)
    parent = state.header.parent
    if parent:
        line = {"label": "Parent", "kind": "reference", "values": list(parent.prices)}
        lines.append(line | {"quotes": parent.quotes})
        highest_price = max([highest_price, *parent.prices])
    if not state.fundamental_known:
        return lines

    fundamentals = state.settings.fundamentals[:periods]
    lines.append({"label": "Fundamental", "kind": "fundamental", "values": fundamentals})
    # As in the console, the threshold of a bubble shows only if a price reaches it.
    thresholds = [BUBBLE_MULTIPLE * fundamental for fundamental in fundamentals]
    has_threshold = shared_game(state).marks_threshold and state.settings.base_economy.can_bubble
    if has_threshold and highest_price >= min(thresholds):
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
        # A fill-in is not the person's forecast, so it leaves a gap.
        given = seat.given_forecasts[:last_target]
        values = [None if math.isnan(forecast) else forecast for forecast in given]
        lines.append(
            {"label": f"Seat {number}", "colour": number, "values": values, "legend": False}
        )
    return lines


def moments_by_period(state: RunState) -> list[Fields]:
    """Return each period with something notable in it, with sentences and a label for the chart."""
    events: list[tuple[int, str, str]] = []
    parent = state.header.parent
    if parent:
        events.append((parent.period, "fork", "the fork begins."))
    for moment in moments_of(state, len(state.prices)):
        label: str = "bubble" if moment.kind == "start" else moment.kind
        events.append((moment.period, label, moment.words))

    labels = defaultdict(list)
    sentences = defaultdict(list)
    cap_is_marked = False
    for period, label, words in sorted(events, key=lambda event: event[0]):
        sentences[period].append(words[:1].upper() + words[1:])
        # Seats often find the cap one after another, and those marks would crowd out the peak's.
        if label != "cap" or not cap_is_marked:
            labels[period].append(label)
        cap_is_marked |= label == "cap"
    return [
        {"period": period, "label": ", ".join(labels[period]), "words": " ".join(words)}
        for period, words in sentences.items()
    ]


def _least_range(state: RunState, forecast_lines: list[Fields]) -> list[float]:
    """Return values that the axis must hold in every period, so that it stays still in a replay.

    It holds all prices, and the forecasts that are neither extreme nor far from the prices. One
    wild forecast would otherwise flatten the price for the whole run.
    """
    reference = state.settings.fundamentals[0] if state.fundamental_known else state.prices[0]
    low = min(reference, *state.prices)
    high = max(reference, *state.prices)
    span = max(high - low, MIN_VALUE_SPAN * reference)
    padding = (span - (high - low)) / 2
    lowest, highest = low - padding, high + padding

    forecasts = []
    for line in forecast_lines:
        forecasts += [value for value in line["values"] if value is not None]
    if forecasts:
        forecasts.sort()
        extreme_count = int(EXTREME_SHARE * len(forecasts))
        lowest = min(lowest, max(forecasts[extreme_count], low - span))
        highest = max(highest, min(forecasts[-1 - extreme_count], high + span))
    return [max(lowest, 0), highest]
