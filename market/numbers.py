"""Parses numbers as people write them, with either decimal mark: `1,050.5`, `1.050,5` or `€ 62`."""

import math
import re
from typing import Literal

Decimal = Literal["point", "comma"]
"""The mark that stands before the decimals."""

BLANKS = ("", "na", "n/a", "nan", "null", "none", "#n/a", "-", ".", "–", "—")
"""The ways in which data files write a missing value, in lower case."""

_FULL_WIDTH_TO_ASCII = str.maketrans("０１２３４５６７８９．，", "0123456789.,")
# A currency at either end, or the apostrophe by which a spreadsheet marks a cell as text.
_DECORATION = re.compile(r"^(?:'|[$€£ƒ]|EUR|USD|NLG)\s*|\s*(?:[$€£ƒ]|EUR|USD|NLG)$")


def _number_pattern(decimal_mark: str, thousands_mark: str) -> re.Pattern[str]:
    """Build a pattern whose groups are the sign, the whole part, the decimals and the exponent."""
    # Spaces and apostrophes separate thousands under either decimal mark.
    with_thousands = rf"[1-9][0-9]{{0,2}}(?:[{thousands_mark} '’\xa0\u202f][0-9]{{3}})+"
    # The whole part may be empty if decimals follow, as in `.5`.
    whole = rf"{with_thousands}|[0-9]+|(?=[{decimal_mark}][0-9])"
    return re.compile(rf"([+-]?)({whole})(?:[{decimal_mark}]([0-9]*))?([eE][+-]?[0-9]+)?")


_PATTERNS: dict[Decimal, re.Pattern[str]] = {
    "point": _number_pattern(".", ","),
    "comma": _number_pattern(",", "."),
}


def readings(cell: object) -> dict[Decimal, float]:
    """Return the cell's value under each decimal mark with which it is a valid number.

    "62,5"    {"comma": 62.5}
    "1,050"   {"point": 1050.0, "comma": 1.05}
    "n/a"     {"point": nan, "comma": nan}
    "high"    {}
    """
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return dict.fromkeys(_PATTERNS, float(cell))

    text = str(cell).translate(_FULL_WIDTH_TO_ASCII).strip()
    text = _DECORATION.sub("", text).replace("−", "-")
    if text.lower() in BLANKS:
        return dict.fromkeys(_PATTERNS, math.nan)

    values = {}
    for mark, pattern in _PATTERNS.items():
        match = pattern.fullmatch(text)
        if match:
            sign, whole, decimals, exponent = match.groups(default="")
            digits = re.sub("[^0-9]", "", whole)
            values[mark] = float(f"{sign}{digits}.{decimals or 0}{exponent}")
    return values
