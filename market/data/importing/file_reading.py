"""Reads a file of any supported format, or a DataFrame, into sheets."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from market.data.importing import binary, delimited, otree
from market.data.importing.headings import list_headings
from market.data.importing.limits import MAX_BYTES, check_size
from market.data.importing.options import NamedDataFrame, Source, Warn
from market.data.importing.reader_process import ReaderProcess
from market.data.importing.sheet import IsHeading, Sheet, encode_column
from market.errors import InputError, StrayFile
from market.files import read_bytes


class MissingColumn(StrayFile):
    """No sheet of the file has the wanted column. `headings` are those that it does have.

    Like any `StrayFile`, such a file is skipped if it was only found in a folder of other files.
    """

    def __init__(self, path: Source, wanted: str, headings: Sequence[str]) -> None:
        cause = f"has no row of headings with {wanted}"
        if headings:
            cause += f". Its headings are {list_headings(headings)}"
        super().__init__(path, cause)
        self.headings = headings


def read_sheets(
    path: Source,
    is_heading: IsHeading,
    wanted: str,
    warn: Warn,
    encoding: str | None,
    reader: ReaderProcess,
) -> list[Sheet]:
    """Return the sheets of a file or DataFrame that have the wanted column.

    `is_heading` is given a row of cells, and says whether it is a row of headings with that column.
    `wanted` names the column for the user, as in "a price column". Raises `MissingColumn` if no
    sheet has it.
    """
    all_sheets = []
    for sheet in _read_any_format(path, is_heading, warn, encoding, reader):
        all_sheets += otree.to_long_form(sheet)

    sheets = []
    for sheet in all_sheets:
        # A MATLAB matrix has no headings. Its reader notes in `roles` which column is the price.
        if "price" not in sheet.roles and not is_heading(sheet.headings):
            continue
        if not sheet.rows.size:
            raise InputError(
                f"{sheet.where} has headings but no rows. Check that it is the right file."
            )
        sheets.append(sheet)
    if not sheets:
        headings = []
        for sheet in all_sheets:
            headings += [heading for heading in sheet.headings if heading]
        raise MissingColumn(path, wanted, list(dict.fromkeys(headings)))
    return sheets


def read_one_sheet(
    path: Path,
    is_heading: IsHeading,
    wanted: str,
    warn: Warn = warnings.warn,
    encoding: str | None = None,
) -> Sheet:
    """Return the file's only sheet whose headings pass `is_heading`. See `read_sheets`."""
    with ReaderProcess() as reader:
        sheets = read_sheets(path, is_heading, wanted, warn, encoding, reader)
    if len(sheets) > 1:
        raise InputError(
            f"{path} has several sheets with {wanted}. Save the one that you mean as a file of "
            "its own."
        )
    return sheets[0]


def _read_any_format(
    path: Source, is_heading: IsHeading, warn: Warn, encoding: str | None, reader: ReaderProcess
) -> list[Sheet]:
    if isinstance(path, NamedDataFrame):
        return [_sheet_of_frame(path)]
    data = read_bytes(path, MAX_BYTES)
    file_format = binary.format_of(path, data)
    if file_format:
        return reader.read(file_format, path, data, is_heading, warn)
    return delimited.read(path, data, encoding, is_heading, warn)


def _sheet_of_frame(source: NamedDataFrame) -> Sheet:
    """Return a DataFrame as a sheet. The named levels of its index count as columns."""
    frame = source.table
    check_size(str(source), *frame.shape)
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    columns = [encode_column(np.asarray(cells)) for _, cells in frame.items()]
    headings = [str(name) for name in frame.columns]
    return Sheet(str(source), source.stem, headings, columns, np.arange(1, len(frame) + 1))
