"""Reads z-Tree's session files.

Such a file interleaves several tables. Each row starts with the session, the number of the
treatment and the name of its table, and each table has its own rows of headings:

    250101_0900  1  globals   Period  Price
    250101_0900  1  globals   1       52.38
    250101_0900  1  subjects  Period  Subject  Group  Forecast
    250101_0900  1  subjects  1       1        1      50
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from market.data.importing.limits import check_size
from market.data.importing.options import Warn
from market.data.importing.sheet import NumberedRows, Sheet, as_text, clean_row, encode_column
from market.errors import InputError
from market.text import counted

TABLES = ("subjects", "globals", "summary")
PREFIX_CELLS = 3  # the session, the treatment and the table
SESSION_HEADING = "session"
TREATMENT_HEADING = "treatment_number"
PRACTICE_PERIOD = re.compile(r"0|-\d+")


class _Treatment(NamedTuple):
    session: str
    number: str


class _Record(NamedTuple):
    """One row of one of the file's tables."""

    row_number: int
    treatment: _Treatment
    table: str
    fields: dict[str, Any]

    @property
    def period(self) -> str:
        return as_text(self.fields["Period"])


def is_heading(cells: Sequence[object]) -> bool:
    """Return whether the cells are the row of headings of one of z-Tree's `TABLES`."""
    if len(cells) <= PREFIX_CELLS:
        return False
    table = str(cells[2]).strip().lower()
    first_heading = str(cells[3]).strip().lower()
    return table in TABLES and first_heading == "period"


def read(where: str, rows: NumberedRows, separator: str, warn: Warn) -> list[Sheet]:
    """Return a sheet for each treatment: `subjects`, with each period's `globals` and `summary`."""
    subjects_by_treatment: dict[_Treatment, list[_Record]] = defaultdict(list)
    period_tables: dict[tuple[_Treatment, str], dict[str, _Record]] = defaultdict(dict)
    for record in _records(where, rows):
        if record.table == "subjects":
            subjects_by_treatment[record.treatment].append(record)
        else:
            period_tables[record.treatment, record.period][record.table] = record

    sheets = []
    for treatment, subjects in subjects_by_treatment.items():
        kept = [record for record in subjects if not PRACTICE_PERIOD.fullmatch(record.period)]
        if len(kept) < len(subjects):
            practice_rows = counted(len(subjects) - len(kept), "row")
            warn(
                f"{where}, treatment {treatment.number}: left out {practice_rows} of practice "
                "periods, numbered 0 or less."
            )
        for subject in kept:
            for period_record in period_tables[treatment, subject.period].values():
                _add_fields(subject, period_record)
        if kept:
            sheets.append(_sheet_of(where, treatment, kept, separator))
    return sheets


def _records(where: str, rows: NumberedRows) -> Iterator[_Record]:
    """Yield the data rows of `TABLES`, each under the latest headings of its own table."""
    headings_by_table: dict[tuple[_Treatment, str], list[str]] = {}
    for row_number, raw_cells in rows:
        cells = clean_row(raw_cells)
        if len(cells) <= PREFIX_CELLS:
            continue
        table = as_text(cells[2]).lower()
        if table not in TABLES:
            continue
        treatment = _Treatment(session=as_text(cells[0]), number=as_text(cells[1]))
        values = cells[PREFIX_CELLS:]
        if is_heading(cells):
            # The first heading is the period, in whatever case it was saved.
            headings_by_table[treatment, table] = ["Period", *map(as_text, values[1:])]
            continue

        headings = headings_by_table.get((treatment, table), [])
        if len(values) > len(headings):
            raise InputError(
                f"{where}, row {row_number}: it has more cells than its table has headings. Use "
                "the file as z-Tree wrote it."
            )
        fields = dict(zip(headings, values, strict=False))
        if table == "subjects":  # put back the empty cells that `clean_row` took from the end
            fields = dict.fromkeys(headings, "") | fields
        yield _Record(row_number, treatment, table, fields)


def _add_fields(subject: _Record, period_record: _Record) -> None:
    """Copy the fields of a `globals` or `summary` row into a subject's row.

    If the subject already has a field `Price`, the new one is called `globals.Price`.
    """
    for name, value in period_record.fields.items():
        if name == "Period":
            continue
        if name in subject.fields:
            subject.fields[f"{period_record.table}.{name}"] = value
        else:
            subject.fields[name] = value


def _sheet_of(where: str, treatment: _Treatment, records: list[_Record], separator: str) -> Sheet:
    field_names: dict[str, None] = {}  # a set that keeps its order
    for record in records:
        field_names.update(dict.fromkeys(record.fields))
    check_size(where, len(records), len(field_names))

    cells_by_column = [[treatment.session] * len(records), [treatment.number] * len(records)]
    for name in field_names:
        cells_by_column.append([record.fields.get(name, "") for record in records])

    # A run is one of z-Tree's groups, in one treatment of one session.
    group_headings = [name for name in field_names if name.lower() == "group"]
    run_headings = [SESSION_HEADING, TREATMENT_HEADING, *group_headings]
    return Sheet(
        where=f"{where}, treatment {treatment.number}",
        name=treatment.session,
        headings=[SESSION_HEADING, TREATMENT_HEADING, *field_names],
        columns=[encode_column(np.array(cells, object)) for cells in cells_by_column],
        rows=np.array([record.row_number for record in records], np.intp),
        separator=separator,
        roles={"run": ",".join(run_headings)},
    )
