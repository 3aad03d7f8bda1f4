"""What a seat does in a period, and what a period comes to, in the form that run files store.

Every game uses these types, and leaves empty the parts that it has no use for. So the engine and
the record carry any game's answers without knowing the game.

An amount of money is a float with at most two decimals, as people write it. All arithmetic on money
is done in whole cents, by `trading/money.py`.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import Field

from backends.record import Record

Side = Literal["buy", "sell"]

Outcome = Literal[
    "accepted", "unreadable", "over-cap", "bad-orders", "cut-off", "refused", "blocked"
]
"""How one attempt to get an answer ended."""


class Order(Record):
    """An offer to buy up to `quantity` shares at `limit` or less, or to sell at `limit` or more."""

    side: Side
    quantity: int = Field(ge=1)
    limit: float = Field(gt=0)


@dataclass(frozen=True, slots=True)
class Move:
    """A seat's answer for one period."""

    forecasts: tuple[float, ...] = ()
    """A trader may give none, as a user's function does that returns only orders."""
    orders: tuple[Order, ...] = ()


class OwnTrade(NamedTuple):
    """One seat's part of a `Trade`, with the two numbers that all seats are told."""

    volume: int
    dividend: float
    fills: tuple[int, ...]
    cash: float
    shares: int
    wealth: float


class Trade(Record):
    """What changed hands in a period, and what each seat then held. Item k is of seat k + 1."""

    volume: int = Field(ge=0)
    """The shares that changed hands. If it is 0, the period's price is only a quote."""
    dividend: float = Field(ge=0)
    """What each share paid."""
    fills: tuple[tuple[int, ...], ...]
    """How many shares each of a seat's orders bought or sold."""
    cash: tuple[float, ...]
    """After trading, interest and dividends. The buy-back at the end is not in it."""
    shares: tuple[int, ...]
    wealth: tuple[float, ...]
    """Cash, plus shares at the period's price. After the last period they count at the buy-back."""

    @property
    def is_quote(self) -> bool:
        return self.volume == 0

    def of_seat(self, number: int) -> OwnTrade:
        index = number - 1
        return OwnTrade(
            self.volume,
            self.dividend,
            self.fills[index],
            self.cash[index],
            self.shares[index],
            self.wealth[index],
        )


@dataclass(frozen=True, slots=True)
class Clearing:
    """The result of a period."""

    price: float
    earnings: tuple[float, ...]
    """What each seat earned: a forecaster's points, or the change in a trader's wealth."""
    noise: float = 0.0
    """The random part of the price."""
    trade: Trade | None = None
