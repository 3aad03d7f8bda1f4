"""The columns of a journal's table: how wide each is, and the LaTeX of its heading and cells.

LaTeX is not run, so every width is an estimate. Widths are in points of Computer Modern at
`\\small`.
"""

import math
import re
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from market.analysis.formats.display import HEADINGS, cell, cell_of, text_columns
from market.analysis.formats.latex import escape, is_printed_as_code
from market.analysis.formats.table import Table
from market.analysis.measures.bubbles import CATEGORIES
from market.analysis.measures.terms import TERMS
from market.text import one_line

POINTS_PER_EM = 9.25
# What a number such as 1e-05 gains in width by being set as a power of ten.
POWER_OF_TEN_WIDTH = 14
# The width of a code such as [U+4E2D], which stands for a character that LaTeX lacks.
CHARACTER_CODE_WIDTH = 42
# Lines break between words, so a wrapped line is assumed to be only this full.
WRAPPED_LINE_FILL = 0.75
# The width of a symbol counts at most this many characters, because the rest are small subscripts.
MAX_SYMBOL_CHARACTERS = 7
# In these columns, a name that repeats the one above it is left blank.
NAMED_ONCE = ("run", "group", "group_a", "group_b")
# These are headed as in a terminal, since the table's note explains them by those words.
SHORT_HEADINGS = (
    *("peak_price", "quote_share", "consistency", "opening_wealth", "shares_traded"),
    *("rd_ci_low", "rd_ci_high", "rad_ci_low", "rad_ci_high"),
)
# A word that is too long for its column may break after any of these.
BREAK_AFTER = tuple("/:_,=-")


class Heading(NamedTuple):
    latex: str
    width: float


@dataclass(frozen=True)
class Column:
    """One column of a table.

    A long table is split over several pages. So the methods take a `row` of the whole table, and
    the `first_row` of its page, where a repeated name must be written out again.
    """

    name: str
    heading: Heading
    cells: list[str]
    """The plain text of each row."""
    standard_errors: list[str]
    """Each row's standard error in parentheses, or an empty string."""
    is_text: bool
    width: float

    def narrowed(self, max_width: float) -> Self:
        """Return the column with its text wrapped at `max_width`, if its heading allows."""
        if not self.is_text:
            return self
        return replace(self, width=max(min(self.width, max_width), self.heading.width))

    def line_count(self, row: int, first_row: int) -> int:
        """Estimate how many lines a cell takes."""
        width = _text_width(self._shown_text(row, first_row))
        if width > self.width:
            return math.ceil(width / (WRAPPED_LINE_FILL * self.width))
        return 2 if self.standard_errors[row] else 1

    def latex(self, row: int, first_row: int) -> str:
        """Return a cell in LaTeX, with its standard error below it if it has one."""
        value = self._value_latex(self._shown_text(row, first_row))
        error = self.standard_errors[row]
        if not error:
            return value
        return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{value}\\{error}\end{{tabular}}"

    def _shown_text(self, row: int, first_row: int) -> str:
        if self.name in NAMED_ONCE and row > first_row and self.cells[row] == self.cells[row - 1]:
            return ""
        return self.cells[row]

    def _value_latex(self, text: str) -> str:
        if not self.is_text:
            return _number_latex(text)
        if _text_width(text) <= self.width:
            return "--" if text == "-" else escape(text)

        # The text is too wide, so it wraps in a box as wide as the column.
        body = wrappable_latex(text, self.width)
        ems = self.width / POINTS_PER_EM
        return rf"\parbox[t]{{{ems:.1f}em}}{{\raggedright\strut {body}\strut}}"


def columns_of(table: Table) -> list[Column]:
    """Return the table's columns, each wide enough to need no wrapping."""
    columns = []
    for name, is_text in zip(table.columns, text_columns(table), strict=True):
        heading = _heading(name)
        cells = [cell_of(row, name) for row in table.rows]
        standard_errors = []
        for row in table.rows:
            error = row.get(f"{name}_se")
            standard_errors.append("" if error is None else f"({cell(error)})")

        has_exponent = any(re.search(r"[0-9]e[-+]", text) for text in cells)
        extra_width = POWER_OF_TEN_WIDTH if has_exponent else 0
        widths = [heading.width]
        widths += [_text_width(text) + extra_width for text in cells]
        widths += [_text_width(text) for text in standard_errors]
        columns.append(Column(name, heading, cells, standard_errors, is_text, max(widths)))
    return columns


def _heading(name: str) -> Heading:
    """Return a column's heading: its symbol if it has one, or else its words, one above another."""
    if name in TERMS and TERMS[name].symbol:
        symbol = TERMS[name].symbol
        without_markup = re.sub(r"\\mathrm|[\\$_{}]", "", symbol)
        return Heading(symbol, _text_width(without_markup[:MAX_SYMBOL_CHARACTERS]))

    # Names such as `no-bubble-low-volatility` and `rd_sd_low` are too long for a heading.
    if name in CATEGORIES or name.startswith("rd_sd_") or name in SHORT_HEADINGS:
        name = HEADINGS.get(name, name)
    words = []
    for word in one_line(name).split("_"):
        words.append(word.upper() if word in ("a", "b") else word)
    words[0] = words[0][:1].upper() + words[0][1:]

    # A single letter stays beside its word, as in "Mean A".
    lines = [" ".join(words)] if len(words[-1]) == 1 else words
    latex = r"\\".join(escape(line) for line in lines)
    if len(lines) > 1:
        latex = rf"\shortstack[r]{{\strut {latex}}}"
    return Heading(latex, max(_text_width(line) for line in lines))


def _number_latex(text: str) -> str:
    """Set a number with a true minus sign, and any exponent as a power of ten."""
    if text == "-":
        return "--"
    scientific = re.fullmatch(r"(-?[0-9.]+)e([-+])0*([0-9]+)", text)
    if scientific:
        mantissa, sign, exponent = scientific.groups()
        return rf"${mantissa}\times10^{{{sign.strip('+')}{exponent}}}$"
    return escape(text).replace("-", "$-$")


def wrappable_latex(text: str, max_width: float) -> str:
    """Return plain text as LaTeX, in which any word that is wider than `max_width` may break."""
    words = []
    for word in text.split():
        pieces = [escape(piece) for piece in _break_word(word, max_width)]
        words.append(r"\allowbreak{}".join(pieces))
    return " ".join(words)


def _break_word(word: str, max_width: float) -> list[str]:
    """Cut a word that is too wide into pieces, after punctuation or else where it must be cut."""
    if _text_width(word) <= max_width:
        return [word]
    pieces = [""]
    for character in word:
        if pieces[-1].endswith(BREAK_AFTER) or _text_width(pieces[-1] + character) > max_width:
            pieces.append("")
        pieces[-1] += character
    return pieces


def _text_width(text: str) -> float:
    """Estimate the width of plain text, erring on the wide side."""
    return sum(_character_width(character) for character in text)


def _character_width(character: str) -> float:
    if character.isdigit():
        return 4.7
    if character in ".,:;'! ":
        return 3.0
    if is_printed_as_code(character):
        return CHARACTER_CODE_WIDTH
    if character in "()[]-ijlftr":
        return 3.7
    if character in "mwMW@%&#—…":
        return 9.5
    if character.isascii() and character.islower():
        return 5.3
    return 7.5
