"""Settles a period: the auction moves shares and cash, then cash earns interest and shares pay."""

import random

from market.games.base import History
from market.games.moves import Clearing, Trade
from market.games.trading import money
from market.games.trading.auction import Book, hold_auction
from market.games.trading.economy import as_trading
from market.games.trading.orders import Holding, shares_traded


def holding_before(history: History, seat: int, period: int) -> Holding:
    """Return what a seat held when `period` began."""
    if period == 1:
        return as_trading(history.settings.base_economy).opening_holding(seat)
    last_trade = history.seats[seat].trades[period - 2]
    return Holding(last_trade.cash, last_trade.shares)


def opening_value(history: History) -> float:
    """Return what a share counts as before there is a price: its fundamental, to the cent."""
    return money.to_the_cent(history.settings.base_economy.fundamental)


def wealth_before(history: History, seat: int, period: int) -> float:
    """Return a seat's wealth when `period` began."""
    if period > 1:
        return history.seats[seat].trades[period - 2].wealth
    cash, shares = holding_before(history, seat, 1)
    return money.from_cents(money.to_cents(cash) + shares * money.to_cents(opening_value(history)))


def book_of(history: History, period: int) -> Book:
    """Return each seat's orders in a period that all have answered."""
    return [seat.answers[period - 1].orders for seat in history.seats.values()]


def periods_before_first_order(history: History) -> int:
    """Return how many periods cleared before anybody sent an order.

    Their quote is the fundamental, so no person or model may be shown it.
    """
    for earlier_periods, trade in enumerate(history.trades):
        if any(trade.fills):  # each order has an item there, even one that did not fill
            return earlier_periods
    return len(history.trades)


def settle(history: History) -> Clearing:
    """Return the result of the current period.

    A seat's cash becomes (cash - net purchases x price) x (1 + interest) + dividend x shares, with
    the shares that it has after trading.
    """
    period = history.period
    seed = history.settings.seed
    economy = as_trading(history.settings.economy_in(period))

    book = book_of(history, period)
    last_price = history.prices[-1] if history.prices else opening_value(history)
    auction = hold_auction(book, last_price, random.Random(f"ties {seed} {period}"))
    dividend = economy.dividend_in(period, seed)
    share_value = economy.buyback if period == economy.periods else auction.price

    cash_by_seat, shares_by_seat, wealth_by_seat, earnings = [], [], [], []
    for seat, orders, fills in zip(history.seats, book, auction.fills, strict=True):
        net_purchases = shares_traded(orders, fills).net_purchases
        before = holding_before(history, seat, period)
        after = settled(before, net_purchases, auction.price, economy.interest, dividend)
        wealth_in_cents = money.to_cents(after.cash) + after.shares * money.to_cents(share_value)
        gain_in_cents = wealth_in_cents - money.to_cents(wealth_before(history, seat, period))

        cash_by_seat.append(after.cash)
        shares_by_seat.append(after.shares)
        wealth_by_seat.append(money.from_cents(wealth_in_cents))
        earnings.append(money.from_cents(gain_in_cents))

    trade = Trade(
        volume=auction.volume,
        dividend=dividend,
        fills=auction.fills,
        cash=tuple(cash_by_seat),
        shares=tuple(shares_by_seat),
        wealth=tuple(wealth_by_seat),
    )
    return Clearing(auction.price, tuple(earnings), trade=trade)


def settled(
    before: Holding, net_purchases: int, price: float, interest: float, dividend: float
) -> Holding:
    """Return one seat's holding after its trades, its interest and its dividends."""
    shares = before.shares + net_purchases
    cents = money.to_cents(before.cash) - net_purchases * money.to_cents(price)
    cents += money.interest_on(cents, interest)
    cents += shares * money.to_cents(dividend)
    return Holding(money.from_cents(cents), shares)
