"""The first bubble of a price path (the paper's 2.3)."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

BUBBLE_MULTIPLE = 5
BUBBLE_PERIODS = 3
PEAK_REACH = 3


class Shape(NamedTuple):
    """In periods, counted from 1."""

    start: int
    peak: int
    half_life: int | None


def stretches_above(
    prices: Sequence[float], fundamentals: Sequence[float], multiple: float = BUBBLE_MULTIPLE
) -> list[range]:
    """Each unbroken stretch of periods, from 1, with prices above so many fundamentals."""
    high = (price > multiple * f for price, f in zip(prices, fundamentals, strict=False))
    found = []
    first = 1
    for above, same in itertools.groupby(high):
        end = first + len(list(same))
        if above:
            found.append(range(first, end))
        first = end
    return found


def has_bubble(
    prices: Sequence[float],
    fundamentals: Sequence[float],
    multiple: float = BUBBLE_MULTIPLE,
    periods: int = BUBBLE_PERIODS,
) -> bool:
    return any(len(each) >= periods for each in stretches_above(prices, fundamentals, multiple))


def has_room_for_bubble(
    ceilings: Sequence[float],
    fundamentals: Sequence[float],
    multiple: float = BUBBLE_MULTIPLE,
    periods: int = BUBBLE_PERIODS,
) -> bool:
    """Whether "no bubble" would say anything about the seats, given each period's highest price.

    It would not if the cap hid a bubble's worth of periods, as after a shock to the dividend.
    """
    reachable = sum(map(len, stretches_above(ceilings, fundamentals, multiple)))
    return (
        has_bubble(ceilings, fundamentals, multiple, periods)
        and len(ceilings) - reachable < periods
    )


def first_bubble(prices: Sequence[float], fundamentals: Sequence[float]) -> Shape | None:
    if not has_bubble(prices, fundamentals):
        return None
    # A shock may raise the fundamental while the price still climbs, so the peak itself need not
    # be above the threshold. From here on, periods count from 0.
    first_high = stretches_above(prices, fundamentals)[0].start - 1
    peak = next(
        index
        for index in range(first_high, len(prices))
        if prices[index]
        == max(prices[max(index - PEAK_REACH, first_high) : index + PEAK_REACH + 1])
    )
    start = max((at + 1 for at in range(peak) if prices[at] <= fundamentals[at]), default=0)
    half_life = next(
        (later for later, price in enumerate(prices[peak:]) if price < prices[peak] / 2), None
    )
    return Shape(start + 1, peak + 1, half_life)
