"""Finding the bubbles in a price path. Periods count from 1.

A bubble is a price above five times the fundamental for three periods in a row (the paper's 2.3).
`bubble_stretches` applies that definition, and two descriptions are built on it:

- `find_bubbles` describes every bubble by its **top**, the period of its highest price. The
  console's marks and sentences use it.
- `first_bubble` describes the first by the paper's **peak**, the first local maximum above the
  threshold. The tables use it.

The top and the peak are usually one period. They differ when a bubble dips for a while and then
climbs higher, or when a spike that is too short to be a bubble comes before it.
"""

from collections.abc import Sequence
from typing import NamedTuple

BUBBLE_MULTIPLE = 5
BUBBLE_PERIODS = 3
# A local maximum is the highest price within this many periods on either side.
PEAK_REACH = 3
# This many of a bubble's first periods count as its beginning.
BEGINNING_PERIODS = 3


class Bubble(NamedTuple):
    """The periods in which a bubble began, was at its highest, and crashed."""

    start: int
    """The first period of the rise above the fundamental that led to the bubble."""
    top: int
    """The period of its highest price."""
    crash: int | None
    """The first period in which the price was below half of that, if there has been one."""

    @property
    def beginning(self) -> range:
        """The bubble's first few periods, which go no further than its top."""
        return range(self.start, min(self.start + BEGINNING_PERIODS, self.top + 1))


class Shape(NamedTuple):
    """The shape of a path's first bubble, as the paper's 2.3 defines it."""

    start: int
    """The first period of the unbroken stretch above the fundamental that leads to the peak."""
    peak: int
    """The period of the first local maximum above the threshold. A higher price may follow."""
    half_life: int | None
    """The number of periods from the peak until the price is below half of it, if it ever is."""


def stretches_above(
    prices: Sequence[float], fundamentals: Sequence[float], multiple: float = BUBBLE_MULTIPLE
) -> list[range]:
    """Return each unbroken stretch of periods with a price above `multiple` fundamentals."""
    stretches: list[range] = []
    for period, (price, fundamental) in enumerate(zip(prices, fundamentals, strict=False), 1):
        if price > multiple * fundamental:
            if stretches and stretches[-1].stop == period:
                stretches[-1] = range(stretches[-1].start, period + 1)
            else:
                stretches.append(range(period, period + 1))
    return stretches


def bubble_stretches(
    prices: Sequence[float],
    fundamentals: Sequence[float],
    multiple: float = BUBBLE_MULTIPLE,
    periods: int = BUBBLE_PERIODS,
) -> list[range]:
    """Return the stretches above `multiple` fundamentals that last at least `periods` periods."""
    stretches = stretches_above(prices, fundamentals, multiple)
    return [stretch for stretch in stretches if len(stretch) >= periods]


def has_bubble(
    prices: Sequence[float],
    fundamentals: Sequence[float],
    multiple: float = BUBBLE_MULTIPLE,
    periods: int = BUBBLE_PERIODS,
) -> bool:
    """Return whether the price is above `multiple` fundamentals for `periods` periods in a row."""
    return bool(bubble_stretches(prices, fundamentals, multiple, periods))


def has_room_for_bubble(
    ceilings: Sequence[float],
    fundamentals: Sequence[float],
    multiple: float = BUBBLE_MULTIPLE,
    periods: int = BUBBLE_PERIODS,
) -> bool:
    """Return whether a bubble could show, given the highest price that each period allows.

    If it could not, "no bubble" says nothing about the seats. That is so when the cap rules a
    bubble out altogether. It is also so when the cap holds the price under the threshold for as
    many periods as a bubble takes, as it may after a shock to the dividend.
    """
    if not has_bubble(ceilings, fundamentals, multiple, periods):
        return False
    reachable = stretches_above(ceilings, fundamentals, multiple)
    periods_out_of_reach = len(ceilings) - sum(len(stretch) for stretch in reachable)
    return periods_out_of_reach < periods


def find_bubbles(prices: Sequence[float], fundamentals: Sequence[float]) -> list[Bubble]:
    """Return every bubble of the path, in order."""
    bubbles: list[Bubble] = []
    for stretch in bubble_stretches(prices, fundamentals):
        previous_top = bubbles[-1].top if bubbles else 0
        if bubbles and stretch.start <= previous_top + 1:
            continue  # the previous bubble climbed on into this stretch, so the two are one

        lead_up = range(previous_top + 1, stretch.start)
        last_calm = _last_calm_period(prices, fundamentals, lead_up)
        if last_calm is not None:
            start = last_calm + 1
        elif bubbles:
            # A later bubble may rise from a trough that never came down to the fundamental.
            trough = min(lead_up, key=lambda period: prices[period - 1])
            start = trough + 1
        else:
            start = 1

        top = _top_of(prices, stretch)
        bubbles.append(Bubble(start, top, _first_period_below_half(prices, top)))
    return bubbles


def first_bubble(prices: Sequence[float], fundamentals: Sequence[float]) -> Shape | None:
    """Return the paper's start, peak and half-life (2.3), or `None` if there is no bubble."""
    if not bubble_stretches(prices, fundamentals):
        return None

    # The paper looks for the peak from the first price above the threshold, however brief.
    first_high = stretches_above(prices, fundamentals)[0].start
    peak = _first_local_maximum(prices, first_high)

    last_calm = _last_calm_period(prices, fundamentals, range(1, peak))
    start = 1 if last_calm is None else last_calm + 1

    halved = _first_period_below_half(prices, peak)
    half_life = None if halved is None else halved - peak
    return Shape(start, peak, half_life)


def _top_of(prices: Sequence[float], stretch: range) -> int:
    """Return the period of the highest price of the bubble that fills `stretch`."""
    top = max(stretch, key=lambda period: prices[period - 1])
    # A shock may raise the fundamental, and so end the stretch, while the price still climbs.
    while top < len(prices) and prices[top] > prices[top - 1]:
        top += 1
    return top


def _first_local_maximum(prices: Sequence[float], first_period: int) -> int:
    """Return the first period from `first_period` on with the highest price of its window.

    The price there need not be above the threshold, because a shock may raise the fundamental
    while the price still climbs.
    """
    for period in range(first_period, len(prices)):
        window_start = max(period - PEAK_REACH, first_period)
        window = prices[window_start - 1 : period + PEAK_REACH]
        if prices[period - 1] == max(window):
            return period
    # No earlier period was a maximum, so the last price is the highest.
    return len(prices)


def _last_calm_period(
    prices: Sequence[float], fundamentals: Sequence[float], periods: range
) -> int | None:
    """Return the last of `periods` in which the price was at or below the fundamental."""
    for period in reversed(periods):
        if prices[period - 1] <= fundamentals[period - 1]:
            return period
    return None


def _first_period_below_half(prices: Sequence[float], high_period: int) -> int | None:
    """Return the first period in which the price has fallen below half of `high_period`'s."""
    half = prices[high_period - 1] / 2
    for period in range(high_period, len(prices) + 1):
        if prices[period - 1] < half:
            return period
    return None
