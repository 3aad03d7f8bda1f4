"""Runs as CSV: one row for each forecast."""

import csv
from collections.abc import Iterable, Iterator
from typing import TextIO

from market.state import RunState
from market.text import spreadsheet_safe

COLUMNS = ("run", "group", "period", "seat", "model", "forecast", "price", "earnings", "justification")

Row = tuple[str, str, int, int, str, float, float | None, float | None, str]


def rows(state: RunState) -> Iterator[Row]:
    """A row holds the forecast of its period. One that is not the seat's own says so before its justification."""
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
                    answer.model,
                    seat.forecasts[index],
                    state.prices[index] if cleared else None,
                    seat.earnings[index] if cleared else None,
                    f"[{answer.mark}] {answer.justification}".strip() if answer.mark else answer.justification,
                )


def write_csv(states: Iterable[RunState], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(COLUMNS)
    for state in states:
        writer.writerows(
            [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row] for row in rows(state)
        )
