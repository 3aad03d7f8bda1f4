"""A sheet of cells under headings, whatever kind of file it came from.

Rows keep their own numbers, for messages.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from market.errors import InputError
from market.text import composed

MAX_BYTES = 200_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 25_000_000
"""As numbers of eight bytes, these are `MAX_BYTES` too."""
MAX_RUNS = 100_000
TITLE_ROWS = 50
DATA_CELL = re.compile(r"^[0-9]+[^0-9]|[;\t]")
"""A fraction or a date, or a row that was cut at the wrong separator."""

IsHeading = Callable[[Sequence[object]], bool]
NumberedRows = Iterable[tuple[int, Sequence[Any]]]


@dataclass(frozen=True)
class Column:
    """Cells as codes into their distinct values, so that each value is parsed once.

    An empty cell is "".
    """

    codes: NDArray[np.integer]
    values: list[Any]

    def at(self, index: int | np.integer) -> Any:
        return self.values[self.codes[index]]

    @property
    def cells(self) -> NDArray[np.object_]:
        return np.array(self.values, object).take(self.codes)

    @property
    def is_empty(self) -> bool:
        return all(value == "" for value in self.values)

    def where(self, test: Callable[[Any], object]) -> NDArray[np.bool_]:
        return np.array([bool(test(value)) for value in self.values], bool).take(self.codes)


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

    def error(self, index: int | np.integer, cause: str) -> InputError:
        return InputError(f"{self.where}, row {self.rows[index]}: {cause}")

    @property
    def cell_count(self) -> int:
        return self.rows.size * len(self.columns)

    def only(self, keep: NDArray[np.bool_]) -> "Sheet":
        if keep.all():
            return self
        columns = [column_of(column.cells[keep]) for column in self.columns]
        return replace(self, columns=columns, rows=self.rows[keep])


def check_size(where: object, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{where} is over the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or "
            f"{MAX_CELLS:,} cells. Split it."
        )


def check_total_size(where: object, cells: int) -> None:
    """For a file of several sheets."""
    if cells > MAX_CELLS:
        raise InputError(f"{where} is over the limit of {MAX_CELLS:,} cells. Split it.")


def column_of(cells: Any) -> Column:
    import pandas as pd  # slow, and a plain table or workbook does without it

    codes, values = pd.factorize(cells)
    # Through its shortest text, a float32 gives back the 49.29 that it stands for.
    exact = np.asarray(values).astype(str).astype(float) if values.dtype == np.float32 else values
    distinct = exact.tolist()
    if codes.min(initial=0) < 0:  # a missing cell has the code -1, which picks the last
        distinct.append("")
    merged: dict[Any, int] = {}
    places = [merged.setdefault(_tidy_cell(value), len(merged)) for value in distinct]
    return Column(_as_codes(places, len(merged))[codes], list(merged))


def _as_codes(codes: Sequence[int], distinct: int) -> NDArray[np.integer]:
    """In the smallest type that holds them, since most columns have few values."""
    return np.array(codes, np.min_scalar_type(distinct))


def looks_like_headings(cells: Sequence[object]) -> bool:
    """Whether a row starts with a word, and has only words and the numbers of participants."""
    filled = [as_text(cell) for cell in tidy(cells) if cell != ""]
    return bool(filled) and not filled[0].isdecimal() and not any(map(DATA_CELL.search, filled))


def headings_alone(where: str, top: Iterable[Sequence[object]]) -> Sheet:
    """A sheet without the column that was sought, so that a message can say what it has."""
    candidates = [tidy(cells) for cells in top if looks_like_headings(cells)]
    fullest = max(candidates, key=lambda cells: len(cells) - cells.count(""), default=[])
    headings = [as_text(cell) for cell in fullest]
    return Sheet(
        where, "", headings, [column_of(np.zeros(0))] * len(headings), np.zeros(0, np.intp)
    )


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
        Column(_as_codes(own, len(seen)), list(seen))
        for own, seen in zip(codes, values, strict=True)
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
