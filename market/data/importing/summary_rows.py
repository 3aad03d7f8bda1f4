"""Drops the totals, means and notes that people leave among the rows of data."""

import math
import re

import numpy as np

from market.data.importing.headings import Positions
from market.data.importing.options import Warn
from market.data.importing.sheet import Column, Floats, Indices, Mask, Sheet
from market.errors import InputError
from market.numbers import readings
from market.text import some_of

# In English, Dutch, German and French.
TOTAL_WORD = (
    r"(?:grand |sub-?)?totals?|sum|mean|average|avg|median|overall"
    r"|totaal|gemiddelde|summe|gesamt|mittelwert|somme|moyenne"
)
# A cell that ends in such a word, as "Group 1 total" does.
TOTAL_CELL = re.compile(rf"\W*(?:.+ )?(?:{TOTAL_WORD})\W*", re.I)
# A # starts a comment, unless it starts a spreadsheet's error, such as #REF! or #N/A.
COMMENT_SIGN = r"#(?![a-z/0]+[!?]|n/a)"
NOTE_START = re.compile(
    rf"\W*(?:{TOTAL_WORD}|note|source|end\b|exported|generated)|{COMMENT_SIGN}", re.I
)
# Notes are looked for row by row, which is slow, so only in this many rows.
MAX_NOTE_CANDIDATES = 1000
# Without a period column, fewer rows under a name such as "average" are not taken for a run.
MIN_ROWS_OF_A_RUN = 4


def without_summary_rows(sheet: Sheet, roles: Positions, warn: Warn) -> Sheet:
    """Return the sheet without its totals and notes, and name those rows in a warning.

    A row is dropped if a word marks it as a total or a note, and it does not fit in as a period.
    """
    # Every row of data has a number in this column: its period, or failing that its price.
    key_positions = roles["period"] or roles["price"]
    key_column = sheet.columns[key_positions[0]]
    key_values = [readings(value).get("point", math.nan) for value in key_column.values]
    key_numbers = np.array(key_values)[key_column.codes]
    periods = key_numbers if roles["period"] else None

    is_summary = _note_rows(sheet, key_numbers) | _total_rows(sheet, roles, periods)
    if is_summary.all():
        raise InputError(f"{sheet.where} has no rows of data. Check that it is the right file.")
    if not is_summary.any():
        return sheet

    descriptions = []
    for row in np.flatnonzero(is_summary):
        descriptions.append(f"{sheet.rows[row]} ('{_first_filled_cell(sheet, row)[:30]}')")
    warn(f"{sheet.where}: left out as a total or a note: row {some_of(descriptions)}.")
    return sheet.filter_rows(~is_summary)


def _note_rows(sheet: Sheet, key_numbers: Floats) -> Mask:
    """Mark the rows that have no number in the key column, and that start like a note."""
    is_note = np.zeros(sheet.rows.size, bool)
    for row in np.flatnonzero(np.isnan(key_numbers))[:MAX_NOTE_CANDIDATES]:
        is_note[row] = bool(NOTE_START.match(_first_filled_cell(sheet, row)))
    return is_note


def _total_rows(sheet: Sheet, roles: Positions, periods: Floats | None) -> Mask:
    """Mark the rows whose first cell, group, run or seat is called a total or a mean."""
    is_total = np.zeros(sheet.rows.size, bool)
    run_positions = roles["group"] + roles["run"]
    for position in {0, *run_positions, *roles["seat"]}:
        for rows in _rows_of_each_total(sheet.columns[position]):
            # A seat called "mean" is never a participant, though it has a row in every period.
            is_seat = position in roles["seat"]
            if is_seat or not _are_data(rows, periods, names_a_run=position in run_positions):
                is_total[rows] = True
    return is_total


def _rows_of_each_total(column: Column) -> list[Indices]:
    """Return the rows of each value in the column that is a word for a total."""
    row_sets = []
    for code, value in enumerate(column.values):
        if TOTAL_CELL.fullmatch(str(value)[:100]):
            rows = np.flatnonzero(column.codes == code)
            if rows.size:
                row_sets.append(rows)
    return row_sets


def _are_data(rows: Indices, periods: Floats | None, names_a_run: bool) -> bool:
    """Return whether rows that share a name such as "average" are data after all.

    A treatment may well be called that, but then it has periods of its own.
    """
    if periods is None:
        has_adjacent_rows = bool(np.any(np.diff(rows) == 1))
        return has_adjacent_rows and rows.size >= MIN_ROWS_OF_A_RUN
    if names_a_run:
        has_first_period = bool(np.isin(periods[rows], (0, 1)).any())
        return has_first_period and rows.size > 1
    # The name is in some other column. Data carry on from the period in the row above, or start
    # at period 1.
    steps = periods[rows] - periods[np.maximum(rows - 1, 0)]
    return bool(np.isin(steps, (0, 1)).all()) or 1 in periods[rows]


def _first_filled_cell(sheet: Sheet, row: int | np.intp) -> str:
    for column in sheet.columns:
        cell = column.at(row)
        if cell != "":
            return str(cell)
    return ""
