"""Finds the row of headings among a table's first rows, and builds a `Sheet` under it."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from market.data.importing.limits import check_size
from market.data.importing.sheet import (
    Column,
    IsHeading,
    NumberedRows,
    Sheet,
    as_text,
    clean_row,
    compact_codes,
    encode_column,
)
from market.errors import InputError

# Titles and blank rows may come first, so the headings are looked for in this many rows.
TOP_ROWS = 50
# A cell that is no heading: a fraction, a date, or a row that was split at the wrong separator.
DATA_CELL = re.compile(r"^[0-9]+[^0-9]|[;\t]")


def sheet_from_rows(
    where: str, name: str, rows: NumberedRows, is_heading: IsHeading, separator: str = ""
) -> Sheet:
    """Build a sheet from the rows below the headings, skipping blank rows and repeated headings."""
    rows = iter(rows)
    top_rows = [(number, clean_row(cells)) for number, cells in itertools.islice(rows, TOP_ROWS)]
    # A title can mention the price too, so of the rows that could be the headings, the fullest is.
    fullness = [_filled_count(cells) if is_heading(cells) else 0 for _, cells in top_rows]
    heading_index = fullness.index(max(fullness))
    _, headings = top_rows[heading_index]

    # The columns are encoded as the rows go by, so that a large file is never held as cells.
    row_numbers: list[int] = []
    column_codes: list[list[int]] = [[] for _ in headings]
    codebooks: list[dict[Any, int]] = [{} for _ in headings]
    for number, raw_cells in itertools.chain(top_rows[heading_index + 1 :], rows):
        cells = clean_row(raw_cells)
        if not cells or cells == headings:
            continue
        if len(cells) > len(headings):
            raise InputError(
                f"{where}, row {number}: it has {len(cells)} cells under {len(headings)} headings. "
                "Name every column. If the numbers have decimal commas, put semicolons between "
                "the cells."
            )
        row_numbers.append(number)
        check_size(where, len(row_numbers), len(headings))
        cells += [""] * (len(headings) - len(cells))
        for cell, codes, codebook in zip(cells, column_codes, codebooks, strict=True):
            codes.append(codebook.setdefault(cell, len(codebook)))

    columns = []
    for codes, codebook in zip(column_codes, codebooks, strict=True):
        columns.append(Column(compact_codes(codes, len(codebook)), list(codebook)))
    heading_texts = [as_text(cell) for cell in headings]
    return Sheet(where, name, heading_texts, columns, np.array(row_numbers, np.intp), separator)


def sheet_of_headings_only(where: str, top_rows: Iterable[Sequence[object]]) -> Sheet:
    """Build a sheet with no rows, under the likeliest headings.

    It stands for a table that lacks the wanted column, so that a message can list what it has.
    """
    candidates = [clean_row(cells) for cells in top_rows if looks_like_headings(cells)]
    fullest = max(candidates, key=_filled_count, default=[])
    headings = [as_text(cell) for cell in fullest]
    empty_column = encode_column(np.zeros(0))
    return Sheet(where, "", headings, [empty_column] * len(headings), np.zeros(0, np.intp))


def looks_like_headings(cells: Sequence[object]) -> bool:
    """Return whether a row starts with a word, and has only words and whole numbers.

    Whole numbers are allowed because participants' columns are often headed 1, 2, 3.
    """
    texts = [as_text(cell) for cell in clean_row(cells) if cell != ""]
    if not texts or texts[0].isdecimal():
        return False
    return not any(DATA_CELL.search(text) for text in texts)


def _filled_count(cells: Sequence[object]) -> int:
    return len(cells) - cells.count("")
