"""A sheet of cells under headings, whatever kind of file it came from.

Rows keep their own numbers, for messages.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from market.errors import InputError
from market.text import composed

MAX_BYTES = 200_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 100_000_000
TITLE_ROWS = 50

IsHeading = Callable[[Sequence[object]], bool]
NumberedRows = Iterable[tuple[int, Sequence[Any]]]


@dataclass(frozen=True)
class Column:
    """Cells as codes into their distinct values, so that each value is parsed once.

    An empty cell is "".
    """

    codes: NDArray[np.intp]
    values: list[Any]

    def at(self, index: int) -> Any:
        return self.values[self.codes[index]]

    @property
    def cells(self) -> NDArray[np.object_]:
        return np.array(self.values, object)[self.codes]

    @property
    def is_empty(self) -> bool:
        return all(value == "" for value in self.values)

    def where(self, test: Callable[[Any], object]) -> NDArray[np.bool_]:
        return np.array([bool(test(value)) for value in self.values], bool)[self.codes]


@dataclass(frozen=True)
class Sheet:
    where: str
    name: str
    headings: list[str]
    columns: list[Column]
    rows: NDArray[np.intp]
    separator: str = ""
    roles: Mapping[str, str] = field(default_factory=dict)
    """What the program that wrote the file settles, in the form of `--column`."""

    def error(self, index: int, cause: str) -> InputError:
        return InputError(f"{self.where}, row {self.rows[index]}: {cause}")

    def only(self, keep: NDArray[np.bool_]) -> "Sheet":
        return replace(
            self,
            columns=[column_of(each.cells[keep]) for each in self.columns],
            rows=self.rows[keep],
        )


def check_size(where: object, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{where} is over the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or "
            f"{MAX_CELLS:,} cells. Split it."
        )


def column_of(cells: Any) -> Column:
    codes, values = pd.factorize(cells)
    # Through its shortest text, a float32 gives back the 49.29 that it stands for.
    exact = np.asarray(values).astype(str).astype(float) if values.dtype == np.float32 else values
    merged: dict[Any, int] = {}
    places = [merged.setdefault(_tidy_cell(value), len(merged)) for value in [*exact.tolist(), ""]]
    return Column(np.array(places, np.intp)[codes], list(merged))


def from_rows(
    where: str, name: str, rows: NumberedRows, is_heading: IsHeading, separator: str = ""
) -> Sheet:
    rows = iter(rows)
    top = [(number, tidy(cells)) for number, cells in itertools.islice(rows, TITLE_ROWS)]
    # A title can mention the price too. The row of headings is the fullest.
    fullness = [len(cells) - cells.count("") if is_heading(cells) else 0 for _, cells in top]
    start = fullness.index(max(fullness))
    headings = top[start][1]
    numbers: list[int] = []
    codes: list[list[int]] = [[] for _ in headings]
    values: list[dict[Any, int]] = [{} for _ in headings]
    for number, cells in itertools.chain(top[start + 1 :], rows):
        cells = tidy(cells)
        if not cells or cells == headings:
            continue
        if len(cells) > len(headings):
            raise InputError(
                f"{where}, row {number}: it has {len(cells)} cells under {len(headings)} headings. "
                "Name every column, and save decimal commas with semicolons between the cells."
            )
        numbers.append(number)
        check_size(where, len(numbers), len(headings))
        for cell, own_codes, own_values in itertools.zip_longest(
            cells, codes, values, fillvalue=""
        ):
            own_codes.append(own_values.setdefault(cell, len(own_values)))  # type: ignore[union-attr]
    columns = [
        Column(np.array(own, np.intp), list(seen)) for own, seen in zip(codes, values, strict=True)
    ]
    return Sheet(
        where,
        name,
        [as_text(cell) for cell in headings],
        columns,
        np.array(numbers, np.intp),
        separator,
    )


def _tidy_cell(cell: Any) -> Any:
    return composed(cell.strip(" \t\n\xa0\u200b\ufeff")) if isinstance(cell, str) else cell


def tidy(cells: Sequence[Any]) -> list[Any]:
    found = list(map(_tidy_cell, cells))
    while found and found[-1] == "":
        found.pop()
    return found


def as_text(cell: object) -> str:
    """A spreadsheet keeps the label 7 as the number 7.0."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
