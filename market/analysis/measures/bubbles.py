"""What kind of bubble a price path has, if any (the paper's 2.4, A.5 and B.7).

Thresholds are multiples of the fundamental f, so that they are the paper's 300, 120, 100 and 20
when f is 60.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from market.analysis.measures.prices import Floats, PricePath
from market.analysis.measures.unknowns import Bounds, Reason, Undecided, Verdict
from market.bubble import (
    BUBBLE_MULTIPLE,
    BUBBLE_PERIODS,
    PEAK_REACH,
    Shape,
    first_bubble,
    has_bubble,
    has_room_for_bubble,
)
from market.economy import AssetEconomy, with_rational_bubbles
from market.settings.market import MarketSettings

ROUNDING = 0.005
FEW_GROWTH_RATES = 3
FEWEST_PERIODS_OF_A_CATEGORY = 4
CATEGORIES = (
    "no-bubble-low-volatility",
    "no-bubble-volatility",
    "bubble-early",
    "bubble-late",
    "bubble-persistent",
    "bubble-other",
)


def stays_above(
    path: PricePath, multiple: float = BUBBLE_MULTIPLE, periods: int = BUBBLE_PERIODS
) -> Verdict:
    """Whether the price stays above so many fundamentals for so long: by default, a bubble."""
    fundamentals = path.fundamentals.tolist()
    verdict = path.decide(
        lambda prices: has_bubble(prices.tolist(), fundamentals, multiple, periods)
    )
    if verdict is False and not has_room_for_bubble(
        path.highest.tolist(), fundamentals, multiple, periods
    ):
        return Undecided(Reason.OUT_OF_REACH)
    return verdict


def mean_is_above(path: PricePath, multiple: float = 2) -> Verdict:
    return path.decide(lambda prices: bool(prices.mean() > multiple * path.fundamentals.mean()))


def definitions(path: PricePath) -> dict[str, Verdict]:
    """The 19 bubble definitions of A.5: above k f for n periods, or a mean above k f."""
    streaks = {f"{k}f/{n}": stays_above(path, k, n) for k in (3, 4, 5, 6, 7) for n in (3, 5, 7)}
    return streaks | {f"mean {k:g}f": mean_is_above(path, k) for k in (1.5, 2, 2.5, 3)}


def bubble_measures(path: PricePath) -> dict[str, Any]:
    """Whether the path has a bubble, its category, and the first bubble's shape."""
    bubble = stays_above(path)
    measures: dict[str, Any] = {
        "bubble": bubble,
        "bubble_mean": mean_is_above(path),
        "category": category(path),
    }
    if isinstance(bubble, Undecided):
        return measures | _undecided_shape(path, bubble.reason)
    shape = first_bubble(path.prices.tolist(), path.fundamentals.tolist())
    if shape is None:
        return measures
    periods_after_peak = path.prices.size - shape.peak
    if not path.is_finished and periods_after_peak < PEAK_REACH:  # a higher price may yet come
        return measures | _undecided_shape(path, Reason.UNFINISHED)
    not_halved = Undecided(Reason.NOT_HALVED, Bounds(periods_after_peak + 1, np.inf))
    measures |= {
        "start_period": shape.start,
        "peak_period": shape.peak,
        "time_to_peak": shape.peak - shape.start,
        "half_life": not_halved if shape.half_life is None else shape.half_life,
    }
    economy, *later_economies = set(path.course[shape.start - 1 : shape.peak])
    asset = with_rational_bubbles(economy)
    if asset and not later_economies:
        growth = growth_test(path.prices, shape, asset)
        measures |= {
            "speculative": growth.speculative,
            "growth_rates": growth.rates,
            "speculative_p": growth.p,
        }
    return measures


def _undecided_shape(path: PricePath, reason: Reason) -> dict[str, Undecided]:
    periods = path.highest.size
    shape = {
        "start_period": Undecided(reason, Bounds(1, periods)),
        "peak_period": Undecided(reason, Bounds(1, periods)),
        "time_to_peak": Undecided(reason, Bounds(0, periods - 1)),
        "half_life": Undecided(reason, Bounds(1, np.inf)),
    }
    if with_rational_bubbles(path.course[0]):
        shape["speculative"] = Undecided(reason)
    return shape


class GrowthTest(NamedTuple):
    rates: int
    p: float | None
    """`None` with under two growth rates, and 1 where the growth was no more than rational."""

    @property
    def speculative(self) -> Verdict:
        """Undecided if it may have grown faster, but in too few steps to show it."""
        if self.p is not None and self.p < 0.05:
            return True
        if self.rates <= FEW_GROWTH_RATES and self.p != 1:
            return Undecided(Reason.FEW_GROWTH_RATES, by_convention=0.0)
        return False


def growth_test(prices: Floats, shape: Shape, economy: AssetEconomy) -> GrowthTest:
    """One-sided t-test that ln(p - f) grows faster than ln(1 + r) until it first slows (2.4)."""
    rise = prices[shape.start - 1 : shape.peak]
    slowing = np.flatnonzero(np.round(np.diff(rise, 2), 9) <= 0)
    gaps = rise[: slowing[0] + 3 if slowing.size else None] - economy.fundamental
    excess = np.diff(np.log(gaps)) - economy.rational_growth
    if excess.size < 2:
        return GrowthTest(excess.size, None)
    # The growth rates telescope, so rounding can move their sum only through the first and last
    # price.
    if excess.sum() <= np.log1p(ROUNDING / gaps[[0, -1]]).sum() * 1.5:
        return GrowthTest(excess.size, 1.0)
    error = excess.std(ddof=1) / np.sqrt(excess.size)
    return GrowthTest(
        excess.size, float(stdtr(excess.size - 1, -excess.mean() / error)) if error else 0.0
    )


def category(path: PricePath) -> str | Undecided:
    """The run's category in B.7. A price that only follows its fundamental is calm."""
    bubble = stays_above(path)
    if isinstance(bubble, Undecided):
        return bubble
    if not path.is_finished:
        return Undecided(Reason.UNFINISHED)
    if path.prices.size < FEWEST_PERIODS_OF_A_CATEGORY:
        return Undecided(Reason.TOO_SHORT)
    halves = np.split(path.prices - path.fundamentals, [path.prices.size // 2])
    early, late = (half.std(ddof=1) for half in halves)
    fundamental = path.fundamentals.mean()
    if not bubble:
        return CATEGORIES[0] if max(early, late) < fundamental / 3 else CATEGORIES[1]
    wild = fundamental * 5 / 3
    if early > wild:
        return "bubble-persistent" if late > wild else "bubble-early"
    return "bubble-late" if late > wild else "bubble-other"


def category_in(settings: MarketSettings, prices: Sequence[float], since: int = 1) -> str | None:
    """The category of a run with these settings, or `None` if it has none or it is undecided."""
    if not settings.base_economy.can_bubble:
        return None
    name = category(PricePath.under(settings, prices, since))
    return None if isinstance(name, Undecided) else name


def bubble_in(settings: MarketSettings, prices: Sequence[float], since: int = 1) -> Verdict | None:
    """Whether a run with these settings has a bubble. `None` in an economy that has none."""
    if not settings.base_economy.can_bubble:
        return None
    return stays_above(PricePath.under(settings, prices, since))
