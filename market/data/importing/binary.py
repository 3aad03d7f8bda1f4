"""Parquet, Stata and workbook files, by the library that reads each kind.

These functions run in the `ReaderProcess`.
"""

import io
import zipfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from market.data.importing import matlab, ztree
from market.data.importing.cells import (
    MAX_BYTES,
    TITLE_ROWS,
    Column,
    IsHeading,
    Sheet,
    check_size,
    check_total_size,
    column_of,
    from_rows,
    headings_alone,
)
from market.data.importing.options import Warn
from market.data.importing.reader_process import Format
from market.errors import InputError

ZIP_SIGNATURE = b"PK\x03\x04"
OLD_EXCEL_SIGNATURE = b"\xd0\xcf\x11\xe0"


def format_of(path: Path, data: bytes) -> Format | None:
    """`None` for what may be text."""
    suffix = path.suffix.lower()
    if data.startswith(b"PAR1"):
        return Format("flat Parquet table", _read_parquet, "Write it again")
    if data.startswith((ZIP_SIGNATURE, OLD_EXCEL_SIGNATURE)):
        return Format("workbook", _read_workbook, "Save it again as xlsx or CSV")
    if data.startswith(b"<stata_dta>") or suffix == ".dta":
        return Format("Stata file", _read_stata, "Save it again, or export it as CSV")
    if data.startswith(b"MATLAB ") or suffix == ".mat":
        return Format("MATLAB file", matlab.read, "Save it again with save(NAME, '-v7')")
    return None


def _check_unpacked_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path}, unpacked, is over the limit of {MAX_BYTES / 1e6:g} MB. Split it."
        )


def _read_parquet(path: Path, data: bytes, is_heading: IsHeading, warn: Warn) -> list[Sheet]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(pa.BufferReader(data))
    check_size(path, metadata.num_rows, metadata.num_columns)
    row_groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    _check_unpacked_size(path, sum(group.total_byte_size for group in row_groups))
    # Text that the file holds once, however many rows repeat it, is read once too.
    repeated_text = [
        index
        for index in range(metadata.num_columns)
        if row_groups and _is_text_with_a_dictionary(row_groups[0].column(index))
    ]
    file = pq.ParquetFile(pa.BufferReader(data), metadata=metadata, read_dictionary=repeated_text)
    headings = []
    columns = []
    for name in dict.fromkeys(file.schema_arrow.names):  # one at a time, to spare memory
        table = file.read([name], use_threads=False)
        headings += table.column_names
        columns += [column_of(column.to_pandas()) for column in table.columns]
    if any(column.codes.size != metadata.num_rows for column in columns):
        raise ValueError("it does not have the number of rows that it declares")
    return [Sheet(str(path), path.stem, headings, columns, np.arange(1, metadata.num_rows + 1))]


def _is_text_with_a_dictionary(chunk: Any) -> bool:
    is_delta_encoded = any(encoding.startswith("DELTA") for encoding in chunk.encodings)
    return (
        chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page and not is_delta_encoded
    )


def _read_stata(path: Path, data: bytes, is_heading: IsHeading, warn: Warn) -> list[Sheet]:
    """A value that has a label, as a treatment's often has, is read as the label."""
    from pandas.io.stata import StataReader

    with StataReader(io.BytesIO(data), convert_dates=False, convert_categoricals=False) as reader:
        frame = reader.read()  # type: ignore[attr-defined]
        label_sets = reader.value_labels()
        # pandas has no public way to say which set of labels a column has.
        label_set_names = reader._lbllist  # type: ignore[attr-defined]
    check_size(path, *frame.shape)
    columns = [
        _with_value_labels(column_of(np.asarray(cells)), label_sets.get(name, {}))
        for (_, cells), name in zip(frame.items(), label_set_names, strict=True)
    ]
    headings = list(map(str, frame.columns))
    return [Sheet(str(path), path.stem, headings, columns, np.arange(1, len(frame) + 1))]


def _with_value_labels(column: Column, labels: Mapping[Any, str]) -> Column:
    """Values that share a label stay apart, as `other (1)` and `other (2)`."""
    used = {value: labels[value].strip() for value in column.values if labels.get(value)}
    if not used:
        return column
    uses = Counter(used.values())
    names = {
        value: label if uses[label] == 1 else f"{label} ({value:g})"
        for value, label in used.items()
    }
    renamed = np.array([names.get(value, value) for value in column.values], object)
    return column_of(renamed[column.codes])


def _read_workbook(path: Path, data: bytes, is_heading: IsHeading, warn: Warn) -> list[Sheet]:
    from python_calamine import CalamineWorkbook

    if data.startswith(ZIP_SIGNATURE):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_unpacked_size(path, sum(part.file_size for part in archive.infolist()))
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sessions: list[Sheet] = []
    tables: list[Sheet] = []
    others: list[Sheet] = []
    for name in book.sheet_names:
        where = f"{path}, sheet {name}"
        grid = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        top = grid[:TITLE_ROWS]
        if any(map(ztree.is_heading, top)):
            sessions += ztree.read(where, enumerate(grid, 1), "", warn)
        elif any(map(is_heading, top)):
            tables.append(from_rows(where, name, enumerate(grid, 1), is_heading))
        else:
            others.append(headings_alone(where, top))
        check_total_size(path, sum(sheet.cell_count for sheet in sessions + tables))
    if len(tables) == 1:
        tables = [replace(tables[0], name=path.stem)]
    return sessions + tables + others
