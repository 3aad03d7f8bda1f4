"""The words that every game's story uses: names of seats, and the moments that a chart marks."""

import itertools
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from market.record.spans import span_names
from market.record.state import RunState
from market.text import counted, seats_listed

Kind = Literal["start", "cap", "peak", "crash", "fall", "shock", "news"]
SIGNS: dict[Kind, str] = {
    "start": "▲",
    "cap": "!",
    "peak": "◆",
    "crash": "▼",
    "fall": "▼",
    "shock": "↕",
    "news": "i",
}
# A sentence lists up to this many seats by their numbers, and counts more.
MAX_SEATS_LISTED = 6
# A name in outside data that only numbers a seat, such as `agent_id 0`.
NUMBERING_NAME = re.compile(r"\S*(id|seat|subject|agent|player)\S* \d+", re.IGNORECASE)
MAX_FUNDAMENTALS_LISTED = 4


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


def informative_name(label: str) -> str:
    """Return a seat's name, or nothing if it says no more than a number, as `agent_id 0` does."""
    return "" if NUMBERING_NAME.fullmatch(label) else label


def seat_in_period(state: RunState, number: int, period: int) -> str:
    """Name a seat, with whoever answered for it in `period`."""
    spans = state.spans(number)
    for span, name in zip(spans, span_names(spans), strict=True):
        if period in span.periods:
            return seat_with_name(number, name)
    # The seat has not answered in that period yet.
    return seat_with_name(number, state.settings_in(period).seat(number).title)


def seat_with_name(number: int, name: str) -> str:
    return f"seat {number} ({name})" if informative_name(name) else f"seat {number}"


def fundamentals_in_words(fundamentals: Sequence[float]) -> str:
    values = [f"{value:g}" for value, _ in itertools.groupby(fundamentals)]
    if len(values) > MAX_FUNDAMENTALS_LISTED:
        return f"a fundamental that moved from {values[0]} to {values[-1]}"
    return f"a fundamental of {', then '.join(values)}"


def about_fill_ins(state: RunState) -> list[str]:
    """Count the answers that were put in for absent people, in a sentence or none."""
    absent_seats = [number for number, seat in state.seats.items() if seat.absences]
    if not absent_seats:
        return []
    fill_ins = counted(sum(len(seat.absences) for seat in state.seats.values()), "answer")
    who = seats_listed(absent_seats, MAX_SEATS_LISTED)
    return [f"The market filled in {fill_ins} that {who} did not give in time."]
