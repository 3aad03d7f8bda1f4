"""Runs as CSV: one row for each forecast."""

import csv
from collections.abc import Iterable, Iterator
from typing import TextIO

from market.state import RunState, marked
from market.text import spreadsheet_safe

COLUMNS = ("run", "group", "period", "seat", "model", "forecast", "price", "earnings", "justification")

Row = tuple[str, str, int, int | None, str, float | None, float | None, float | None, str]


def rows(state: RunState) -> Iterator[Row]:
    """A row holds the forecast of its period."""
    if not state.seats:
        yield from (
            (state.id, state.group, at, None, "", None, price, None, "") for at, price in enumerate(state.prices, 1)
        )
    for index in range(state.period + 1):
        for number, seat in state.seats.items():
            if index < len(seat.forecasts):
                answer = seat.answer_for(index + 1)
                cleared = index < len(state.prices)
                yield (
                    state.id,
                    state.group,
                    index + 1,
                    number,
                    answer.model.removeprefix("data:"),
                    seat.forecasts[index],
                    state.prices[index] if cleared else None,
                    seat.earnings[index] if cleared else None,
                    marked(answer),
                )


def write_csv(states: Iterable[RunState], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    for count, state in enumerate(states):
        if not count:  # only now, so that a file that cannot be read prints nothing
            writer.writerow(COLUMNS)
        writer.writerows(
            [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row] for row in rows(state)
        )
