"""Reads a CSV or Stata file row by row, with every cell as text."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

Row = dict[str, str]

ROWS_AT_ONCE = 10_000
MAX_CELL_CHARS = 64_000_000


def csv_rows(path: Path) -> Iterator[Row]:
    """Raises `ValueError` or `csv.Error` if the file is not a table with distinct headings."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = csv.reader(file)
        headings = next(lines, [])
        if len(set(headings)) < len(headings):
            raise ValueError("two columns have the same heading")
        for cells in lines:
            if len(cells) != len(headings):
                raise ValueError(f"line {lines.line_num} has {len(cells)} of {len(headings)} cells")
            yield dict(zip(headings, cells, strict=True))


def stata_rows(path: Path) -> Iterator[Row]:
    """Raises `ValueError` if the file is not one of Stata's."""
    try:
        with pd.read_stata(path, chunksize=ROWS_AT_ONCE, compression=None) as chunks:
            for chunk in chunks:
                for record in chunk.to_dict("records"):
                    yield {str(column): _as_text(value) for column, value in record.items()}
    # In a damaged file, pandas can fail in any way.
    except Exception as error:
        raise ValueError("it is not a Stata file, or is damaged") from error


def _as_text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return ""
    return repr(value)
