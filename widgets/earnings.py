"""The seats' table: how each pulled the price, how far it missed, and what it earned."""

import math
import re
from typing import NamedTuple

from rich.text import Text

from market.analysis.story.explanation import pulls_in
from market.analysis.story.moments import telling_name
from market.record.state import RunState
from market.text import one_line
from widgets.colours import Colours
from widgets.drawn import Drawn

BAR = 5
"""Cells on each side of the mean."""
LONGEST_NAME = 22
SHORTEST_WORDS = 30


class SeatRow(NamedTuple):
    seat: int
    name: str
    forecast: str = ""
    pull: float = math.nan
    miss: str = ""
    points: str = ""
    total: str = ""
    leads: bool = False
    words: str = ""


class Standing(NamedTuple):
    period: int
    target: int
    """The period of the forecasts that set its price."""
    rows: tuple[SeatRow, ...]


class EarningsTable(Drawn[Standing]):
    _built_for: object = None

    def show_run(self, state: RunState, cleared: int) -> None:
        """A name is marked if the seat's total includes an earlier occupant's."""
        if (key := (state, cleared, state.settings)) == self._built_for:
            return
        self._built_for = key
        rows = tuple(_rows(state, cleared))
        notes = {
            "† took over a total": any(row.name.startswith("†") for row in rows),
            "* set by the market": any(row.forecast.startswith("*") for row in rows),
        }
        self.border_title = f"Earnings, period {cleared}" if cleared else "Seats"
        self.border_subtitle = "  ".join(note for note, needed in notes.items() if needed) or None
        self.show(Standing(cleared, state.settings.base_economy.target(cleared), rows))

    def draw(self, value: Standing, width: int, height: int, colours: Colours) -> list[Text]:
        if len(value.rows) >= height:
            return _totals_alone(value, height, colours)
        columns = _columns(value, width, colours)
        sizes = [max(cell.cell_len for cell in column) for column in columns]
        lines = [Text() for _ in columns[0]]
        for column, size in zip(columns, sizes, strict=True):
            for line, cell in zip(lines, column, strict=True):
                cell.align("left" if cell.justify == "left" else "right", size)
                line.append_text(cell).append("  " if width > 40 else " ")
        for line in lines:
            line.rstrip()
            line.truncate(width, overflow="ellipsis")
        return lines


def _rows(state: RunState, cleared: int) -> list[SeatRow]:
    if not cleared:
        seats = enumerate(state.settings_in(1).seats, 1)
        return [SeatRow(number, telling_name(seat.title)) for number, seat in seats]
    pulls = pulls_in(state, cleared)
    totals = {number: seat.total(cleared) for number, seat in state.seats.items()}
    rows = []
    for number, seat in state.seats.items():
        answer = seat.answers[min(cleared, len(seat.answers)) - 1]
        shared = any(each.occupant != answer.occupant for each in seat.answers[:cleared])
        name = telling_name(answer.occupant.title)
        pull = pulls.by_seat.get(number, math.nan) if pulls else math.nan
        forecast = "-" if math.isnan(pull) else f"{seat.forecasts[cleared + state.horizon - 2]:.2f}"
        miss = seat.forecasts[cleared - 1] - state.prices[cleared - 1]
        rows.append(
            SeatRow(
                seat=number,
                name=f"†{name}" if shared else name,
                forecast=f"*{forecast}" if answer.mark else forecast,
                pull=pull,
                miss="missed" if math.isnan(miss) else f"{miss:+z.2f}",
                points="-" if math.isnan(miss) else f"{seat.earnings[cleared - 1]:,.0f}",
                total=f"{totals[number]:,.0f}",
                leads=totals[number] == max(totals.values()) > min(totals.values()),
                words="" if number in state.settings.model_seats else answer.justification,
            )
        )
    return rows


def _columns(standing: Standing, width: int, colours: Colours) -> list[list[Text]]:
    """Those that fit, the most telling first, each under its heading."""
    period, target, rows = standing

    def column(heading: str, cells: list[Text], left: bool = False) -> list[Text]:
        whole = [Text(heading, colours.muted), *cells]
        for cell in whole:
            cell.justify = "left" if left else None
        return whole

    def plain(heading: str, field: str) -> list[Text]:
        return column(heading, [Text(getattr(row, field)) for row in rows])

    def name(row: SeatRow) -> Text:
        text = Text(one_line(row.name), colours.seat(row.seat))
        text.truncate(LONGEST_NAME, overflow="ellipsis")
        return text

    numbers = column("#", [Text(str(row.seat), f"bold {colours.seat(row.seat)}") for row in rows])
    names = column("seat", [name(row) for row in rows], left=True)
    if not period:
        return [numbers, names]
    strongest = max((abs(row.pull) for row in rows if not math.isnan(row.pull)), default=0)
    digits = 2 if strongest < 10 else 1
    pulls = [Text("-" if math.isnan(row.pull) else f"{row.pull:+z.{digits}f}") for row in rows]
    totals = [Text(row.total, f"bold {colours.good}" if row.leads else "") for row in rows]
    wide = width > 70
    order = {
        "number": numbers,
        "name": names,
        "forecast": plain(f"{'forecast ' if wide else ''}for {target}", "forecast"),
        "bar": column("down  up".center(2 * BAR + 1), [_bar(r, strongest, colours) for r in rows]),
        "pull": column("pull", pulls),
        "miss": plain(f"missed {period} by" if wide else f"miss {period}", "miss"),
        "points": plain(f"points {period}", "points"),
        "total": column("total", totals),
    }
    ranked = ["number", "forecast", "pull", "miss", "total", "name", "bar", "points"]
    if len({row.name for row in rows}) == 1 and (len(rows) > 1 or not rows[0].name):
        ranked.remove("name")
    kept = set()
    gap = 2 if width > 40 else 1
    room = width + gap
    for key in ranked:
        if (size := max(cell.cell_len for cell in order[key]) + gap) <= room:
            kept.add(key)
            room -= size
    columns = [cells for key, cells in order.items() if key in kept]
    if room > SHORTEST_WORDS and any(row.words for row in rows):
        columns.append(
            column("why", [Text(each, colours.muted) for each in _unrepeated(rows)], True)
        )
    return columns


def _unrepeated(rows: tuple[SeatRow, ...]) -> list[str]:
    """What a seat shares with the one above is said once."""
    texts = []
    above: list[str] = []
    for row in rows:
        clauses = re.split(r"(?<=[:.]) ", one_line(row.words[:300]))
        own = [clause for clause in clauses if clause not in above]
        texts.append(" ".join(own if own == clauses else ["The same.", *own]))
        above = clauses
    return texts


def _bar(row: SeatRow, strongest: float, colours: Colours) -> Text:
    share = row.pull / strongest if strongest > 0.005 and not math.isnan(row.pull) else 0
    bar = "■" * round(abs(share) * BAR)
    down = (bar if share < 0 else "").rjust(BAR)
    up = (bar if share > 0 else "").ljust(BAR)
    colour = colours.seat(row.seat)
    return Text.assemble((down, colour), ("│", colours.faint), (up, colour))


def _totals_alone(standing: Standing, height: int, colours: Colours) -> list[Text]:
    """Too many seats for a row each."""
    cells = [
        Text.assemble((f"{row.seat:>2}", colours.seat(row.seat)), f"{row.total:>8}  ")
        for row in standing.rows
    ]
    depth = max(height - 1, 1)
    lines = (Text().join(cells[line::depth]) for line in range(depth))
    return [Text(" #   total", colours.muted), *lines]
