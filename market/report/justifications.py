"""Collects the justifications that the seats of one run wrote, for its report."""

import math
from typing import NamedTuple

from market.analysis.story.headlines import price_in_words
from market.games.trading.orders import orders_in_words
from market.record.state import RunState
from market.seats.formula import is_formula


class SeatJustification(NamedTuple):
    """One row of the report's table for a period, ready to be shown."""

    seat: str
    forecast: str
    orders: str
    """It is empty in a game without trade."""
    justification: str


class PeriodJustifications(NamedTuple):
    period: int
    price: str
    """The price in words, as in `price 14.20, volume 3`."""
    target: int
    """The period that the forecasts are of."""
    seats: list[SeatJustification]


def justifications_by_period(state: RunState) -> list[PeriodJustifications]:
    """Return the justifications of each period that has any.

    A rule's justification is only its arithmetic, and is left out.
    """
    periods = []
    for period in range(1, len(state.prices) + 1):
        justifications = _justifications_in(state, period)
        if justifications:
            target = state.settings.base_economy.target(period)
            price = price_in_words(state, period)
            periods.append(PeriodJustifications(period, price, target, justifications))
    return periods


def _justifications_in(state: RunState, period: int) -> list[SeatJustification]:
    justifications = []
    for number, seat in state.seats.items():
        if period > len(seat.answers):
            continue
        answer = seat.answers[period - 1]
        if not answer.justification or is_formula(answer.occupant.model):
            continue

        # The opening period can ask for two forecasts, and the last is the one that sets its price.
        if answer.forecasts and not math.isnan(answer.forecasts[-1]):
            forecast = f"{answer.forecasts[-1]:.2f}"
        else:
            forecast = "none"
        if answer.mark:
            forecast += f" ({answer.mark})"
        seat_name = f"{number} {answer.occupant.title}"
        orders = orders_in_words(answer.orders) if state.trades else ""
        justifications.append(SeatJustification(seat_name, forecast, orders, answer.justification))
    return justifications
