"""The rows of the earnings table, as the console and a shared page both show them."""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from market.analysis.story.forecasting.explanation import pulls_in
from market.analysis.story.words import informative_name
from market.record.seat_state import SeatState
from market.record.state import RunState

# Footnotes go in the bottom border, which holds about 27 characters on an 80-column terminal.
REPLACED_MARK = "†"
"""Goes before the name of a seat whose total includes an earlier occupant's points."""
REPLACED_NOTE = f"{REPLACED_MARK} replaced another player"
ADJUSTED_MARK = "*"
"""Goes before a forecast that the market capped, clipped, repeated or filled in."""
ADJUSTED_NOTE = f"{ADJUSTED_MARK} forecast was adjusted"


class SeatRow(NamedTuple):
    """One seat's cells. Before the first price, a row has only a number and a name."""

    seat: int
    name: str
    forecast: str = ""
    pull: float = math.nan
    error: str = ""
    """The seat's forecast of this period, less the price."""
    points: str = ""
    total: str = ""
    is_leader: bool = False
    justification: str = ""


class Ledger:
    """Reads a run once, and then gives the seats' rows for any period."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._model_seats = state.settings.model_seats
        self._totals = {number: _running_totals(seat) for number, seat in state.seats.items()}
        self._takeovers = {number: _first_takeover(seat) for number, seat in state.seats.items()}
        self._absences = {number: seat.absences for number, seat in state.seats.items()}

    def totals(self, period: int) -> dict[int, float]:
        """Return each seat's points up to and including `period`, which may be 0."""
        return {number: totals[period] for number, totals in self._totals.items()}

    def rows(self, period: int) -> tuple[SeatRow, ...]:
        """Return the rows for a period that has a price."""
        state = self._state
        pulls = pulls_in(state, period)
        pull_by_seat = pulls.by_seat if pulls else {}
        target = state.settings.base_economy.target(period)
        totals = self.totals(period)
        highest_total = max(totals.values(), default=0)
        lowest_total = min(totals.values(), default=0)
        rows = []
        for number, seat in state.seats.items():
            answer = seat.answers[min(period, len(seat.answers)) - 1]
            name = informative_name(answer.occupant.title)
            if period >= self._takeovers[number]:
                name = REPLACED_MARK + name
            fill_ins = bisect.bisect_right(self._absences[number], period)
            if fill_ins:
                name += f", {fill_ins} filled"

            # Imported data can lack a forecast, and then the pull or the error is NaN.
            pull = pull_by_seat.get(number, math.nan)
            forecast = "-" if math.isnan(pull) else f"{seat.forecasts[target - 1]:.2f}"
            if answer.mark:
                forecast = ADJUSTED_MARK + forecast
            error = seat.forecasts[period - 1] - state.prices[period - 1]
            if math.isnan(error):
                error_text = "missed"
                points = "-"
            elif seat.is_filled_in(period):
                error_text = "absent"
                points = "0"
            else:
                error_text = f"{error:+z.2f}"
                points = f"{seat.earnings[period - 1]:,.0f}"

            # Nobody leads while all totals are equal.
            is_leader = totals[number] == highest_total > lowest_total
            # A language model's justification is shown in its own pane.
            justification = "" if number in self._model_seats else answer.justification
            total = f"{totals[number]:,.0f}"
            row = SeatRow(
                number, name, forecast, pull, error_text, points, total, is_leader, justification
            )
            rows.append(row)
        return tuple(rows)


def _running_totals(seat: SeatState) -> list[float]:
    """Return the seat's total before the first period, and after each."""
    known_points = (0.0 if math.isnan(points) else points for points in seat.earnings)
    return list(itertools.accumulate(known_points, initial=0.0))


def _first_takeover(seat: SeatState) -> float:
    """Return the period in which the seat first changed hands, or infinity if it never did."""
    for period, answer in enumerate(seat.answers, 1):
        first_occupant = seat.answers[0].occupant
        # Equal occupants are mostly one object, so `is not` saves comparing their fields.
        if answer.occupant is not first_occupant and answer.occupant != first_occupant:
            return period
    return math.inf


def opening_rows(state: RunState) -> tuple[SeatRow, ...]:
    """Return the rows for a run that has no price yet."""
    seats = enumerate(state.settings_in(1).seats, 1)
    return tuple(SeatRow(number, informative_name(seat.title)) for number, seat in seats)


def pulls_in_words(rows: Sequence[SeatRow]) -> list[str]:
    """Write each row's pull. They all lose a decimal if any is large."""
    has_large_pull = any(abs(row.pull) >= 10 for row in rows)
    decimals = 1 if has_large_pull else 2
    return ["-" if math.isnan(row.pull) else f"{row.pull:+z.{decimals}f}" for row in rows]


def footnotes_for(rows: Sequence[SeatRow]) -> list[str]:
    """Explain the marks that occur in the rows."""
    footnotes = []
    if any(row.name.startswith(REPLACED_MARK) for row in rows):
        footnotes.append(REPLACED_NOTE)
    if any(row.forecast.startswith(ADJUSTED_MARK) for row in rows):
        footnotes.append(ADJUSTED_NOTE)
    return footnotes
