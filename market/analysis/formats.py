"""Tables as text. Each format keeps names and model text inert in its own way."""

import csv
import io
import json
import math
import re
import textwrap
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


def cell(value: object, column: str = "") -> str:
    if value is None:
        return "-"
    if column in P_VALUES:
        return f"{value:.3g}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):  # a mean that is exactly 228.515 rounds up, whichever side of it the float lies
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
    return json.dumps([{column: row[column] for column in table.all_columns} for row in table.rows], indent=2)


def _csv(table: Table) -> str:
    out = io.StringIO()
    lines = [table.all_columns, *([row[column] for column in table.all_columns] for row in table.rows)]
    safe = ([spreadsheet_safe(value) if isinstance(value, str) else value for value in line] for line in lines)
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
    body = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", heading, r"\midrule", *rows, r"\bottomrule"]
    comment = latex.escape(one_line(f"{table.title}. {table.footnote} Needs booktabs."))
    return "\n".join([f"% {comment}", *body, r"\end{tabular}"])


def _terminal(table: Table, width: int) -> str:
    """No number is ever cut: long names wrap, and columns that still do not fit go on in a block below."""
    lines = grid(table)
    is_text = text_columns(table)
    widths = [max(cell_len(line[at]) for line in lines) for at in range(len(table.columns))]
    if sum(widths) + len(widths) - 1 > width:
        names = [at for at, text in enumerate(is_text) if text]
        while names and sum(widths) + len(widths) - 1 > width and max(widths[at] for at in names) > NARROWEST_NAME:
            widths[max(names, key=widths.__getitem__)] -= 1
    gap = "  " if sum(widths) + 2 * len(widths) - 2 <= width else " "
    blocks = [[0]]
    for at in range(1, len(widths)):
        if len(blocks[-1]) > 1 and sum(widths[each] + len(gap) for each in blocks[-1]) + widths[at] > width:
            blocks.append([0])
        blocks[-1].append(at)
    out = textwrap.wrap(one_line(table.title), width)
    for block in blocks:
        rule = ["─" * size for size in widths]
        out.append("")
        for line in (lines[0], rule, *lines[1:]):
            pieces = [
                chop_cells(line[at], widths[at]) if cell_len(line[at]) > widths[at] else [line[at]] for at in block
            ]
            for depth in range(max(map(len, pieces))):
                texts = (piece[depth] if depth < len(piece) else "" for piece in pieces)
                out.append(
                    gap.join(_pad(t, widths[at], is_text[at]) for at, t in zip(block, texts, strict=True)).rstrip()
                )
    return "\n".join([*out, "", *textwrap.wrap(one_line(table.footnote), width, break_on_hyphens=False)]).rstrip()


def _pad(text: str, width: int, left: bool) -> str:
    space = " " * (width - cell_len(text))
    return text + space if left else space + text
