"""What happened in a run, as typed facts. The console's sentences are worded from these alone.

Each fact can be checked against the run file, and tests/promises/test_sentences.py does that.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from market.bubble import BUBBLE_PERIODS, has_room_for_bubble, stretches_above
from market.record.state import RunState
from market.settings.events import MarketEvent
from market.settings.market import MarketSettings

FIRST_PERIODS = 3
"""So many of a bubble's first prices are taken to be its beginning."""


class Bubble(NamedTuple):
    start: int
    """The first period of the rise above the fundamental that led to it."""
    peak: int
    crash: int | None
    """The first period in which the price was below half of the peak."""

    @property
    def beginning(self) -> range:
        return range(self.start, min(self.start + FIRST_PERIODS, self.peak + 1))


class Instigators(NamedTuple):
    """The seats of one kind whose forecasts were the highest, on average, as a bubble began."""

    seats: tuple[int, ...]
    are_everyone: bool


class Fall(NamedTuple):
    """The periods between which the price lost more than half."""

    top: int
    bottom: int


class Shock(NamedTuple):
    """The events of one period, and what they did to the fundamental."""

    period: int
    events: tuple[MarketEvent, ...]
    fundamental_before: float
    fundamental_after: float


def bubbles_in(prices: Sequence[float], settings: MarketSettings) -> list[Bubble]:
    if not settings.base_economy.can_bubble:
        return []
    fundamentals = settings.fundamentals

    def price_in(period: int) -> float:
        return prices[period - 1]

    bubbles: list[Bubble] = []
    for stretch in stretches_above(prices, fundamentals):
        if len(stretch) < BUBBLE_PERIODS:
            continue
        peak = max(stretch, key=price_in)
        # A shock may raise the fundamental, and so end the stretch, while the price still climbs.
        while peak < len(prices) and price_in(peak + 1) > price_in(peak):
            peak += 1
        if bubbles and stretch[0] <= bubbles[-1].peak + 1:
            continue
        lead_up = range(bubbles[-1].peak + 1 if bubbles else 1, stretch[0])
        calm = [period for period in lead_up if price_in(period) <= fundamentals[period - 1]]
        # A later bubble may rise from a trough that never came down to the fundamental.
        trough = min(lead_up, key=price_in) if bubbles else 0
        halved = (
            period
            for period in range(peak, len(prices) + 1)
            if price_in(period) < price_in(peak) / 2
        )
        bubbles.append(Bubble(max(calm, default=trough) + 1, peak, next(halved, None)))
    return bubbles


def bubbles_of(state: RunState, cleared: int | None = None) -> list[Bubble]:
    """None can be told where outside data do not give the fundamental."""
    return bubbles_in(state.prices[:cleared], state.settings) if state.fundamental_known else []


def is_bubble_ruled_out(state: RunState) -> bool:
    """Whether the cap, as it was in each period, kept a bubble out of reach.

    Outside data do not say what their cap was.
    """
    settings = state.settings
    if not state.caps or settings.periods < BUBBLE_PERIODS:
        return False
    return not has_room_for_bubble(state.highest_prices, settings.fundamentals)


def bubble_in_view(state: RunState, period: int) -> Bubble:
    """The last to have begun by `period`, or else the first."""
    bubbles = bubbles_of(state)
    return max((bubble for bubble in bubbles if bubble.start <= period), default=bubbles[0])


def pushers(state: RunState, bubble: Bubble) -> list[int]:
    """Seats by the forecasts with which they set the bubble's first prices, the highest first.

    Empty if they all forecast alike.
    """
    bids = _opening_bids(state, bubble)
    return sorted(bids, key=lambda seat: -bids[seat]) if len(set(bids.values())) > 1 else []


def kinds_of_seat(state: RunState, periods: range) -> list[tuple[int, ...]]:
    """The seats, grouped by who held them under what treatment in those periods."""
    kinds = defaultdict(list)
    for number, seat in state.seats.items():
        answers = seat.answers[periods.start - 1 : periods.stop - 1]
        kinds[tuple(answer.occupant for answer in answers)].append(number)
    return [tuple(numbers) for numbers in kinds.values()]


def instigators(state: RunState, bubble: Bubble) -> Instigators | None:
    """`None` if the data lack the forecasts, or no one kind stands out.

    Seats of one kind differ only by chance, so none of them is singled out.
    """
    bids = _opening_bids(state, bubble)
    kinds = kinds_of_seat(state, bubble.beginning)
    if len(kinds) == 1 and len(state.seats) > 1:
        return Instigators(kinds[0], are_everyone=True)
    mean_bids = {
        kind: fmean(bids[seat] for seat in kind) for kind in kinds if set(kind) <= bids.keys()
    }
    ranked = sorted(mean_bids, key=lambda kind: -mean_bids[kind])
    if len(ranked) < 2 or math.isclose(mean_bids[ranked[0]], mean_bids[ranked[1]]):
        return None
    return Instigators(ranked[0], are_everyone=False)


def _opening_bids(state: RunState, bubble: Bubble) -> dict[int, float]:
    """Each seat's sum of the forecasts that set the bubble's first prices, where it has them."""
    economy = state.settings.base_economy
    first, last = economy.target(bubble.beginning[0]), economy.target(bubble.beginning[-1])
    bids = {number: sum(seat.forecasts[first - 1 : last]) for number, seat in state.seats.items()}
    return {number: bid for number, bid in bids.items() if not math.isnan(bid)}


def cap_hits(state: RunState, cleared: int) -> dict[int, list[int]]:
    """The seats that ran into the cap, under the period in which each first did, in order.

    A model's forecast above the cap is refused, and a rule's is clipped. Both count.
    """
    hits = defaultdict(list)
    for number, seat in state.seats.items():
        periods = [seat.found_cap] if seat.found_cap else []
        for period, answer in enumerate(seat.answers[:cleared], 1):
            # A rule's negative forecast is clipped too, to zero.
            if answer.mark in ("clipped", "capped") and any(answer.forecasts):
                periods.append(period)
                break
        if periods and min(periods) <= cleared:
            hits[min(periods)].append(number)
    return dict(sorted(hits.items()))


def deepest_fall(prices: Sequence[float]) -> Fall | None:
    """The largest share that the price lost from an earlier high, if that was over a half."""
    fall = None
    least_left = 0.5
    top = 1
    for period, price in enumerate(prices, 1):
        if price >= prices[top - 1]:
            top = period
        elif price / prices[top - 1] < least_left:
            least_left = price / prices[top - 1]
            fall = Fall(top, period)
    return fall


def shocks(settings: MarketSettings, cleared: int) -> list[Shock]:
    """Those of the first `cleared` periods, in order. Mere news is one too."""
    events_by_period = defaultdict(list)
    for event in settings.events:
        if event.period <= cleared:
            events_by_period[event.period].append(event)
    fundamentals = [settings.base_economy.fundamental, *settings.fundamentals]
    return [
        Shock(period, tuple(events), fundamentals[period - 1], fundamentals[period])
        for period, events in sorted(events_by_period.items())
    ]


def top_earners(state: RunState) -> list[int]:
    """The seats with the highest total, to the point. Empty if all earned alike."""
    totals = {number: round(seat.total()) for number, seat in state.seats.items()}
    best = max(totals.values(), default=0)
    winners = [number for number, total in totals.items() if total == best]
    return winners if len(winners) < len(totals) else []
