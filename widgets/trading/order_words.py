"""Puts a trader's orders into words, with what was filled once the period has cleared."""

import math
from collections.abc import Sequence

from rich.text import Text

from market.games.moves import Order
from market.games.trading.economy import as_trading
from market.games.trading.orders import orders_in_words, shares_traded
from market.games.trading.settlement import holding_before
from market.record.seat_state import Answer, SeatState
from market.record.state import RunState
from market.text import counted
from widgets.answers import AnswerSummary, AnswerWords
from widgets.colours import Colours
from widgets.quotes import price_name

FILLED_SIGN = "✓"


class OrderWords(AnswerWords):
    before_results = "\n"

    def summary(
        self, state: RunState, seat: int, period: int, cleared: int, colours: Colours
    ) -> AnswerSummary:
        seat_state = state.seats[seat]
        answer = seat_state.answers[period - 1]
        if period <= cleared:
            fills = seat_state.trades[period - 1].fills
            headline = trade_in_words(seat_state, period)
        else:
            fills = None
            headline = f"sent {counted(len(answer.orders), 'order')}" if answer.orders else "holds"
        if answer.mark == "filled":
            headline = "absent"

        details = order_texts(answer.orders, fills, colours)
        cash, shares = holding_before(state, seat, cleared + 1)
        standing = f"{counted(shares, 'share')}, cash {cash:,.2f}"
        refusals = _refusals(seat_state, period)
        remark = "Attempt {} refused: {}.".format(*refusals[-1]) if refusals else ""
        return AnswerSummary(headline, details, _forecast_in_words(answer), remark, standing)

    def in_brief(self, state: RunState, seat: int, period: int) -> tuple[str, list[str]]:
        seat_state = state.seats[seat]
        answer = seat_state.answers[period - 1]
        results = [trade_in_words(seat_state, period)] if answer.orders else []
        results.append(f"{price_name(state, period)} {state.prices[period - 1]:.2f}")
        results.append(_forecast_in_words(answer))
        return orders_in_words(answer.orders), [result for result in results if result]

    def in_full(self, state: RunState, seat: int, period: int) -> dict[str, str]:
        seat_state = state.seats[seat]
        forecast = seat_state.answers[period - 1].forecasts[0]
        refusals = _refusals(seat_state, period)
        return {
            "Orders": _orders_in_full(state, seat_state, period),
            "Refused": "\n".join(f"Attempt {number}: {why}." for number, why in refusals),
            "Holdings": _holdings_in_full(state, seat, period),
            "Forecast": "" if math.isnan(forecast) else f"{forecast:.2f} for period {period}.",
        }


def net_purchases(seat: SeatState, period: int) -> int:
    """Return the shares that a seat bought in a period. A sale is negative."""
    orders = seat.answers[period - 1].orders
    return shares_traded(orders, seat.trades[period - 1].fills).net_purchases


def trade_in_words(seat: SeatState, period: int) -> str:
    """Say what a seat traded. Its bids lie below its asks, so it never both buys and sells."""
    shares = net_purchases(seat, period)
    if shares:
        return f"{'bought' if shares > 0 else 'sold'} {abs(shares):,}"
    return "no trade" if seat.answers[period - 1].orders else "held"


def order_texts(
    orders: Sequence[Order], fills: Sequence[int] | None, colours: Colours
) -> tuple[Text, ...]:
    """List orders in their sides' colours. With `fills`, those that traded lead, with a tick.

    An order that was filled in part says how far, as in `buy 3 at 14.20 ✓2`.
    """
    # The colours are spans, since two texts that differ only in their base style compare equal.
    if not orders:
        return (Text.assemble(("hold", colours.muted)),)
    traded = []
    others = []
    for index, order in enumerate(orders):
        words = orders_in_words([order])
        colour = colours.buy if order.side == "buy" else colours.sell
        if not fills or not fills[index]:
            others.append(Text.assemble((words, colour)))
            continue
        part = fills[index] if fills[index] < order.quantity else ""
        traded.append(Text.assemble((f"{words} {FILLED_SIGN}{part}", f"bold {colour}")))
    return (*traded, *others)


def _forecast_in_words(answer: Answer) -> str:
    (forecast,) = answer.forecasts
    return "" if math.isnan(forecast) else f"forecast {forecast:.2f}"


def _refusals(seat: SeatState, period: int) -> list[tuple[int, str]]:
    """Return the number of each attempt that failed, with the reason that the seat was told."""
    attempts = seat.attempts.get(period, ())
    return [(attempt.number, attempt.problem) for attempt in attempts if attempt.problem]


def _orders_in_full(state: RunState, seat: SeatState, period: int) -> str:
    orders = seat.answers[period - 1].orders
    lines = [orders_in_words([order]) for order in orders]
    if period > len(state.prices):
        return "\n".join([*(lines or ["None: it holds."]), "The period has not cleared yet."])

    trade = seat.trades[period - 1]
    for index, filled in enumerate(trade.fills):
        if filled == orders[index].quantity:
            lines[index] += ": filled."
        else:
            lines[index] += f": {filled:,} filled." if filled else ": not filled."
    price = state.prices[period - 1]
    if trade.volume:
        outcome = f"The market traded {counted(trade.volume, 'share')} at {price:.2f}."
    else:
        outcome = f"Nothing traded in the market, so {price:.2f} is only a quote."
    return "\n".join([*(lines or ["None: it held."]), outcome])


def _holdings_in_full(state: RunState, seat: int, period: int) -> str:
    cash, shares = holding_before(state, seat, period)
    before = f"Before: {counted(shares, 'share')} and {cash:,.2f} in cash."
    if period > len(state.prices):
        return before
    trade = state.seats[seat].trades[period - 1]
    return (
        f"{before}\nAfter: {counted(trade.shares, 'share')} and {trade.cash:,.2f} in cash, with "
        f"any interest and a dividend of {trade.dividend:.2f} a share.\n"
        f"Wealth: {trade.wealth:,.2f}, with {valuation_in_words(state, period)}."
    )


def valuation_in_words(state: RunState, period: int) -> str:
    """Say how shares count towards wealth after a period."""
    if period == state.settings.periods:
        buyback = as_trading(state.settings.economy_in(period)).buyback
        return f"shares bought back at {buyback:.2f}" if buyback else "shares now worth nothing"
    remark = " (quote)" if state.trades[period - 1].is_quote else ""
    return f"shares valued at {state.prices[period - 1]:.2f}{remark}"
