"""Totals, means and notes among the rows of data."""

import math
import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from market.data.importing.cells import Column, Sheet
from market.data.importing.options import Warn
from market.errors import InputError
from market.numbers import readings
from market.text import some_of

TOTAL = (
    r"(?:grand |sub-?)?totals?|sum|mean|average|avg|median|overall"
    r"|totaal|gemiddelde|summe|gesamt|mittelwert|somme|moyenne"
)
NAMES_A_TOTAL = re.compile(rf"\W*(?:.+ )?(?:{TOTAL})\W*", re.I)
COMMENT = r"#(?![a-z/0]+[!?]|n/a)"
"""A spreadsheet's error, such as #REF!, is none."""
STARTS_A_NOTE = re.compile(rf"\W*(?:{TOTAL}|note|source|end\b|exported|generated)|{COMMENT}", re.I)


def without_summary_rows(sheet: Sheet, roles: Mapping[str, list[int]], warn: Warn) -> Sheet:
    """A row goes if a word says that it sums up others, and it takes no period's place."""
    anchor = sheet.columns[(roles["period"] or roles["price"])[0]]
    numbers = np.array([readings(value).get("point", math.nan) for value in anchor.values])[
        anchor.codes
    ]
    summary = np.zeros(sheet.rows.size, bool)
    for index in np.flatnonzero(np.isnan(numbers))[:1000]:
        summary[index] = bool(STARTS_A_NOTE.match(_first_cell(sheet, index)))
    for at in {0, *roles["group"], *roles["run"], *roles["seat"]}:
        for rows in _rows_of_each_total(sheet.columns[at]):
            names_a_run = at in roles["group"] + roles["run"]
            if at in roles["seat"] or not _is_data(
                rows, numbers if roles["period"] else None, names_a_run
            ):
                summary[rows] = True
    if summary.all():
        raise InputError(f"{sheet.where} has no rows of data. Check that it is the right file.")
    if not summary.any():
        return sheet
    listed = [
        f"{sheet.rows[index]} ('{_first_cell(sheet, index)[:30]}')"
        for index in np.flatnonzero(summary)
    ]
    warn(f"{sheet.where}: left out as a total or a note: row {some_of(listed)}.")
    return sheet.only(~summary)


def _first_cell(sheet: Sheet, index: int | np.intp) -> str:
    return next(
        (str(cell) for column in sheet.columns if (cell := column.at(int(index))) != ""), ""
    )


def _rows_of_each_total(column: Column) -> list[NDArray[np.intp]]:
    codes = [
        code
        for code, value in enumerate(column.values)
        if NAMES_A_TOTAL.fullmatch(str(value)[:100])
    ]
    return [rows for code in codes if (rows := np.flatnonzero(column.codes == code)).size]


def _is_data(
    rows: NDArray[np.intp], periods: NDArray[np.float64] | None, names_a_run: bool
) -> bool:
    """A treatment may well be called "average", but then it has periods of its own."""
    if periods is None:
        return bool(np.any(np.diff(rows) == 1)) and rows.size > 3
    if names_a_run:
        return rows.size > 1 and {0, 1}.intersection(periods[rows]) != set()
    steps = periods[rows] - periods[np.maximum(rows - 1, 0)]
    return bool(np.isin(steps, (0, 1)).all()) or 1 in periods[rows]
