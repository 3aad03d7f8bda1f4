"""Columns of numbers. One that could be read two ways is an error, unless the file settles it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from market.data.importing.cells import Column, Sheet
from market.numbers import Decimal, readings

LARGEST = 1e15


def parse_columns(
    sheet: Sheet,
    positions: Sequence[int],
    decimal: Decimal | None,
    remedies: Mapping[int, str] | None = None,
) -> list[NDArray[np.float64]]:
    """The columns as numbers that are not negative, with NaN for blanks.

    `remedies` are for a column's bad cells.
    """
    read = [[readings(value) for value in sheet.columns[at].values] for at in positions]
    seen = {next(iter(found)) for column in read for found in column if len(found) == 1}
    if not seen and sheet.separator == ",":
        seen = {"point"}
    mark = decimal or (seen.pop() if len(seen) == 1 else None)
    parsed = []
    for at, own in zip(positions, read, strict=True):
        column = sheet.columns[at]
        remedy = (remedies or {}).get(at, "Mend the cell.")
        numbers = []
        for code, found in enumerate(own):
            if decimal or (mark and len(found) > 1):
                found = {key: value for key, value in found.items() if key == mark}
            if problem := _problem(list(found.values()), remedy):
                row = int(np.argmax(column.codes == code))
                raise sheet.error(
                    row, f"'{str(column.values[code])[:40]}' under '{sheet.headings[at]}' {problem}"
                )
            numbers.append(next(iter(found.values())))
        parsed.append(np.array(numbers)[column.codes])
    return parsed


def rough_numbers(column: Column) -> NDArray[np.float64]:
    """The numbers under whichever decimal mark fits first, and NaN for any other cell."""
    numbers = [next(iter(readings(value).values()), math.nan) for value in column.values]
    return np.array(numbers, float).take(column.codes)


def _problem(values: Sequence[float], remedy: str) -> str | None:
    if not values:
        return f"is not a number. {remedy}"
    if values[0] < 0 or values[0] > LARGEST:
        return f"is negative or too large. {remedy}"
    if values[0] != values[-1] and not math.isnan(values[0]):
        return (
            f"could be {values[0]:g} or {values[-1]:g}. Say which with --decimal point or "
            "--decimal comma."
        )
    return None
