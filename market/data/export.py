"""Runs as CSV: one row for each forecast."""

import csv
import math
from collections.abc import Iterable, Iterator
from functools import cache
from typing import IO

from market.record.spans import Occupant
from market.record.state import RunState, marked
from market.record.treatment import draws, variant
from market.text import spreadsheet_safe

FORMAT_1_COLUMNS = (
    "run",
    "group",
    "period",
    "seat",
    "model",
    "forecast",
    "price",
    "earnings",
    "justification",
)
COLUMNS = (*FORMAT_1_COLUMNS, "settings", "variant", "draws", "interest", "dividend")

Row = tuple[str | float | None, ...]


def rows(state: RunState) -> Iterator[Row]:
    """A row holds the forecast of its period, with the model and the settings that made it."""
    of_the_run = (variant(state), draws(state), state.settings.interest, state.settings.dividend)
    in_words = cache(Occupant.in_words)
    if not state.seats:
        for period, price in enumerate(state.prices, 1):
            yield (state.id, state.group, period, None, "", None, price, None, "", "", *of_the_run)
    for index in range(state.period + 1):
        for number, seat in state.seats.items():
            if index < len(seat.forecasts):
                answer = seat.answer_for(index + 1)
                yield (
                    state.id,
                    state.group,
                    index + 1,
                    number,
                    answer.model.removeprefix("data:"),
                    _known(seat.forecasts, index),
                    _known(state.prices, index),
                    _known(seat.earnings, index),
                    marked(answer),
                    in_words(answer.occupant),
                    *of_the_run,
                )


def _known(values: list[float], index: int) -> float | None:
    return values[index] if index < len(values) and not math.isnan(values[index]) else None


def write_csv(states: Iterable[RunState], out: IO[str]) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(COLUMNS)
    for state in states:
        writer.writerows(
            [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row]
            for row in rows(state)
        )
