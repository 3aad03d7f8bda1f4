"""What a trading run has besides its prices and forecasts: volumes, holdings and orders."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from market.analysis.measures.prices import Floats
from market.games.moves import Order, Side
from market.games.trading.economy import TradingEconomy
from market.games.trading.settlement import holding_before, wealth_before
from market.record.state import RunState
from market.record.treatment import first_counted

Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class TradingSeries:
    """The trades of one run. Row k of each array is about period k + 1, and column k seat k + 1."""

    volumes: Integers
    """The shares that changed hands. Where it is 0, the price is only a quote."""
    dividends: Floats
    """What a share paid."""
    cash: Floats
    """By period and seat, at the period's end. The buy-back is not in it."""
    shares: Integers
    wealth: Floats
    """Cash, plus shares at the period's price, or at the buy-back after the last period."""
    opening_shares: Integers
    opening_wealth: Floats
    """By seat, with its shares at the fundamental of period 1."""
    order_counts: Integers
    """By period and seat, how many orders were sent."""
    orders: Floats
    """A row for each order: its period, its quantity (negative to sell) and its limit."""
    parent_quotes: tuple[int, ...]
    """In a fork, the periods in which its parent's price was only a quote."""
    consistent: Floats
    """By period and seat, the result of `agrees_with_forecast` as 1 or 0, or NaN for `None`."""
    refusals: Integers
    """By period and seat, how often the occupant who answered had its orders refused first."""
    refused: int
    """All the refusals of the measured periods, with those that were followed by no answer."""

    @classmethod
    def of(cls, state: RunState, cleared: int | None = None) -> Self | None:
        """Reduce a whole run, or its first `cleared` periods. A game without trade gives `None`."""
        if not isinstance(state.settings.base_economy, TradingEconomy):
            return None
        trades = state.trades[:cleared]
        shape = (len(trades), len(state.seats))

        order_counts = np.zeros(shape, np.int64)
        consistent = np.full(shape, math.nan)
        refusals = np.zeros(shape, np.int64)
        orders = []
        for column, seat in enumerate(state.seats.values()):
            for row, answer in enumerate(seat.answers[: len(trades)]):
                order_counts[row, column] = len(answer.orders)
                for order in answer.orders:
                    quantity = order.quantity if order.side == "buy" else -order.quantity
                    orders.append((row + 1, quantity, order.limit))
                refusals[row, column] = seat.own_refusals(row + 1)
                agrees = agrees_with_forecast(answer.orders, answer.forecasts[0])
                if agrees is not None:
                    consistent[row, column] = agrees

        opening_shares = [holding_before(state, number, 1).shares for number in state.seats]
        return cls(
            volumes=np.array([trade.volume for trade in trades], np.int64),
            dividends=np.array([trade.dividend for trade in trades], float),
            # Reshaping keeps an array two-dimensional before the first price.
            cash=np.array([trade.cash for trade in trades], float).reshape(shape),
            shares=np.array([trade.shares for trade in trades], np.int64).reshape(shape),
            wealth=np.array([trade.wealth for trade in trades], float).reshape(shape),
            opening_shares=np.array(opening_shares, np.int64),
            opening_wealth=np.array([wealth_before(state, number, 1) for number in state.seats]),
            order_counts=order_counts,
            orders=np.array(orders, float).reshape(-1, 3),
            parent_quotes=state.header.parent.quotes if state.header.parent else (),
            consistent=consistent,
            refusals=refusals,
            refused=_all_refusals(state, state.period if cleared is None else cleared),
        )

    @property
    def shares_outstanding(self) -> int:
        return int(self.opening_shares.sum())

    @property
    def is_quote(self) -> NDArray[np.bool_]:
        """True for each price at which nothing traded."""
        is_quote: NDArray[np.bool_] = self.volumes == 0
        return is_quote

    def orders_in(self, period: int) -> list[Order]:
        """Return all seats' orders in a period."""
        orders = []
        for _, quantity, limit in self.orders[self.orders[:, 0] == period].tolist():
            side: Side = "buy" if quantity > 0 else "sell"
            orders.append(Order(side=side, quantity=int(abs(quantity)), limit=limit))
        return orders

    def net_purchases(self, seat: int) -> Integers:
        """Return the shares that a seat bought in each period, minus those that it sold."""
        return np.diff(self.shares[:, seat - 1], prepend=self.opening_shares[seat - 1])

    def gains(self, seat: int) -> Floats:
        """Return the change in a seat's wealth in each period."""
        return np.diff(self.wealth[:, seat - 1], prepend=self.opening_wealth[seat - 1]).round(2)

    def wealth_before(self, period: int) -> Floats:
        """Return each seat's wealth when `period` began."""
        return self.wealth[period - 2] if period > 1 else self.opening_wealth

    def turnover(self, since: int = 1) -> float:
        """Return the volume so far, from period `since` on, over the shares outstanding."""
        return int(self.volumes[since - 1 :].sum()) / self.shares_outstanding

    def outcome(self, periods: int | None = None) -> bytes:
        """Return bytes that are equal for runs with the same trades in their first `periods`."""
        arrays = (self.shares, self.cash, self.order_counts)
        return b"".join(array[:periods].tobytes() for array in arrays)


def agrees_with_forecast(orders: Sequence[Order], forecast: float) -> bool | None:
    """Return whether a seat bid no more than its own forecast of the price, and asked no less.

    It is `None` if the seat gave no forecast or sent no order.
    """
    if not orders or math.isnan(forecast):
        return None
    for order in orders:
        if order.side == "buy" and order.limit > forecast:
            return False
        if order.side == "sell" and order.limit < forecast:
            return False
    return True


def _all_refusals(state: RunState, last_period: int) -> int:
    count = 0
    for seat in state.seats.values():
        for period in range(first_counted(state), last_period + 1):
            count += len(seat.refusals(period))
    return count
