"""A table for a terminal of a given width. No number is ever cut."""

import io
from collections import Counter
from collections.abc import Sequence

from rich.box import Box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

NARROWEST_NAME = 17
MOST_EXTRA_LINES = 4
RULE_UNDER_HEADINGS = Box("    \n    \n ─  \n    \n    \n    \n    \n    \n")

Grid = list[list[str]]


def lay_out(title: str, lines: Grid, is_text: Sequence[bool], footnote: str, width: int) -> str:
    """Long names wrap or go below, and spare columns go in another block."""
    out = io.StringIO()
    console = Console(file=out, width=width, color_system=None, force_jupyter=False)
    keys = _shorten_groups(lines, _widths(lines, is_text, width), console)
    widths = _widths(lines, is_text, width)
    gap = 2 if sum(widths) + 2 * len(widths) - 2 <= width else 1
    console.print(Text(title))
    for block in _blocks(widths, gap, width):
        columns = [
            Column(
                Text(lines[0][at]),
                width=widths[at],
                justify="left" if is_text[at] else "right",
                overflow="fold",
            )
            for at in block
        ]
        table = Table(
            *columns,
            box=RULE_UNDER_HEADINGS,
            show_edge=False,
            pad_edge=False,
            padding=(0, gap - 1, 0, 0),
        )
        for line in lines[1:]:
            table.add_row(*(Text(line[at]) for at in block))
        console.width = max(width, sum(widths[at] + gap for at in block))
        console.print(Text(), table)
    console.width = width
    for note in ("\n".join(f"{key} {name}" for name, key in keys.items()), footnote):
        if note:
            console.print(Text(f"\n{note}"))
    return "\n".join(line.rstrip() for line in out.getvalue().splitlines())


def _blocks(widths: Sequence[int], gap: int, width: int) -> list[list[int]]:
    """Each begins with the first column."""
    blocks = [[0]]
    for at in range(1, len(widths)):
        used = sum(widths[each] + gap for each in blocks[-1])
        if len(blocks[-1]) > 1 and used + widths[at] > width:
            blocks.append([0])
        blocks[-1].append(at)
    return blocks


def _widths(lines: Grid, is_text: Sequence[bool], width: int) -> list[int]:
    widths = [max(cell_len(line[at]) for line in lines) for at in range(len(is_text))]
    names = [at for at, text in enumerate(is_text) if text]
    while (
        names
        and sum(widths) + len(widths) - 1 > width
        and max(widths[at] for at in names) > NARROWEST_NAME
    ):
        widths[max(names, key=widths.__getitem__)] -= 1
    return widths


def _shorten_groups(lines: Grid, widths: Sequence[int], console: Console) -> dict[str, str]:
    """Puts a key such as [1] in the place of each long name of a group, and returns the keys."""
    keys: dict[str, str] = {}
    for at in (at for at, heading in enumerate(lines[0]) if heading.startswith("group")):
        for name, rows in Counter(line[at] for line in lines[1:]).items():
            if rows * (len(Text(name).wrap(console, widths[at])) - 1) >= MOST_EXTRA_LINES:
                keys.setdefault(name, f"[{len(keys) + 1}]")
        for line in lines[1:]:
            line[at] = keys.get(line[at], line[at])
    return keys
