"""What the seats of one run wrote, period by period, for its report."""

import math
from typing import NamedTuple

from market.record.state import RunState


class Remark(NamedTuple):
    seat: str
    forecast: str
    justification: str


class PeriodOfWords(NamedTuple):
    period: int
    price: float
    target: int
    """The period that the forecasts are for."""
    remarks: list[Remark]


def words_of(state: RunState) -> list[PeriodOfWords]:
    """Only the periods and seats with a justification. A rule's is arithmetic, and is left out."""
    periods = []
    for period, price in enumerate(state.prices, 1):
        remarks = []
        for number, seat in state.seats.items():
            answer = seat.answers[period - 1] if period <= len(seat.answers) else None
            if not answer or not answer.justification or "rule:" in answer.model:
                continue
            forecast = answer.forecasts[-1] if answer.forecasts else math.nan
            amount = "none" if math.isnan(forecast) else f"{forecast:.2f}"
            amount += f" ({answer.mark})" if answer.mark else ""
            remarks.append(
                Remark(f"{number} {answer.occupant.title}", amount, answer.justification)
            )
        if remarks:
            target = state.settings.base_economy.target(period)
            periods.append(PeriodOfWords(period, price, target, remarks))
    return periods
