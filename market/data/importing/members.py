"""Which rows of a sheet belong to which run, and to which seat."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from market.data.importing.cells import MAX_RUNS, as_text
from market.data.importing.headings import natural
from market.data.importing.layout import Layout
from market.data.importing.spellings import join_spellings
from market.errors import InputError
from market.text import comparable, restore_cell

Indices = NDArray[np.intp]
RunKey = tuple[str, str, str]
"""Its group, its name and its draws. In an export, runs of two studies differ only in the last."""


class Members:
    def __init__(self, layout: Layout, file_name: str, remark: Callable[[str, str], None]) -> None:
        """`remark` takes a warning, and the run that it is about."""
        self._layout = layout
        self._sheet = layout.sheet
        self._file_name = file_name
        self._remark = remark

    def text(self, role: str, row: int) -> str:
        """The row's cell for `role`, or its cells with slashes between them."""
        cells = [
            restore_cell(as_text(self._sheet.columns[position].at(row)))
            for position in self._layout.roles[role]
        ]
        if "" in cells and role in ("run", "group", "seat"):
            raise self._sheet.error(
                row, f"the {role} is blank. Fill it in on every row, unmerging any cells."
            )
        return "/".join(cells)

    def runs(self) -> dict[RunKey, Indices]:
        """The rows of each run, in order of name. Without a run column, a group is one run."""
        roles = self._layout.roles
        naming_columns = roles["group"] + roles["run"] + roles["draws"]
        parts = self._split(np.arange(self._sheet.rows.size), naming_columns)
        if len(parts) > MAX_RUNS:
            raise InputError(
                f"{self._sheet.where} is over the limit of {MAX_RUNS:,} runs. Split it, or use "
                "--column run=NAME."
            )
        runs: dict[RunKey, Indices] = {}
        for rows in parts:
            group = self.text("group", rows[0])
            run = self.text("run", rows[0]) or group or self._sheet.name
            key = (group or self._file_name, run, self.text("draws", rows[0]))
            runs[key] = np.sort(np.concatenate([runs[key], rows])) if key in runs else rows

        def note(other: RunKey, usual: RunKey) -> None:
            self._note_spelling("/".join(other[:2]), "/".join(usual[:2]), usual[1])

        runs = join_spellings(runs, _without_spelling, self._places_in_a_run(), note)
        in_order = sorted(runs, key=lambda key: (natural(key[0]), natural(key[1])))
        return {key: runs[key] for key in in_order}

    def seats(self, run: str, rows: Indices) -> dict[str, Indices]:
        """The rows of each seat of a run in long form, in order of name."""
        parts = self._split(rows, self._layout.roles["seat"])
        seats = {self.text("seat", part[0]): part for part in parts}

        def note(other: str, usual: str) -> None:
            self._note_spelling(other, usual, run)

        seats = join_spellings(seats, comparable, self._places_in_a_seat, note)
        return {name: seats[name] for name in sorted(seats, key=natural)}

    def _split(self, rows: Indices, positions: list[int]) -> list[Indices]:
        """`rows` by their cells in the given columns."""
        codes = [self._sheet.columns[position].codes[rows] for position in positions]
        keys = np.array(codes or [np.zeros_like(rows)])
        order = np.lexsort(keys)
        return np.split(rows[order], np.flatnonzero(np.diff(keys[:, order]).any(axis=0)) + 1)

    def _places_in_a_run(self) -> Indices:
        """A number for each row, which is the same for rows of one period and seat."""
        places = self._places_in_a_seat
        for position in self._layout.roles["seat"]:
            column = self._sheet.columns[position]
            places = places * len(column.values) + column.codes
        return places

    @cached_property
    def _places_in_a_seat(self) -> Indices:
        """Without a period column, any two rows could be of one period."""
        numbers = self._layout.periods.numbers
        return np.zeros(self._sheet.rows.size, np.intp) if numbers is None else numbers

    def _note_spelling(self, other: str, usual: str, run: str) -> None:
        self._remark(f"'{other[:80]}' is taken for '{usual[:80]}', whose gaps it fills.", run)


def _without_spelling(key: RunKey) -> RunKey:
    group, run, draws = key
    return comparable(group), comparable(run), draws
