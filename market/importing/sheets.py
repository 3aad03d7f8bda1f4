"""Files to sheets of cells, with the headings found and each row's own number kept for messages."""

import csv
import io
import itertools
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from market.errors import InputError
from market.files import decode, read_bytes

MAX_BYTES, MAX_ROWS, MAX_COLUMNS = 200_000_000, 2_000_000, 1000
TITLE_ROWS = 50
SEPARATORS = ",;\t| "

IsHeading = Callable[[Sequence[object]], bool]


@dataclass(frozen=True)
class Column:
    """Cells as codes into their distinct values, so that each value is parsed once. An empty cell is ""."""

    codes: NDArray[np.intp]
    values: list[Any]

    def at(self, index: int) -> Any:
        return self.values[self.codes[index]]


@dataclass(frozen=True)
class Sheet:
    where: str
    name: str
    headings: list[str]
    columns: list[Column]
    rows: NDArray[np.intp]
    separator: str = ""

    def error(self, index: int, cause: str) -> InputError:
        return InputError(f"{self.where}, row {self.rows[index]}: {cause}")

    def only(self, keep: NDArray[np.bool_]) -> "Sheet":
        columns = [_column(np.array(each.values, object)[each.codes[keep]]) for each in self.columns]
        return Sheet(self.where, self.name, self.headings, columns, self.rows[keep], self.separator)


def read_sheets(path: Path, is_heading: IsHeading, wanted: str) -> list[Sheet]:
    """`wanted` names the column that `is_heading` looks for."""
    data = read_bytes(path, MAX_BYTES)
    if data.startswith(b"PAR1"):
        sheets = [_parquet(path, data)]
        sheets = [sheet for sheet in sheets if is_heading(sheet.headings)]
    elif data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheets = _workbook(path, data, is_heading)
    else:
        sheets = _delimited(path, decode(data), is_heading)
    if not sheets:
        raise InputError(f"{path} has no row of headings with {wanted}.")
    for sheet in sheets:
        if not sheet.rows.size:
            raise InputError(f"{sheet.where} has headings but no rows. Check that it is the right file.")
    return sheets


def read_one_sheet(path: Path, is_heading: IsHeading, wanted: str) -> Sheet:
    first, *others = read_sheets(path, is_heading, wanted)
    if others:
        raise InputError(f"{path} has several sheets with {wanted}. Save the one that you mean as a file of its own.")
    return first


def _too_large(where: object) -> InputError:
    return InputError(f"{where} is over the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or 200 MB. Split it.")


def _column(cells: Any) -> Column:
    codes, values = pd.factorize(cells)
    # Through its shortest text, a float32 gives back the 49.29 that it stands for.
    exact = np.asarray(values).astype(str).astype(float) if values.dtype == np.float32 else values
    return Column(np.where(codes < 0, len(values), codes), [*exact.tolist(), ""])


def _parquet(path: Path, data: bytes) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        if file.metadata.num_rows > MAX_ROWS or file.metadata.num_columns > MAX_COLUMNS:
            raise _too_large(path)
        table = file.read()
        columns = [_column(column.to_pandas()) for column in table.columns]
    except (pa.ArrowException, OSError, TypeError) as error:
        raise InputError(f"{path} is not readable as a flat Parquet table: {error}. Write it again.") from error
    return Sheet(str(path), path.stem, table.column_names, columns, np.arange(1, table.num_rows + 1))


def _workbook(path: Path, data: bytes, is_heading: IsHeading) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
                    raise _too_large(f"{path}, unpacked,")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        grids = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a readable workbook: {error}. Save it again as xlsx or CSV.") from error
    grids = {name: grid for name, grid in grids.items() if any(map(is_heading, grid[:TITLE_ROWS]))}
    return [
        _from_rows(f"{path}, sheet {name}", name if len(grids) > 1 else path.stem, enumerate(grid, 1), is_heading)
        for name, grid in grids.items()
    ]


def _delimited(path: Path, text: str, is_heading: IsHeading) -> list[Sheet]:
    if "\x00" in text:
        raise InputError(f"{path} is not a run file, CSV, Parquet or xlsx. Check that it is the right file.")
    csv.field_size_limit(MAX_BYTES)
    top, widths = text[:200_000].split("\n")[:TITLE_ROWS], dict[str, int]()
    for separator in SEPARATORS:
        lines = (next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in top)
        headings = [line for line in lines if is_heading(line)]
        if headings and not (separator == " " and max(widths.values(), default=0) > 1):
            widths[separator] = max(map(len, headings))
    if not widths:
        return []
    separator = max(widths, key=widths.__getitem__)
    if separator == " " and len(widths) > 1:  # a lone heading such as "Market price"
        separator = ";"
    separator = separator if widths.get(separator, 1) > 1 else ";"  # in a lone column, a comma is a decimal mark
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        return [_from_rows(str(path), path.stem, enumerate(reader, 1), is_heading, separator)]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check its quotation marks.") from error


def _from_rows(
    where: str, name: str, rows: Iterable[tuple[int, Sequence[Any]]], is_heading: IsHeading, separator: str = ""
) -> Sheet:
    rows = iter(rows)
    top = [(number, _tidy(cells)) for number, cells in itertools.islice(rows, TITLE_ROWS)]
    # A title can mention the price too. The row of headings is the fullest.
    start = max(range(len(top)), key=lambda at: is_heading(top[at][1]) * sum(cell != "" for cell in top[at][1]))
    headings = top[start][1]
    if len(headings) > MAX_COLUMNS:
        raise _too_large(where)
    numbers: list[int] = []
    codes: list[list[int]] = [[] for _ in headings]
    values: list[dict[Any, int]] = [{} for _ in headings]
    for number, cells in itertools.chain(top[start + 1 :], rows):
        cells = _tidy(cells)
        if not cells or cells == headings:
            continue
        if len(cells) > len(headings):
            raise InputError(
                f"{where}, row {number}: it has {len(cells)} cells under {len(headings)} headings. "
                "Name every column, and save decimal commas with semicolons between the cells."
            )
        if len(numbers) == MAX_ROWS:
            raise _too_large(where)
        numbers.append(number)
        for cell, own_codes, own_values in itertools.zip_longest(cells, codes, values, fillvalue=""):
            own_codes.append(own_values.setdefault(cell, len(own_values)))  # type: ignore[union-attr]
    columns = [Column(np.array(own, np.intp), list(seen)) for own, seen in zip(codes, values, strict=True)]
    return Sheet(where, name, [as_text(cell) for cell in headings], columns, np.array(numbers, np.intp), separator)


def _tidy(cells: Sequence[Any]) -> list[Any]:
    tidy = [cell.strip(" \t\n\xa0\u200b\ufeff") if isinstance(cell, str) else cell for cell in cells]
    while tidy and tidy[-1] == "":
        tidy.pop()
    return tidy


def as_text(cell: object) -> str:
    """A spreadsheet keeps the label 7 as the number 7.0."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
