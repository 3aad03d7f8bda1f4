"""The seats' panes, and in a large market the choice of them."""

import math

from textual.containers import Grid

from market.errors import InputError
from market.record.state import RunState
from market.settings.market import DEFAULT_SEATS
from spirits_tui.console.screens.common.dialogs import Field, FormDialog
from widgets.pane import SeatPane

SHARE_OF_HEIGHT = {1: 5, 2: 11, 3: 14}
"""By the number of rows of panes, where the chart and the table above them have 10."""
TALLEST_PANE = 11


def seats_with_panes(state: RunState) -> list[int]:
    """Those that have something to say. In a large market six, of as many kinds as can be."""
    if state.imported:
        seats = state.seats.items()
        speakers = [number for number, seat in seats if any(a.justification for a in seat.answers)]
    else:
        speakers = sorted({number for each in state.every_settings for number in each.model_seats})
    if not state.settings.is_large:
        return speakers
    every = [*speakers, *state.seats]
    first_of_kind = {state.settings.seat(number).title: number for number in reversed(every)}
    leaders = [] if state.imported else sorted(first_of_kind.values(), key=every.index)
    return sorted(list(dict.fromkeys([*leaders, *every]))[:DEFAULT_SEATS])


def grid_of(panes: list[SeatPane]) -> Grid:
    grid = Grid(*panes, id="panes")
    rows = 1 if len(panes) <= 3 else 2 if len(panes) <= 8 else 3
    grid.styles.grid_size_rows = rows
    grid.styles.grid_size_columns = math.ceil(len(panes) / rows)
    grid.styles.height = f"{SHARE_OF_HEIGHT[rows]}fr"
    grid.styles.max_height = rows * TALLEST_PANE
    return grid


def panes_dialog(state: RunState, shown: list[int]) -> FormDialog[list[int]]:
    def parse(typed: str) -> list[int]:
        words = list(dict.fromkeys(typed.replace(",", " ").split()))
        if not 1 <= len(words) <= DEFAULT_SEATS or not set(words) <= set(map(str, state.seats)):
            raise InputError(f"Name up to {DEFAULT_SEATS} seats, from 1 to {len(state.seats)}.")
        return list(map(int, words))

    fields = [Field("Seats", ", ".join(map(str, shown)))]
    return FormDialog("Choose the panes", state.settings.lineup[:300], fields, parse)
