"""Chooses which seats have a pane for their text, and arranges the panes."""

import math

from textual.containers import Grid

from market.errors import InputError
from market.record.state import RunState
from market.settings.market import DEFAULT_SEATS
from spirits_tui.console.screens.common.dialogs import Field, FormDialog
from widgets.pane import SeatPane

HEIGHT_WEIGHT_BY_ROWS = {1: 5, 2: 11, 3: 14}
"""The grid's share of the height, in CSS `fr` units. The chart and the table above it have 10."""
MAX_PANE_HEIGHT = 11
MAX_PANES_IN_ONE_ROW = 3
MAX_PANES_IN_TWO_ROWS = 8
MAX_LINEUP_LENGTH = 300


def seats_with_panes(state: RunState) -> list[int]:
    """Return the seats that get a pane at first: those that write text.

    A large market gets six panes instead, for as many different kinds of seat as possible.
    """
    writing_seats = _seats_that_write(state)
    if not state.settings.is_large:
        return writing_seats

    by_priority = [*writing_seats, *state.seats]
    # In outside data the titles do not tell kinds apart, since each may be a participant's name.
    if not state.imported:
        first_seat_by_title: dict[str, int] = {}
        for number in by_priority:
            first_seat_by_title.setdefault(state.settings.seat(number).title, number)
        by_priority = [*first_seat_by_title.values(), *by_priority]
    without_repeats = list(dict.fromkeys(by_priority))
    return sorted(without_repeats[:DEFAULT_SEATS])


def _seats_that_write(state: RunState) -> list[int]:
    """Return the seats that a model ever held, or in outside data those with a justification."""
    if state.imported:
        justifying_seats = []
        for number, seat in state.seats.items():
            if any(answer.justification for answer in seat.answers):
                justifying_seats.append(number)
        return justifying_seats

    model_seats: set[int] = set()
    for settings in state.settings_history:
        model_seats.update(settings.model_seats)
    return sorted(model_seats)


def pane_grid(panes: list[SeatPane]) -> Grid:
    """Return a grid of the panes, in one to three rows."""
    if len(panes) <= MAX_PANES_IN_ONE_ROW:
        rows = 1
    elif len(panes) <= MAX_PANES_IN_TWO_ROWS:
        rows = 2
    else:
        rows = 3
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
