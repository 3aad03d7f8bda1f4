"""What happened in a run, as typed facts. The console's sentences are worded from these alone.

Each fact can be checked against the run file, and tests/promises/test_sentences.py does that.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from market.bubble import BUBBLE_PERIODS, Bubble, find_bubbles, has_room_for_bubble
from market.record.state import RunState
from market.settings.events import MarketEvent
from market.settings.market import MarketSettings


class Instigators(NamedTuple):
    """The seats of one kind whose forecasts were the highest, on average, as a bubble began."""

    seats: tuple[int, ...]
    are_everyone: bool
    """Whether all the market's seats are of this one kind."""


class Fall(NamedTuple):
    """The two periods between which the price lost more than half."""

    top: int
    bottom: int


class Shock(NamedTuple):
    """The events of one period, and what they did to the fundamental."""

    period: int
    events: tuple[MarketEvent, ...]
    fundamental_before: float
    """What the period's fundamental would have been without these events."""
    fundamental_after: float


def forecasts_of(state: RunState, period: int) -> dict[int, float]:
    """Return the forecast of `period`'s price by each seat that has made one."""
    forecasts = {}
    for number, seat in state.seats.items():
        if len(seat.forecasts) >= period and not math.isnan(seat.forecasts[period - 1]):
            forecasts[number] = seat.forecasts[period - 1]
    return forecasts


def bubbles_in(prices: Sequence[float], settings: MarketSettings) -> list[Bubble]:
    """Return the bubbles of these prices under these settings. Some economies have none."""
    if not settings.base_economy.can_bubble:
        return []
    return find_bubbles(prices, settings.fundamentals)


def bubbles_of(state: RunState, cleared: int | None = None) -> list[Bubble]:
    """Return the bubbles of a run, or of its first `cleared` periods.

    The list is empty for outside data that do not give the fundamental.
    """
    if not state.fundamental_known:
        return []
    return bubbles_in(state.prices[:cleared], state.settings)


def is_bubble_ruled_out(state: RunState) -> bool:
    """Return whether the cap, as it was in each period, kept a bubble out of reach.

    It is false for outside data, which do not say what their cap was.
    """
    settings = state.settings
    if not state.caps or settings.periods < BUBBLE_PERIODS:
        return False
    return not has_room_for_bubble(state.highest_prices, settings.fundamentals)


def bubble_in_view(state: RunState, period: int) -> Bubble:
    """Return the last bubble to have begun by `period`, or else the first. There must be one."""
    bubbles = bubbles_of(state)
    begun = [bubble for bubble in bubbles if bubble.start <= period]
    return max(begun, default=bubbles[0])


def seats_by_opening_forecast(state: RunState, bubble: Bubble) -> list[int]:
    """Rank the seats by the forecasts that set the bubble's first prices, the highest first.

    The list is empty if they all forecast alike.
    """
    totals = _opening_forecast_totals(state, bubble)
    if len(set(totals.values())) < 2:
        return []
    return sorted(totals, key=lambda seat: -totals[seat])


def kinds_of_seat(state: RunState, periods: range) -> list[tuple[int, ...]]:
    """Group the seats' numbers by who held them, under what treatment, in these periods."""
    seats_by_occupants = defaultdict(list)
    for number, seat in state.seats.items():
        answers = seat.answers[periods.start - 1 : periods.stop - 1]
        occupants = tuple(answer.occupant for answer in answers)
        seats_by_occupants[occupants].append(number)
    return [tuple(numbers) for numbers in seats_by_occupants.values()]


def instigators(state: RunState, bubble: Bubble) -> Instigators | None:
    """Return the kind of seat that forecast the highest as a bubble began.

    Seats of one kind differ only by chance, so none of them is singled out. The result is `None` if
    the data lack the forecasts, if any was filled in, or if no one kind stands out.
    """
    kinds = kinds_of_seat(state, bubble.beginning)
    if len(kinds) == 1 and len(state.seats) > 1:
        return Instigators(kinds[0], are_everyone=True)
    for seat in state.seats.values():
        if any(period in bubble.beginning for period in seat.absences):
            return None  # an absent person might have forecast the highest

    totals = _opening_forecast_totals(state, bubble)
    mean_by_kind = {}
    for seats in kinds:
        if all(seat in totals for seat in seats):
            mean_by_kind[seats] = fmean(totals[seat] for seat in seats)
    if len(mean_by_kind) < 2:
        return None

    first, second, *_ = sorted(mean_by_kind, key=lambda seats: -mean_by_kind[seats])
    if math.isclose(mean_by_kind[first], mean_by_kind[second]):
        return None
    return Instigators(first, are_everyone=False)


def _opening_forecast_totals(state: RunState, bubble: Bubble) -> dict[int, float]:
    """Sum each seat's forecasts that set the bubble's first prices, if it missed none of them."""
    economy = state.settings.base_economy
    first_target = economy.target(bubble.beginning[0])
    last_target = economy.target(bubble.beginning[-1])
    totals = {}
    for number, seat in state.seats.items():
        total = sum(seat.forecasts[first_target - 1 : last_target])
        if not math.isnan(total):
            totals[number] = total
    return totals


def cap_hits(state: RunState, cleared: int) -> dict[int, list[int]]:
    """Return, for each period in order, the seats that first ran into the cap in that period.

    A model's forecast above the cap is refused, and a rule's is clipped. Both count.
    """
    seats_by_period = defaultdict(list)
    for number, seat in state.seats.items():
        periods = [seat.found_cap] if seat.found_cap else []
        for period, answer in enumerate(seat.answers[:cleared], 1):
            # A rule's negative forecast is clipped too, but to zero.
            if answer.mark in ("clipped", "capped") and any(answer.forecasts):
                periods.append(period)
                break
        if periods and min(periods) <= cleared:
            seats_by_period[min(periods)].append(number)
    return dict(sorted(seats_by_period.items()))


def deepest_fall(prices: Sequence[float]) -> Fall | None:
    """Return the price's largest drawdown from an earlier high, if it lost more than half."""
    deepest = None
    smallest_share_left = 0.5
    top = 1
    for period, price in enumerate(prices, 1):
        if price >= prices[top - 1]:
            top = period
            continue
        share_left = price / prices[top - 1]
        if share_left < smallest_share_left:
            smallest_share_left = share_left
            deepest = Fall(top, period)
    return deepest


def shocks(settings: MarketSettings, cleared: int) -> list[Shock]:
    """Return the shocks of the first `cleared` periods, in order. News alone counts as one too."""
    events_by_period = defaultdict(list)
    for event in settings.events:
        if event.period <= cleared:
            events_by_period[event.period].append(event)

    # Index 0 holds the economy before any event, and index t that of period t.
    economies = [settings.base_economy, *settings.course]
    in_order = []
    for period, events in sorted(events_by_period.items()):
        # A share with a limited life loses value in every period, and that is no part of a shock.
        before = economies[period - 1].in_period(period).fundamental
        after = economies[period].fundamental
        in_order.append(Shock(period, tuple(events), before, after))
    return in_order


def top_earners(state: RunState) -> list[int]:
    """Return the seats with the highest total in whole points, or none if all earned alike."""
    totals = {number: round(seat.total()) for number, seat in state.seats.items()}
    best = max(totals.values(), default=0)
    winners = [number for number, total in totals.items() if total == best]
    return winners if len(winners) < len(totals) else []
