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


def has_bubble(prices: Sequence[float], threshold: float, periods: int = BUBBLE_PERIODS) -> bool:
    """Whether the price stood above `threshold` for `periods` periods in a row."""
    streak = 0
    for price in prices:
        streak = streak + 1 if price > threshold else 0
        if streak >= periods:
            return True
    return False


def stretches_above(prices: Sequence[float], threshold: float) -> list[range]:
    """Each unbroken stretch of periods, from 1, in which the price stood above `threshold`."""
    found = []
    for above, pairs in itertools.groupby(
        enumerate(prices, 1), key=lambda pair: pair[1] > threshold
    ):
        periods = [period for period, _ in pairs]
        if above:
            found.append(range(periods[0], periods[-1] + 1))
    return found


def first_bubble(prices: Sequence[float], fundamental: float) -> Shape | None:
    threshold = BUBBLE_MULTIPLE * fundamental
    if not has_bubble(prices, threshold):
        return None
    peak = next(
        at
        for at, price in enumerate(prices)
        if price > threshold and price == max(prices[max(at - PEAK_REACH, 0) : at + PEAK_REACH + 1])
    )
    start = max((at + 1 for at in range(peak) if prices[at] <= fundamental), default=0)
    half_life = next(
        (later for later, price in enumerate(prices[peak:]) if price < prices[peak] / 2), None
    )
    return Shape(start + 1, peak + 1, half_life)
