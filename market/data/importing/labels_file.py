"""Reads the user's table of labels (`--labels`), and joins its rows to the runs by name."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from market.data.importing.file_reading import read_one_sheet
from market.data.importing.headings import ALIASES, AMBIGUOUS_INTEREST_HEADINGS, heading_key
from market.data.importing.numbers import distinct_numbers
from market.data.importing.options import ImportOptions, Warn
from market.data.importing.sheet import Sheet, as_text
from market.data.importing.summary_rows import TOTAL_CELL
from market.errors import InputError
from market.games.forecasting.economy import ECONOMIES, as_forecasting
from market.numbers import readings
from market.record.state import RunState
from market.record.treatment import swept, treatment_of
from market.text import comparable, composed, counted, label_key, restore_cell, some_of

# The labels that also set a run's economy. Each is a field of `ImportOptions`.
ECONOMY_TERMS = (
    "fundamental",
    "interest",
    "dividend",
    "economy",
    "horizon",
    "slope",
    "price_noise",
)
# A label may be rounded, as a slope of 0.952 is for 20/21.
TERM_RELATIVE_TOLERANCE = 1e-3
GROUP_HEADINGS = ("group", "modelgroup")
REMEDY = "Mend the cell, or rename the column."


class LabelsFile:
    """A table with a row for each run, whose other columns are that run's labels.

    A `group` column renames a run's group. But if two different rows have one run's name, that
    column says which of them is meant.
    """

    def __init__(self, path: Path, warn: Warn, options: ImportOptions) -> None:
        wanted = "a column called run"
        self._sheet = read_one_sheet(path, _is_heading_row, wanted, warn, options.encoding)
        self._decimal = options.decimal
        self._warn = warn

        self._label_keys = [label_key(heading) for heading in self._sheet.headings]
        for key in self._label_keys:
            if key and self._label_keys.count(key) > 1:
                raise InputError(f"{path} has two columns called '{key}'. Rename one.")
        self._name_positions = _run_name_positions(self._sheet.headings)
        if len(self._name_positions) == len(self._sheet.headings):
            raise InputError(
                f"{path} names runs but has no labels. Add a column, such as treatment."
            )
        self._term_by_position = _economy_columns(self._sheet)

        self._rows_by_name: dict[str, list[int]] = defaultdict(list)
        for row in range(self._sheet.rows.size):
            name = "/".join(self._cell(position, row) for position in self._name_positions)
            self._rows_by_name[name].append(row)

        # What `report_mismatches` goes by.
        self._used_rows: set[int] = set()
        self._unlabelled_runs: list[str] = []

    def economy_terms(self, run_name: str, group: str) -> dict[str, Any]:
        """Return what the run's row says about its economy, keyed as in `ImportOptions`."""
        rows = self._rows_for(run_name, group)
        return self._economy_terms_in(rows[0]) if rows else {}

    def add_labels(self, state: RunState) -> None:
        """Add the labels in the run's row to its state. None may contradict the run itself."""
        rows = self._rows_for(state.id, state.group)
        if not rows:
            self._unlabelled_runs.append(state.id)
            return
        row = rows[0]
        terms = self._economy_terms_in(row)
        self._check_economy(state, row, terms)

        labels = self._labels_in(row)
        recorded = _recorded_labels(state)
        for key, value in labels.items():
            if key in recorded and comparable(recorded[key]) != comparable(value):
                raise self._contradiction(state, row, key, recorded[key][:40], value[:40])

        # The economy's terms are written as parsed, so that `1 400` and `1400` make one group.
        for position, term in self._term_by_position.items():
            if term in terms:
                labels[self._label_keys[position]] = as_text(terms[term])
        for key, value in labels.items():
            if key not in recorded:
                state.labels[key] = value
        self._used_rows.update(rows)

    def report_mismatches(self) -> None:
        """Warn of runs without a row, and rows without a run. Call it after the last run."""
        where = self._sheet.where
        if not self._used_rows:
            raise InputError(
                f"{where} labels none of the runs. It names "
                f"{some_of(list(self._rows_by_name), 3)}, and they are called "
                f"{some_of(self._unlabelled_runs, 3)}. `spirits analyse --table runs` lists them."
            )
        if self._unlabelled_runs:
            self._warn(
                f"{where} has no row for {counted(len(self._unlabelled_runs), 'run')}: "
                f"{some_of(self._unlabelled_runs)}."
            )

        unknown_runs = []
        for name, rows in self._rows_by_name.items():
            if name and self._used_rows.isdisjoint(rows) and not TOTAL_CELL.fullmatch(name):
                unknown_runs.append(name)
        if unknown_runs:
            self._warn(
                f"{where} labels {counted(len(unknown_runs), 'run')} that the data do not have: "
                f"{some_of(unknown_runs)}."
            )

    def _rows_for(self, run_name: str, group: str) -> list[int]:
        """Return the rows for a run. If there are several, they all have the same labels."""
        rows = self._rows_by_name.get(composed(run_name), [])
        if self._agree(rows):
            return rows

        # Runs of different groups can share a name, so a group column may tell the rows apart.
        rows_of_group = [row for row in rows if composed(group) in self._groups_in(row)]
        if rows_of_group and self._agree(rows_of_group):
            return rows_of_group
        raise self._sheet.error(
            rows[1],
            f"run {run_name} is labelled otherwise in row {self._sheet.rows[rows[0]]}. "
            f"Remove one, or tell them apart by a group column that has '{group}'.",
        )

    def _agree(self, rows: list[int]) -> bool:
        return all(self._labels_in(row) == self._labels_in(rows[0]) for row in rows[1:])

    def _groups_in(self, row: int) -> list[str]:
        labels = self._labels_in(row)
        return [value for key, value in labels.items() if heading_key(key) in GROUP_HEADINGS]

    def _labels_in(self, row: int) -> dict[str, str]:
        """Return the row's filled cells, apart from the run's name."""
        labels = {}
        for position, key in enumerate(self._label_keys):
            cell = self._cell(position, row)
            if key and cell and position not in self._name_positions:
                labels[key] = _normalise_decimal(cell)
        return labels

    def _economy_terms_in(self, row: int) -> dict[str, Any]:
        terms: dict[str, Any] = {}
        for position, term in self._term_by_position.items():
            cell = self._cell(position, row)
            if term == "economy":
                if cell.lower() in ECONOMIES:
                    terms[term] = cell.lower()
                continue
            numbers = distinct_numbers(self._sheet, position, np.array([row]), self._decimal)
            if not numbers:  # the cell is blank
                continue

            [value] = numbers
            is_word = not readings(cell.removesuffix("%"))
            differs_from_other_column = terms.get(term, value) != value
            if is_word or not _is_valid_term(term, value) or differs_from_other_column:
                raise self._sheet.error(
                    row,
                    f"'{cell[:40]}' under '{self._sheet.headings[position]}' cannot be the "
                    f"run's {term}. {REMEDY}",
                )
            terms.setdefault(term, value)
        return terms

    def _check_economy(self, state: RunState, row: int, terms: dict[str, Any]) -> None:
        """Refuse labels that give one economy while the run is measured by another."""
        economy = as_forecasting(state.settings.base_economy)
        actual_terms = economy.terms | {"fundamental": economy.fundamental, "slope": economy.slope}
        for term, value in terms.items():
            if term not in actual_terms:
                raise self._contradiction(state, row, term, "none", as_text(value))
            actual = actual_terms[term]
            if term == "economy":
                agrees = value == actual
            else:
                agrees = math.isclose(value, actual, rel_tol=TERM_RELATIVE_TOLERANCE)
            if not agrees:
                raise self._contradiction(state, row, term, as_text(actual), as_text(value))

    def _contradiction(
        self, state: RunState, row: int, key: str, actual: str, labelled: str
    ) -> InputError:
        return self._sheet.error(
            row, f"run {state.id} has {key} '{actual}' itself, not '{labelled}'. {REMEDY}"
        )

    def _cell(self, position: int, row: int) -> str:
        return restore_cell(as_text(self._sheet.columns[position].at(row)))


