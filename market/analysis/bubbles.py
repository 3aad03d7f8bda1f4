"""Whether a price path has a bubble, and the shape of its first one (the paper's 2.3, 2.4, A.5 and B.7).

Thresholds are multiples of the fundamental f, so that they are the paper's 300, 120, 100 and 20 when f is 60.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from market.analysis.series import Floats
from market.rules import BUBBLE_MULTIPLE, has_bubble

PEAK_REACH = 3
ROUNDING = 0.005
CATEGORIES = (
    "no-bubble-low-volatility",
    "no-bubble-volatility",
    "bubble-early",
    "bubble-late",
    "bubble-persistent",
    "bubble-other",
)


class Shape(NamedTuple):
    """In periods, counted from 1."""

    start: int
    peak: int
    half_life: int | None


def first_bubble(prices: Floats, fundamental: float) -> Shape | None:
    threshold = BUBBLE_MULTIPLE * fundamental
    if not has_bubble(prices.tolist(), threshold):
        return None
    peak = next(
        int(at)
        for at in np.flatnonzero(prices > threshold)
        if prices[at] == prices[max(at - PEAK_REACH, 0) : at + PEAK_REACH + 1].max()
    )
    not_above = np.flatnonzero(prices[:peak] <= fundamental)
    halved = np.flatnonzero(prices[peak:] < prices[peak] / 2)
    start = int(not_above[-1]) + 1 if not_above.size else 0
    return Shape(start + 1, peak + 1, int(halved[0]) if halved.size else None)


def is_speculative(prices: Floats, shape: Shape, fundamental: float, interest: float) -> bool:
    """Whether ln(p - f) grows faster than ln(1 + r) up to the first deceleration: a one-sided t-test at 5%."""
    rise = prices[shape.start - 1 : shape.peak]
    slowing = np.flatnonzero(np.round(np.diff(rise, 2), 9) <= 0)
    gaps = rise[: slowing[0] + 3 if slowing.size else None] - fundamental
    excess = np.diff(np.log(gaps)) - np.log1p(interest)
    if excess.size < 2:
        return False
    # The growth rates telescope, so rounding can move their sum only through the first and last price.
    if excess.sum() <= np.log1p(ROUNDING / gaps[[0, -1]]).sum() * 1.5:
        return False
    error = excess.std(ddof=1) / np.sqrt(excess.size)
    return bool(error == 0 or stdtr(excess.size - 1, -excess.mean() / error) < 0.05)


def category(prices: Floats, fundamental: float, bubble: bool) -> str | None:
    if prices.size < 4:
        return None
    early, late = (half.std(ddof=1) for half in np.split(prices, [prices.size // 2]))
    if not bubble:
        return CATEGORIES[0] if max(early, late) < fundamental / 3 else CATEGORIES[1]
    wild = fundamental * 5 / 3
    if early > wild:
        return "bubble-persistent" if late > wild else "bubble-early"
    return "bubble-late" if late > wild else "bubble-other"


def definitions(prices: Floats, fundamental: float) -> dict[str, bool]:
    """The 19 bubble definitions of A.5: above k times f for n periods, or a mean above k times f."""
    path = prices.tolist()
    streaks = {f"{k}f/{n}": has_bubble(path, k * fundamental, n) for k in (3, 4, 5, 6, 7) for n in (3, 5, 7)}
    return streaks | {f"mean {k:g}f": bool(prices.mean() > k * fundamental) for k in (1.5, 2, 2.5, 3)}


def rational_path(
    c: float, periods: int = 50, fundamental: float = 60, interest: float = 0.05, cap: float = 1000
) -> Floats:
    """f + c (1 + r)^t while that is within the cap, then f: the paper's A.1."""
    with np.errstate(over="ignore", invalid="ignore"):
        path = fundamental + c * (1 + interest) ** np.arange(1, periods + 1, dtype=float)
    return np.where(path <= cap, path, fundamental)
