"""Labels as a spreadsheet: for people to read or fill in, and read back to check a judge."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from market.analysis.formats.table import Table
from market.data.importing.cells import Sheet, as_text
from market.data.importing.sheets import read_one_sheet
from market.errors import InputError
from market.numbers import readings
from market.probes.classify import FIRST_PERIODS, Item, Labels
from market.text import composed, name_key, restore_cell

KEYS = ("run", "period", "seat")
VERDICTS = dict.fromkeys(("1", "true", "yes", "y"), True) | dict.fromkeys(
    ("0", "false", "no", "n"), False
)


def label_table(items: Sequence[Item], labels: Labels, source: str) -> Table:
    rows = [
        item._asdict()
        | {
            topic: None if (label := labels.get((item, topic))) is None else int(label)
            for topic in FIRST_PERIODS
        }
        | {"source": source, "justification": item.text}
        for item in items
    ]
    return Table("Labels", ("group", *KEYS, *FIRST_PERIODS, "source", "justification"), rows)


def _is_heading(cells: Sequence[object]) -> bool:
    found = {name_key(str(cell)) for cell in cells}
    return found.issuperset(KEYS) and not found.isdisjoint(FIRST_PERIODS)


def read_labels(path: Path, items: Sequence[Item]) -> Labels:
    """An empty cell is no label.

    A row that fits no justification is an error, since it may be a shifted one.
    """
    sheet = read_one_sheet(path, _is_heading, "run, period, seat, and nonlinear or fundamental")
    columns = {
        name_key(heading): column
        for heading, column in zip(sheet.headings, sheet.columns, strict=True)
    }
    places = defaultdict(list)
    for item in items:
        places[composed(item.run), item.period, item.seat].append(item)
    labels: dict[tuple[Item, str], bool] = {}
    for row in range(sheet.rows.size):
        cells = {key: restore_cell(as_text(column.at(row))) for key, column in columns.items()}
        found = places[
            cells["run"], _whole(sheet, row, cells["period"]), _whole(sheet, row, cells["seat"])
        ]
        found = [item for item in found if _same_or_blank(cells.get("group", ""), item.group)]
        if len(found) != 1:
            raise sheet.error(
                row,
                f"run {cells['run']}, period {cells['period']}, seat {cells['seat']} is not one "
                "justification from these runs' classified periods. --blank writes a sheet that "
                "fits.",
            )
        for topic in (topic for topic in FIRST_PERIODS if cells.get(topic)):
            verdict = VERDICTS.get(cells[topic].lower().removesuffix(".0"))
            if verdict is None or labels.setdefault((found[0], topic), verdict) != verdict:
                raise sheet.error(
                    row,
                    f"'{cells[topic][:40]}' under {topic} is not one clear label. Write 1 or 0.",
                )
    if not labels:
        raise InputError(f"{path} has no labels yet. Put 1 or 0 under nonlinear and fundamental.")
    return labels


def _same_or_blank(cell: str, name: str) -> bool:
    """A sheet may name the group without its point in a sweep, or its changes."""
    return not cell or f"{composed(name)}, ".startswith(f"{cell}, ")


def _whole(sheet: Sheet, row: int, cell: str) -> int:
    values = {value for value in readings(cell).values() if value.is_integer()}
    if len(values) != 1:
        raise sheet.error(row, f"'{cell[:40]}' is not a period or a seat. Write a whole number.")
    return int(values.pop())
