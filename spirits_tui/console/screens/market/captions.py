"""The short texts of the market screen: the hint, the status line's extras and the pane titles."""

from collections.abc import Iterable
from typing import get_args

from backends.protocol import Preparation
from market.analysis.story.moments import informative_name
from market.play.cost import describe_cost
from market.record.live import SeatView
from market.record.state import RunState
from market.seats.base import titled
from market.seats.kinds.model import ModelSettings
from market.text import duration, short_count
from spirits_tui.console.screens.market.keys import can_send_news
from spirits_tui.runtime.playback import Playback
from widgets.pane import describe_seat_status

PREPARING_STATUSES = get_args(Preparation)


def hint(playback: Playback, cursor: int | None, views: Iterable[SeatView]) -> str:
    """Return how far a model's loading has got, or how to start a paused market, or nothing."""
    for number, view in enumerate(views, 1):
        if view.status in PREPARING_STATUSES:
            model = playback.state.settings.seat(number).short_name
            return f"{model}: {describe_seat_status(view)}. Esc cancels."

    waits_to_start = playback.mode == "paused" and not playback.cleared and not cursor
    if not waits_to_start:
        return ""
    if can_send_news(playback):
        return "Press space to run, n for one period, e for the next event, i to send news."
    return "Press space to run, n for one period, or e to run until something happens."


def status_extras(playback: Playback, cursor: int | None) -> list[str]:
    """Return the optional parts of the status line, the most important first."""
    extras = []
    if cursor is not None:
        # In a replay, the cursor can also be moved past the period that is being played.
        direction = "AHEAD of" if cursor > playback.period else "REWOUND from"
        extras.append(f"{direction} {playback.period} (esc)")

    bill = playback.state.bill
    cost = describe_cost(bill, playback.budget)
    seconds_left = playback.seconds_left()
    if cost:
        extras.append(cost)
    if seconds_left:
        extras.append(f"{duration(seconds_left)} left")
    if cost:
        extras.append(f"{short_count(bill.usage.prompt + bill.usage.output)} tokens")
    return extras


def pane_title(state: RunState, seat_number: int, period: int, view: SeatView) -> str:
    """Return who held the seat in `period`, with the user's label for it."""
    # From the last cleared period on, the present settings are used, so a change shows at once.
    is_in_the_past = period < state.period - 1
    settings = state.settings_in(period) if is_in_the_past else state.settings
    seat = settings.seat(seat_number)

    # A server may answer with another model than the one that was asked for.
    is_remote = isinstance(seat, ModelSettings) and "server" in state.seats[seat_number].identity
    if is_remote and view.answered_by:
        return titled(seat.label, view.answered_by)
    return titled(seat.label, informative_name(seat.short_name))
