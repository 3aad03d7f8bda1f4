"""A table as a journal prints it: a LaTeX float with a caption, symbols and standard errors.

It needs only booktabs, and fits the text block of the `article` class. Names wrap, and a table
that is still too wide or too long goes on in further parts.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from market.analysis.formats.display import HEADINGS, cell, cell_of, text_columns
from market.analysis.formats.latex import escape
from market.analysis.formats.table import Table
from market.analysis.measures.terms import TERMS
from market.text import one_line, slug

EM = 9.25
"""Lengths here are points of Computer Modern at `\\small`, and are written in ems."""
GAP = 7
WIDTHS = {"small": 342, "footnotesize": 372}
"""The text block, in those lengths, at each size of type."""
NAME_WIDTHS = range(200, 59, -10)
WIDEST_KEYS = 190
LINES_A_PAGE = 42
LETTERS_A_NOTE_LINE = 85
FLOATS_AT_ONCE = 10
BREAK = r"\allowbreak{}"
SAID_ONCE = ("run", "group", "group_a", "group_b")
KEYS = ("run", "group", "group_a", "group_b", "seat", "model", "measure", "period", "definition")


@dataclass(frozen=True)
class Column:
    name: str
    heading: str
    cells: list[str]
    """Plain text."""
    errors: list[str]
    is_text: bool
    width: float

    def text(self, row: int, first: int) -> str:
        """A name is given once for the rows that share it, in a tabular from row `first`."""
        repeats = self.name in SAID_ONCE and row > first and self.cells[row] == self.cells[row - 1]
        return "" if repeats else self.cells[row]

    def lines(self, row: int, first: int) -> int:
        """Words break where they will, so a line is taken to be three quarters full."""
        length = _width(self.text(row, first))
        if length > self.width:
            return math.ceil(length / (0.75 * self.width))
        return 2 if self.errors[row] else 1

    def set(self, row: int, first: int) -> str:
        text = self.text(row, first)
        if not self.is_text:
            return _number(text)
        if _width(text) <= self.width:
            return "--" if text == "-" else escape(text)
        body = " ".join(BREAK.join(map(escape, _pieces(word, self.width))) for word in text.split())
        return rf"\parbox[t]{{{self.width / EM:.1f}em}}{{\raggedright\strut {body}\strut}}"


def journal(table: Table) -> str:
    columns = _columns(table)
    note = _note(table, columns)
    room = max(LINES_A_PAGE - len(note) // LETTERS_A_NOTE_LINE, LINES_A_PAGE // 2)
    size, parts = _parts(columns)
    pages = _pages(parts, len(table.rows), room)
    caption = escape(one_line(re.sub(r" \((Table \d|Equation \d|[AB]\.\d)\)$", "", table.title)))
    lines = ["% Needs booktabs."]
    for number, tabulars in enumerate(pages):
        label = rf"\label{{tab:{slug(table.title, 40) or 'spirits'}}}"
        lines += [r"\begin{table}[htbp]", r"\centering"]
        if number:
            lines += [r"\addtocounter{table}{-1}", rf"\caption[]{{{caption} (continued)}}"]
        else:
            lines.append(rf"\caption{{{caption}}}{label}")
        lines.append(rf"\smallskip\{size}\setlength{{\tabcolsep}}{{{GAP / 2 / EM:.2f}em}}")
        lines.append("\n\\par\\medskip\n".join(tabulars))
        if note and number == len(pages) - 1:
            lines.append(
                rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize\raggedright {note}}}"
            )
        lines.append(r"\end{table}")
        if number % FLOATS_AT_ONCE == FLOATS_AT_ONCE - 1:
            lines.append(r"\clearpage")
    return "\n".join(lines)


def _width(text: str) -> float:
    """On the generous side. A character that LaTeX lacks is set as its code."""

    def of(character: str) -> float:
        if character in ".,:;'! ":
            return 3.0
        if "[}U+" in escape(character):
            return 42
        if character in "()[]-ijlftr":
            return 3.7
        if character in "mwMW@%&#—…":
            return 9.5
        return (
            5.3 if character.isascii() and character.isalnum() and not character.isupper() else 7.5
        )

    return sum(4.7 if each.isdigit() else of(each) for each in text)


def _pieces(word: str, most: float) -> list[str]:
    """A word that is too long for its column, cut after punctuation or else where it must be."""
    if _width(word) <= most:
        return [word]
    pieces = [""]
    for character in word:
        if pieces[-1].endswith(tuple("/:_,=-")) or _width(pieces[-1] + character) > most:
            pieces.append("")
        pieces[-1] += character
    return pieces


def _number(text: str) -> str:
    if text == "-":
        return "--"
    if power := re.fullmatch(r"(-?[0-9.]+)e([-+])0*([0-9]+)", text):
        return rf"${power[1]}\times10^{{{power[2].strip('+')}{power[3]}}}$"
    return escape(text).replace("-", "$-$")


def _heading(name: str) -> tuple[str, float]:
    """With its width. Several words are stacked."""
    if name in TERMS and (symbol := TERMS[name].symbol):
        return symbol, _width(re.sub(r"\\mathrm|[\\$_{}]", "", symbol)[:7])
    words = one_line(HEADINGS.get(name, name) if "-" in name else name).split("_")
    words = [word.upper() if word in ("a", "b") else word for word in words]
    words[0] = words[0][:1].upper() + words[0][1:]
    lines = [" ".join(words)] if len(words[-1]) == 1 else words
    stacked = r"\\".join(map(escape, lines))
    heading = rf"\shortstack[r]{{\strut {stacked}}}" if len(lines) > 1 else stacked
    return heading, max(map(_width, lines))


def _columns(table: Table) -> list[Column]:
    columns = []
    for name, is_text in zip(table.columns, text_columns(table), strict=True):
        heading, least = _heading(name)
        cells = [cell_of(row, name) for row in table.rows]
        known = [row.get(f"{name}_se") for row in table.rows]
        errors = ["" if each is None else f"({cell(each)})" for each in known]
        exponent = 14 if any(re.search(r"[0-9]e[-+]", text) for text in cells) else 0
        width = max([least, *(_width(text) + exponent for text in cells), *map(_width, errors)])
        columns.append(Column(name, heading, cells, errors, is_text, width))
    return columns


def _narrowed(columns: Sequence[Column], most: float) -> list[Column]:
    return [
        replace(each, width=max(min(each.width, most), _heading(each.name)[1]))
        if each.is_text
        else each
        for each in columns
    ]


def _total(columns: Sequence[Column]) -> float:
    return sum(column.width + GAP for column in columns) - GAP


def _parts(columns: list[Column]) -> tuple[str, list[list[Column]]]:
    """With the size of type. Each part repeats the columns that name a row."""
    for size, room in WIDTHS.items():
        for most in NAME_WIDTHS:
            if _total(narrowed := _narrowed(columns, most)) <= room:
                return size, [narrowed]
    return "footnotesize", _split(columns, WIDTHS["footnotesize"])


def _split(columns: list[Column], room: float) -> list[list[Column]]:
    naming = [each for each in columns if each.name in KEYS] or columns[:1]
    keys = next(
        (
            own
            for most in range(110, 50, -10)
            if _total(own := _narrowed(naming, most)) <= WIDEST_KEYS
        ),
        _narrowed(naming, 50),
    )
    others = _narrowed([each for each in columns if each not in naming], 100)
    for count in range(1, len(others) + 1):
        size = math.ceil(len(others) / count)
        parts = [keys + others[at : at + size] for at in range(0, len(others), size)]
        if size == 1 or all(_total(part) <= room for part in parts):
            return parts
    return [keys]


def _stretches(part: Sequence[Column], rows: int, room: int) -> Iterator[tuple[range, int]]:
    """Rows that fit a page together, with their lines. The heading takes four."""
    first = 0
    lines = 4
    for row in range(rows):
        if row > first and lines + max(column.lines(row, first) for column in part) > room:
            yield range(first, row), lines
            first = row
            lines = 4
        lines += max(column.lines(row, first) for column in part)
    yield range(first, rows), lines


def _pages(parts: list[list[Column]], rows: int, room: int) -> list[list[str]]:
    pages: list[list[str]] = []
    left = 0
    for part in parts:
        for stretch, lines in _stretches(part, rows, room):
            if lines > left:
                pages.append([])
                left = room
            pages[-1].append(_tabular(part, stretch))
            left -= lines
    return pages


def _over(value: str, error: str) -> str:
    """A cell, with its standard error below it if it has one."""
    if not error:
        return value
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{value}\\{error}\end{{tabular}}"


def _tabular(columns: Sequence[Column], rows: range) -> str:
    alignment = "".join("l" if column.is_text else "r" for column in columns)
    lines = [rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}", r"\toprule"]
    lines += [" & ".join(column.heading for column in columns) + r" \\", r"\midrule"]
    for row in rows:
        cells = [_over(column.set(row, rows.start), column.errors[row]) for column in columns]
        lines.append(" & ".join(cells) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _note(table: Table, columns: Sequence[Column]) -> str:
    """Advice about commands is for the author, and is left out."""
    symbols = [TERMS[each.name] for each in columns if each.name in TERMS]
    meanings = "; ".join(
        f"{term.symbol}: {escape(term.words[0].lower() + term.words[1:])}"
        for term in symbols
        if term.symbol and term.symbol not in ("$p$", "$U$")
    )
    text = escape(one_line(re.sub(r" ?`spirits [^`]*`[^.]*\.", "", table.footnote)))
    for name in table.columns:
        if name in TERMS and name in HEADINGS and (symbol := TERMS[name].symbol):
            text = re.sub(
                rf"\b{re.escape(escape(HEADINGS[name]))}\b", symbol.replace("\\", r"\\"), text
            )
    has_errors = any(any(column.errors) for column in columns)
    errors = "Standard errors are in parentheses." if has_errors else ""
    parts = [meanings and f"{meanings}.", errors, text]
    return " ".join(filter(None, parts))
