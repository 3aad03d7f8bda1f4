"""Parses columns of numbers, whether they have decimal points or decimal commas.

`1.050` is 1.05 with a decimal point, and 1050 with a decimal comma. Such a cell is an error, unless
the user or the rest of the file shows which mark is meant.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from market.data.importing.sheet import Column, Floats, Indices, Sheet
from market.numbers import Decimal, readings

MAX_NUMBER = 1e15

NumberByMark = dict[Decimal, float]
"""What a cell means under each decimal mark that fits it. It is empty if the cell is no number."""


def parse_columns(
    sheet: Sheet,
    positions: Sequence[int],
    decimal: Decimal | None,
    remedies: Mapping[int, str] | None = None,
) -> list[Floats]:
    """Return the columns at `positions` as numbers, with NaN for blanks.

    A cell that is no number, negative, huge or ambiguous is an error. `remedies` gives, by
    position, what the message advises for a column's bad cells.
    """
    remedies = remedies or {}
    readings_by_column = []
    for position in positions:
        readings_by_column.append([readings(value) for value in sheet.columns[position].values])
    mark = decimal or _infer_decimal_mark(readings_by_column, sheet.separator)

    parsed_columns = []
    for position, column_readings in zip(positions, readings_by_column, strict=True):
        column = sheet.columns[position]
        numbers = []
        for code, number_by_mark in enumerate(column_readings):
            # A mark that the user gave binds every cell. An inferred one only decides doubts.
            if mark and (decimal or len(number_by_mark) > 1):
                candidates = [number_by_mark[mark]] if mark in number_by_mark else []
            else:
                candidates = list(number_by_mark.values())
            problem = _problem_with(candidates, remedies.get(position, "Mend the cell."))
            if problem:
                first_row = int(np.argmax(column.codes == code))
                cell = str(column.values[code])[:40]
                heading = sheet.headings[position]
                raise sheet.error(first_row, f"'{cell}' under '{heading}' {problem}")
            numbers.append(candidates[0])
        parsed_columns.append(np.array(numbers)[column.codes])
    return parsed_columns


def parse_leniently(column: Column) -> Floats:
    """Return the column as numbers, with NaN for any other cell, and never fail.

    An ambiguous cell is read with a decimal point. That will do for guessing what a column holds.
    """
    numbers = []
    for value in column.values:
        candidates = list(readings(value).values())
        numbers.append(candidates[0] if candidates else math.nan)
    return np.array(numbers, float).take(column.codes)


def distinct_numbers(
    sheet: Sheet, position: int, rows: Indices, decimal: Decimal | None
) -> list[float]:
    """Return the distinct numbers in some rows of a column, in rising order.

    Blanks are skipped, `5%` is 0.05, and a word counts as 0.
    """
    column = sheet.columns[position]
    if not decimal and sheet.separator == ",":
        decimal = "point"
    numbers: set[float] = set()
    for code in np.unique(column.codes[rows]):
        cell = column.values[code]
        is_percentage = isinstance(cell, str) and cell.endswith("%")
        candidates = _candidates(cell[:-1] if is_percentage else cell, decimal)
        if len(candidates) > 1:
            first_row = rows[np.argmax(column.codes[rows] == code)]
            raise sheet.error(
                first_row,
                f"'{cell}' under '{sheet.headings[position]}' can be read as two different "
                "numbers. Say which with --decimal point or --decimal comma.",
            )
        for number in candidates:
            numbers.add(number / 100 if is_percentage else number)
    return sorted(numbers)


def _candidates(cell: object, decimal: Decimal | None) -> set[float]:
    """Return the numbers that the cell could be: none for a blank, and 0 for a word."""
    number_by_mark = readings(cell)
    if not number_by_mark:
        return {0.0}
    if decimal in number_by_mark:
        numbers = [number_by_mark[decimal]]
    else:
        numbers = list(number_by_mark.values())
    return {number for number in numbers if not math.isnan(number)}


def _infer_decimal_mark(
    readings_by_column: list[list[NumberByMark]], separator: str
) -> Decimal | None:
    """Return the mark that the cells show, or `None` if they show neither or both.

    A cell shows a mark if only that one fits it, as with `52,38`.
    """
    marks: set[Decimal] = set()
    for column_readings in readings_by_column:
        for number_by_mark in column_readings:
            if len(number_by_mark) == 1:
                marks.update(number_by_mark)
    if len(marks) == 1:
        return marks.pop()
    if not marks and separator == ",":
        return "point"
    return None


def _problem_with(candidates: Sequence[float], remedy: str) -> str | None:
    """Return what is wrong with a cell that could be any of `candidates`, if anything is."""
    if not candidates:
        return f"is not a number. {remedy}"
    first, last = candidates[0], candidates[-1]
    if first < 0 or first > MAX_NUMBER:
        return f"is negative or too large. {remedy}"
    if first != last and not math.isnan(first):
        return f"could be {first:g} or {last:g}. Say which with --decimal point or --decimal comma."
    return None
