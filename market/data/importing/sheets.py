"""Files to sheets, by the library that reads each kind."""

import csv
import io
import struct
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from backends.decoding import decode
from market.data.importing import matlab, otree, ztree
from market.data.importing.cells import (
    MAX_BYTES,
    TITLE_ROWS,
    IsHeading,
    NumberedRows,
    Sheet,
    check_size,
    column_of,
    from_rows,
)
from market.data.importing.options import Frame, Source, Warn
from market.errors import InputError, StrayFile
from market.files import read_bytes, with_unix_line_endings

SEPARATORS = ",;\t| "


def read_sheets(
    path: Source, is_heading: IsHeading, wanted: str, warn: Warn, encoding: str | None = None
) -> list[Sheet]:
    """The sheets that have the column for which `is_heading` looks. `wanted` names it."""
    sheets = (
        [_frame(path, path.table)]
        if isinstance(path, Frame)
        else _file(path, is_heading, warn, encoding)
    )
    sheets = [long for sheet in sheets for long in otree.in_long_form(sheet)]
    sheets = [sheet for sheet in sheets if "price" in sheet.roles or is_heading(sheet.headings)]
    if not sheets:
        raise StrayFile(path, f"has no row of headings with {wanted}")
    for sheet in sheets:
        if not sheet.rows.size:
            raise InputError(
                f"{sheet.where} has headings but no rows. Check that it is the right file."
            )
    return sheets


def read_one_sheet(
    path: Path,
    is_heading: IsHeading,
    wanted: str,
    warn: Warn = warnings.warn,
    encoding: str | None = None,
) -> Sheet:
    first, *others = read_sheets(path, is_heading, wanted, warn, encoding)
    if others:
        raise InputError(
            f"{path} has several sheets with {wanted}. Save the one that you mean as a file of "
            "its own."
        )
    return first


def _file(path: Path, is_heading: IsHeading, warn: Warn, encoding: str | None) -> list[Sheet]:
    data = read_bytes(path, MAX_BYTES)
    suffix = path.suffix.lower()
    if data.startswith(b"PAR1"):
        return [_parquet(path, data)]
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(path, data, is_heading, warn)
    if data.startswith(b"<stata_dta>") or suffix == ".dta":
        return [_stata(path, data)]
    if data.startswith(b"MATLAB ") or suffix == ".mat":
        return matlab.read(path, data, warn)
    return _delimited(path, _text(path, data, encoding), is_heading, warn)


def _text(path: Path, data: bytes, encoding: str | None) -> str:
    try:
        text = data.decode(encoding) if encoding else decode(data)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not in the encoding {encoding}. Name another, or leave --encoding out."
        ) from error
    if text is None or "\x00" in text:
        raise StrayFile(
            path,
            "is not a run file, or a CSV, Parquet, Excel, Stata or MATLAB file. If it is text, "
            "save it as UTF-8, or name its encoding with --encoding",
        )
    return with_unix_line_endings(text)


def _frame(source: Source, frame: pd.DataFrame) -> Sheet:
    """The levels of its index count as columns, if they have names of their own."""
    check_size(str(source), *frame.shape)
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    columns = [column_of(np.asarray(cells)) for _, cells in frame.items()]
    headings = list(map(str, frame.columns))
    return Sheet(str(source), source.stem, headings, columns, np.arange(1, len(frame) + 1))


def _parquet(path: Path, data: bytes) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_size(path, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
        columns = [column_of(column.to_pandas()) for column in table.columns]
    except (pa.ArrowException, OSError, TypeError) as error:
        raise InputError(
            f"{path} is not readable as a flat Parquet table: {error}. Write it again."
        ) from error
    return Sheet(
        str(path), path.stem, table.column_names, columns, np.arange(1, table.num_rows + 1)
    )


def _stata(path: Path, data: bytes) -> Sheet:
    """A value that has a label, as a treatment's often has, is read as the label."""
    try:
        with warnings.catch_warnings(
            action="ignore", category=pd.errors.CategoricalConversionWarning
        ):
            frame = pd.read_stata(io.BytesIO(data), convert_dates=False, order_categoricals=False)
    except (ValueError, struct.error, LookupError, OverflowError, MemoryError, TypeError) as error:
        cause = str(error).strip()[:200]
        raise InputError(
            f"{path} is not a readable Stata file: {cause}. Save it again, or export it as CSV."
        ) from error
    return _frame(path, frame)


def _workbook(path: Path, data: bytes, is_heading: IsHeading, warn: Warn) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
                    raise InputError(
                        f"{path}, unpacked, is over the limit of {MAX_BYTES / 1e6:g} MB. Split it."
                    )
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        grids = {
            name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a readable workbook: {error}. Save it again as xlsx or CSV."
        ) from error
    sheets = []
    for name in [
        name for name, grid in grids.items() if any(map(ztree.is_heading, grid[:TITLE_ROWS]))
    ]:
        sheets += ztree.read(f"{path}, sheet {name}", enumerate(grids.pop(name), 1), "", warn)
    grids = {name: grid for name, grid in grids.items() if any(map(is_heading, grid[:TITLE_ROWS]))}
    return sheets + [
        from_rows(
            f"{path}, sheet {name}",
            name if len(grids) > 1 else path.stem,
            enumerate(grid, 1),
            is_heading,
        )
        for name, grid in grids.items()
    ]


def _delimited(path: Path, text: str, is_heading: IsHeading, warn: Warn) -> list[Sheet]:
    csv.field_size_limit(MAX_BYTES)
    top = text[:1_000_000].split("\n")[:TITLE_ROWS]
    if separator := _separator(top, ztree.is_heading):
        return ztree.read(str(path), _rows(path, text, separator), separator, warn)
    if separator := _separator(top, is_heading):
        rows = _rows(path, text, separator)
        return [from_rows(str(path), path.stem, rows, is_heading, separator)]
    return []


def _separator(top: list[str], is_heading: IsHeading) -> str | None:
    """The one that cuts the row of headings into the most cells."""
    widths: dict[str, int] = {}
    for separator in SEPARATORS:
        lines = (
            next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in top
        )
        headings = [line for line in lines if is_heading(line)]
        if headings and not (separator == " " and max(widths.values(), default=0) > 1):
            widths[separator] = max(map(len, headings))
    if not widths:
        return None
    separator = max(widths, key=widths.__getitem__)
    if separator == " " and len(widths) > 1:  # a lone heading such as "Market price"
        return ";"
    # In a lone column, a comma is a decimal mark.
    return separator if widths[separator] > 1 else ";"


def _rows(path: Path, text: str, separator: str) -> NumberedRows:
    reader: Iterator[list[str]] = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: {error}. Check its quotation marks."
        ) from error
