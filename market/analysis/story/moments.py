"""The notable moments of a run, which the console marks on its chart and tells in a line each."""

import re
from typing import Literal, NamedTuple

from market.analysis.story.facts import Shock, bubbles_of, cap_hits, instigators, shocks
from market.bubble import Bubble
from market.record.state import RunState
from market.text import one_line, seats_listed

Kind = Literal["start", "cap", "peak", "crash", "shock", "news"]
SIGNS: dict[Kind, str] = {
    "start": "▲",
    "cap": "!",
    "peak": "◆",
    "crash": "▼",
    "shock": "↕",
    "news": "i",
}
# A sentence lists up to this many seats by their numbers, and counts more.
MAX_SEATS_LISTED = 6
# A name in outside data that only numbers a seat, such as `agent_id 0`.
NUMBERING_NAME = re.compile(r"\S*(id|seat|subject|agent|player)\S* \d+", re.IGNORECASE)


class Moment(NamedTuple):
    """Something that happened in one period, with the words that follow "Period N: "."""

    period: int
    kind: Kind
    words: str

    @property
    def sign(self) -> str:
        """The character that marks it on the chart."""
        return SIGNS[self.kind]

    @property
    def is_from_outside(self) -> bool:
        """Whether it was done to the market, and not by its seats."""
        return self.kind in ("shock", "news")


def moments_of(state: RunState, cleared: int, up_to: int | None = None) -> list[Moment]:
    """Return, in order, the moments that are known once `cleared` periods have been played.

    A bubble's start is known once the price has made a bubble, and its peak once the price has
    turned. With `up_to`, moments after that period are left out.
    """
    moments = [_shock_moment(shock) for shock in shocks(state.settings, cleared)]
    for bubble in bubbles_of(state, cleared):
        moments += _bubble_moments(state, bubble, cleared)
    for period, seats in cap_hits(state, cleared).items():
        moments.append(_cap_moment(state, period, seats))
    if up_to is not None:
        moments = [moment for moment in moments if moment.period <= up_to]
    return sorted(moments, key=lambda moment: moment.period)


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


def _shock_moment(shock: Shock) -> Moment:
    sentences = []
    change = change_in_words(shock)
    if change:
        sentences.append(f"{change}.")

    news_events = [event for event in shock.events if event.news]
    for event in news_events:
        # The first sentence follows a colon, so it begins in lower case.
        opening = "News" if sentences else "news"
        if event.seats:
            opening += f" to {seats_listed(event.seats)}"
        sentences.append(f"{opening}: {one_line(event.news)}")
    return Moment(shock.period, "news" if news_events else "shock", " ".join(sentences))


def change_in_words(shock: Shock) -> str:
    """Say what a shock changed, as in `dividend 6, fundamental 60 to 120`. News changes nothing."""
    terms: dict[str, float] = {}
    for event in shock.events:
        terms |= event.terms

    changes = []
    if "interest" in terms:
        changes.append(f"interest {100 * terms['interest']:.12g}%")
    if "dividend" in terms:
        changes.append(f"dividend {terms['dividend']:.12g}")
    before = f"{shock.fundamental_before:g}"
    after = f"{shock.fundamental_after:g}"
    if before != after:
        changes.append(f"fundamental {before} to {after}")
    elif terms:
        changes.append(f"fundamental still {after}")
    return ", ".join(changes)


def informative_name(label: str) -> str:
    """Return a seat's name, or nothing if it says no more than a number, as `agent_id 0` does."""
    return "" if NUMBERING_NAME.fullmatch(label) else label
