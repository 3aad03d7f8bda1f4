"""Reads the seats of one run: their forecasts, and whatever the data say about each forecast."""

import math
from typing import NamedTuple

import numpy as np

from market.data.importing.layout import Layout
from market.data.importing.options import ForecastsFor
from market.data.importing.row_splitter import RowSplitter
from market.data.importing.run_rows import MAX_PERIODS_AHEAD, RunRows
from market.data.importing.run_warnings import RunWarnings
from market.data.importing.sheet import Floats, Indices
from market.numbers import BLANKS
from market.record.entries import ImportedSeat
from market.record.marks import MARKS, Mark, mark_in_front_of, without_mark_in_front

NO_ROW = -1


class NamedSeat(NamedTuple):
    name: str
    """The seat's last model, if the data give one. Otherwise it is a name such as `subject 3`."""
    data: ImportedSeat


class _SeatSource(NamedTuple):
    """Where in the sheet one seat's forecasts are."""

    name: str
    rows: Indices
    forecast_column: Floats


def read_seats(
    run: RunRows,
    splitter: RowSplitter,
    price_count: int,
    forecasts_for: ForecastsFor,
    warnings: RunWarnings,
) -> list[NamedSeat]:
    """Return the seats that made any forecast. A missed forecast is `None`, and never filled in."""
    seats = []
    for source in _seat_sources(run, splitter):
        row_by_period = _row_by_period(run, source, price_count, forecasts_for)
        forecasts = np.where(row_by_period == NO_ROW, np.nan, source.forecast_column[row_by_period])
        if not run.layout.is_export:
            # Zeros after the last price only fill the rows of a session that ended early.
            is_after_prices = np.arange(forecasts.size) >= price_count
            forecasts[is_after_prices & (forecasts == 0)] = np.nan

        periods_forecast = np.flatnonzero(np.isfinite(forecasts))
        if not periods_forecast.size:
            if price_count:
                warnings.add(run.name, f"{source.name} made no forecast, and is left out.")
            continue
        length = max(price_count, periods_forecast[-1] + 1)
        seats.append(_seat(run.layout, source.name, forecasts[:length], row_by_period[:length]))
    return seats


def _seat_sources(run: RunRows, splitter: RowSplitter) -> list[_SeatSource]:
    layout = run.layout
    headings = layout.sheet.headings
    sources = []
    if layout.roles["seat"] and layout.forecasts:
        # In long form, the seats share one column, and each has its own rows.
        seat_heading = headings[layout.roles["seat"][0]]
        for name, rows in splitter.rows_by_seat(run.name, run.rows).items():
            sources.append(_SeatSource(f"{seat_heading} {name}", rows, layout.forecasts[0]))
    else:
        # In wide form, they share the rows, and each has its own column.
        for position, column in zip(layout.roles["forecast"], layout.forecasts, strict=True):
            sources.append(_SeatSource(headings[position], run.rows, column))
    return sources


def _row_by_period(
    run: RunRows, source: _SeatSource, price_count: int, forecasts_for: ForecastsFor
) -> Indices:
    """Return the row that holds the seat's forecast of each period, or `NO_ROW`."""
    row_periods = run.periods[np.searchsorted(run.rows, source.rows)]
    run.refuse_duplicates(f"{source.name} of run {run.name}", source.rows, row_periods)

    shift = 1 if forecasts_for == "next" else 0
    period_count = run.periods.max() + 1 + shift
    row_by_period = np.full(period_count, NO_ROW)
    row_by_period[row_periods + shift] = source.rows
    return row_by_period[: price_count + MAX_PERIODS_AHEAD]


def _seat(layout: Layout, name: str, forecasts: Floats, row_by_period: Indices) -> NamedSeat:
    marks: list[Mark | None] = []
    justifications = []
    if layout.roles["justification"]:
        for row in row_by_period:
            mark, justification = _mark_and_justification(layout, row)
            marks.append(mark)
            justifications.append(justification)

    occupants = []
    labels = []
    if layout.roles["model"]:
        # A period without a row is credited to the seat's first model.
        has_row = row_by_period != NO_ROW
        first_row = row_by_period[has_row][0]
        for row in np.where(has_row, row_by_period, first_row):
            model = layout.text("model", row) or name
            occupants.append((model, layout.text("settings", row)))
            labels.append(layout.text("label", row))
        name, _ = occupants[-1]

    data = ImportedSeat(
        forecasts=tuple(None if math.isnan(value) else value for value in forecasts.tolist()),
        justifications=tuple(justifications),
        marks=tuple(marks),
        occupants=tuple(occupants),
        labels=tuple(labels) if any(labels) else (),
    )
    return NamedSeat(name, data)


def _mark_and_justification(layout: Layout, row: int) -> tuple[Mark | None, str]:
    """Return the row's mark, such as `capped`, and its justification without the mark in front."""
    if row == NO_ROW:
        return None, ""
    text = layout.text("justification", row)
    if not layout.is_export:  # only our own exports have marks
        return None, text
    # An older export has no column for the mark, and shows it only in front of the justification.
    mark = _mark_in_column(layout, row) if layout.roles["mark"] else mark_in_front_of(text)
    if layout.text("fill_in", row).lower() not in BLANKS:
        mark = "filled"
    return mark, without_mark_in_front(mark, text)


def _mark_in_column(layout: Layout, row: int) -> Mark | None:
    cell = layout.text("mark", row).lower()
    if cell in BLANKS:
        return None
    for mark in MARKS:
        if cell == mark:
            return mark
    raise layout.sheet.error(
        row, f"'{cell[:40]}' is not a mark. Leave it blank, or write {' or '.join(MARKS)}."
    )
