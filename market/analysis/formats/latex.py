"""Text that pdflatex sets as it reads, with no package but booktabs."""

import string
import unicodedata
from functools import cache

from pylatexenc.latexencode import unicode_to_latex

OWN_SPELLINGS = {
    # pylatexenc would give a dash, a closing quotation mark and two signs of maths for these.
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    # At the start of a row, these two would be read as part of the `\\` before them.
    "[": "{[}",
    "*": "{*}",
}
SYMBOLS = "ßæÆœŒøØłŁı–—‘’“”…€£§°×±−≤≥µαβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
"""pylatexenc knows many more, but spells those with commands that need packages or other fonts."""
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
"""LaTeX puts these on any letter, and pylatexenc lacks many of the combinations."""


def escape(text: str) -> str:
    """A character that pdflatex has no glyph for is given by its code, as [U+4E2D]."""
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


@cache
def _character(character: str) -> str:
    if character in OWN_SPELLINGS:
        return OWN_SPELLINGS[character]
    if character.isascii() or character in SYMBOLS:
        return str(unicode_to_latex(character, unknown_char_warning=False))
    parts = unicodedata.normalize("NFD", character)
    if parts[0] in string.ascii_letters and parts[1:] in ACCENTS:
        return rf"\{ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"{{[}}U+{ord(character):04X}]"
