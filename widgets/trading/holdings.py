"""The table of a trading market: each seat's orders, what it traded, and what it then held."""

from typing import NamedTuple

from rich.text import Text

from market.analysis.story.moments import informative_name
from market.games.moves import Order
from market.games.trading.settlement import holding_before
from market.record.state import RunState
from widgets.colours import Colours
from widgets.columns import (
    Column,
    column,
    columns_that_fit,
    one_value_each,
    seat_columns,
    table_lines,
)
from widgets.drawn import CachedLinesWidget
from widgets.trading.order_words import net_purchases, orders_text, valuation_in_words

COLUMN_PRIORITY = ("number", "shares", "wealth", "cash", "traded", "name", "orders")
"""The order in which columns are given room, where not all of them fit."""
MAX_ORDERS_WIDTH = 38


class Account(NamedTuple):
    """One seat after one period. Before the first price it has only a name, cash and shares."""

    seat: int
    name: str
    cash: float
    shares: int
    wealth: float | None = None
    orders: tuple[Order, ...] = ()
    fills: tuple[int, ...] = ()
    purchases: int = 0
    is_absent: bool = False
    justification: str = ""


class HoldingsTable(CachedLinesWidget[tuple[Account, ...]]):
    """Shows a row for each seat, with as many columns as fit."""

    def show_run(self, state: RunState, cleared: int) -> None:
        """Show the seats as they stood once `cleared` periods had a price."""
        # Settings are compared by identity, since comparing their values would visit every seat.
        if not self._inputs_changed(state, cleared, id(state.settings)):
            return
        self.border_title = f"Holdings after period {cleared}" if cleared else "Opening holdings"
        self.border_subtitle = valuation_in_words(state, cleared) if cleared else None
        self.show(accounts_after(state, cleared))

    def draw(
        self, accounts: tuple[Account, ...], width: int, height: int, colours: Colours
    ) -> list[Text]:
        has_cleared = accounts[0].wealth is not None
        if len(accounts) >= height:  # the heading needs a row too
            amounts = {row.seat: f"{row.wealth or row.cash:,.0f}" for row in accounts}
            return one_value_each("wealth" if has_cleared else "cash", amounts, height, colours)

        columns = seat_columns({row.seat: row.name for row in accounts}, colours)
        if has_cleared:
            columns["orders"] = _orders_column(accounts, colours)
            traded = [purchases_text(row.purchases, colours) for row in accounts]
            columns["traded"] = column("traded", traded, colours)
        columns["shares"] = column("shares", [Text(f"{row.shares:,}") for row in accounts], colours)
        columns["cash"] = column("cash", [Text(f"{row.cash:,.2f}") for row in accounts], colours)
        if has_cleared:
            columns["wealth"] = wealth_column([row.wealth or 0 for row in accounts], colours)
        reasons = [row.justification for row in accounts]
        columns = columns_that_fit(columns, COLUMN_PRIORITY, reasons, width, colours)
        return table_lines(columns.values(), width)


def accounts_after(state: RunState, cleared: int) -> tuple[Account, ...]:
    """Return each seat's account once `cleared` periods have a price."""
    settings = state.settings_in(max(cleared, 1))
    model_seats = set(settings.model_seats)
    accounts = []
    for number, seat in state.seats.items():
        if not cleared:
            name = informative_name(settings.seat(number).title)
            accounts.append(Account(number, name, *holding_before(state, number, 1)))
            continue
        answer = seat.answers[cleared - 1]
        trade = seat.trades[cleared - 1]
        account = Account(
            seat=number,
            name=informative_name(answer.occupant.title),
            cash=trade.cash,
            shares=trade.shares,
            wealth=trade.wealth,
            orders=answer.orders,
            fills=trade.fills,
            purchases=net_purchases(seat, cleared),
            is_absent=answer.mark == "filled",
            # A language model's justification is shown in its own pane.
            justification="" if number in model_seats else answer.justification,
        )
        accounts.append(account)
    return tuple(accounts)


def purchases_text(shares: int, colours: Colours) -> Text:
    """Write the shares that were bought as `+2`, and those that were sold as `-2`."""
    if not shares:
        return Text("0", colours.muted)
    return Text(f"{shares:+,}", f"bold {colours.buy if shares > 0 else colours.sell}")


def wealth_column(amounts: list[float], colours: Colours) -> Column:
    """Return a column in which the highest wealth stands out, unless all are equal."""
    highest, lowest = max(amounts), min(amounts)
    cells = []
    for amount in amounts:
        is_leader = amount == highest > lowest
        cells.append(Text(f"{amount:,.2f}", f"bold {colours.good}" if is_leader else ""))
    return column("wealth", cells, colours)


def _orders_column(accounts: tuple[Account, ...], colours: Colours) -> Column:
    cells = []
    for account in accounts:
        cell = orders_text(account.orders, account.fills, colours)
        if account.is_absent:
            cell = Text("absent", colours.warning)
        cell.truncate(MAX_ORDERS_WIDTH, overflow="ellipsis")
        cells.append(cell)
    return column("orders", cells, colours, align_left=True)
