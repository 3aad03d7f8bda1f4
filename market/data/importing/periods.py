"""Drops practice rounds and the periods outside `--periods`, and reads the other rows' periods."""

import re
from typing import NamedTuple

import numpy as np

from market.data.importing.headings import Positions, heading_key
from market.data.importing.numbers import parse_columns, parse_leniently
from market.data.importing.options import ImportOptions, Warn
from market.data.importing.sheet import Column, Indices, Mask, Sheet, as_text
from market.errors import InputError
from market.numbers import readings
from market.text import counted, name_key

# These patterns are matched against text without capitals, spaces or punctuation.
PRACTICE_WORD = r"(?:practi[cs]e|training|warmup)(?:rounds?|periods?|phase|stage)?"
PRACTICE_CELL = re.compile(rf"{PRACTICE_WORD}\d*")
FLAG_HEADING = re.compile(rf"(?:is|in)?{PRACTICE_WORD}(?:flag)?|istrial(?:round|period)?")
PHASE_HEADINGS = ("phase", "stage", "part", "block", "roundtype", "periodtype", "app")
# These can also name a treatment, as when some sessions had training and others had none.
POSSIBLE_TREATMENT_HEADINGS = (
    "practice",
    "practise",
    "training",
    "warmup",
    "phase",
    "stage",
    "part",
    "block",
)
YES_WORDS = ("true", "yes", "y", "x", "wahr", "ja", "waar", "vrai")
NO_WORDS = ("false", "no", "n", "falsch", "nein", "nee", "onwaar", "faux")


class PeriodNumbering(NamedTuple):
    """How a sheet numbers its periods."""

    numbers: Indices | None
    """The period of each row, as written. Without a period column, the rows are taken in order."""
    first: int
    """The number of the first period: 0 or 1, unless `--periods` starts later."""
    practice_numbers: frozenset[int]
    """The numbers that the dropped practice rows had."""

    def first_in_run(self, run_numbers: Indices) -> int:
        """Return the number that a run must start with, given the numbers that it has.

        After practice rounds 1 and 2, a run may start again from 1, or count on from 3.
        """
        first = self.first
        while first in self.practice_numbers and first < run_numbers.min():
            first += 1
        return first


def practice_columns(sheet: Sheet, roles: Positions) -> list[int]:
    """Return the positions of the columns that mark practice, by a flag or by a phase's name."""
    positions = []
    for position, (heading, column) in enumerate(zip(sheet.headings, sheet.columns, strict=True)):
        key = heading_key(heading)
        # oTree's `session.config.practice_rounds` is a setting, and says nothing about a row.
        is_flag = FLAG_HEADING.fullmatch(key) and not heading.startswith("session.")
        is_phase = key in PHASE_HEADINGS and column.mask(_is_practice_word).any()
        if not (is_flag or is_phase):
            continue
        if key in POSSIBLE_TREATMENT_HEADINGS and not _varies_within_a_run(column, sheet, roles):
            continue
        positions.append(position)
    return positions


def select_periods(
    sheet: Sheet, roles: Positions, options: ImportOptions, warn: Warn
) -> tuple[Sheet, PeriodNumbering]:
    """Return the sheet without practice rows and those outside `--periods`, and its numbering."""
    is_practice = _practice_rows(sheet, roles, warn)
    if not roles["period"]:
        if options.periods:
            raise InputError(
                f"{sheet.where} has no period column for --periods. Use --column period=NAME."
            )
        return sheet.filter_rows(~is_practice), PeriodNumbering(None, 1, frozenset())

    # A row that is dropped may have anything for a period, so only the others are parsed strictly.
    position = roles["period"][0]
    written = parse_leniently(sheet.columns[position])
    first_wanted, last_wanted = options.period_range
    is_outside = (written < first_wanted) | (written > last_wanted)
    if is_outside.all():
        warn(f"{sheet.where} has none of the periods {options.periods}.")
    practice_numbers = frozenset(map(int, written[is_practice & np.isfinite(written)]))

    sheet = sheet.filter_rows(~is_practice & ~is_outside)
    numbers = _parse_periods(sheet, position)
    first = int(max(numbers.min(initial=1), first_wanted))
    return sheet, PeriodNumbering(numbers, first, practice_numbers)


def _practice_rows(sheet: Sheet, roles: Positions, warn: Warn) -> Mask:
    """Mark the practice rows, and warn of how many each column marks."""
    is_practice = np.zeros(sheet.rows.size, bool)
    # The period column can mark them too, with a cell such as "Practice 1".
    for position in (*roles["practice"], *roles["period"]):
        is_marked = sheet.columns[position].mask(_is_practice_word)
        if position in roles["practice"] and not is_marked.any():
            is_marked = _parse_flags(sheet, position)
        new_count = int((is_marked & ~is_practice).sum())
        if new_count:
            warn(
                f"{sheet.where}: left out {counted(new_count, 'row')} that "
                f"'{sheet.headings[position]}' marks as practice."
            )
        is_practice |= is_marked
    return is_practice


def _is_practice_word(cell: object) -> bool:
    return isinstance(cell, str) and PRACTICE_CELL.fullmatch(name_key(cell)) is not None


def _parse_flags(sheet: Sheet, position: int) -> Mask:
    column = sheet.columns[position]
    unclear_rows = np.flatnonzero(column.mask(lambda cell: _parse_flag(cell) is None))
    if unclear_rows.size:
        row = unclear_rows[0]
        raise sheet.error(
            row,
            f"'{as_text(column.at(row))[:40]}' under '{sheet.headings[position]}' does not say "
            "whether the row is practice. Write 1 or 0. If the column is not about practice, use "
            "--column practice= with nothing after it.",
        )
    return column.mask(_parse_flag)


def _parse_flag(cell: object) -> bool | None:
    """Return the cell as a yes or a no, or `None` if it is neither. A blank is a no."""
    text = as_text(cell).lower()
    numbers = list(readings(cell).values())
    if text in YES_WORDS or 1 in numbers:
        return True
    if text in NO_WORDS or 0 in numbers or np.isnan(numbers).any():
        return False
    return None


def _varies_within_a_run(column: Column, sheet: Sheet, roles: Positions) -> bool:
    run_codes = [sheet.columns[position].codes for position in roles["group"] + roles["run"]]
    if not run_codes:  # the whole sheet is one run
        run_codes = [np.zeros_like(column.codes)]
    run_count = np.unique(run_codes, axis=1).shape[1]
    run_and_value_count = np.unique([*run_codes, column.codes], axis=1).shape[1]
    return bool(run_and_value_count > run_count)


def _parse_periods(sheet: Sheet, position: int) -> Indices:
    remedy = "Mend the cell, or leave such periods out, as with --periods 1-."
    [periods] = parse_columns(sheet, [position], None, {position: remedy})
    bad_rows = np.flatnonzero(periods != np.floor(periods))  # a blank is NaN, and is caught too
    if bad_rows.size:
        row = bad_rows[0]
        cell = sheet.columns[position].at(row)
        raise sheet.error(
            row, f"the period '{cell}' is not a whole number. Give every row its period."
        )
    return periods.astype(np.intp)
