"""The inspector's page with a trader's whole account, a period to a row."""

from rich.text import Text

from market.record.state import RunState
from widgets.colours import Colours
from widgets.columns import column, table_lines
from widgets.quotes import QUOTE_SIGN
from widgets.trading.holdings import purchases_text
from widgets.trading.order_words import net_purchases, order_texts

UNLIMITED_WIDTH = 10_000
"""The page wraps a long row itself."""


def statement(state: RunState, seat_number: int, period: int, colours: Colours) -> Text:
    """Return the seat's account up to `period`, with the latest period first."""
    seat = state.seats[seat_number]
    periods = range(min(period, len(state.prices)), 0, -1)
    if not periods:
        return Text("No period has cleared yet.")

    rows = []
    for number in periods:
        trade = seat.trades[number - 1]
        price = Text(f"{state.prices[number - 1]:.2f}")
        if not trade.volume:
            price = Text(f"{QUOTE_SIGN}{price}", colours.warning)
        row = {
            "period": Text(str(number), "bold"),
            "price": price,
            "traded": purchases_text(net_purchases(seat, number), colours),
            "dividend": Text(f"{trade.dividend:.2f}"),
            "shares": Text(f"{trade.shares:,}"),
            "cash": Text(f"{trade.cash:,.2f}"),
            "wealth": Text(f"{trade.wealth:,.2f}"),
        }
        # Each further order gets a row of its own, so that the page fits 80 columns.
        for order in order_texts(seat.answers[number - 1].orders, trade.fills, colours):
            rows.append(row | {"orders": order})
            row = {heading: Text() for heading in row}

    columns = []
    for heading in rows[0]:
        cells = [row[heading] for row in rows]
        columns.append(column(heading, cells, colours, align_left=heading == "orders"))
    lines = table_lines(columns, UNLIMITED_WIDTH, gap=1)
    if any(not trade.volume for trade in seat.trades[: periods[0]]):
        lines.append(Text(f"\n{QUOTE_SIGN} marks a quote: nothing traded at it.", colours.muted))
    return Text("\n").join(lines)
