"""Writes labels as a spreadsheet, and reads back one that a person filled in to check a judge."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from market.analysis.formats.table import Table
from market.data.importing.file_reading import read_one_sheet
from market.data.importing.sheet import Sheet, as_text
from market.errors import InputError
from market.numbers import readings
from market.probes.classify import Item, Label, Labels
from market.probes.rubric import Rubric
from market.text import comparable, composed, name_key, restore_cell

KEY_COLUMNS = ("run", "period", "seat")
"""The columns that say which justification a row is about."""
YES_WORDS = ("1", "true", "yes", "y")
NO_WORDS = ("0", "false", "no", "n")
MAX_QUOTED_CHARS = 40

ItemsByKey = Mapping[tuple[str, int, int], Sequence[Item]]


def how_to_fill_in(rubric: Rubric) -> str:
    """Return what to write in a blank sheet, to follow the word "Put"."""
    return f"{_choices_in_words(rubric)} under {' and '.join(rubric.first_period_by_topic)}"


def label_table(items: Sequence[Item], labels: Labels, rubric: Rubric, source: str) -> Table:
    """Return a table with a row for each justification, and a label or a blank for each topic."""
    topics = tuple(rubric.first_period_by_topic)
    rows = []
    for item in items:
        row = item._asdict()
        for topic in topics:
            label = labels.get((item, topic))
            row[topic] = int(label) if isinstance(label, bool) else label
        row["source"] = source
        row["justification"] = item.text
        rows.append(row)
    return Table("Labels", ("group", *KEY_COLUMNS, *topics, "source", "justification"), rows)


def read_labels(path: Path, items: Sequence[Item], rubric: Rubric) -> Labels:
    """Return the labels that a spreadsheet gives to `items`. An empty cell gives none.

    A row that fits no justification is an error, since it may mean that cells have shifted.
    """
    topics = tuple(rubric.first_period_by_topic)
    wanted_columns = f"run, period, seat, and {' or '.join(topics)}"
    sheet = read_one_sheet(path, partial(_is_heading_row, topics), wanted_columns)
    headings = [name_key(heading) for heading in sheet.headings]
    columns = dict(zip(headings, sheet.columns, strict=True))
    items_by_key = defaultdict(list)
    for item in items:
        items_by_key[composed(item.run), item.period, item.seat].append(item)

    labels: dict[tuple[Item, str], Label] = {}
    for row in range(sheet.rows.size):
        cells = {key: restore_cell(as_text(column.at(row))) for key, column in columns.items()}
        item = _item_in_row(sheet, row, cells, items_by_key)
        for topic in topics:
            cell = cells.get(topic)
            if not cell:
                continue
            label = _parse_label(cell, rubric)
            contradicts_earlier_row = (item, topic) in labels and labels[item, topic] != label
            if label is None or contradicts_earlier_row:
                quoted = cell[:MAX_QUOTED_CHARS]
                raise sheet.error(
                    row,
                    f"'{quoted}' under {topic} is not one clear label. Write "
                    f"{_choices_in_words(rubric)}.",
                )
            labels[item, topic] = label

    if not labels:
        raise InputError(f"{path} has no labels yet. Put {how_to_fill_in(rubric)}.")
    return labels


def _choices_in_words(rubric: Rubric) -> str:
    *others, last = rubric.choices or ("1", "0")
    return f"{', '.join(others)} or {last}"


def _is_heading_row(topics: Sequence[str], cells: Sequence[object]) -> bool:
    """Return whether a row names all the key columns and at least one topic."""
    headings = {name_key(str(cell)) for cell in cells}
    return headings.issuperset(KEY_COLUMNS) and not headings.isdisjoint(topics)


def _item_in_row(
    sheet: Sheet, row: int, cells: Mapping[str, str], items_by_key: ItemsByKey
) -> Item:
    """Return the one justification that a row is about, or raise `InputError`."""
    period = _parse_whole_number(sheet, row, cells["period"])
    seat = _parse_whole_number(sheet, row, cells["seat"])
    # Runs in different groups can have the same id. The optional group column tells them apart.
    candidates = items_by_key.get((cells["run"], period, seat), ())
    matches = [item for item in candidates if _fits_group(cells.get("group", ""), item.group)]
    if len(matches) != 1:
        raise sheet.error(
            row,
            f"run {cells['run']}, period {cells['period']}, seat {cells['seat']} does not match "
            "exactly one justification in the labelled periods of these runs. Use --blank CSV to "
            "write a sheet with the right rows.",
        )
    return matches[0]


def _fits_group(cell: str, group: str) -> bool:
    """Return whether a cell is blank or names this group.

    A group's full name may go on after a comma, with its point in a sweep or its changes. The cell
    may leave that out, so "calm" fits "calm, temperature=0.3".
    """
    if not cell:
        return True
    full_name = composed(group)
    return full_name == cell or full_name.startswith(f"{cell}, ")


def _parse_label(cell: str, rubric: Rubric) -> Label | None:
    """Return the label in a cell, or `None` if it is none that the rubric allows."""
    if rubric.choices:
        return {comparable(choice): choice for choice in rubric.choices}.get(comparable(cell))
    word = cell.lower().removesuffix(".0")  # A spreadsheet may store 1 as 1.0.
    if word in YES_WORDS:
        return True
    if word in NO_WORDS:
        return False
    return None


def _parse_whole_number(sheet: Sheet, row: int, cell: str) -> int:
    # The decimal mark is unknown, so the readings that give a whole number must all agree.
    values = {value for value in readings(cell).values() if value.is_integer()}
    if len(values) != 1:
        quoted = cell[:MAX_QUOTED_CHARS]
        raise sheet.error(row, f"'{quoted}' is not a period or a seat. Write a whole number.")
    return int(values.pop())
