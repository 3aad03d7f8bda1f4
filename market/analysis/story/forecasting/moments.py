"""The moments that forecasters bring about: bubbles, and forecasts that run into the cap."""

from market.analysis.story.facts import bubbles_of, cap_hits, instigators
from market.analysis.story.words import MAX_SEATS_LISTED, Moment
from market.bubble import Bubble
from market.record.state import RunState
from market.text import seats_listed


def moments(state: RunState, cleared: int) -> list[Moment]:
    """A bubble's start is known once the price has made a bubble, and its peak once it turns."""
    known = []
    for bubble in bubbles_of(state, cleared):
        known += _bubble_moments(state, bubble, cleared)
    for period, seats in cap_hits(state, cleared).items():
        known.append(_cap_moment(state, period, seats))
    return known


def _bubble_moments(state: RunState, bubble: Bubble, cleared: int) -> list[Moment]:
    """Return a bubble's start and, if they are known yet, its highest price and its crash."""
    words = "a bubble begins."
    leaders = instigators(state, bubble)
    if leaders and not leaders.are_everyone:
        who = seats_listed(leaders.seats, MAX_SEATS_LISTED)
        words += f" {who.capitalize()} forecast highest."
    moments = [Moment(bubble.start, "start", words)]

    top_price = state.prices[bubble.top - 1]
    if bubble.top < cleared:
        multiple = top_price / state.settings.economy_in(bubble.top).fundamental
        words = f"the peak, {top_price:.2f}, is {multiple:.1f} times the fundamental."
        moments.append(Moment(bubble.top, "peak", words))
    if bubble.crash:
        words = f"the crash, to {state.prices[bubble.crash - 1]:.2f} from {top_price:.2f}."
        moments.append(Moment(bubble.crash, "crash", words))
    return moments


def _cap_moment(state: RunState, period: int, seats: list[int]) -> Moment:
    verb = "runs" if len(seats) == 1 else "run"
    words = f"{seats_listed(seats)} {verb} into the cap"
    if not state.imported:  # imported data do not say what their cap was
        words += f" of {state.settings_in(period).cap:g}"
    return Moment(period, "cap", f"{words}.")
