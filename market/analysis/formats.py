"""Tables as text. Each format keeps names and model text inert in its own way."""

import csv
import io
import itertools
import json
import math
import re
import textwrap
from collections import Counter
from typing import Literal

from rich.cells import cell_len, chop_cells

from market.analysis import latex
from market.analysis.table import Table
from market.text import one_line, spreadsheet_safe

Format = Literal["table", "json", "csv", "markdown", "latex"]

HEADINGS = {name: name.upper() for name in ("rd", "rdmax", "rad", "gd", "gad", "iqr", "bias")} | {
    "bubble": "P_bub",
    "time_to_peak": "T_peak",
    "half_life": "HALF",
    "speculative": "SPEC",
    "no-bubble-low-volatility": "calm",
    "no-bubble-volatility": "volatile",
    "bubble-early": "early",
    "bubble-late": "late",
    "bubble-persistent": "persistent",
    "bubble-other": "other",
    "price_weight": "price",
    "own_weight": "own",
    "fundamental_weight": "fundam.",
}
P_VALUES = ("p", "p_holm", "bias_p", "speculative_p")
NARROWEST_NAME = 14
MOST_EXTRA_LINES = 4


def cell(value: object, column: str = "") -> str:
    if value is None:
        return "-"
    if column in P_VALUES:
        return f"{value:.3g}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    # A mean that is exactly 228.515 rounds up, whichever side of it the float lies.
    if isinstance(value, float):
        return f"{value + math.copysign(1e-9, value):z.2f}"
    return one_line(str(value))


def grid(table: Table) -> list[list[str]]:
    """The headings and then the rows, as people read them."""
    rows = [[cell(row[column], column) for column in table.columns] for row in table.rows]
    return [[one_line(HEADINGS.get(column, column)) for column in table.columns], *rows]


def text_columns(table: Table) -> list[bool]:
    return [any(isinstance(row[column], str) for row in table.rows) for column in table.columns]


def render(table: Table, style: Format, width: int = 80) -> str:
    if style == "table":
        return _terminal(table, width)
    return {"json": _json, "csv": _csv, "markdown": _markdown, "latex": _latex}[style](table)


def _json(table: Table) -> str:
    return json.dumps(
        [{column: row[column] for column in table.all_columns} for row in table.rows], indent=2
    )


def _csv(table: Table) -> str:
    out = io.StringIO()
    lines = [
        table.all_columns,
        *([row[column] for column in table.all_columns] for row in table.rows),
    ]
    safe = (
        [spreadsheet_safe(value) if isinstance(value, str) else value for value in line]
        for line in lines
    )
    csv.writer(out, lineterminator="\n").writerows(safe)
    return out.getvalue().removesuffix("\n")


def _markdown(table: Table) -> str:
    heading, *rows = [[_markdown_text(text) for text in line] for line in grid(table)]
    rule = [":--" if is_text else "--:" for is_text in text_columns(table)]
    lines = [f"| {' | '.join(line)} |" for line in (heading, rule, *rows)]
    return "\n".join([*lines, "", _markdown_text(table.footnote)]).rstrip()


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", one_line(text))


def _latex(table: Table) -> str:
    heading, *rows = [" & ".join(map(latex.escape, line)) + r" \\" for line in grid(table)]
    alignment = "".join("l" if is_text else "r" for is_text in text_columns(table))
    body = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        heading,
        r"\midrule",
        *rows,
        r"\bottomrule",
    ]
    comment = latex.escape(one_line(f"{table.title}. {table.footnote} Needs booktabs."))
    return "\n".join([f"% {comment}", *body, r"\end{tabular}"])


def _terminal(table: Table, width: int) -> str:
    """No number is cut: long names wrap or go below, and spare columns go in another block."""
    lines = grid(table)
    is_text = text_columns(table)
    keys = _shorten_groups(table, lines, _widths(lines, is_text, width))
    widths = _widths(lines, is_text, width)
    gap = "  " if sum(widths) + 2 * len(widths) - 2 <= width else " "
    blocks = [[0]]
    for at in range(1, len(widths)):
        if (
            len(blocks[-1]) > 1
            and sum(widths[each] + len(gap) for each in blocks[-1]) + widths[at] > width
        ):
            blocks.append([0])
        blocks[-1].append(at)
    out = _wrapped(one_line(table.title), width)
    for block in blocks:
        rule = ["─" * size for size in widths]
        out.append("")
        for line in (lines[0], rule, *lines[1:]):
            for texts in itertools.zip_longest(
                *(_wrapped(line[at], widths[at]) for at in block), fillvalue=""
            ):
                padded = (
                    _pad(text, widths[at], is_text[at])
                    for at, text in zip(block, texts, strict=True)
                )
                out.append(gap.join(padded).rstrip())
    if keys:
        out += [
            "",
            *(piece for name, key in keys.items() for piece in _wrapped(f"{key} {name}", width)),
        ]
    return "\n".join([*out, "", *_wrapped(one_line(table.footnote), width)]).rstrip()


def _widths(lines: list[list[str]], is_text: list[bool], width: int) -> list[int]:
    widths = [max(cell_len(line[at]) for line in lines) for at in range(len(is_text))]
    names = [at for at, text in enumerate(is_text) if text]
    while (
        names
        and sum(widths) + len(widths) - 1 > width
        and max(widths[at] for at in names) > NARROWEST_NAME
    ):
        widths[max(names, key=widths.__getitem__)] -= 1
    return widths


def _shorten_groups(table: Table, lines: list[list[str]], widths: list[int]) -> dict[str, str]:
    """Puts a key such as [1] in the place of each long name of a group, and returns the keys."""
    keys: dict[str, str] = {}
    for at in (at for at, column in enumerate(table.columns) if column.startswith("group")):
        for name, rows in Counter(line[at] for line in lines[1:]).items():
            if rows * (len(_wrapped(name, widths[at])) - 1) >= MOST_EXTRA_LINES:
                keys.setdefault(name, f"[{len(keys) + 1}]")
        for line in lines[1:]:
            line[at] = keys.get(line[at], line[at])
    return keys


def _wrapped(text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    return [
        piece
        for line in textwrap.wrap(text, width, break_on_hyphens=False)
        for piece in chop_cells(line, width)
    ]


def _pad(text: str, width: int, left: bool) -> str:
    space = " " * (width - cell_len(text))
    return text + space if left else space + text
