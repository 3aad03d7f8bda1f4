"""Compares a text file in a package with the same file made again."""

import re
from collections.abc import Iterable
from itertools import zip_longest

from market.package.verify.findings import Difference, excerpts
from market.package.verify.same_values import Tolerance

STATISTICS = Tolerance(relative=1e-6, absolute=1e-10)
"""For fits and tests, whose sums another machine's libraries take in another order."""

_NUMBER = re.compile(r"(-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?)")
_TYPESET_MINUS = re.compile(r"\$-\$|\N{MINUS SIGN}")


def first_different_line(
    file: str, what: str, expected: Iterable[str], found: Iterable[str]
) -> Difference | None:
    """Return the first line that differs at all, or `None`."""
    for number, lines in enumerate(zip_longest(expected, found), 1):
        if lines[0] != lines[1]:
            return Difference(file, what, *excerpts(*lines), line=number)
    return None


def has_the_numbers_of(expected: str, found: str) -> bool:
    """Return whether every number in `found` is in `expected`, in the same order.

    So the two may differ in their words, and `expected` may have more columns.
    """
    remaining = iter(_numbers_in(expected))
    for number in _numbers_in(found):
        if not any(STATISTICS.allows(candidate, number) for candidate in remaining):
            return False
    return True


def _numbers_in(text: str) -> list[float]:
    return [float(number) for number in _NUMBER.findall(_TYPESET_MINUS.sub("-", text))]
