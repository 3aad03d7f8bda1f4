"""How the console and a shared page show a market that has too many seats for a line each."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from market.analysis.story.facts import forecasts_of
from market.analysis.story.words import informative_name
from market.record.state import RunState
from market.settings.market import DEFAULT_SEATS, MarketSettings


class SeatGroup(NamedTuple):
    """The forecasts and total earnings of the seats that share a title."""

    title: str
    forecasts: tuple[float, ...]
    totals: tuple[float, ...]


def colour_numbers(settings: MarketSettings) -> dict[int, int]:
    """Map each seat's number to the number of its colour, for `Colours.seat`.

    In a small market every seat has its own colour. In a large one, seats with one title share one.
    """
    if not settings.is_large:
        return {number: number for number in settings.seat_numbers}
    colour_by_title: dict[str, int] = {}
    colour_by_seat = {}
    for number, seat in enumerate(settings.seats, 1):
        title = informative_name(seat.title)
        if title not in colour_by_title:
            colour_by_title[title] = len(colour_by_title) + 1
        colour_by_seat[number] = colour_by_title[title]
    return colour_by_seat


def group_seats(
    state: RunState, cleared: int, total_by_seat: Mapping[int, float]
) -> tuple[SeatGroup, ...]:
    """Group the seats by title, in the order in which `colour_numbers` gives out the colours."""
    forecasts = {}
    if cleared:
        forecasts = forecasts_of(state, state.settings.base_economy.target(cleared))
    numbers_by_title = defaultdict(list)
    for number, seat in enumerate(state.settings_in(max(cleared, 1)).seats, 1):
        numbers_by_title[informative_name(seat.title)].append(number)
    groups = []
    for title, numbers in numbers_by_title.items():
        group_forecasts = tuple(forecasts[number] for number in numbers if number in forecasts)
        totals = tuple(total_by_seat[number] for number in numbers)
        groups.append(SeatGroup(title, group_forecasts, totals))
    return tuple(groups)


def middle_forecasts(state: RunState, period: int) -> tuple[float, float] | None:
    """Return the 10th and the 90th percentile of the forecasts of `period`, if there are any."""
    forecasts = sorted(forecasts_of(state, period).values())
    if not forecasts:
        return None
    tenth = len(forecasts) // 10
    return forecasts[tenth], forecasts[-1 - tenth]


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
