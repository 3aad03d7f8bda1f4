"""Writes tables of data as CSV, and copies such a file into Stata's format."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Final, Protocol

import pandas as pd

from market.data.columns import Column
from market.text import spreadsheet_safe

STATA_FORMAT: Final = 118
"""That of Stata 14 and later, which is the first with Unicode."""
STATA_DATE = datetime(2000, 1, 1)
"""A fixed date in the file's header, so that the same data give the same bytes."""
MAX_STATA_LABEL_LENGTH = 80
MAX_FIXED_WIDTH_BYTES = 160
"""A column with a longer text is stored as a strL. Otherwise every row would take that room."""


class WriteRow(Protocol):
    def __call__(self, row: Iterable[object], /) -> None: ...


@contextmanager
def csv_file(path: Path, headings: Iterable[str]) -> Iterator[WriteRow]:
    """Open a CSV file, and yield a function that writes a row. Text stays text in a spreadsheet."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")

        def write_row(row: Iterable[object]) -> None:
            writer.writerow([_cell(value) for value in row])

        write_row(headings)
        yield write_row


def write_csv(path: Path, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with csv_file(path, headings) as write_row:
        for row in rows:
            write_row(row)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return spreadsheet_safe(value) if value else value
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def copy_to_stata(csv_path: Path, columns: Mapping[str, Column], title: str) -> None:
    """Write a `.dta` file beside a CSV file. It is made from that file, so the two are equal."""
    texts = [name for name, column in columns.items() if column.kind == "text"]
    numbers = [name for name in columns if name not in texts]
    blanks = {name: [""] for name in numbers}
    frame = pd.read_csv(csv_path, dtype=object, keep_default_na=False, na_values=blanks)
    for name in numbers:
        # Converted here, since the reader of some versions of pandas can be off in the last digit.
        frame[name] = frame[name].astype(float)
    long_texts = []
    for name in texts:
        widths = [len(text.encode()) for text in frame[name].unique()]
        if max(widths, default=0) > MAX_FIXED_WIDTH_BYTES:
            long_texts.append(name)

    frame.to_stata(
        csv_path.with_suffix(".dta"),
        version=STATA_FORMAT,
        write_index=False,
        time_stamp=STATA_DATE,
        data_label=title,
        variable_labels={name: _stata_label(column) for name, column in columns.items()},
        convert_strl=long_texts,
    )


def _stata_label(column: Column) -> str:
    first_sentence = re.split(r"(?<=\.) ", column.description)[0]
    return first_sentence[:MAX_STATA_LABEL_LENGTH]