def _is_heading_row(cells: Sequence[object]) -> bool:
    return any(heading_key(cell) in ALIASES["run"] for cell in cells)


def _run_name_positions(headings: Sequence[str]) -> list[int]:
    """Return the columns that make up a run's name: `run` alone, or else all its synonyms."""
    keys = [heading_key(heading) for heading in headings]
    for position, key in enumerate(keys):
        if key in ("run", "runid"):
            return [position]
    return [position for position, key in enumerate(keys) if key in ALIASES["run"]]


def _economy_columns(sheet: Sheet) -> dict[int, str]:
    """Return the columns that set a term of the economy, from their position to that term."""
    term_by_position = {}
    for position, heading in enumerate(sheet.headings):
        key = heading_key(heading)
        if key in AMBIGUOUS_INTEREST_HEADINGS:
            continue
        for term in ECONOMY_TERMS:
            if key not in ALIASES[term]:
                continue
            # A column of words, such as `high` and `low` under `dividend`, only names treatments.
            if term == "economy" or any(map(_is_number, sheet.columns[position].values)):
                term_by_position[position] = term
    return term_by_position


def _recorded_labels(state: RunState) -> dict[str, str]:
    """Return what the run says about itself, apart from its group, which a label may rename."""
    recorded = {}
    if not state.imported:
        recorded = treatment_of(state) | {"seed": str(state.settings.seed)} | swept(state)
    for key, value in state.labels.items():
        if value and key != "group":
            recorded[key] = value
    return recorded


def _is_number(cell: object) -> bool:
    numbers = readings(as_text(cell).removesuffix("%")).values()
    return any(math.isfinite(number) for number in numbers)


def _is_valid_term(term: str, value: float) -> bool:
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


def _normalise_decimal(cell: str) -> str:
    """Return `1.5` for `1,5`, `1.50` or `1.5E+00`, and any other kind of cell unchanged.

    A whole number is left alone, since it may be a code such as 007.
    """
    numbers = set(readings(cell).values())
    has_decimal_mark = re.search(r"\d[.,．]\d", cell)
    if len(numbers) == 1 and has_decimal_mark:
        return f"{numbers.pop():.15g}"
    return cell
