"""Writing LaTeX that pdflatex can set with no package but booktabs."""

import string
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

from pylatexenc.latexencode import unicode_to_latex

SPECIAL_SPELLINGS = {
    # pylatexenc would give a dash, a closing quotation mark and two signs of maths for these.
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    # At the start of a row, these two would be read as part of the `\\` before them.
    "[": "{[}",
    "*": "{*}",
}
# pylatexenc knows many more symbols, but its commands for those need packages or other fonts.
SAFE_SYMBOLS = "ßæÆœŒøØłŁı–—‘’“”…€£§°×±−≤≥µαβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
# LaTeX's command for each combining accent. It can put them on any letter, whereas pylatexenc lacks
# many of the combinations.
ACCENT_COMMANDS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING MACRON}": "=",
    "\N{COMBINING BREVE}": "u",
    "\N{COMBINING DOT ABOVE}": ".",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING DOUBLE ACUTE ACCENT}": "H",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING CEDILLA}": "c",
}


def escape(text: str) -> str:
    """Return LaTeX that prints the text as it reads.

    A character that pdflatex has no glyph for is printed as its code, such as [U+4E2D].
    """
    return "".join(map(_escape_character, unicodedata.normalize("NFC", text)))


@cache
def _escape_character(character: str) -> str:
    if character in SPECIAL_SPELLINGS:
        return SPECIAL_SPELLINGS[character]
    if character.isascii() or character in SAFE_SYMBOLS:
        return str(unicode_to_latex(character, unknown_char_warning=False))
    decomposed = unicodedata.normalize("NFD", character)
    letter, accent = decomposed[0], decomposed[1:]
    if letter in string.ascii_letters and accent in ACCENT_COMMANDS:
        return rf"\{ACCENT_COMMANDS[accent]}{{{letter}}}"
    return _as_code(character)


def _as_code(character: str) -> str:
    return f"{{[}}U+{ord(character):04X}]"


def is_printed_as_code(character: str) -> bool:
    """Return whether pdflatex lacks the character, so that `escape` prints its code instead."""
    return escape(character) == _as_code(character)


def booktabs_tabular(alignment: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a `tabular` with booktabs rules. The headings and cells must already be LaTeX."""
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    lines += [" & ".join(headings) + r" \\", r"\midrule"]
    for cells in rows:
        lines.append(" & ".join(cells) + r" \\")
    lines += [r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines)
