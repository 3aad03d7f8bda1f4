"""Which rows are the market's own periods: not practice, and within `--periods`."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from market.data.importing.cells import Column, Sheet, as_text
from market.data.importing.headings import plain
from market.data.importing.numbers import parse_columns, rough_numbers
from market.data.importing.options import ImportOptions, Warn
from market.errors import InputError
from market.numbers import readings
from market.text import counted, name_key

PRACTICE = r"(?:practi[cs]e|training|warmup)(?:rounds?|periods?|phase|stage)?"
PRACTICE_CELL = re.compile(rf"{PRACTICE}\d*")
FLAG_HEADING = re.compile(rf"(?:is|in)?{PRACTICE}(?:flag)?|istrial(?:round|period)?")
PHASE_HEADINGS = ("phase", "stage", "part", "block", "roundtype", "periodtype", "app")
MAY_BE_A_TREATMENT = (
    "practice",
    "practise",
    "training",
    "warmup",
    "phase",
    "stage",
    "part",
    "block",
)
"""Under these headings, a value that holds for a whole run says what kind of run it is."""
YES = ("true", "yes", "y", "x", "wahr", "ja", "waar", "vrai")
NO = ("false", "no", "n", "falsch", "nein", "nee", "onwaar", "faux")

Rows = NDArray[np.bool_]


class Periods(NamedTuple):
    numbers: NDArray[np.intp] | None
    """Of each row, as the file numbers them. Without them, rows are in order."""
    first: int
    practice: frozenset[int]
    """The numbers of the practice rows that were left out."""

    def first_of(self, run_periods: NDArray[np.intp]) -> int:
        """The number that a run must begin with: its periods may count on from its practice."""
        first = self.first
        while first in self.practice and first < run_periods.min():
            first += 1
        return first


def practice_columns(sheet: Sheet, roles: Mapping[str, list[int]]) -> list[int]:
    """The columns that tell practice rows from others, by a flag or by the name of a phase."""
    positions = []
    for position, (heading, column) in enumerate(zip(sheet.headings, sheet.columns, strict=True)):
        name = plain(heading)
        is_flag = FLAG_HEADING.fullmatch(name) and not heading.startswith("session.")
        is_phase = name in PHASE_HEADINGS and column.where(_names_practice).any()
        if not (is_flag or is_phase):
            continue
        if name not in MAY_BE_A_TREATMENT or _varies_within_a_run(column, sheet, roles):
            positions.append(position)
    return positions


def without_other_periods(
    sheet: Sheet, roles: Mapping[str, list[int]], options: ImportOptions, warn: Warn
) -> tuple[Sheet, Periods]:
    """The sheet less its practice rows and those outside `--periods`, and how it counts periods."""
    is_practice = _practice_rows(sheet, roles, warn)
    if not roles["period"]:
        if options.periods:
            raise InputError(
                f"{sheet.where} has no period column for --periods. Use --column period=NAME."
            )
        return sheet.only(~is_practice), Periods(None, 1, frozenset())
    written = rough_numbers(sheet.columns[roles["period"][0]])
    first, last = options.period_range
    is_outside = (written < first) | (written > last)
    if is_outside.all():
        warn(f"{sheet.where} has none of the periods {options.periods}.")
    practice = frozenset(map(int, written[is_practice & np.isfinite(written)]))
    sheet = sheet.only(~is_practice & ~is_outside)
    numbers = _whole_numbers(sheet, roles["period"][0])
    return sheet, Periods(numbers, int(max(numbers.min(initial=1), first)), practice)


def _practice_rows(sheet: Sheet, roles: Mapping[str, list[int]], warn: Warn) -> Rows:
    is_practice = np.zeros(sheet.rows.size, bool)
    for position in (*roles["practice"], *roles["period"]):
        column = sheet.columns[position]
        flagged = column.where(_names_practice)
        if position in roles["practice"] and not flagged.any():
            flagged = _flags(sheet, position)
        if count := int((flagged & ~is_practice).sum()):
            warn(
                f"{sheet.where}: left out {counted(count, 'row')} that "
                f"'{sheet.headings[position]}' marks as practice."
            )
        is_practice |= flagged
    return is_practice


def _names_practice(cell: object) -> bool:
    return isinstance(cell, str) and PRACTICE_CELL.fullmatch(name_key(cell)) is not None


def _flags(sheet: Sheet, position: int) -> Rows:
    column = sheet.columns[position]
    unclear = np.flatnonzero(column.where(lambda cell: _as_flag(cell) is None))
    if unclear.size:
        raise sheet.error(
            unclear[0],
            f"'{as_text(column.at(unclear[0]))[:40]}' under '{sheet.headings[position]}' does not "
            "say whether the row is practice. Write 1 or 0, or if no column says so, use "
            "--column practice= with nothing after it.",
        )
    return column.where(_as_flag)


def _as_flag(cell: object) -> bool | None:
    """A blank is a no."""
    text = as_text(cell).lower()
    numbers = list(readings(cell).values())
    if text in YES or 1 in numbers:
        return True
    if text in NO or 0 in numbers or np.isnan(numbers).any():
        return False
    return None


def _varies_within_a_run(column: Column, sheet: Sheet, roles: Mapping[str, list[int]]) -> bool:
    run_names = [sheet.columns[position].codes for position in roles["group"] + roles["run"]]
    run_names = run_names or [np.zeros_like(column.codes)]
    runs = np.unique(run_names, axis=1)
    runs_and_values = np.unique([*run_names, column.codes], axis=1)
    return bool(runs_and_values.shape[1] > runs.shape[1])


def _whole_numbers(sheet: Sheet, position: int) -> NDArray[np.intp]:
    remedy = "Mend the cell, or leave such periods out, as with --periods 1-."
    [periods] = parse_columns(sheet, [position], None, {position: remedy})
    broken = np.flatnonzero(periods != np.floor(periods))
    if broken.size:
        written = sheet.columns[position].at(broken[0])
        raise sheet.error(
            broken[0], f"the period '{written}' is not a whole number. Give every row its period."
        )
    return periods.astype(np.intp)
