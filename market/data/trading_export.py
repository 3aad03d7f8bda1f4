"""What a trading run adds to an export, and the export with a row for each order."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from market.data.columns import ORDER_COLUMNS
from market.economy import GameName
from market.errors import InputError
from market.games.trading import money
from market.games.trading.economy import as_trading
from market.games.trading.orders import orders_in_words, shares_traded
from market.games.trading.settlement import holding_before
from market.record.state import RunState
from market.record.treatment import design_of, variant
from market.text import counted

COLUMNS = (
    *("volume", "quote", "orders", "bought", "sold", "dividend_paid"),
    *("cash", "shares", "wealth", "gain", "refused"),
    *("opening_cash", "opening_shares", "dividends", "buyback"),
)


def period_cells(state: RunState, period: int) -> dict[str, Any]:
    """Return the period's terms and, if it has a price, its volume and its dividend."""
    economy = as_trading(state.settings.economy_in(period))
    cells: dict[str, Any] = {
        "horizon": economy.horizon,
        "slope": None,
        "price_noise": None,
        "fundamental": economy.fundamental,
        "interest": economy.interest,
        # With commas between them, a spreadsheet could take the amounts for one number.
        "dividends": " or ".join(map(money.in_words, economy.dividends)),
        "buyback": economy.buyback,
    }
    if period <= len(state.trades):
        trade = state.trades[period - 1]
        cells.update(volume=trade.volume, quote=trade.is_quote, dividend_paid=trade.dividend)
    return cells


def seat_cells(state: RunState, period: int, number: int) -> dict[str, Any]:
    """Return a seat's orders and, if the period has a price, what became of them."""
    seat = state.seats[number]
    answer = seat.answers[period - 1]
    opening = holding_before(state, number, 1)
    cells: dict[str, Any] = {
        # An absent person did not choose to hold.
        "orders": "" if answer.mark == "filled" else orders_in_words(answer.orders),
        "refused": None if answer.occupant.is_person else seat.own_refusals(period),
        "opening_cash": opening.cash,
        "opening_shares": opening.shares,
    }
    if period <= len(seat.trades):
        trade = seat.trades[period - 1]
        traded = shares_traded(answer.orders, trade.fills)
        cells.update(bought=traded.bought, sold=traded.sold, gain=seat.earnings[period - 1])
        cells.update(cash=trade.cash, shares=trade.shares, wealth=trade.wealth)
    return cells


def runs_without_orders(games: Sequence[GameName]) -> str:
    """Return a warning if some of the runs' games have no orders, or raise if none has."""
    others = len(games) - games.count("trading")
    if others == len(games):
        raise InputError(
            "Only runs of the trading game have orders and holdings, and none of these is one. "
            "Name a trading run, such as one from `spirits run trading`."
        )
    return f"Left out {counted(others, 'run')} in which nobody trades." if others else ""


def order_rows(state: RunState) -> Iterator[tuple[str | float | None, ...]]:
    """Yield a row of `ORDER_COLUMNS` for each order that the market took."""
    design = design_of(state)
    run_cells: dict[str, Any] = {
        "run": state.id,
        "group": state.group,
        "variant": variant(state),
        "seed": design["seed"],
        "repeat": design["repeat"],
    }
    for period in range(1, state.period + 1):
        for number, seat in state.seats.items():
            if period <= len(seat.answers) and seat.answers[period - 1].orders:
                for order_cells in _order_cells(state, period, number):
                    cells = run_cells | order_cells
                    yield tuple(cells.get(name) for name in ORDER_COLUMNS)


def _order_cells(state: RunState, period: int, number: int) -> Iterator[dict[str, Any]]:
    """Yield the cells of each order that a seat sent in a period, which may have no price yet."""
    seat = state.seats[number]
    answer = seat.answers[period - 1]
    [forecast] = answer.forecasts
    before = holding_before(state, number, period)
    answer_cells: dict[str, Any] = {
        "period": period,
        "seat": number,
        "model": answer.model,
        "label": answer.occupant.label,
        "forecast": None if math.isnan(forecast) else forecast,
        "cash_before": before.cash,
        "shares_before": before.shares,
    }
    for index, order in enumerate(answer.orders):
        cells = answer_cells | order.model_dump() | {"order": index + 1}
        if period <= len(state.trades):
            trade = state.trades[period - 1]
            cells.update(price=state.prices[period - 1], volume=trade.volume, quote=trade.is_quote)
            cells["filled"] = trade.fills[number - 1][index]
        yield cells
