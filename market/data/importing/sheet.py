"""`Sheet` and `Column`: a table of cells under headings, whatever kind of file it came from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from market.errors import InputError
from market.text import composed

# Besides ordinary white space: the no-break space, the zero-width space and the byte-order mark.
INVISIBLE_PADDING = " \t\n\xa0\u200b\ufeff"

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
NumberedRows = Iterable[tuple[int, Sequence[Any]]]
"""Rows of cells, each with the number that it has in its file."""
IsHeading = Callable[[Sequence[object]], bool]
"""A test of whether a row of cells is the row of headings that the caller is looking for."""


@dataclass(frozen=True)
class Column:
    """A dictionary-encoded column: the cell in a row is `values[codes[row]]`.

    Most columns have few distinct values, so each needs to be parsed only once. An empty cell
    is "".
    """

    codes: NDArray[np.integer]
    values: list[Any]

    def at(self, row: int | np.integer) -> Any:
        """Return the cell in the given row."""
        return self.values[self.codes[row]]

    @property
    def cells(self) -> NDArray[np.object_]:
        return np.array(self.values, object).take(self.codes)

    @property
    def is_empty(self) -> bool:
        return all(value == "" for value in self.values)

    def mask(self, test: Callable[[Any], object]) -> Mask:
        """Return, for each row, whether its cell passes the test."""
        passes = [bool(test(value)) for value in self.values]
        return np.array(passes, bool).take(self.codes)


@dataclass(frozen=True)
class Sheet:
    """One table of a file: a CSV file, a workbook's sheet, a MATLAB matrix or the like."""

    where: str
    """How messages refer to it, such as `lab.xlsx, sheet Group 1`."""
    name: str
    """What its run is called, if no column names the run."""
    headings: list[str]
    columns: list[Column]
    rows: Indices
    """The number that each row has in the file, for messages."""
    separator: str = ""
    """The character between the cells, if the file is text."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """The roles of columns that the file's format fixes, written as for `--column`."""

    def error(self, row: int | np.integer, cause: str) -> InputError:
        """Return an error that points to the row by its number in the file."""
        return InputError(f"{self.where}, row {self.rows[row]}: {cause}")

    @property
    def cell_count(self) -> int:
        return self.rows.size * len(self.columns)

    def filter_rows(self, keep: Mask) -> "Sheet":
        """Return a sheet with only the rows for which `keep` is true."""
        if keep.all():
            return self
        # Encoding the columns afresh drops the values of the other rows, which must not be parsed.
        columns = [encode_column(column.cells[keep]) for column in self.columns]
        return replace(self, columns=columns, rows=self.rows[keep])


def encode_column(cells: Any) -> Column:
    """Return a numpy array or a pandas series as a `Column`, with its text cleaned."""
    import pandas as pd  # slow to import, and not needed for a plain CSV file or workbook

    raw_codes, uniques = pd.factorize(cells)
    if uniques.dtype == np.float32:
        # Going through text gives 49.29, where a plain cast would give 49.290000915527344.
        raw_values = np.asarray(uniques).astype(str).astype(float).tolist()
    else:
        raw_values = uniques.tolist()
    if raw_codes.min(initial=0) < 0:
        raw_values.append("")  # a missing cell has the code -1, which indexes this last value

    # Cleaning can make two values equal, so they are numbered again.
    code_by_value: dict[Any, int] = {}
    new_codes = []
    for value in raw_values:
        new_codes.append(code_by_value.setdefault(_clean_cell(value), len(code_by_value)))
    return Column(compact_codes(new_codes, len(code_by_value))[raw_codes], list(code_by_value))


def compact_codes(codes: Sequence[int], value_count: int) -> NDArray[np.integer]:
    """Return the codes as an array of the smallest integer type that can hold them."""
    return np.array(codes, np.min_scalar_type(value_count))


def clean_row(cells: Sequence[Any]) -> list[Any]:
    """Return the row with its text cleaned, and without the empty cells at its end."""
    cleaned = [_clean_cell(cell) for cell in cells]
    while cleaned and cleaned[-1] == "":
        cleaned.pop()
    return cleaned


def _clean_cell(cell: Any) -> Any:
    if isinstance(cell, str):
        return composed(cell.strip(INVISIBLE_PADDING))
    return cell


def as_text(cell: object) -> str:
    """Return the cell as text. 7.0 becomes "7", since a spreadsheet keeps that label as a float."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)
