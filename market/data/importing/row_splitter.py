"""Splits the rows of a sheet into runs, and the rows of a run into seats."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from market.data.importing.headings import natural_sort_key
from market.data.importing.layout import Layout
from market.data.importing.limits import MAX_RUNS
from market.data.importing.run_warnings import RunWarnings
from market.data.importing.sheet import Indices
from market.data.importing.spellings import merge_spellings
from market.errors import InputError
from market.text import comparable


class RunKey(NamedTuple):
    """What tells one run of a sheet from another."""

    group: str
    name: str
    draws: str
    """The run's seeds, in our own exports. Runs of two studies may differ in nothing else."""


class RowSplitter:
    """Splits rows by the names in them, allowing for a name that is spelt in several ways."""

    def __init__(self, layout: Layout, file_name: str, warnings: RunWarnings) -> None:
        self._layout = layout
        self._sheet = layout.sheet
        self._file_name = file_name
        self._warnings = warnings

    def rows_by_run(self) -> dict[RunKey, Indices]:
        """Return the rows of each run, with the runs in order of group and name."""
        roles = self._layout.roles
        all_rows = np.arange(self._sheet.rows.size)
        parts = self._split(all_rows, roles["group"] + roles["run"] + roles["draws"])
        if len(parts) > MAX_RUNS:
            raise InputError(
                f"{self._sheet.where} is over the limit of {MAX_RUNS:,} runs. Split it, or use "
                "--column run=NAME."
            )

        runs: dict[RunKey, Indices] = {}
        for rows in parts:
            key = self._run_key(rows[0])
            if key in runs:  # different cells can give one name, as the number 7 and the text "7"
                rows = np.sort(np.concatenate([runs[key], rows]))
            runs[key] = rows

        def warn_of_merge(rarer: RunKey, commonest: RunKey) -> None:
            warning = _merge_warning(
                f"{rarer.group}/{rarer.name}", f"{commonest.group}/{commonest.name}"
            )
            self._warnings.add(commonest.name, warning)

        runs = merge_spellings(runs, _normalised_key, self._period_and_seat_slots(), warn_of_merge)
        keys = sorted(
            runs, key=lambda key: (natural_sort_key(key.group), natural_sort_key(key.name))
        )
        return {key: runs[key] for key in keys}

    def rows_by_seat(self, run_name: str, rows: Indices) -> dict[str, Indices]:
        """Return the rows of each seat of a run in long form, with the seats in order of name."""
        parts = self._split(rows, self._layout.roles["seat"])
        seats = {self._layout.text("seat", part[0]): part for part in parts}

        def warn_of_merge(rarer: str, commonest: str) -> None:
            self._warnings.add(run_name, _merge_warning(rarer, commonest))

        seats = merge_spellings(seats, comparable, self._period_slots, warn_of_merge)
        return {name: seats[name] for name in sorted(seats, key=natural_sort_key)}

    def _run_key(self, row: int) -> RunKey:
        """Return the run that a row belongs to. Without a run column, each group is one run."""
        group = self._layout.text("group", row)
        name = self._layout.text("run", row) or group or self._sheet.name
        return RunKey(group or self._file_name, name, self._layout.text("draws", row))

    def _split(self, rows: Indices, positions: list[int]) -> list[Indices]:
        """Split `rows` into parts that have equal cells in the given columns, keeping row order."""
        if not positions:
            return [rows]
        codes = np.array([self._sheet.columns[position].codes[rows] for position in positions])
        # A stable sort brings equal rows together. A new part starts wherever any code changes.
        order = np.lexsort(codes)
        differs_from_next = np.diff(codes[:, order]).any(axis=0)
        return np.split(rows[order], np.flatnonzero(differs_from_next) + 1)

    @cached_property
    def _period_slots(self) -> Indices:
        """The period of each row, as a slot for `merge_spellings`."""
        numbers = self._layout.periods.numbers
        if numbers is None:
            # Any two rows could be of one period. With one slot for all, no names are merged.
            return np.zeros(self._sheet.rows.size, np.intp)
        return numbers

    def _period_and_seat_slots(self) -> Indices:
        """Return a number for each row, which two rows share if their periods and seats match."""
        slots = self._period_slots
        for position in self._layout.roles["seat"]:
            column = self._sheet.columns[position]
            slots = slots * len(column.values) + column.codes
        return slots


def _normalised_key(key: RunKey) -> RunKey:
    return RunKey(comparable(key.group), comparable(key.name), key.draws)


def _merge_warning(rarer: str, commonest: str) -> str:
    return (
        f"'{rarer[:80]}' is taken for another spelling of '{commonest[:80]}', since their rows do "
        "not overlap."
    )
