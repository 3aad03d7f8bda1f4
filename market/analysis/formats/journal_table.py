"""A table as a journal prints it: a LaTeX float with a caption, symbols and standard errors.

It needs only booktabs, and fits the text block of the `article` class. Long names wrap. A table
that is still too wide is split into parts by columns, and one that is too long goes on in further
floats. Widths are in points, as in `journal_columns.py`.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from market.analysis.formats.display import HEADINGS
from market.analysis.formats.journal_columns import (
    POINTS_PER_EM,
    Column,
    columns_of,
    wrappable_latex,
)
from market.analysis.formats.latex import booktabs_tabular, escape
from market.analysis.formats.table import Table, join_sentences
from market.analysis.measures.terms import TERMS
from market.text import one_line, slug

COLUMN_GAP = 7
# The width of the text block at each size of type. Smaller type fits more, as a wider block would.
TEXT_WIDTHS = {"small": 342, "footnotesize": 372}
# The widths at which to try wrapping names, until the table fits.
NAME_WIDTHS = range(200, 59, -10)

# The columns that say what a row is about. Each part of a split table repeats them.
KEY_COLUMNS = (
    *("run", "group", "group_a", "group_b", "seat"),
    *("model", "measure", "period", "definition", "target", "setting"),
)
# In a split table, the key columns wrap at one of these widths, to take at most MAX_KEYS_WIDTH.
KEY_WIDTHS = range(110, 49, -10)
MAX_KEYS_WIDTH = 190
SPLIT_NAME_WIDTH = 100
ESTIMATE_AND_ENDS = 3

LINES_PER_PAGE = 42
HEADING_LINES = 4
CHARACTERS_PER_NOTE_LINE = 85
MAX_NOTE_WORD_WIDTH = 300
# LaTeX can hold back only so many floats, so a page is forced after this many.
MAX_PENDING_FLOATS = 10

# The end of a title that points into the paper, as in "Means over runs (Table 2)".
PAPER_REFERENCE = re.compile(r" \((Table \d|Equation \d|[AB]\.\d)\)$")
COMMAND_ADVICE = re.compile(r" ?`spirits [^`]*`[^.]*\.")


def journal(table: Table) -> str:
    """Return the table as one LaTeX float, or as several that share a number."""
    columns = columns_of(table)
    note = _note(table, columns)
    note_lines = len(note) // CHARACTERS_PER_NOTE_LINE
    lines_per_page = max(LINES_PER_PAGE - note_lines, LINES_PER_PAGE // 2)
    font_size, parts = _fit_to_text_width(columns)
    pages = _pages(parts, len(table.rows), lines_per_page)

    caption = escape(one_line(PAPER_REFERENCE.sub("", table.title)))
    label = slug(table.title, 40) or "spirits"
    padding = COLUMN_GAP / 2 / POINTS_PER_EM
    lines = ["% Needs booktabs."]
    for page_number, tabulars in enumerate(pages, 1):
        lines += [r"\begin{table}[htbp]", r"\centering"]
        if page_number == 1:
            lines.append(rf"\caption{{{caption}}}\label{{tab:{label}}}")
        else:
            lines += [r"\addtocounter{table}{-1}", rf"\caption[]{{{caption} (continued)}}"]
        lines.append(rf"\smallskip\{font_size}\setlength{{\tabcolsep}}{{{padding:.2f}em}}")
        lines.append("\n\\par\\medskip\n".join(tabulars))
        if note and page_number == len(pages):
            lines.append(
                rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize\raggedright {note}}}"
            )
        lines.append(r"\end{table}")
        if page_number % MAX_PENDING_FLOATS == 0:
            lines.append(r"\clearpage")
    return "\n".join(lines)


def _narrowed(columns: Sequence[Column], max_width: float) -> list[Column]:
    return [column.narrowed(max_width) for column in columns]


def _total_width(columns: Sequence[Column]) -> float:
    return sum(column.width + COLUMN_GAP for column in columns) - COLUMN_GAP


def _fit_to_text_width(columns: list[Column]) -> tuple[str, list[list[Column]]]:
    """Return the size of type to use, and the columns of each part of the table.

    The remedies for a wide table are tried in turn: wrapped names, smaller type, and a split.
    """
    for font_size, text_width in TEXT_WIDTHS.items():
        for name_width in NAME_WIDTHS:
            narrowed = _narrowed(columns, name_width)
            if _total_width(narrowed) <= text_width:
                return font_size, [narrowed]
    return "footnotesize", _split(columns, TEXT_WIDTHS["footnotesize"])


def _split(columns: list[Column], text_width: float) -> list[list[Column]]:
    """Split the columns into the fewest even parts that fit, each led by the key columns."""
    key_columns = [column for column in columns if column.name in KEY_COLUMNS]
    if not key_columns:
        key_columns = columns[:1]
    other_columns = [column for column in columns if column not in key_columns]
    other_columns = _narrowed(other_columns, SPLIT_NAME_WIDTH)

    # If no width is narrow enough, the keys stay at the last and narrowest.
    for key_width in KEY_WIDTHS:
        keys = _narrowed(key_columns, key_width)
        if _total_width(keys) <= MAX_KEYS_WIDTH:
            break

    bundles = _with_their_intervals(other_columns)
    for part_count in range(1, len(bundles) + 1):
        bundles_per_part = math.ceil(len(bundles) / part_count)
        parts = []
        for start in range(0, len(bundles), bundles_per_part):
            parts.append([*keys, *chain.from_iterable(bundles[start : start + bundles_per_part])])
        if bundles_per_part == 1 or all(_total_width(part) <= text_width for part in parts):
            return parts
    return [keys]


def _with_their_intervals(columns: list[Column]) -> list[list[Column]]:
    """Bundle each column with the ends of its interval, so that a split does not part them."""
    bundles: list[list[Column]] = []
    for column in columns:
        is_an_end = column.name.rpartition("_")[2] in ("low", "high")
        if is_an_end and bundles and len(bundles[-1]) < ESTIMATE_AND_ENDS:
            bundles[-1].append(column)
        else:
            bundles.append([column])
    return bundles


def _pages(parts: list[list[Column]], row_count: int, lines_per_page: int) -> list[list[str]]:
    """Return the tabulars on each page. Short ones share a page."""
    pages: list[list[str]] = []
    free_lines = 0
    for part in parts:
        for rows, line_count in _rows_by_page(part, row_count, lines_per_page):
            if line_count > free_lines:
                pages.append([])
                free_lines = lines_per_page
            pages[-1].append(_tabular(part, rows))
            free_lines -= line_count
    return pages


def _rows_by_page(
    columns: Sequence[Column], row_count: int, lines_per_page: int
) -> Iterator[tuple[range, int]]:
    """Yield each run of rows that fits on one page, with the number of lines that it takes."""

    def height(row: int, first_row: int) -> int:
        return max(column.line_count(row, first_row) for column in columns)

    first_row = 0
    line_count = HEADING_LINES
    for row in range(row_count):
        if row > first_row and line_count + height(row, first_row) > lines_per_page:
            yield range(first_row, row), line_count
            first_row = row
            line_count = HEADING_LINES
        # A row can be taller at the top of a page, where its names are not left blank.
        line_count += height(row, first_row)
    yield range(first_row, row_count), line_count


def _tabular(columns: Sequence[Column], rows: range) -> str:
    alignment = "".join("l" if column.is_text else "r" for column in columns)
    headings = [column.heading.latex for column in columns]
    body = []
    for row in rows:
        body.append([column.latex(row, rows.start) for column in columns])
    # `@{}` removes the padding outside the first and the last column.
    return booktabs_tabular(f"@{{}}{alignment}@{{}}", headings, body)


def _note(table: Table, columns: Sequence[Column]) -> str:
    """Return the note under the table: what its symbols mean, and then its footnote."""
    meanings = []
    # Advice about commands is for the author, and not for the journal's readers.
    footnote = wrappable_latex(
        one_line(COMMAND_ADVICE.sub("", table.footnote)), MAX_NOTE_WORD_WIDTH
    )
    for name in table.columns:
        if name not in TERMS or not TERMS[name].symbol:
            continue
        words, symbol = TERMS[name]
        if symbol not in ("$p$", "$U$"):  # every reader knows these two
            meanings.append(f"{symbol}: {escape(words[0].lower() + words[1:])}")
        # The footnote calls a column by its terminal heading, and here its heading is the symbol.
        if name in HEADINGS:
            heading_pattern = rf"\b{re.escape(escape(HEADINGS[name]))}\b"
            footnote = re.sub(heading_pattern, symbol.replace("\\", r"\\"), footnote)

    sentences = []
    if meanings:
        sentences.append(f"{'; '.join(meanings)}.")
    if any(any(column.standard_errors) for column in columns):
        sentences.append("Standard errors are in parentheses.")
    return join_sentences([*sentences, footnote])
