"""The table of a large trading market, which has a row for each kind of seat."""

from collections import defaultdict
from statistics import fmean

from rich.text import Text

from market.analysis.story.large_markets import colour_numbers
from market.record.state import RunState
from market.text import one_line
from widgets.colours import Colours
from widgets.columns import column, table_lines, table_width
from widgets.drawn import CachedLinesWidget
from widgets.trading.holdings import (
    Account,
    accounts_after,
    name_for_table,
    purchases_text,
    wealth_column,
    widest_gap,
)
from widgets.trading.order_words import valuation_in_words

NARROW_WIDTH = 48
"""A table that is narrower than this leaves out the shares that were traded."""

Kind = tuple[Account, ...]
"""The accounts of the seats that share a title."""


class TradersTable(CachedLinesWidget[tuple[Kind, ...]]):
    """Shows the mean holdings of each kind of seat, and how many shares they traded together."""

    def show_run(self, state: RunState, cleared: int) -> None:
        """Show the market as it stood once `cleared` periods had a price."""
        # Settings are compared by identity, since comparing their values would visit every seat.
        if not self._inputs_changed(state, cleared, id(state.settings)):
            return
        self.border_title = f"Mean holdings, {len(state.seats):,} seats"
        self.border_subtitle = valuation_in_words(state, cleared) if cleared else None
        # Seats of one kind share a colour, and the colours are numbered in order from 1.
        colour_by_seat = colour_numbers(state.settings_in(max(cleared, 1)))
        accounts_by_colour = defaultdict(list)
        for account in accounts_after(state, cleared):
            accounts_by_colour[colour_by_seat[account.seat]].append(account)
        self.show(tuple(map(tuple, accounts_by_colour.values())))

    def draw(
        self, all_kinds: tuple[Kind, ...], width: int, height: int, colours: Colours
    ) -> list[Text]:
        kinds, titles = _at_most(all_kinds, max(height - 1, 1))
        has_cleared = kinds[0][0].wealth is not None
        columns = []
        if has_cleared and width >= NARROW_WIDTH:
            totals = [sum(account.purchases for account in kind) for kind in kinds]
            cells = [purchases_text(total, colours) for total in totals]
            columns.append(column("net trade", cells, colours))
        shares = [fmean(account.shares for account in kind) for kind in kinds]
        columns.append(column("shares", [Text(f"{mean:,.1f}") for mean in shares], colours))
        cash = [fmean(account.cash for account in kind) for kind in kinds]
        columns.append(column("cash", [Text(f"{mean:,.2f}") for mean in cash], colours))
        if has_cleared:
            wealth = [fmean(account.wealth or 0 for account in kind) for kind in kinds]
            columns.append(wealth_column(wealth, colours))

        name_width = max(width - table_width(columns, gap=1) - 1, 1)
        names = []
        for number, (kind, title) in enumerate(zip(kinds, titles, strict=True), 1):
            name = Text(f"{len(kind)} {name_for_table(title, width)}", colours.seat(number))
            name.truncate(name_width, overflow="ellipsis")
            names.append(name)
        columns.insert(0, column("seats", names, colours, align_left=True))
        return table_lines(columns, width, widest_gap(columns, width))


def _at_most(kinds: tuple[Kind, ...], max_rows: int) -> tuple[list[Kind], list[str]]:
    """Return at most `max_rows` kinds and their titles, by merging the rest into the last."""
    titles = [one_line(kind[0].name) or "seats" for kind in kinds]
    if len(kinds) <= max_rows:
        return list(kinds), titles
    kept = max_rows - 1
    others = tuple(account for kind in kinds[kept:] for account in kind)
    # A title follows the number of seats, as in "12 of 3 kinds".
    return [*kinds[:kept], others], [*titles[:kept], f"of {len(kinds) - kept} kinds"]
