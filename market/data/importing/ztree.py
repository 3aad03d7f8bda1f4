"""z-Tree's session files.

Each row starts with the session, the treatment's number and the name of its table.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from market.data.importing.cells import NumberedRows, Sheet, as_text, check_size, column_of, tidy
from market.data.importing.options import Warn
from market.errors import InputError
from market.text import counted

TABLES = ("subjects", "globals", "summary")
SESSION = "session"
NUMBER = "treatment_number"
PRACTICE = re.compile(r"0|-\d+")

Record = dict[str, Any]


def is_heading(cells: Sequence[object]) -> bool:
    return (
        len(cells) > 3
        and str(cells[2]).strip().lower() in TABLES
        and str(cells[3]).strip().lower() == "period"
    )


def read(where: str, rows: NumberedRows, separator: str, warn: Warn) -> list[Sheet]:
    """A sheet for each treatment: `subjects`, with each period's `globals` and `summary`."""
    headings: dict[tuple[str, ...], list[str]] = {}
    subjects: dict[tuple[str, ...], list[tuple[int, Record]]] = defaultdict(list)
    common: dict[tuple[str, ...], dict[str, Record]] = defaultdict(dict)
    for number, cells in rows:
        cells = tidy(cells)
        if len(cells) < 4 or (table := as_text(cells[2]).lower()) not in TABLES:
            continue
        treatment: tuple[str, ...] = (as_text(cells[0]), as_text(cells[1]))
        if is_heading(cells):
            headings[*treatment, table] = ["Period", *map(as_text, cells[4:])]
            continue
        names = headings.get((*treatment, table), [])
        if len(cells) - 3 > len(names):
            raise InputError(
                f"{where}, row {number}: it has more cells than its table has headings. Use "
                "z-Tree's file."
            )
        record = dict(zip(names, cells[3:], strict=False))
        if table == "subjects":
            subjects[treatment].append((number, dict.fromkeys(names, "") | record))
        else:
            common[*treatment, as_text(record["Period"])][table] = record
    sheets = []
    for treatment, records in subjects.items():
        paid = [
            (number, record)
            for number, record in records
            if not PRACTICE.fullmatch(as_text(record["Period"]))
        ]
        if len(paid) < len(records):
            practice = counted(len(records) - len(paid), "row")
            warn(
                f"{where}, treatment {treatment[1]}: left out {practice} of practice periods, "
                "numbered 0 or less."
            )
        for _, record in paid:
            _add_common(record, common[*treatment, as_text(record["Period"])])
        if paid:
            sheets.append(_sheet(where, treatment, paid, separator))
    return sheets


def _add_common(record: Record, tables: dict[str, Record]) -> None:
    """A name that the subjects have too gets its table's in front, as in `globals.Price`."""
    for table, own in tables.items():
        for name, value in own.items():
            if name != "Period":
                record[f"{table}.{name}" if name in record else name] = value


def _sheet(
    where: str, treatment: tuple[str, ...], records: list[tuple[int, Record]], separator: str
) -> Sheet:
    names = list(dict.fromkeys(name for _, record in records for name in record))
    check_size(where, len(records), len(names))
    cells = [[value] * len(records) for value in treatment]
    cells += [[record.get(name, "") for _, record in records] for name in names]
    run = [SESSION, NUMBER, *(name for name in names if name.lower() == "group")]
    return Sheet(
        where=f"{where}, treatment {treatment[1]}",
        name=treatment[0],
        headings=[SESSION, NUMBER, *names],
        columns=[column_of(np.array(own, object)) for own in cells],
        rows=np.array([number for number, _ in records], np.intp),
        separator=separator,
        roles={"run": ",".join(run)},
    )
