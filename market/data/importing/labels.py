"""Joins the user's table of labels, with a row for each run, to the runs."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from market.data.importing.cells import as_text
from market.data.importing.headings import ALIASES, plain
from market.data.importing.options import Warn
from market.data.importing.sheets import read_one_sheet
from market.data.importing.summary_rows import NAMES_A_TOTAL
from market.errors import InputError
from market.numbers import readings
from market.record.state import RunState
from market.record.treatment import swept, treatment_of
from market.text import comparable, composed, counted, label_key, restore_cell, some_of

RUN_HEADINGS = ALIASES["run"].split()


class RunLabels:
    """A `group` column renames a run's group.

    Where two rows have one run's name, it tells them apart instead.
    """

    def __init__(self, path: Path, warn: Warn, encoding: str | None) -> None:
        self._sheet = read_one_sheet(path, _is_heading, "a column called run", warn, encoding)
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
        self._used: set[int] = set()
        self._unlabelled: list[str] = []

    def join(self, state: RunState) -> None:
        rows = self._rows.get(composed(state.id), [])
        found = [(row, self._labels(row)) for row in rows]
        if any(labels != found[0][1] for _, labels in found):
            found = self._of_its_group(state, found)
        if not found:
            self._unlabelled.append(state.id)
            return
        row, labels = found[0]
        recorded = (
            {}
            if state.imported
            else treatment_of(state) | {"seed": str(state.settings.seed)} | swept(state)
        )
        recorded |= {key: value for key, value in state.labels.items() if key != "group"}
        for key, value in labels.items():
            if key in recorded and comparable(recorded[key]) != comparable(value):
                clash = (
                    f"run {state.id} has {key} '{recorded[key][:40]}' itself, not '{value[:40]}'"
                )
                raise self._sheet.error(row, f"{clash}. Mend the cell, or rename the column.")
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
        self, state: RunState, found: list[tuple[int, dict[str, str]]]
    ) -> list[tuple[int, dict[str, str]]]:
        keys = [key for key in self._keys if plain(key) in ALIASES["group"].split()[:2]]
        own = [
            (row, labels) for row, labels in found if composed(state.group) in map(labels.get, keys)
        ]
        if not own or any(labels != own[0][1] for _, labels in own):
            raise self._sheet.error(
                found[1][0],
                f"run {state.id} is labelled otherwise in row {self._sheet.rows[found[0][0]]}. "
                f"Remove one, or tell them apart by a group column that has '{state.group}'.",
            )
        return own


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
