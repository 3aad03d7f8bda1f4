"""The earnings table: each seat's forecast, its pull on the price, its error and its points.

A seat's pull is how far its forecast lay from the mean forecast, signed by the direction in
which that moved the price.
"""

import math
import re
from collections.abc import Iterable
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
from market.text import one_line
from widgets.colours import Colours
from widgets.drawn import CachedLinesWidget

Column = list[Text]
"""A heading, followed by one cell for each seat."""

COLUMN_PRIORITY = ("number", "forecast", "pull", "error", "total", "name", "bar", "points")
"""The order in which columns are given room, where not all of them fit."""
WIDE_GAPS_ABOVE = 40
LONG_HEADINGS_ABOVE = 70
"""The table's widths above which it has two spaces between columns, and longer headings."""
MAX_NAME_WIDTH = 22
JUSTIFICATIONS_ABOVE = 30
"""The spare width above which the table also shows justifications."""
MAX_JUSTIFICATION_LENGTH = 300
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
            return _totals_only(standings, height, colours)
        columns = _columns_that_fit(standings, width, colours)
        gap = " " * _gap_width(width)
        lines = [Text() for _ in columns[0]]
        for column in columns:
            column_width = _column_width(column)
            for line, cell in zip(lines, column, strict=True):
                cell.align("left" if cell.justify == "left" else "right", column_width)
                line.append_text(cell).append(gap)
        for line in lines:
            line.rstrip()
            line.truncate(width, overflow="ellipsis")
        return lines


def _columns_that_fit(standings: Standings, width: int, colours: Colours) -> list[Column]:
    """Choose columns by `COLUMN_PRIORITY` until `width` is used up, and return them in order."""
    rows = standings.rows
    columns = _seat_columns(rows, colours)
    if not standings.period:
        return list(columns.values())
    columns |= _result_columns(standings, width, colours)

    # Names that are all the same say nothing, unless there is just one seat and it has a name.
    names_are_alike = len({row.name for row in rows}) == 1
    if names_are_alike and (len(rows) > 1 or not rows[0].name):
        del columns["name"]

    gap = _gap_width(width)
    spare_width = width + gap  # the last column needs no gap after it
    for key in COLUMN_PRIORITY:
        if key not in columns:
            continue
        needed_width = _column_width(columns[key]) + gap
        if needed_width <= spare_width:
            spare_width -= needed_width
        else:
            del columns[key]

    if spare_width > JUSTIFICATIONS_ABOVE and any(row.justification for row in rows):
        cells = [Text(text, colours.muted) for text in _shortened_justifications(rows)]
        columns["why"] = _column("why", cells, colours, align_left=True)
    return list(columns.values())


def _seat_columns(rows: tuple[SeatRow, ...], colours: Colours) -> dict[str, Column]:
    """Return the columns of the seats' numbers and names."""
    numbers = []
    names = []
    for row in rows:
        colour = colours.seat(row.seat)
        numbers.append(Text(str(row.seat), f"bold {colour}"))
        name = Text(one_line(row.name), colour)
        name.truncate(MAX_NAME_WIDTH, overflow="ellipsis")
        names.append(name)
    return {
        "number": _column("#", numbers, colours),
        "name": _column("seat", names, colours, align_left=True),
    }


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
        "forecast": _column(forecast_heading, [Text(row.forecast) for row in rows], colours),
        "bar": _column("down  up".center(2 * BAR_HALF_WIDTH + 1), bars, colours),
        "pull": _column("pull", pulls, colours),
        "error": _column(error_heading, [Text(row.error) for row in rows], colours),
        "points": _column("points", [Text(row.points) for row in rows], colours),
        "total": _column("total", totals, colours),
    }


def _column(
    heading: str, cells: Iterable[Text], colours: Colours, *, align_left: bool = False
) -> Column:
    column = [Text(heading, colours.muted), *cells]
    if align_left:
        for cell in column:
            cell.justify = "left"
    return column


def _column_width(column: Column) -> int:
    return max(cell.cell_len for cell in column)


def _gap_width(table_width: int) -> int:
    return 2 if table_width > WIDE_GAPS_ABOVE else 1


def _shortened_justifications(rows: tuple[SeatRow, ...]) -> list[str]:
    """Return each seat's justification, without the clauses that the seat above it also has.

    Seats that follow one rule give nearly the same words, which would hide where they differ.
    """
    justifications = []
    clauses_above: list[str] = []
    for row in rows:
        text = one_line(row.justification[:MAX_JUSTIFICATION_LENGTH])
        clauses = re.split(r"(?<=[:.]) ", text)  # a clause ends with a colon or a full stop
        new_clauses = [clause for clause in clauses if clause not in clauses_above]
        if new_clauses != clauses:
            new_clauses.insert(0, "As above.")
        justifications.append(" ".join(new_clauses))
        clauses_above = clauses
    return justifications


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


def _totals_only(standings: Standings, height: int, colours: Colours) -> list[Text]:
    """Draw just each seat's number and total, in several columns, where a row each will not fit."""
    cells = []
    for row in standings.rows:
        number = (f"{row.seat:>2}", colours.seat(row.seat))
        cells.append(Text.assemble(number, f"{row.total:>8}  "))
    lines = [Text(" #   total", colours.muted)]
    seats_per_column = max(height - 1, 1)
    for first_cell in range(seats_per_column):
        lines.append(Text().join(cells[first_cell::seats_per_column]))
    return lines
