"""Tells a person who trades what each period came to for them, from their own view alone.

A price of NaN is one that the person is not shown, since nobody had sent an order yet.
"""

import math
from collections import Counter
from collections.abc import Sequence

from rich.table import Table

from market.games.moves import Order, Side
from market.games.trading import money
from market.games.trading.orders import orders_in_words, shares_traded
from market.games.trading.view import TraderView
from market.text import counted
from widgets.quotes import QUOTE_SIGN

MAX_ORDERS_LISTED = 5
NARROW_COLUMNS = ("period", "price", "volume", "dividend", "you")
WIDE_COLUMNS = ("period", "forecast", "price", "volume", "dividend", "you", "shares", "cash")


def last_period_in_words(view: TraderView) -> list[str]:
    """Return a line each on the last price, on what the seat was paid, and on its orders."""
    period = len(view.prices)
    price = view.prices[-1]
    trade = view.trades[-1]
    orders = view.orders[-1]
    bought = shares_traded(orders, trade.fills).net_purchases
    cents_spent = bought * money.to_cents(price) if bought else 0

    if math.isnan(price):
        market = "nobody sent an order, so there is no price yet."
    elif not trade.volume:
        market = f"nothing traded, so {price:.2f} is only a quote."
    else:
        market = f"{counted(trade.volume, 'share')} traded at {price:.2f}."
    if bought:
        amount = money.from_cents(abs(cents_spent))
        market += f" You {'bought' if bought > 0 else 'sold'} {abs(bought)}, for {amount:.2f}."

    # An event may have changed the rate unannounced, so the interest is read off the cash.
    cash_before = view.earlier(period).holding.cash
    cents_after_trading = money.to_cents(cash_before) - cents_spent
    dividend_cents = trade.shares * money.to_cents(trade.dividend)
    interest_cents = money.to_cents(trade.cash) - cents_after_trading - dividend_cents
    income = (
        f"You got {money.from_cents(dividend_cents):.2f} in dividends, at {trade.dividend:.2f} a "
        f"share, and {money.from_cents(interest_cents):.2f} in interest."
    )
    return [f"Period {period}: {market}", income, _fills_in_words(orders, trade.fills)]


def _fills_in_words(orders: Sequence[Order], fills: Sequence[int]) -> str:
    if not orders:
        return "You sent no orders."
    if len(orders) > MAX_ORDERS_LISTED:
        return _totals_in_words(orders, fills)
    parts = []
    for order, filled in zip(orders, fills, strict=True):
        if filled == order.quantity:
            result = "filled"
        elif filled:
            result = f"{filled} filled"
        else:
            result = "not filled"
        parts.append(f"{orders_in_words([order])} ({result})")
    return f"Your orders: {', '.join(parts)}."


def _totals_in_words(orders: Sequence[Order], fills: Sequence[int]) -> str:
    ordered: Counter[Side] = Counter()
    traded: Counter[Side] = Counter()
    for order, filled in zip(orders, fills, strict=True):
        ordered[order.side] += order.quantity
        traded[order.side] += filled
    parts = [f"{side} {ordered[side]} ({traded[side]} filled)" for side in ordered]
    return f"Your {len(orders)} orders, in all: {', '.join(parts)}."


def _price_cell(price: float, volume: int) -> str:
    if math.isnan(price):
        return "none"
    return f"{price:.2f}" if volume else f"{QUOTE_SIGN}{price:.2f}"


def account_table(view: TraderView, headings: Sequence[str]) -> Table:
    """Return a row for each period that has a price, the newest first."""
    table = Table(box=None, expand=True, pad_edge=False, padding=(0, 0, 0, 1))
    for heading in headings:
        # A number that was cut short would pass for a smaller one.
        table.add_column(heading, justify="right", overflow="fold")
    for index in reversed(range(len(view.prices))):
        trade = view.trades[index]
        forecast = view.forecasts[index]
        bought = shares_traded(view.orders[index], trade.fills).net_purchases
        cells = {
            "period": str(index + 1),
            "forecast": "" if math.isnan(forecast) else f"{forecast:.2f}",
            "price": _price_cell(view.prices[index], trade.volume),
            "volume": str(trade.volume),
            "dividend": f"{trade.dividend:.2f}",
            "you": f"{bought:+}" if bought else "",
            "shares": str(trade.shares),
            "cash": f"{trade.cash:.2f}",
        }
        table.add_row(*(cells[heading] for heading in headings))
    return table
