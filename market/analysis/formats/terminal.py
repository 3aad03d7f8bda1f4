"""Laying out a table for a terminal of a given width, without ever cutting a number."""

import io
from collections import Counter
from collections.abc import Sequence

from rich.box import Box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

# A column of text is not narrowed below this width.
MIN_NAME_WIDTH = 17
# A group's name moves below the table once its wrapping would add this many lines.
MAX_EXTRA_LINES = 4
# This is rich's way to ask for a rule under the headings, and no other border.
RULE_UNDER_HEADINGS = Box("    \n    \n ─  \n    \n    \n    \n    \n    \n")

# The headings, and then the cells of each row.
Grid = list[list[str]]


def lay_out(title: str, lines: Grid, is_text: Sequence[bool], footnote: str, width: int) -> str:
    """Return the table as plain text for a terminal that is `width` columns wide.

    Long names wrap, or give way to a key such as [1] that is explained below the table. Columns
    that still do not fit go on in another block.
    """
    output = io.StringIO()
    console = Console(file=output, width=width, color_system=None, force_jupyter=False)
    key_by_name = _replace_long_group_names(lines, _column_widths(lines, is_text, width), console)
    widths = _column_widths(lines, is_text, width)
    fits_wide_gaps = sum(widths) + 2 * (len(widths) - 1) <= width
    gap = 2 if fits_wide_gaps else 1

    console.print(Text(title))
    for block in _blocks(widths, gap, width):
        # rich would cut the cells of a block that is wider than its console.
        console.width = max(width, sum(widths[index] + gap for index in block))
        console.print(Text(), _rich_table(lines, is_text, widths, block, gap))

    console.width = width
    keys_explained = "\n".join(f"{key} {name}" for name, key in key_by_name.items())
    for note in (keys_explained, footnote):
        if note:
            console.print(Text(f"\n{note}"))
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def _rich_table(
    lines: Grid, is_text: Sequence[bool], widths: Sequence[int], block: Sequence[int], gap: int
) -> Table:
    """Make a table of the columns in `block`. Each cell is `Text`, so no name is read as markup."""
    headings, *rows = lines
    columns = []
    for index in block:
        column = Column(
            Text(headings[index]),
            width=widths[index],
            justify="left" if is_text[index] else "right",
            overflow="fold",
        )
        columns.append(column)
    table = Table(
        *columns,
        box=RULE_UNDER_HEADINGS,
        show_edge=False,
        pad_edge=False,
        padding=(0, gap - 1, 0, 0),  # the box itself puts one space between columns
    )
    for row in rows:
        table.add_row(*[Text(row[index]) for index in block])
    return table


def _blocks(widths: Sequence[int], gap: int, width: int) -> list[list[int]]:
    """Split the columns' indices into blocks that fit. Every block repeats the first column."""
    blocks = [[0]]
    for index in range(1, len(widths)):
        used_width = sum(widths[earlier] + gap for earlier in blocks[-1])
        if len(blocks[-1]) > 1 and used_width + widths[index] > width:
            blocks.append([0])
        blocks[-1].append(index)
    return blocks


def _column_widths(lines: Grid, is_text: Sequence[bool], width: int) -> list[int]:
    """Return each column's width, narrowing the widest text until the table fits or cannot."""
    widths = []
    for index in range(len(is_text)):
        widths.append(max(cell_len(line[index]) for line in lines))

    text_indices = [index for index in range(len(is_text)) if is_text[index]]
    gaps = len(widths) - 1
    while text_indices and sum(widths) + gaps > width:
        widest = max(text_indices, key=lambda index: widths[index])
        if widths[widest] <= MIN_NAME_WIDTH:
            break
        widths[widest] -= 1
    return widths


def _replace_long_group_names(
    lines: Grid, widths: Sequence[int], console: Console
) -> dict[str, str]:
    """Put a key such as [1] into `lines` for each long name of a group, and return the keys."""
    headings, *rows = lines
    key_by_name: dict[str, str] = {}
    for index, heading in enumerate(headings):
        if not heading.startswith("group"):
            continue
        for name, row_count in Counter(row[index] for row in rows).items():
            extra_lines_per_row = len(Text(name).wrap(console, widths[index])) - 1
            if row_count * extra_lines_per_row >= MAX_EXTRA_LINES:
                key_by_name.setdefault(name, f"[{len(key_by_name) + 1}]")
        for row in rows:
            row[index] = key_by_name.get(row[index], row[index])
    return key_by_name
