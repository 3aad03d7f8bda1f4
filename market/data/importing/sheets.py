"""Files and DataFrames to sheets."""

import csv
import io
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from backends.decoding import decode
from market.data.importing import binary, otree, ztree
from market.data.importing.cells import (
    MAX_BYTES,
    TITLE_ROWS,
    IsHeading,
    NumberedRows,
    Sheet,
    check_size,
    column_of,
    from_rows,
    headings_alone,
    looks_like_headings,
)
from market.data.importing.headings import listed
from market.data.importing.options import Frame, Source, Warn
from market.data.importing.reader_process import ReaderProcess
from market.errors import InputError, StrayFile
from market.files import read_bytes

SEPARATORS = ",;\t| "
CODE_FENCE = "```"
"""It comes along with a table that was copied from a chat."""


class MissingColumn(StrayFile):
    """No sheet of the file has the column that was sought."""

    def __init__(self, path: Source, wanted: str, headings: Sequence[str]) -> None:
        instead = f". Its headings are {listed(headings)}" if headings else ""
        super().__init__(path, f"has no row of headings with {wanted}{instead}")
        self.headings = headings


def read_sheets(
    path: Source,
    is_heading: IsHeading,
    wanted: str,
    warn: Warn,
    encoding: str | None,
    reader: ReaderProcess,
) -> list[Sheet]:
    """The sheets that have the column for which `is_heading` looks. `wanted` names it."""
    if isinstance(path, Frame):
        written = [_frame(path)]
    else:
        data = read_bytes(path, MAX_BYTES)
        if kind := binary.format_of(path, data):
            written = reader.read(kind, path, data, is_heading, warn)
        else:
            written = _delimited(path, _text(path, data, encoding), is_heading, warn)
    every_sheet = [long for sheet in written for long in otree.in_long_form(sheet)]
    sheets = [
        sheet for sheet in every_sheet if "price" in sheet.roles or is_heading(sheet.headings)
    ]
    if not sheets:
        headings = dict.fromkeys(heading for sheet in every_sheet for heading in sheet.headings)
        raise MissingColumn(path, wanted, list(filter(None, headings)))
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
    with ReaderProcess() as reader:
        first, *others = read_sheets(path, is_heading, wanted, warn, encoding, reader)
    if others:
        raise InputError(
            f"{path} has several sheets with {wanted}. Save the one that you mean as a file of "
            "its own."
        )
    return first


def _text(path: Path, data: bytes, encoding: str | None) -> str:
    try:
        text = decode(data, encoding)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not in the encoding {encoding}. Name another, or leave --encoding out."
        ) from error
    if text is None or "\x00" in text:
        raise StrayFile(
            path,
            "is not a run file, or a CSV, Parquet, Excel, Stata or MATLAB file. If it is text, "
            "save it as UTF-8 without NUL characters, or name its encoding with --encoding",
        )
    if not text.strip():
        raise StrayFile(path, "is empty. Check that it is the right file")
    return text


def _frame(source: Frame) -> Sheet:
    """The levels of its index count as columns, if they have names of their own."""
    frame = source.table
    check_size(str(source), *frame.shape)
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    columns = [column_of(np.asarray(cells)) for _, cells in frame.items()]
    headings = list(map(str, frame.columns))
    return Sheet(str(source), source.stem, headings, columns, np.arange(1, len(frame) + 1))


def _delimited(path: Path, text: str, is_heading: IsHeading, warn: Warn) -> list[Sheet]:
    csv.field_size_limit(MAX_BYTES)
    top = text[:1_000_000].split("\n")[:TITLE_ROWS]
    if separator := _separator(top, ztree.is_heading):
        return ztree.read(str(path), _rows(path, text, separator), separator, warn)
    if separator := _separator(top, is_heading):
        rows = _rows(path, text, separator)
        return [from_rows(str(path), path.stem, rows, is_heading, separator)]
    separator = _separator(top, looks_like_headings) or ","
    return [headings_alone(str(path), (_cells(line, separator) for line in top))]


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _separator(top: list[str], is_heading: IsHeading) -> str | None:
    """The one that cuts the row of headings into the most cells."""
    widths: dict[str, int] = {}
    for separator in SEPARATORS:
        lines = (_cells(line, separator) for line in top)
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
            if not "".join(cells[:1]).startswith(CODE_FENCE):
                yield number, cells
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: {error}. Check its quotation marks."
        ) from error
