"""Numbers as people write them."""

import math
import re
from typing import Literal

Decimal = Literal["point", "comma"]

FULL_WIDTH = str.maketrans("０１２３４５６７８９．，", "0123456789.,")
BLANKS = ("", "na", "n/a", "nan", "null", "none", "#n/a", "-", ".", "–", "—")
DRESSING = re.compile(r"^(?:'|[$€£ƒ]|EUR|USD|NLG)\s*|\s*(?:[$€£ƒ]|EUR|USD|NLG)$")


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands} '’\xa0\u202f][0-9]{{3}})+"
    return re.compile(
        rf"([+-]?)({grouped}|[0-9]+|(?=[{decimal}][0-9]))(?:[{decimal}]([0-9]*))?([eE][+-]?[0-9]+)?"
    )


PATTERNS: dict[Decimal, re.Pattern[str]] = {
    "point": _pattern(".", ","),
    "comma": _pattern(",", "."),
}


def readings(cell: object) -> dict[Decimal, float]:
    """The cell's value under each decimal mark that fits it.

    A blank is NaN, and what is no number has none.
    """
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return dict.fromkeys(PATTERNS, float(cell))
    text = DRESSING.sub("", str(cell).translate(FULL_WIDTH).strip()).replace("−", "-")
    if text.lower() in BLANKS:
        return dict.fromkeys(PATTERNS, math.nan)
    matches = {mark: pattern.fullmatch(text) for mark, pattern in PATTERNS.items()}
    return {
        mark: float(f"{match[1]}{re.sub('[^0-9]', '', match[2])}.{match[3] or 0}{match[4] or ''}")
        for mark, match in matches.items()
        if match
    }
