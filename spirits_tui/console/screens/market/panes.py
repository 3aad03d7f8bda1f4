"""Chooses which seats have a pane for their text, and arranges the panes."""

import math

from textual.containers import Grid

from market.errors import InputError
from market.record.state import RunState
from market.settings.market import DEFAULT_SEATS
from spirits_tui.console.screens.common.dialogs import Field, FormDialog
from widgets.pane import SeatPane

OVERVIEW_HEIGHT_WEIGHT = 10
HEIGHT_WEIGHT_BY_ROWS = {1: 5, 2: 11, 3: 14}
"""The shares of the height that the overview and the grid under it have, in CSS `fr` units."""
MAX_PANE_HEIGHT = 11
MAX_PANES_IN_ONE_ROW = 3
MAX_PANES_IN_TWO_ROWS = 8
MAX_LINEUP_LENGTH = 300


def pane_rows(pane_count: int) -> int:
    """Return the number of rows, up to three, in which so many panes are arranged."""
    if not pane_count:
        return 0
    if pane_count <= MAX_PANES_IN_ONE_ROW:
        return 1
    return 2 if pane_count <= MAX_PANES_IN_TWO_ROWS else 3


def pane_grid(panes: list[SeatPane]) -> Grid:
    rows = pane_rows(len(panes))
    grid = Grid(*panes, id="panes")
    grid.styles.grid_size_rows = rows
    grid.styles.grid_size_columns = math.ceil(len(panes) / rows)
    grid.styles.height = f"{HEIGHT_WEIGHT_BY_ROWS[rows]}fr"
    grid.styles.max_height = rows * MAX_PANE_HEIGHT
    return grid


def panes_dialog(state: RunState, shown_seats: list[int]) -> FormDialog[list[int]]:
    """Return a form whose result is the seats that should have panes."""

    def parse(typed: str) -> list[int]:
        numbers = list(dict.fromkeys(typed.replace(",", " ").split()))  # in order, without repeats
        valid_numbers = {str(seat) for seat in state.seats}
        if not 1 <= len(numbers) <= DEFAULT_SEATS or not valid_numbers.issuperset(numbers):
            raise InputError(f"Name up to {DEFAULT_SEATS} seats, from 1 to {len(state.seats)}.")
        return [int(number) for number in numbers]

    fields = [Field("Seats", ", ".join(map(str, shown_seats)))]
    return FormDialog("Choose the panes", state.settings.lineup[:MAX_LINEUP_LENGTH], fields, parse)
