"""Recognises binary files, and reads Parquet files, Stata files and workbooks.

The `_read_*` functions run in the `ReaderProcess`. All have the signature of `Format.read`,
whether or not they need every argument.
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
from market.data.importing.heading_row import TOP_ROWS, sheet_from_rows, sheet_of_headings_only
from market.data.importing.limits import check_size, check_total_cells, check_unpacked_size
from market.data.importing.options import Warn
from market.data.importing.reader_process import Format
from market.data.importing.sheet import Column, IsHeading, Sheet, encode_column

PARQUET_SIGNATURE = b"PAR1"
ZIP_SIGNATURE = b"PK\x03\x04"  # xlsx and ods files are zip archives
OLD_EXCEL_SIGNATURE = b"\xd0\xcf\x11\xe0"


def format_of(path: Path, data: bytes) -> Format | None:
    """Return the file's binary format, or `None` if it may be text."""
    if data.startswith(PARQUET_SIGNATURE):
        return Format("flat Parquet table", _read_parquet, "Write it again")
    # The suffix cannot tell a workbook: z-Tree's .xls files are text.
    if data.startswith((ZIP_SIGNATURE, OLD_EXCEL_SIGNATURE)):
        return Format("workbook", _read_workbook, "Save it again as xlsx or CSV")
    # Older Stata and MATLAB files have no signature.
    suffix = path.suffix.lower()
    if data.startswith(b"<stata_dta>") or suffix == ".dta":
        return Format("Stata file", _read_stata, "Save it again, or export it as CSV")
    if data.startswith(b"MATLAB ") or suffix == ".mat":
        return Format("MATLAB file", matlab.read, "Save it again with save(NAME, '-v7')")
    return None


def _read_parquet(path: Path, data: bytes, is_heading: IsHeading, warn: Warn) -> list[Sheet]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    # Check the sizes that the file declares before anything is unpacked.
    metadata = pq.read_metadata(pa.BufferReader(data))
    check_size(path, metadata.num_rows, metadata.num_columns)
    row_groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    check_unpacked_size(path, sum(group.total_byte_size for group in row_groups))

    # Dictionary-encoded text stays encoded. A long text that every row repeats could otherwise
    # unpack to far more than the declared size.
    encoded_positions = []
    if row_groups:
        for position in range(metadata.num_columns):
            if _is_dictionary_encoded_text(row_groups[0].column(position)):
                encoded_positions.append(position)
    file = pq.ParquetFile(
        pa.BufferReader(data), metadata=metadata, read_dictionary=encoded_positions
    )

    # Read one name at a time, to spare memory. Several columns can share a name.
    headings = []
    columns = []
    for name in dict.fromkeys(file.schema_arrow.names):
        table = file.read([name], use_threads=False)
        headings += table.column_names
        columns += [encode_column(column.to_pandas()) for column in table.columns]
    if any(column.codes.size != metadata.num_rows for column in columns):
        raise ValueError("it does not have the number of rows that it declares")
    return [Sheet(str(path), path.stem, headings, columns, np.arange(1, metadata.num_rows + 1))]


def _is_dictionary_encoded_text(chunk: Any) -> bool:
    if any(encoding.startswith("DELTA") for encoding in chunk.encodings):
        return False
    return bool(chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page)


def _read_stata(path: Path, data: bytes, is_heading: IsHeading, warn: Warn) -> list[Sheet]:
    """Read a Stata file. A value with a label, as a treatment often has, is read as the label."""
    from pandas.io.stata import StataReader

    # The labels are applied here, since pandas refuses a file in which two values share one.
    with StataReader(io.BytesIO(data), convert_dates=False, convert_categoricals=False) as reader:
        frame = reader.read()  # type: ignore[attr-defined]
        label_sets = reader.value_labels()
        # pandas has no public way to say which set of labels a column has.
        label_set_names = reader._lbllist  # type: ignore[attr-defined]
    check_size(path, *frame.shape)

    columns = []
    for (_, cells), label_set_name in zip(frame.items(), label_set_names, strict=True):
        column = encode_column(np.asarray(cells))
        columns.append(_with_value_labels(column, label_sets.get(label_set_name, {})))
    headings = [str(name) for name in frame.columns]
    return [Sheet(str(path), path.stem, headings, columns, np.arange(1, len(frame) + 1))]


def _with_value_labels(column: Column, labels: Mapping[Any, str]) -> Column:
    """Return the column with each labelled value replaced by its label.

    Values that share a label stay apart, as `other (1)` and `other (2)`.
    """
    label_by_value = {value: labels[value].strip() for value in column.values if labels.get(value)}
    if not label_by_value:
        return column
    label_counts = Counter(label_by_value.values())
    new_values = []
    for value in column.values:
        label = label_by_value.get(value)
        if label is None:
            new_values.append(value)
        elif label_counts[label] == 1:
            new_values.append(label)
        else:
            new_values.append(f"{label} ({value:g})")
    return encode_column(np.array(new_values, object)[column.codes])


def _read_workbook(path: Path, data: bytes, is_heading: IsHeading, warn: Warn) -> list[Sheet]:
    """Read an Excel or ODS workbook. Of a sheet without the wanted column, keep the headings."""
    from python_calamine import CalamineWorkbook

    if data.startswith(ZIP_SIGNATURE):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_unpacked_size(path, sum(part.file_size for part in archive.infolist()))
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))

    ztree_sheets: list[Sheet] = []
    tables: list[Sheet] = []
    unwanted_sheets: list[Sheet] = []
    for name in book.sheet_names:
        where = f"{path}, sheet {name}"
        # The empty rows at the top are kept, so that the row numbers are the spreadsheet's.
        rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        top_rows = rows[:TOP_ROWS]
        if any(ztree.is_heading(cells) for cells in top_rows):
            ztree_sheets += ztree.read(where, enumerate(rows, 1), "", warn)
        elif any(is_heading(cells) for cells in top_rows):
            tables.append(sheet_from_rows(where, name, enumerate(rows, 1), is_heading))
        else:
            unwanted_sheets.append(sheet_of_headings_only(where, top_rows))
        check_total_cells(path, sum(sheet.cell_count for sheet in ztree_sheets + tables))

    if len(tables) == 1:  # the file's name says more than "Sheet1"
        tables = [replace(tables[0], name=path.stem)]
    return ztree_sheets + tables + unwanted_sheets
