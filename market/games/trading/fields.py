"""The market's settings that only the trading game has, and how users may write them."""

import math
import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from backends.record import Record
from market.economy import MAX_DIVIDEND
from market.games.trading import money

MAX_LIST_LENGTH = 1000
MAX_OPENING_CASH = 1e9
MAX_OPENING_SHARES = 1_000_000

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
# Text that is either one number with commas in it, or a list: `0,4`, `1,000,000` or `1.000,50`.
_NUMBER_OR_LIST = re.compile(
    r"[0-9]+,[0-9]+|[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?|[0-9]{1,3}(\.[0-9]{3})+,[0-9]+"
)
# A comma between digits may be part of a number if a zero follows it and starts no number, as in
# `[1,000]`, or if the list's other commas have a blank after them, as in `[0,4, 1,0]`.
_COMMA_BEFORE_PADDING = re.compile(r"[0-9],0[0-9]")
_COMMA_BETWEEN_DIGITS = re.compile(r"[0-9],[0-9]")
_COMMA_AND_BLANK = re.compile(r",\s+[0-9]")


def _numbers_in(written: Any, highest: float) -> list[float]:
    """Read one number, a list of them, or such a list as the text of a flag."""
    if isinstance(written, str):
        written = _split(written.strip())
    if hasattr(written, "tolist"):  # an array of numpy's, or a column of a DataFrame
        written = written.tolist()
    items = written if isinstance(written, list | tuple | range) else [written]
    if not 1 <= len(items) <= MAX_LIST_LENGTH:
        raise ValueError(f"give from 1 to {MAX_LIST_LENGTH:,} numbers.")

    numbers = []
    for item in items:
        is_text_of_number = isinstance(item, str) and _NUMBER.fullmatch(item.strip())
        number = float(item) if is_text_of_number else money.as_number(item)
        if math.isnan(number):
            raise ValueError("write a number, or a list such as [1, 2, 3].")
        if not 0 <= number <= highest:
            raise ValueError(f"each number should be from 0 to {highest:,.0f}.")
        numbers.append(number)
    return numbers


def _split(text: str) -> list[str]:
    if _NUMBER_OR_LIST.fullmatch(text):
        raise ValueError(
            "that could be one number or a list. Write a number with a decimal point and no "
            "commas, and a list in square brackets."
        )
    has_two_kinds_of_comma = _COMMA_BETWEEN_DIGITS.search(text) and _COMMA_AND_BLANK.search(text)
    if has_two_kinds_of_comma or _COMMA_BEFORE_PADDING.search(text):
        raise ValueError(
            "a comma there could be part of a number. Write each number with a decimal point and "
            "no commas, as in [0.4, 1000]."
        )
    return text.removeprefix("[").removesuffix("]").strip().removesuffix(",").split(",")


def _amounts_in(written: Any, highest: float) -> tuple[float, ...]:
    amounts = _numbers_in(written, highest)
    if not all(map(money.is_whole_cents, amounts)):
        raise ValueError("money is exact to the cent, so give at most two decimals.")
    return tuple(map(money.to_the_cent, amounts))


def _one_if_all_equal(values: tuple[float, ...]) -> float | tuple[float, ...]:
    """Give equal markets one form, so that `[100]` and `100` compare equal."""
    return values[0] if len(set(values)) == 1 else values


def _read_cash(written: Any) -> Any:
    if written is None:
        return None
    return _one_if_all_equal(_amounts_in(written, MAX_OPENING_CASH))


def _read_shares(written: Any) -> Any:
    if written is None:
        return None
    numbers = _numbers_in(written, MAX_OPENING_SHARES)
    if not all(number.is_integer() for number in numbers):
        raise ValueError("shares are whole numbers.")
    return _one_if_all_equal(tuple(map(int, numbers)))


def _read_dividends(written: Any) -> Any:
    if written is None:
        return None
    # In order, a seed draws high and low dividends in the same periods of any two markets.
    return tuple(sorted(_amounts_in(written, MAX_DIVIDEND)))


def _read_buyback(written: Any) -> Any:
    if written is None:
        return None
    buyback, *others = _amounts_in(written, MAX_DIVIDEND)
    if others:
        raise ValueError("give one number.")
    return buyback


Dividends = Annotated[tuple[float, ...] | None, BeforeValidator(_read_dividends)]
Buyback = Annotated[float | None, BeforeValidator(_read_buyback)]


class TradingFields(Record):
    """They are `None` in a market of another game. `Trading.defaults` has their usual values."""

    cash: Annotated[float | tuple[float, ...] | None, BeforeValidator(_read_cash)] = Field(
        default=None,
        description="Each seat's opening cash, 100 by default. A list is dealt to them in turn.",
    )
    shares: Annotated[int | tuple[int, ...] | None, BeforeValidator(_read_shares)] = Field(
        default=None,
        description="Each seat's opening shares, 4 by default. A list is dealt to them in turn.",
    )
    dividends: Dividends = Field(
        default=None,
        description="The equally likely amounts that a share pays. The default is `[0.4, 1.0]`.",
    )
    buyback: Buyback = Field(
        default=None,
        description="What a share is exchanged for after the last period, 14 by default.",
    )
