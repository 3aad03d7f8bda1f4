"""The table of a trading market: each seat's orders, what it traded, and what it then held."""

from collections.abc import Collection
from typing import NamedTuple

from rich.text import Text

from market.analysis.story.words import informative_name
from market.games.moves import Order
from market.games.trading.settlement import holding_before
from market.record.state import RunState
from widgets.colours import Colours
from widgets.columns import (
    Column,
    column,
    justifications_if_room,
    listed,
    names_say_nothing,
    one_value_each,
    seat_columns,
    table_lines,
    table_width,
)
from widgets.drawn import CachedLinesWidget
from widgets.trading.order_words import net_purchases, order_texts, valuation_in_words

MIN_NAME_WIDTH = 6
MIN_ORDERS_WIDTH = 21
"""This holds an order and the ellipsis that stands for others."""
MAX_ORDERS_WIDTH = 44
WHOLE_NAMES_FROM = 100
WIDE_GAP = 2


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

        columns = _columns(accounts, width, colours)
        gap = widest_gap(columns.values(), width)
        spare_width = width - table_width(columns.values(), gap)
        reasons = [row.justification for row in accounts]
        columns |= justifications_if_room(reasons, spare_width, colours)
        return table_lines(columns.values(), width, gap)


def _columns(accounts: tuple[Account, ...], width: int, colours: Colours) -> dict[str, Column]:
    """Return the columns that fit. The numbers get room first, then the names, then the orders."""
    has_cleared = accounts[0].wealth is not None
    numbers = _number_columns(accounts, colours)
    columns = seat_columns({row.seat: name_for_table(row.name, width) for row in accounts}, colours)
    names = columns.pop("name")

    def spare_width(gap: int) -> int:
        return width - table_width([*columns.values(), *numbers.values()], gap) - gap

    for key in ("traded", "cash"):
        if spare_width(1) < -1:
            numbers.pop(key, None)
    names_matter = not has_cleared or not names_say_nothing([row.name for row in accounts])
    if names_matter and spare_width(1) >= MIN_NAME_WIDTH:
        for name in names:
            name.truncate(spare_width(1), overflow="ellipsis")
        columns["name"] = names
    if has_cleared and spare_width(WIDE_GAP) >= MIN_ORDERS_WIDTH:
        orders_width = min(spare_width(WIDE_GAP), MAX_ORDERS_WIDTH)
        cells = [_orders_cell(row, orders_width, colours) for row in accounts]
        columns["orders"] = column("orders", cells, colours, align_left=True)
    return columns | numbers


def _number_columns(accounts: tuple[Account, ...], colours: Colours) -> dict[str, Column]:
    holdings = {
        "shares": column("shares", [Text(f"{row.shares:,}") for row in accounts], colours),
        "cash": column("cash", [Text(f"{row.cash:,.2f}") for row in accounts], colours),
    }
    if accounts[0].wealth is None:
        return holdings
    traded = column("traded", [purchases_text(row.purchases, colours) for row in accounts], colours)
    wealth = wealth_column([row.wealth or 0 for row in accounts], colours)
    return {"traded": traded, **holdings, "wealth": wealth}


def _orders_cell(account: Account, width: int, colours: Colours) -> Text:
    if account.is_absent:
        return Text("absent", colours.warning)
    (line,) = listed(order_texts(account.orders, account.fills, colours), width)
    return line


def name_for_table(name: str, table_width: int) -> str:
    """Return a seat's name. In a narrow table it loses "rule:", which tells the least."""
    return name if table_width >= WHOLE_NAMES_FROM else name.replace("rule:", "")


def widest_gap(columns: Collection[Column], width: int) -> int:
    return WIDE_GAP if table_width(columns, WIDE_GAP) <= width else 1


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
