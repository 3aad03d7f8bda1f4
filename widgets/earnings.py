"""The earnings table."""

import math
from typing import NamedTuple

from rich.text import Text

from market.record.state import RunState
from market.text import one_line
from widgets.colours import Colours
from widgets.drawn import Drawn

WIDTHS = {"forecast": 9, "error": 9, "last": 6, "total": 7}


class EarningsRow(NamedTuple):
    period: int
    """Only the title shows it, but it tells two periods with the same numbers apart."""
    seat: int
    label: str
    cells: dict[str, str]
    leads: bool


class EarningsTable(Drawn[tuple[EarningsRow, ...]]):
    def show_run(self, state: RunState, cleared: int) -> None:
        """Each seat's forecast of period `cleared`, how far off it was, and what it earned.

        The label is that of whoever made the forecast. It is marked if the total includes an
        earlier occupant's.
        """
        totals = {number: seat.total(cleared) for number, seat in state.seats.items()}
        best = max(totals.values(), default=0)
        worst = min(totals.values(), default=0)
        rows = []
        notes = set()
        for number, seat in state.seats.items():
            cells = dict.fromkeys(WIDTHS, "-")
            label = state.settings_in(1).seat(number).label
            if cleared:
                occupant = seat.answer_for(cleared).occupant
                label = occupant.label
                if any(answer.occupant != occupant for answer in seat.answers[: cleared - 1]):
                    label = f"†{label}"
                    notes.add("† shares its total")
            if cleared and math.isnan(seat.forecasts[cleared - 1]):
                cells |= {"forecast": "missed", "total": f"{totals[number]:.0f}"}
            elif cleared:
                forecast = seat.forecasts[cleared - 1]
                if seat.answer_for(cleared).mark:
                    notes.add("* set by the market")
                cells = {
                    "forecast": f"{'*' if seat.answer_for(cleared).mark else ''}{forecast:.2f}",
                    "error": f"{forecast - state.prices[cleared - 1]:+.2f}",
                    "last": f"{seat.earnings[cleared - 1]:.0f}",
                    "total": f"{totals[number]:.0f}",
                }
            rows.append(EarningsRow(cleared, number, label, cells, totals[number] == best > worst))
        if tuple(rows) != self.shown:
            self.border_title = f"Earnings, period {cleared}" if cleared else "Earnings"
            self.border_subtitle = "  ".join(sorted(notes)) or None
            self.show(tuple(rows))

    def draw(
        self, value: tuple[EarningsRow, ...], width: int, height: int, colours: Colours
    ) -> list[Text]:
        if len(value) >= height:
            return self._draw_totals(value, width, height, colours)
        columns = {name: size for name, size in WIDTHS.items() if name != "error" or width >= 46}
        name_width = width - sum(columns.values())
        heading = (" # model" if name_width > 8 else " #").ljust(name_width)
        lines = [
            Text(
                heading + "".join(name.rjust(size) for name, size in columns.items()), colours.muted
            )
        ]
        for row in value:
            line = Text(f"{row.seat:>2} {one_line(row.label) if name_width > 8 else ''}")
            line.truncate(name_width, overflow="ellipsis", pad=True)
            line.stylize(colours.seat(row.seat))
            for name, size in columns.items():
                line.append(
                    row.cells[name].rjust(size),
                    f"bold {colours.good}" if name == "total" and row.leads else "",
                )
            lines.append(line)
        return lines

    def _draw_totals(
        self, rows: tuple[EarningsRow, ...], width: int, height: int, colours: Colours
    ) -> list[Text]:
        """Too many seats for a row each: totals only, side by side."""
        cells = [
            Text.assemble((f"{row.seat:>2}", colours.seat(row.seat)), f"{row.cells['total']:>8}  ")
            for row in rows
        ]
        depth = max(height - 1, 1)
        return [
            Text(" #   total", colours.muted),
            *(Text().join(cells[line::depth]) for line in range(depth)),
        ]
