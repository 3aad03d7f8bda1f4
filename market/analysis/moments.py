"""What happened in a run, period by period, as far as it could be known at the time."""

import math
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from market.bubble import BUBBLE_PERIODS, stretches_above
from market.record.state import RunState

Kind = Literal["start", "cap", "peak", "crash"]
SIGNS: dict[Kind, str] = {"start": "▲", "cap": "!", "peak": "◆", "crash": "▼"}
FIRST_PERIODS = 3
"""So many of a bubble's first prices are taken to be its beginning."""
_ONLY_A_NUMBER = re.compile(r"\S*(id|seat|subject|agent|player)\S* \d+", re.I)


class Moment(NamedTuple):
    period: int
    kind: Kind
    words: str

    @property
    def sign(self) -> str:
        return SIGNS[self.kind]


class Bubble(NamedTuple):
    start: int
    """The first period of the rise above the fundamental that led to it."""
    peak: int
    crash: int | None
    """The first period in which the price was below half of the peak."""


def bubbles_in(prices: Sequence[float], fundamental: float, threshold: float) -> list[Bubble]:
    found: list[Bubble] = []
    for stretch in stretches_above(prices, threshold):
        if len(stretch) < BUBBLE_PERIODS:
            continue
        peak = max(stretch, key=lambda period: prices[period - 1])
        since = range(found[-1].peak + 1 if found else 1, stretch[0])
        calm = [period for period in since if prices[period - 1] <= fundamental]
        trough = min(since, key=lambda period: prices[period - 1]) if found else 0
        later = range(peak, len(prices) + 1)
        crash = next((each for each in later if prices[each - 1] < prices[peak - 1] / 2), None)
        found.append(Bubble(max(calm, default=trough) + 1, peak, crash))
    return found


def bubbles_of(state: RunState, cleared: int | None = None) -> list[Bubble]:
    settings = state.settings
    prices = state.prices[:cleared]
    return bubbles_in(prices, settings.economy.fundamental, settings.bubble_threshold)


def pushers(state: RunState, bubble: Bubble) -> list[int]:
    """Seats by the forecasts with which they set the bubble's first prices, the highest first.

    Empty if they all forecast alike.
    """
    end = min(bubble.start + FIRST_PERIODS, bubble.peak + 1)
    bids = {number: sum(seat.forecasts[bubble.start : end]) for number, seat in state.seats.items()}
    bids = {number: bid for number, bid in bids.items() if not math.isnan(bid)}
    return sorted(bids, key=lambda number: -bids[number]) if len(set(bids.values())) > 1 else []


def moments_of(state: RunState, cleared: int, up_to: int | None = None) -> list[Moment]:
    """Those known after `cleared` periods that fall in the first `up_to`.

    A start is known once the price has made a bubble, and a peak once it has turned.
    """
    found = []
    for bubble in bubbles_of(state, cleared):
        leaders = pushers(state, bubble)
        who = f"Seat {leaders[0]} forecast highest." if leaders else ""
        found.append(Moment(bubble.start, "start", f"a bubble begins. {who}".strip()))
        top = state.prices[bubble.peak - 1]
        if bubble.peak < cleared:
            times = top / state.settings.economy.fundamental
            words = f"the peak, {top:.2f}, is {times:.1f} times the fundamental."
            found.append(Moment(bubble.peak, "peak", words))
        if bubble.crash:
            words = f"the crash, to {state.prices[bubble.crash - 1]:.2f} from {top:.2f}."
            found.append(Moment(bubble.crash, "crash", words))
    for number, seat in state.seats.items():
        if seat.found_cap and seat.found_cap <= cleared:
            words = f"seat {number} finds that forecasts are capped at {state.settings.cap:g}."
            found.append(Moment(seat.found_cap, "cap", words))
    found = [moment for moment in found if up_to is None or moment.period <= up_to]
    return sorted(found, key=lambda moment: moment.period)


def telling_name(label: str) -> str:
    """Empty for a name such as `agent_id 0`, which says no more than the seat's number."""
    return "" if _ONLY_A_NUMBER.fullmatch(label) else label
