"""The earnings table: each seat's forecast, its pull on the price, its error and its points.

A seat's pull is how far its forecast lay from the mean forecast, signed by the direction in
which that moved the price.
"""

import math
from typing import NamedTuple

from rich.text import Text

from market.analysis.story.ledger import (
    Ledger,
    SeatRow,
    footnotes_for,
    opening_rows,
    pulls_in_words,
)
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

COLUMN_PRIORITY = ("number", "forecast", "pull", "error", "total", "name", "bar", "points")
"""The order in which columns are given room, where not all of them fit."""
LONG_HEADINGS_ABOVE = 70
"""The table's width above which it has longer headings."""
BAR_HALF_WIDTH = 5
"""The cells on each side of the centre line of a pull's bar."""
NEGLIGIBLE_PULL = 0.005
"""Pulls below this are printed as 0.00. If no seat pulls harder, no bars are drawn."""


class Standings(NamedTuple):
    """The table's contents for one period, or for period 0 before the first price."""

    period: int
    target: int
    """The period whose forecasts set the price of `period`."""
    rows: tuple[SeatRow, ...]


class EarningsTable(CachedLinesWidget[Standings]):
    """Shows a row for each seat, with as many columns as fit."""

    def show_run(self, state: RunState, cleared: int) -> None:
        """Show the seats as they stood once `cleared` periods had a price."""
        if not self._inputs_changed(state, cleared, state.settings):
            return
        if cleared:
            rows = Ledger(state).rows(cleared)
            self.border_title = f"Earnings, period {cleared}"
        else:
            rows = opening_rows(state)
            self.border_title = "Seats"
        self.border_subtitle = "  ".join(footnotes_for(rows)) or None
        self.show(Standings(cleared, state.settings.base_economy.target(cleared), rows))

    def draw(self, standings: Standings, width: int, height: int, colours: Colours) -> list[Text]:
        if len(standings.rows) >= height:  # the heading needs a row too
            totals = {row.seat: row.total for row in standings.rows}
            return one_value_each("total", totals, height, colours)
        columns = seat_columns({row.seat: row.name for row in standings.rows}, colours)
        if standings.period:
            columns |= _result_columns(standings, width, colours)
            reasons = [row.justification for row in standings.rows]
            columns = columns_that_fit(columns, COLUMN_PRIORITY, reasons, width, colours)
        return table_lines(columns.values(), width)


def _result_columns(standings: Standings, width: int, colours: Colours) -> dict[str, Column]:
    """Return all columns of the period's results, from left to right."""
    period, target, rows = standings
    pull_sizes = [abs(row.pull) for row in rows if not math.isnan(row.pull)]
    strongest_pull = max(pull_sizes, default=0)
    bars = []
    pulls = [Text(pull) for pull in pulls_in_words(rows)]
    totals = []
    for row in rows:
        bars.append(_pull_bar(row, strongest_pull, colours))
        totals.append(Text(row.total, f"bold {colours.good}" if row.is_leader else ""))

    if width > LONG_HEADINGS_ABOVE:
        forecast_heading = f"forecast for {target}"
        error_heading = f"error in {period}"
    else:
        forecast_heading = f"for {target}"
        error_heading = "error"
    return {
        "forecast": column(forecast_heading, [Text(row.forecast) for row in rows], colours),
        "bar": column("down  up".center(2 * BAR_HALF_WIDTH + 1), bars, colours),
        "pull": column("pull", pulls, colours),
        "error": column(error_heading, [Text(row.error) for row in rows], colours),
        "points": column("points", [Text(row.points) for row in rows], colours),
        "total": column("total", totals, colours),
    }


def _pull_bar(row: SeatRow, strongest_pull: float, colours: Colours) -> Text:
    """Draw a seat's pull as a bar left or right of a centre line. The strongest fills its side."""
    share = 0.0
    if strongest_pull > NEGLIGIBLE_PULL and not math.isnan(row.pull):
        share = row.pull / strongest_pull
    bar = "■" * round(abs(share) * BAR_HALF_WIDTH)
    left = bar if share < 0 else ""
    right = bar if share > 0 else ""
    colour = colours.seat(row.seat)
    return Text.assemble(
        (left.rjust(BAR_HALF_WIDTH), colour),
        ("│", colours.faint),
        (right.ljust(BAR_HALF_WIDTH), colour),
    )
