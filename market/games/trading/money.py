"""Exact arithmetic on money. Amounts are stored as floats, and worked on as whole cents."""

import math
from decimal import Decimal
from fractions import Fraction
from numbers import Real

MAX_AMOUNT = 1e12
"""The most that a seat's cash may grow to. A float holds every cent of far larger amounts."""


def as_number(value: object) -> float:
    """Return a real number as a float, and anything else as NaN, which fails every comparison."""
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        return math.nan
    try:
        return float(value)
    except (OverflowError, ValueError):
        return math.nan


def to_cents(amount: float) -> int:
    return round(amount * 100)


def from_cents(cents: int) -> float:
    return cents / 100


def to_the_cent(amount: float) -> float:
    return from_cents(to_cents(amount))


def is_whole_cents(amount: float) -> bool:
    """Return whether an amount has at most two decimals, apart from a float's own error.

    `14 * 1.05` is 14.700000000000001, which counts as 14.70. 14.705 does not count.
    """
    return math.isclose(amount * 100, to_cents(amount), rel_tol=1e-14, abs_tol=1e-7)


def midpoint(low_cents: int, high_cents: int) -> int:
    """Return the midpoint. Half a cent goes to the even cent, which favours neither side."""
    return round(Fraction(low_cents + high_cents, 2))


def interest_on(cents: int, rate: float) -> int:
    """Return a period's interest to the cent. Half a cent goes up, as in Henning et al."""
    # `str` gives the rate as it was written: 0.05 is 1/20, which the float is not.
    return math.floor(cents * Fraction(str(rate)) + Fraction(1, 2))


def in_words(amount: float) -> str:
    """Write an amount as seats read it, with two decimals and no thousands separator."""
    return f"{amount:.2f}"
