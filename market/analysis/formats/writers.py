"""Tables as text. Each format keeps names and model text inert in its own way."""

import csv
import io
import json
import re
from typing import Literal

from market.analysis.formats import latex
from market.analysis.formats.display import grid, text_columns
from market.analysis.formats.journal_table import journal
from market.analysis.formats.table import Table
from market.analysis.formats.terminal import lay_out
from market.text import one_line, spreadsheet_safe

Format = Literal["table", "json", "csv", "markdown", "latex", "journal"]


def render(table: Table, style: Format, width: int = 80) -> str:
    if style == "table":
        footnote = one_line(table.footnote)
        return lay_out(one_line(table.title), grid(table), text_columns(table), footnote, width)
    return {"json": _json, "csv": _csv, "markdown": _markdown, "latex": _latex, "journal": journal}[
        style
    ](table)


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
