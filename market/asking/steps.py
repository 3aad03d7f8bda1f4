"""One line of a rule's working, with enough digits that a reader can check it by hand."""

from typing import NamedTuple

PRICE_DECIMALS = 4
SETTING_DECIMALS = 12
"""A gain, a weight or an interest rate is written in full."""


class Step(NamedTuple):
    """One line of the working. It has no `expression` if its value was drawn or copied."""

    name: str
    expression: str
    value: float

    def __str__(self) -> str:
        equals = f"{self.expression} = " if self.expression else ""
        return f"{self.name}: {equals}{as_number(self.value)}"


def as_number(value: float, most_decimals: int = PRICE_DECIMALS, least_decimals: int = 2) -> str:
    """Write a number without the zeros that it does not need, as in `61.50` or `61.5024`."""
    whole, decimals = f"{value:z.{most_decimals}f}".split(".")
    decimals = decimals.rstrip("0").ljust(least_decimals, "0")
    return f"{whole}.{decimals}" if decimals else whole


def as_factor(value: float, of: float) -> str:
    """Write a factor with enough digits that its product with `of` is as exact as a price."""
    whole_digits = len(f"{abs(of):.0f}")
    return as_number(value, PRICE_DECIMALS + whole_digits, least_decimals=0)


def as_setting(value: float) -> str:
    return _bracketed(as_number(value, SETTING_DECIMALS, least_decimals=0))


def as_term(price: float) -> str:
    return _bracketed(as_number(price))


def _bracketed(number: str) -> str:
    """Put a negative number in brackets, since it follows an operator."""
    return f"({number})" if number.startswith("-") else number
