"""Reads orders as a person types them, with a decimal point or a decimal comma.

Nothing is rounded or guessed: text that could mean two things raises `InputError`, whose message
says what to type instead.
"""

import math
import re
from collections.abc import Sequence

from market.errors import InputError
from market.games.moves import Order, Side
from market.games.trading import money
from market.games.trading.orders import (
    MAX_LIMIT,
    MAX_QUANTITY,
    Holding,
    UnclearOrder,
    order_from,
    problem_with,
)
from market.numbers import readings
from market.text import one_line

ORDER_FORM = "buy or sell, the quantity and the limit, as in buy QUANTITY at PRICE"
"""It names no price, since people's offers follow any number that they are shown."""
MAX_LINE_LENGTH = 1000
MAX_QUOTED_LENGTH = 30

SIDE_BY_WORD: dict[str, Side] = {"buy": "buy", "b": "buy", "sell": "sell", "s": "sell"}
HOLD_WORDS = ("hold", "h")

# An order begins at its side. Commas cannot divide orders, since one may be a decimal mark.
_START_OF_ORDER = re.compile(r"(?<![a-z])(?=(?:buy|sell|b|s)(?![a-z]))")
_ORDER = re.compile(
    r"(?P<side>buy|sell|b|s) ?(?P<quantity>[^ @a-z]+)(?: shares?)?"
    r"(?: ?(?:at|@) ?| )(?P<limit>[^ @a-z]+?)(?: ?[,;])?(?: and)?"
)


def read_quantity(text: str) -> int:
    """Read a number of shares. `1,000` and `1.000` are refused, since each may be 1 or 1000."""
    quantity = only_reading(text, "Type the quantity in digits alone.")
    if not quantity.is_integer() or quantity < 1:
        raise InputError("A quantity is a whole number of shares, from 1.")
    if quantity > MAX_QUANTITY:
        raise InputError(f"A quantity can be at most {MAX_QUANTITY}.")
    return int(quantity)


def read_limit(text: str) -> float:
    """Read an order's limit, such as `9.5` or `9,50`."""
    limit = only_reading(text, "Use at most two decimals, and no mark for thousands.")
    if not 0.01 <= limit <= MAX_LIMIT:
        raise InputError(f"A limit is a price from 0.01 to {MAX_LIMIT}.")
    if not money.is_whole_cents(limit):
        raise InputError("A limit has at most two decimals.")
    return limit


def only_reading(text: str, remedy: str) -> float:
    """Return the number that the text is, or NaN if it is none. Raise if it could be two."""
    values = {value for value in readings(text).values() if math.isfinite(value)}
    if len(values) > 1:
        raise InputError(
            f"{_quoted(text)} could be {min(values):.12g} or {max(values):.12g}. {remedy}"
        )
    return values.pop() if values else math.nan


def read_order(side: str, quantity: str, limit: str) -> Order:
    """Read an order from the three fields of a form."""
    try:
        return order_from(side, read_quantity(quantity), read_limit(limit))
    except UnclearOrder as error:
        raise InputError(_as_sentence(str(error))) from None


def read_orders(line: str) -> tuple[Order, ...]:
    """Read a line of orders. An empty line is refused, so that nobody holds by accident.

    "buy 2 at 9,50, sell 1 at 30"    two orders
    "b 2 9.5 s 1 30"                 the same two
    "hold" or "h"                    none
    """
    if len(line) > MAX_LINE_LENGTH:
        raise InputError(f"Orders can take up at most {MAX_LINE_LENGTH} characters.")
    line = " ".join(line.lower().split())
    if not line:
        raise InputError(f"To send no orders, type hold. Otherwise type {ORDER_FORM}.")
    if line in HOLD_WORDS:
        return ()

    orders = []
    for part in _START_OF_ORDER.split(line):
        if not part:
            continue
        match = _ORDER.fullmatch(part.strip())
        if not match:
            raise InputError(
                f"{_quoted(part.strip(' ,;'))} is not an order. Type hold alone, or {ORDER_FORM}."
            )
        orders.append(read_order(SIDE_BY_WORD[match["side"]], match["quantity"], match["limit"]))
    return tuple(orders)


def require_allowed(orders: Sequence[Order], holding: Holding) -> None:
    """Raise `InputError`, with the reason, if the market would refuse these orders."""
    problem = problem_with(orders, holding)
    if problem:
        raise InputError(_as_sentence(problem))


def _quoted(text: str) -> str:
    line = one_line(text)
    if len(line) > MAX_QUOTED_LENGTH:
        line = f"{line[:MAX_QUOTED_LENGTH]}…"
    return f"'{line}'"


def _as_sentence(problem: str) -> str:
    return f"{problem[0].upper()}{problem[1:]}."
