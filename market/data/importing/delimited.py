"""Reads CSV and other delimited text, and detects its separator."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from backends.decoding import decode
from market.data.importing import ztree
from market.data.importing.heading_row import (
    TOP_ROWS,
    looks_like_headings,
    sheet_from_rows,
    sheet_of_headings_only,
)
from market.data.importing.limits import MAX_BYTES
from market.data.importing.options import Warn
from market.data.importing.sheet import IsHeading, NumberedRows, Sheet
from market.errors import InputError, StrayFile

SEPARATORS = ",;\t| "
# The separator and the headings are looked for in this many characters at most.
MAX_TOP_CHARACTERS = 1_000_000
# A table that was copied from a chat comes between two such lines.
CODE_FENCE = "```"


def read(
    path: Path, data: bytes, encoding: str | None, is_heading: IsHeading, warn: Warn
) -> list[Sheet]:
    """Return the sheets of a text file. Only z-Tree's files can have more than one."""
    text = _decode(path, data, encoding)
    csv.field_size_limit(MAX_BYTES)
    top_lines = text[:MAX_TOP_CHARACTERS].split("\n")[:TOP_ROWS]

    separator = _detect_separator(top_lines, ztree.is_heading)
    if separator:
        return ztree.read(str(path), _numbered_rows(path, text, separator), separator, warn)

    separator = _detect_separator(top_lines, is_heading)
    if separator:
        rows = _numbered_rows(path, text, separator)
        return [sheet_from_rows(str(path), path.stem, rows, is_heading, separator)]

    # The wanted column is not there. Find the file's headings, so that the message can list them.
    separator = _detect_separator(top_lines, looks_like_headings) or ","
    return [sheet_of_headings_only(str(path), _split_lines(top_lines, separator))]


def _decode(path: Path, data: bytes, encoding: str | None) -> str:
    try:
        text = decode(data, encoding)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not in the encoding {encoding}. Name another, or leave --encoding out."
        ) from error
    if text is None or "\x00" in text:
        raise StrayFile(
            path,
            "is not a run file, or a CSV, Parquet, Excel, Stata or MATLAB file",
            "If it is text, save it as UTF-8 without NUL characters, or name its encoding with "
            "--encoding.",
        )
    if not text.strip():
        raise StrayFile(path, "is empty", "Check that it is the right file.")
    return text


def _detect_separator(top_lines: list[str], is_heading: IsHeading) -> str | None:
    """Return the separator that splits the row of headings into the most cells.

    Return `None` if no separator gives a row that passes `is_heading`.
    """
    widths: dict[str, int] = {}
    for separator in SEPARATORS:
        heading_rows = [cells for cells in _split_lines(top_lines, separator) if is_heading(cells)]
        if heading_rows:
            widths[separator] = max(len(cells) for cells in heading_rows)
    if not widths:
        return None

    # A heading such as "Market price" has a space in it, so that is the separator only if no other
    # gives headings at all.
    if len(widths) > 1:
        widths.pop(" ", None)
    best_separator = max(widths, key=lambda separator: widths[separator])
    if widths[best_separator] == 1:
        # The file has a single column, so its commas are decimal marks and must not split it.
        return ";"
    return best_separator


def _split_lines(lines: list[str], separator: str) -> Iterator[list[str]]:
    # Each line is parsed alone, so that a stray quotation mark in a title swallows no others.
    for line in lines:
        yield from csv.reader([line], delimiter=separator, skipinitialspace=True)


def _numbered_rows(path: Path, text: str, separator: str) -> NumberedRows:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if cells and cells[0].startswith(CODE_FENCE):
                continue
            yield number, cells
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: {error}. Check its quotation marks."
        ) from error
