"""Numbers as people write them. One that could be read two ways is an error, unless the file settles it."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from market.importing.options import Decimal
from market.importing.sheets import Sheet

BLANKS = ("", "na", "n/a", "nan", "null", "none", "#n/a", "-", ".", "–", "—")
DRESSING = re.compile(r"^(?:'|[$€£ƒ]|EUR|USD|NLG)\s*|\s*(?:[$€£ƒ]|EUR|USD|NLG)$")
LARGEST = 1e15


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands} '’\xa0\u202f][0-9]{{3}})+"
    return re.compile(rf"([+-]?)({grouped}|[0-9]+|(?=[{decimal}][0-9]))(?:[{decimal}]([0-9]*))?([eE][+-]?[0-9]+)?")


PATTERNS: dict[Decimal, re.Pattern[str]] = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}


def readings(cell: object) -> dict[Decimal, float]:
    """The cell's value under each decimal mark that fits it. A blank is NaN, and what is no number has none."""
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return dict.fromkeys(PATTERNS, float(cell))
    text = DRESSING.sub("", str(cell).strip()).replace("−", "-")
    if text.lower() in BLANKS:
        return dict.fromkeys(PATTERNS, math.nan)
    matches = {mark: pattern.fullmatch(text) for mark, pattern in PATTERNS.items()}
    return {
        mark: float(f"{match[1]}{re.sub('[^0-9]', '', match[2])}.{match[3] or 0}{match[4] or ''}")
        for mark, match in matches.items()
        if match
    }


def parse_columns(sheet: Sheet, positions: Sequence[int], decimal: Decimal | None) -> list[NDArray[np.float64]]:
    """The columns as numbers that are not negative, with NaN for blanks."""
    read = [[readings(value) for value in sheet.columns[at].values] for at in positions]
    seen = {next(iter(found)) for column in read for found in column if len(found) == 1}
    if not seen and sheet.separator == ",":
        seen = {"point"}
    mark = decimal or (seen.pop() if len(seen) == 1 else None)
    parsed = []
    for at, own in zip(positions, read, strict=True):
        column, numbers = sheet.columns[at], []
        for code, found in enumerate(own):
            if decimal or (mark and len(found) > 1):
                found = {key: value for key, value in found.items() if key == mark}
            if problem := _problem(list(found.values())):
                row = int(np.argmax(column.codes == code))
                raise sheet.error(row, f"'{str(column.values[code])[:40]}' under '{sheet.headings[at]}' {problem}")
            numbers.append(next(iter(found.values())))
        parsed.append(np.array(numbers)[column.codes])
    return parsed


def _problem(values: Sequence[float]) -> str | None:
    if not values:
        return "is not a number. Mend the cell."
    if values[0] < 0 or values[0] > LARGEST:
        return "is negative or too large. Mend the cell."
    if values[0] != values[-1] and not math.isnan(values[0]):
        return f"could be {values[0]:g} or {values[-1]:g}. Say which with --decimal point or --decimal comma."
    return None
