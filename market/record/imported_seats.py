"""Fills a seat's state from imported data, so that it reads like a seat that was played here."""

import itertools
import math
from collections.abc import Sequence

from market.games.forecasting.economy import ForecastEconomy
from market.record.entries import ImportedSeat
from market.record.far_prefix import split_far
from market.record.marks import Mark, mark_in_front_of, without_mark_in_front
from market.record.seat_state import Answer, SeatState
from market.record.spans import Occupant


def fill_from_import(
    seat: SeatState,
    imported: ImportedSeat,
    model: str,
    prices: Sequence[float],
    economy: ForecastEconomy,
) -> None:
    """Set the seat's forecasts, earnings and answers. A missed forecast becomes NaN.

    `model` is credited with the forecasts for which the data name nobody.
    """
    seat.forecasts = [math.nan if forecast is None else forecast for forecast in imported.forecasts]
    seat.answers = _group_into_answers(imported, seat, model)
    seat.earnings = []
    # The last forecasts may be of periods that never got a price.
    for period, (price, forecast) in enumerate(zip(prices, imported.forecasts, strict=False), 1):
        if forecast is None:
            seat.earnings.append(math.nan)
        elif seat.is_filled_in(period):
            seat.earnings.append(0.0)
        else:
            seat.earnings.append(economy.payoff(price - forecast))


def _group_into_answers(imported: ImportedSeat, seat: SeatState, model: str) -> list[Answer]:
    """Group the seat's forecasts into one answer for each period.

    The first answer holds every forecast up to the horizon, and each later answer holds one. An
    answer takes its justification, mark and occupant from its last forecast.
    """
    if not seat.forecasts:
        return []
    occupants = _named_occupants(imported)
    unnamed_occupant = Occupant(model)

    answers = []
    first_index = 0
    end_of_first_answer = min(seat.horizon, len(seat.forecasts)) - 1
    for last_index in range(end_of_first_answer, len(seat.forecasts)):
        forecasts = tuple(seat.forecasts[first_index : last_index + 1])
        if all(map(math.isnan, forecasts)):
            forecasts = ()
        occupant = occupants[last_index] if last_index < len(occupants) else unnamed_occupant
        mark, justification = _mark_and_justification(imported, last_index)
        far, justification = split_far(occupant.model, justification)
        answers.append(Answer(forecasts, justification, None, mark, occupant, far=far))
        first_index = last_index + 1
    return answers


def _named_occupants(imported: ImportedSeat) -> list[Occupant]:
    """Return who made each forecast, as far as the data say. Equal occupants share one object."""
    labels = imported.labels or itertools.repeat("")
    shared: dict[tuple[str, str, str], Occupant] = {}
    occupants = []
    for (model, settings), label in zip(imported.occupants, labels, strict=False):
        key = (model, settings, label)
        if key not in shared:
            shared[key] = Occupant(f"data:{model}", stated=settings, label=label)
        occupants.append(shared[key])
    return occupants


def _mark_and_justification(imported: ImportedSeat, index: int) -> tuple[Mark | None, str]:
    """Return the mark and the justification of the forecast at `index`. Either may be missing."""
    text = imported.justifications[index] if index < len(imported.justifications) else ""
    if imported.marks is None:
        # A file without the `marks` field has each mark in front of its justification.
        mark = mark_in_front_of(text)
        return mark, without_mark_in_front(mark, text)
    if index < len(imported.marks):
        return imported.marks[index], text
    return None, text
