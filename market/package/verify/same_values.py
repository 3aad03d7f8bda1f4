"""Compares two values of the kinds that JSON has, and finds the places where they differ."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

Key = str | int


class Tolerance(NamedTuple):
    """Two numbers are equal if they are within either of these of each other."""

    relative: float
    absolute: float

    def allows(self, expected: float, found: float) -> bool:
        if math.isnan(expected) and math.isnan(found):
            return True
        return math.isclose(expected, found, rel_tol=self.relative, abs_tol=self.absolute)


EXACT = Tolerance(0.0, 0.0)
LAST_DIGITS = Tolerance(1e-12, 1e-12)
"""For plain arithmetic. Systems differ in the last digits of functions such as `exp`."""


class Mismatch(NamedTuple):
    path: tuple[Key, ...]
    """The keys and the positions that lead to the two values."""
    expected: object
    found: object

    @property
    def place(self) -> str:
        """The path as in `rows 3 mean`. Positions count from 1."""
        return " ".join(str(key + 1) if isinstance(key, int) else key for key in self.path)


def first_mismatch(
    expected: object, found: object, tolerance: Tolerance = EXACT
) -> Mismatch | None:
    return next(mismatches(expected, found, tolerance), None)


def mismatches(
    expected: object, found: object, tolerance: Tolerance, path: tuple[Key, ...] = ()
) -> Iterator[Mismatch]:
    """Yield each place where the values differ. Only floats have a tolerance."""
    if isinstance(expected, Mapping) and isinstance(found, Mapping):
        for key in {**expected, **found}:
            if key in expected and key in found:
                yield from mismatches(expected[key], found[key], tolerance, (*path, key))
            else:
                yield Mismatch((*path, key), expected.get(key), found.get(key))
    elif isinstance(expected, list | tuple) and isinstance(found, list | tuple):
        for index, (expected_item, found_item) in enumerate(zip(expected, found, strict=False)):
            yield from mismatches(expected_item, found_item, tolerance, (*path, index))
        if len(expected) != len(found):
            yield Mismatch((*path, "count"), len(expected), len(found))
    elif isinstance(expected, float) and isinstance(found, float):
        if not tolerance.allows(expected, found):
            yield Mismatch(path, expected, found)
    elif expected != found:
        yield Mismatch(path, expected, found)
