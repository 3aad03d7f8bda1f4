"""Writing a table as text, in each format.

Names and model text are untrusted, so each format escapes what its readers would take for markup
or a formula.
"""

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
    """Return the table in one format. `width` is the terminal's, and matters only to `table`."""
    if style == "table":
        footnote = one_line(table.footnote)
        return lay_out(one_line(table.title), grid(table), text_columns(table), footnote, width)
    writers = {
        "json": _json,
        "csv": _csv,
        "markdown": _markdown,
        "latex": _latex,
        "journal": journal,
    }
    return writers[style](table)


def _json(table: Table) -> str:
    columns = table.all_columns
    records = []
    for row in table.rows:
        records.append({column: row[column] for column in columns})
    return json.dumps(records, indent=2)


def _csv(table: Table) -> str:
    columns = table.all_columns
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow([_csv_cell(column) for column in columns])
    for row in table.rows:
        writer.writerow([_csv_cell(row[column]) for column in columns])
    return output.getvalue().removesuffix("\n")


def _csv_cell(value: object) -> object:
    return spreadsheet_safe(value) if isinstance(value, str) else value


def _markdown(table: Table) -> str:
    lines = []
    for cells in grid(table):
        lines.append(_markdown_row([escape_markdown(text) for text in cells]))
    alignments = [":--" if is_text else "--:" for is_text in text_columns(table)]
    lines.insert(1, _markdown_row(alignments))
    return "\n".join([*lines, "", escape_markdown(table.footnote)]).rstrip()


def _markdown_row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def escape_markdown(text: str) -> str:
    """Put a backslash before each character that Markdown could take for markup."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", one_line(text))


def _latex(table: Table) -> str:
    """Return a bare `tabular`, with the title and the footnote in a comment above it."""
    lines = []
    for cells in grid(table):
        lines.append([latex.escape(text) for text in cells])
    headings, *rows = lines
    alignment = "".join("l" if is_text else "r" for is_text in text_columns(table))
    comment = latex.escape(one_line(f"{table.title}. {table.footnote} Needs booktabs."))
    return f"% {comment}\n{latex.booktabs_tabular(alignment, headings, rows)}"
