"""The earnings table: each seat's forecast, its pull on the price, its error and its points.

A seat's pull is how far its forecast lay from the mean forecast, signed by the direction in
which that moved the price.
"""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from rich.text import Text

from market.analysis.story.explanation import pulls_in
from market.analysis.story.moments import informative_name
from market.record.state import RunState
from market.text import one_line
from widgets.colours import Colours
from widgets.drawn import CachedLinesWidget

Column = list[Text]
"""A heading, followed by one cell for each seat."""

# Footnotes go in the bottom border, which holds about 27 characters on an 80-column terminal.
REPLACED_MARK = "†"
"""Goes before the name of a seat whose total includes an earlier occupant's points."""
REPLACED_NOTE = f"{REPLACED_MARK} replaced another player"
ADJUSTED_MARK = "*"
"""Goes before a forecast that the market capped, clipped, repeated or filled in."""
ADJUSTED_NOTE = f"{ADJUSTED_MARK} forecast was adjusted"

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


class SeatRow(NamedTuple):
    """One seat's cells. Before the first price, a row has only a number and a name."""

    seat: int
    name: str
    forecast: str = ""
    pull: float = math.nan
    error: str = ""
    """The seat's forecast of this period, less the price."""
    points: str = ""
    total: str = ""
    is_leader: bool = False
    justification: str = ""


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
            rows = _seat_rows(state, cleared)
            self.border_title = f"Earnings, period {cleared}"
        else:
            rows = _opening_rows(state)
            self.border_title = "Seats"
        footnotes = []
        if any(row.name.startswith(REPLACED_MARK) for row in rows):
            footnotes.append(REPLACED_NOTE)
        if any(row.forecast.startswith(ADJUSTED_MARK) for row in rows):
            footnotes.append(ADJUSTED_NOTE)
        self.border_subtitle = "  ".join(footnotes) or None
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


def _opening_rows(state: RunState) -> tuple[SeatRow, ...]:
    """Return the rows for a run that has no price yet."""
    seats = enumerate(state.settings_in(1).seats, 1)
    return tuple(SeatRow(number, informative_name(seat.title)) for number, seat in seats)


def _seat_rows(state: RunState, period: int) -> tuple[SeatRow, ...]:
    """Return the rows for a period that has a price."""
    pulls = pulls_in(state, period)
    pull_by_seat = pulls.by_seat if pulls else {}
    target = state.settings.base_economy.target(period)
    totals = {number: seat.total(period) for number, seat in state.seats.items()}
    rows = []
    for number, seat in state.seats.items():
        answer = seat.answers[min(period, len(seat.answers)) - 1]
        name = informative_name(answer.occupant.title)
        if any(earlier.occupant != answer.occupant for earlier in seat.answers[:period]):
            name = REPLACED_MARK + name

        # Imported data can lack a forecast, and then the pull or the error is NaN.
        pull = pull_by_seat.get(number, math.nan)
        forecast = "-" if math.isnan(pull) else f"{seat.forecasts[target - 1]:.2f}"
        if answer.mark:
            forecast = ADJUSTED_MARK + forecast
        error = seat.forecasts[period - 1] - state.prices[period - 1]
        if math.isnan(error):
            error_text = "missed"
            points = "-"
        elif seat.is_filled_in(period):
            error_text = "absent"
            points = "0"
        else:
            error_text = f"{error:+z.2f}"
            points = f"{seat.earnings[period - 1]:,.0f}"

        # Nobody leads while all totals are equal.
        is_leader = totals[number] == max(totals.values()) > min(totals.values())
        # A language model's justification is shown in its own pane.
        justification = "" if number in state.settings.model_seats else answer.justification
        if seat.absences and seat.absences[0] <= period:
            fill_ins = sum(absence <= period for absence in seat.absences)
            name += f", {fill_ins} filled"
        total = f"{totals[number]:,.0f}"
        rows.append(
            SeatRow(
                number, name, forecast, pull, error_text, points, total, is_leader, justification
            )
        )
    return tuple(rows)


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
    decimals = 2 if strongest_pull < 10 else 1
    bars = []
    pulls = []
    totals = []
    for row in rows:
        bars.append(_pull_bar(row, strongest_pull, colours))
        pulls.append(Text("-" if math.isnan(row.pull) else f"{row.pull:+z.{decimals}f}"))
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
