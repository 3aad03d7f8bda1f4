"""Lays out a table with a row for each seat, and as many of its columns as fit."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from rich.text import Text

from market.text import one_line
from widgets.colours import Colours

Column = list[Text]
"""A heading, followed by one cell for each row."""

WIDE_GAPS_ABOVE = 40
"""The table's width above which it has two spaces between columns."""
MAX_NAME_WIDTH = 22
JUSTIFICATIONS_ABOVE = 30
"""The spare width above which the table also shows justifications."""
MAX_JUSTIFICATION_LENGTH = 300
MIN_VALUE_WIDTH = 8


def column(
    heading: str, cells: Iterable[Text], colours: Colours, *, align_left: bool = False
) -> Column:
    heading_and_cells = [Text(heading, colours.muted), *cells]
    if align_left:
        for cell in heading_and_cells:
            cell.justify = "left"
    return heading_and_cells


def seat_columns(name_by_seat: Mapping[int, str], colours: Colours) -> dict[str, Column]:
    """Return the columns `number` and `name`."""
    numbers = []
    names = []
    for seat, full_name in name_by_seat.items():
        colour = colours.seat(seat)
        numbers.append(Text(str(seat), f"bold {colour}"))
        name = Text(one_line(full_name), colour)
        name.truncate(MAX_NAME_WIDTH, overflow="ellipsis")
        names.append(name)
    return {
        "number": column("#", numbers, colours),
        "name": column("seat", names, colours, align_left=True),
    }


def columns_that_fit(
    all_columns: Mapping[str, Column],
    priority: Sequence[str],
    justifications: Sequence[str],
    width: int,
    colours: Colours,
) -> dict[str, Column]:
    """Give columns room in the order of `priority`, and return those that fit in their own order.

    If much room is left, it goes to a last column of justifications.
    """
    columns = dict(all_columns)
    if "name" in columns and names_say_nothing([cell.plain for cell in columns["name"][1:]]):
        del columns["name"]

    gap = _gap_width(width)
    spare_width = width + gap  # the last column needs no gap after it
    for key in priority:
        if key not in columns:
            continue
        needed_width = _column_width(columns[key]) + gap
        if needed_width <= spare_width:
            spare_width -= needed_width
        else:
            del columns[key]

    return columns | justifications_if_room(justifications, spare_width, colours)


def justifications_if_room(
    justifications: Sequence[str], spare_width: int, colours: Colours
) -> dict[str, Column]:
    """Return the column `why`, which goes last and is cut at the table's edge, or no column."""
    if spare_width <= JUSTIFICATIONS_ABOVE or not any(justifications):
        return {}
    cells = [Text(text, colours.muted) for text in _without_repeated_clauses(justifications)]
    return {"why": column("why", cells, colours, align_left=True)}


def table_width(columns: Collection[Column], gap: int) -> int:
    return sum(map(_column_width, columns)) + gap * (len(columns) - 1)


def table_lines(columns: Iterable[Column], width: int, gap: int | None = None) -> list[Text]:
    """Put the columns side by side, with `gap` spaces between them or as many as suit `width`."""
    aligned_columns = list(columns)
    for cells in aligned_columns:
        column_width = _column_width(cells)
        for cell in cells:
            cell.align("left" if cell.justify == "left" else "right", column_width)
    lines = []
    for row in zip(*aligned_columns, strict=True):
        line = Text(" " * (gap or _gap_width(width))).join(row)
        line.rstrip()
        line.truncate(width, overflow="ellipsis")
        lines.append(line)
    return lines


def listed(items: Sequence[Text], width: int, max_lines: int = 1) -> list[Text]:
    """Fill lines with whole items between commas. An ellipsis stands for those that do not fit."""
    rows: list[list[Text]] = []
    for item in items:
        if rows and _joined([*rows[-1], item]).cell_len <= width:
            rows[-1].append(item)
        else:
            rows.append([item])
    if len(rows) > max_lines > 0:
        last_row = rows[max_lines - 1]
        last_row.append(Text("…"))
        if len(last_row) > 2 and _joined(last_row).cell_len > width:
            del last_row[-2]
    lines = [_joined(row) for row in rows[:max_lines]]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return lines


def _joined(items: list[Text]) -> Text:
    return Text(", ").join(items)


def one_value_each(
    heading: str, value_by_seat: Mapping[int, str], height: int, colours: Colours
) -> list[Text]:
    """Draw each seat's number and one value, in several columns, where a row each will not fit."""
    value_width = max(MIN_VALUE_WIDTH, *(len(value) + 1 for value in value_by_seat.values()))
    cells = []
    for seat, value in value_by_seat.items():
        cells.append(Text.assemble((f"{seat:>2}", colours.seat(seat)), f"{value:>{value_width}}  "))
    lines = [Text(f" #{heading:>{value_width}}", colours.muted)]
    seats_per_column = max(height - 1, 1)
    for first_cell in range(seats_per_column):
        lines.append(Text().join(cells[first_cell::seats_per_column]))
    return lines


def names_say_nothing(names: Sequence[str]) -> bool:
    """Return whether the names are all the same, unless there is just one seat and it has one."""
    return len(set(names)) == 1 and (len(names) > 1 or not names[0])


def _column_width(cells: Column) -> int:
    return max(cell.cell_len for cell in cells)


def _gap_width(table_width: int) -> int:
    return 2 if table_width > WIDE_GAPS_ABOVE else 1


def _without_repeated_clauses(justifications: Sequence[str]) -> list[str]:
    """Return each seat's justification, without the clauses that the seat above it also has.

    Seats that follow one rule give nearly the same words, which would hide where they differ.
    """
    shortened = []
    clauses_above: list[str] = []
    for justification in justifications:
        text = one_line(justification[:MAX_JUSTIFICATION_LENGTH])
        clauses = re.split(r"(?<=[:.]) ", text)  # a clause ends with a colon or a full stop
        new_clauses = [clause for clause in clauses if clause not in clauses_above]
        if text and new_clauses != clauses:
            new_clauses.insert(0, "As above.")
        shortened.append(" ".join(new_clauses))
        clauses_above = clauses
    return shortened
