"""Joins the user's table of labels, with a row for each run, to the runs."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from market.data.importing.cells import as_text
from market.data.importing.economy import AMBIGUOUS, distinct_numbers
from market.data.importing.headings import ALIASES, plain
from market.data.importing.options import ImportOptions, Warn
from market.data.importing.sheets import read_one_sheet
from market.data.importing.summary_rows import NAMES_A_TOTAL
from market.economy import ECONOMIES
from market.errors import InputError
from market.numbers import readings
from market.record.state import RunState
from market.record.treatment import swept, treatment_of
from market.text import comparable, composed, counted, label_key, restore_cell, some_of

RUN_HEADINGS = ALIASES["run"].split()
ECONOMY_TERMS = (
    "fundamental",
    "interest",
    "dividend",
    "economy",
    "horizon",
    "slope",
    "price_noise",
)


class RunLabels:
    """A `group` column renames a run's group.

    Where two rows have one run's name, it tells them apart instead.
    """

    def __init__(self, path: Path, warn: Warn, options: ImportOptions) -> None:
        wanted = "a column called run"
        self._sheet = read_one_sheet(path, _is_heading, wanted, warn, options.encoding)
        self._options = options
        self._warn = warn
        headings = self._sheet.headings
        self._keys = [label_key(heading) for heading in headings]
        if repeated := next((key for key in self._keys if key and self._keys.count(key) > 1), None):
            raise InputError(f"{path} has two columns called '{repeated}'. Rename one.")
        named = [at for at, heading in enumerate(headings) if plain(heading) in RUN_HEADINGS]
        self._names = [at for at in named if plain(headings[at]) in ("run", "runid")][:1] or named
        if len(headings) == len(self._names):
            raise InputError(
                f"{path} names runs but has no labels. Add a column, such as treatment."
            )
        self._rows = defaultdict(list)
        for row in range(self._sheet.rows.size):
            self._rows["/".join(self._cell(at, row) for at in self._names)].append(row)
        self._term_columns = [
            (term, position)
            for position, name in enumerate(map(plain, headings))
            for term in ECONOMY_TERMS
            if name in ALIASES[term].split() and name not in AMBIGUOUS
        ]
        self._has_numbers = {
            position: any(map(_is_a_number, self._sheet.columns[position].values))
            for _, position in self._term_columns
        }
        self._used: set[int] = set()
        self._unlabelled: list[str] = []

    def economy_of(self, run: str, group: str) -> dict[str, Any]:
        """What the run's row says of its economy, by the names of the flags."""
        rows = self._rows_of(run, group)
        return self._economy_in(rows[0][0]) if rows else {}

    def join(self, state: RunState) -> None:
        found = self._rows_of(state.id, state.group)
        if not found:
            self._unlabelled.append(state.id)
            return
        row, labels = found[0]
        self._check_economy(state, row)
        recorded = (
            {}
            if state.imported
            else treatment_of(state) | {"seed": str(state.settings.seed)} | swept(state)
        )
        recorded |= {key: value for key, value in state.labels.items() if value and key != "group"}
        for key, value in labels.items():
            if key in recorded and comparable(recorded[key]) != comparable(value):
                clash = (
                    f"run {state.id} has {key} '{recorded[key][:40]}' itself, not '{value[:40]}'"
                )
                raise self._sheet.error(row, f"{clash}. Mend the cell, or rename the column.")
        terms = self._economy_in(row)
        for term, position in self._term_columns:  # so that 1 400 and 1400 are one group
            if term in terms and (term == "economy" or self._has_numbers[position]):
                labels[self._keys[position]] = as_text(terms[term])
        state.labels |= {key: value for key, value in labels.items() if key not in recorded}
        self._used.update(row for row, _ in found)

    def report(self) -> None:
        """Once every run has been joined."""
        where = self._sheet.where
        if not self._used:
            raise InputError(
                f"{where} labels none of the runs. It names {some_of(list(self._rows), 3)}, and "
                f"they are called {some_of(self._unlabelled, 3)}. `spirits analyse --table runs` "
                "lists them."
            )
        if self._unlabelled:
            self._warn(
                f"{where} has no row for {counted(len(self._unlabelled), 'run')}: "
                f"{some_of(self._unlabelled)}."
            )
        spare = [name for name, rows in self._rows.items() if self._used.isdisjoint(rows)]
        if spare := [name for name in spare if name and not NAMES_A_TOTAL.fullmatch(name)]:
            self._warn(
                f"{where} labels {counted(len(spare), 'run')} that the data do not have: "
                f"{some_of(spare)}."
            )

    def _rows_of(self, run: str, group: str) -> list[tuple[int, dict[str, str]]]:
        """The rows that name the run, each with its labels. They all agree."""
        rows = [(row, self._labels(row)) for row in self._rows.get(composed(run), [])]
        if any(labels != rows[0][1] for _, labels in rows):
            return self._of_its_group(run, group, rows)
        return rows

    def _economy_in(self, row: int) -> dict[str, Any]:
        """A column of words, such as `high` and `low` under `dividend`, only names treatments."""
        terms: dict[str, Any] = {}
        for term, position in self._term_columns:
            cell = self._cell(position, row)
            if term == "economy":
                if cell.lower() in ECONOMIES:
                    terms[term] = cell.lower()
                continue
            if not self._has_numbers[position]:
                continue
            for value in distinct_numbers(self._sheet, position, np.array([row]), self._options):
                is_possible = readings(cell.removesuffix("%")) and _is_possible(term, value)
                if not is_possible or terms.setdefault(term, value) != value:
                    raise self._sheet.error(
                        row,
                        f"'{cell[:40]}' under '{self._sheet.headings[position]}' cannot be the "
                        f"run's {term}. Mend the cell, or rename the column.",
                    )
        return terms

    def _check_economy(self, state: RunState, row: int) -> None:
        """A label must not name one economy while the run is measured by another."""
        economy = state.settings.base_economy
        actual = economy.terms | {"fundamental": economy.fundamental, "slope": economy.slope}
        for term, value in self._economy_in(row).items():
            if term == "economy" or term not in actual:
                agrees = value == actual.get(term)
            else:
                agrees = math.isclose(value, actual[term], rel_tol=1e-3)
            if not agrees:
                raise self._sheet.error(
                    row,
                    f"run {state.id} has {term} '{as_text(actual.get(term, 'none'))}' itself, not "
                    f"'{as_text(value)}'. Mend the cell, or rename the column.",
                )

    def _cell(self, at: int, row: int) -> str:
        return restore_cell(as_text(self._sheet.columns[at].at(row)))

    def _labels(self, row: int) -> dict[str, str]:
        cells = {
            key: self._cell(at, row)
            for at, key in enumerate(self._keys)
            if key and at not in self._names
        }
        return {key: _number_as_we_write_it(value) for key, value in cells.items() if value}

    def _of_its_group(
        self, run: str, group: str, found: list[tuple[int, dict[str, str]]]
    ) -> list[tuple[int, dict[str, str]]]:
        keys = [key for key in self._keys if plain(key) in ALIASES["group"].split()[:2]]
        own = [(row, labels) for row, labels in found if composed(group) in map(labels.get, keys)]
        if not own or any(labels != own[0][1] for _, labels in own):
            raise self._sheet.error(
                found[1][0],
                f"run {run} is labelled otherwise in row {self._sheet.rows[found[0][0]]}. "
                f"Remove one, or tell them apart by a group column that has '{group}'.",
            )
        return own


def _is_a_number(cell: object) -> bool:
    return any(map(math.isfinite, readings(as_text(cell).removesuffix("%")).values()))


def _is_possible(term: str, value: float) -> bool:
    match term:
        case "horizon":
            return value in (1, 2)
        case "interest":
            return 0 < value < 1
        case "slope":
            return math.isfinite(value)
        case "price_noise":
            return 0 <= value < math.inf
        case _:
            return 0 < value < math.inf


def _is_heading(cells: Sequence[object]) -> bool:
    return any(plain(cell) in RUN_HEADINGS for cell in cells)


def _number_as_we_write_it(cell: str) -> str:
    """1,5 and 1.5E+00 are 1.5.

    A whole number stays as it is, since it may be a code such as 007.
    """
    values = set(readings(cell).values())
    if len(values) != 1 or not re.search(r"\d[.,．]\d", cell):
        return cell
    return f"{values.pop():.15g}"
