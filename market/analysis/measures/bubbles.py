"""The measures of a run's bubble: whether it has one, and of what kind (the paper's 2.4, A.5, B.7).

`market.bubble` finds the bubbles. This module adds what an unfinished run or a low cap leaves
undecided. Thresholds are multiples of the fundamental f, so that they are the paper's 300, 120,
100 and 20 when f is 60.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from market.analysis.measures.by_game import GAME_MEASURES
from market.analysis.measures.prices import MAX_ROUNDING, Floats, PricePath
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
from market.games.forecasting.economy import AssetEconomy, with_rational_bubbles
from market.settings.market import MarketSettings

GROWTH_TEST_LEVEL = 0.05
MIN_GROWTH_RATES = 2
# With this many growth rates or fewer, a t-test that does not reject shows nothing.
FEW_GROWTH_RATES = 3
# Each half of a run needs two prices for its standard deviation.
MIN_PERIODS_FOR_CATEGORY = 4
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
    """Decide whether the price is above `multiple` fundamentals for `periods` periods in a row.

    The defaults are the paper's definition of a bubble.
    """
    fundamentals = path.fundamentals.tolist()

    def is_bubble(prices: Floats) -> bool:
        return has_bubble(prices.tolist(), fundamentals, multiple, periods)

    verdict = path.decide(is_bubble)
    if verdict is not False:
        return verdict
    if has_room_for_bubble(path.ceilings.tolist(), fundamentals, multiple, periods):
        return False
    return Undecided(Reason.OUT_OF_REACH)


def mean_is_above(path: PricePath, multiple: float = 2) -> Verdict:
    """Decide whether the mean price is above `multiple` times the mean fundamental (A.5)."""
    return path.decide(lambda prices: bool(prices.mean() > multiple * path.fundamentals.mean()))


def definitions(path: PricePath) -> dict[str, Verdict]:
    """Return the verdict of each of the 19 bubble definitions of A.5.

    `5f/3` is a price above 5 f for 3 periods in a row, and `mean 2f` is a mean price above 2 f.
    """
    verdicts = {}
    for multiple in (3, 4, 5, 6, 7):
        for periods in (3, 5, 7):
            verdicts[f"{multiple}f/{periods}"] = stays_above(path, multiple, periods)
    for mean_multiple in (1.5, 2, 2.5, 3):
        verdicts[f"mean {mean_multiple:g}f"] = mean_is_above(path, mean_multiple)
    return verdicts


def bubble_measures(path: PricePath) -> dict[str, Any]:
    """Return whether the path has a bubble, its category, and the first bubble's shape."""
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
    return measures | _shape_measures(path, shape)


def _shape_measures(path: PricePath, shape: Shape) -> dict[str, Any]:
    """Return the first bubble's timing and, where the test applies, whether it is speculative."""
    periods_after_peak = path.prices.size - shape.peak
    if not path.is_finished and periods_after_peak < PEAK_REACH:
        # A higher price may yet come within the peak's window.
        return _undecided_shape(path, Reason.UNFINISHED)

    measures: dict[str, Any] = {
        "start_period": shape.start,
        "peak_period": shape.peak,
        "time_to_peak": shape.peak - shape.start,
        "half_life": shape.half_life,
    }
    if shape.half_life is None:
        measures["half_life"] = Undecided(Reason.NOT_HALVED, Bounds(periods_after_peak + 1, np.inf))

    # The growth test needs one fundamental and one interest rate throughout the rise.
    economy, *other_economies = set(path.course[shape.start - 1 : shape.peak])
    asset_economy = with_rational_bubbles(economy)
    if asset_economy and not other_economies:
        growth = growth_test(path.prices, shape, asset_economy)
        measures["speculative"] = growth.speculative
        measures["growth_rates"] = growth.rate_count
        measures["speculative_p"] = growth.p
    return measures


def _undecided_shape(path: PricePath, reason: Reason) -> dict[str, Undecided]:
    """Return each measure of a bubble's shape as undecided, with the widest possible bounds."""
    periods = path.ceilings.size
    measures = {
        "start_period": Undecided(reason, Bounds(1, periods)),
        "peak_period": Undecided(reason, Bounds(1, periods)),
        "time_to_peak": Undecided(reason, Bounds(0, periods - 1)),
        "half_life": Undecided(reason, Bounds(1, np.inf)),
    }
    if with_rational_bubbles(path.course[0]):
        measures["speculative"] = Undecided(reason)
    return measures


class GrowthTest(NamedTuple):
    """The result of testing whether a bubble grew faster than a rational one."""

    rate_count: int
    p: float | None
    """It is `None` with under two growth rates, and 1 if the growth was no more than rational."""

    @property
    def speculative(self) -> Verdict:
        """Whether the bubble is speculative.

        That is undecided if it may have grown too fast, but in too few steps to show it. The
        paper's Table 2 counts such a bubble as not speculative.
        """
        if self.p is not None and self.p < GROWTH_TEST_LEVEL:
            return True
        if self.rate_count <= FEW_GROWTH_RATES and self.p != 1:
            return Undecided(Reason.FEW_GROWTH_RATES, by_convention=0.0)
        return False


def growth_test(prices: Floats, shape: Shape, economy: AssetEconomy) -> GrowthTest:
    """Test whether a bubble grew faster than a rational bubble would (the paper's 2.4).

    With q(t) = ln(p(t) - f), a rational bubble has q(t+1) - q(t) = ln(1 + r). This is a one-sided
    t-test that the mean growth is higher. It covers the periods from the bubble's start through
    its first deceleration, where p(t) - p(t-1) <= p(t-1) - p(t-2), or else through its peak.
    """
    rise = prices[shape.start - 1 : shape.peak]
    decelerations = np.flatnonzero(np.round(np.diff(rise, 2), 9) <= 0)
    if decelerations.size:
        # The second difference at index i is made of the prices at i, i + 1 and i + 2.
        rise = rise[: decelerations[0] + 3]

    gaps = rise - economy.fundamental
    excess_growth = np.diff(np.log(gaps)) - economy.rational_growth
    count = excess_growth.size
    if count < MIN_GROWTH_RATES:
        return GrowthTest(count, None)

    # Prices are rounded to a cent, which makes a plain t-test reject some exactly rational bubbles.
    # The growth rates telescope, so rounding can move their sum only through the first and last
    # price. The factor of 1.5 is a safety margin.
    rounding_allowance = np.log1p(MAX_ROUNDING / gaps[[0, -1]]).sum() * 1.5
    if excess_growth.sum() <= rounding_allowance:
        return GrowthTest(count, 1.0)

    standard_error = excess_growth.std(ddof=1) / np.sqrt(count)
    if not standard_error:
        return GrowthTest(count, 0.0)
    return GrowthTest(count, float(stdtr(count - 1, -excess_growth.mean() / standard_error)))


def category(path: PricePath) -> str | Undecided:
    """Return the run's category in the paper's B.7, which is one of `CATEGORIES`.

    It goes by the standard deviation of p - f in each half of the run, so a price that only follows
    a moving fundamental is calm. B.7 has no name for a bubble with two calm halves, which is
    `bubble-other` here.
    """
    bubble = stays_above(path)
    if isinstance(bubble, Undecided):
        return bubble
    if not path.is_finished:
        return Undecided(Reason.UNFINISHED)
    if path.prices.size < MIN_PERIODS_FOR_CATEGORY:
        return Undecided(Reason.TOO_SHORT)

    first_half, second_half = np.split(path.prices - path.fundamentals, [path.prices.size // 2])
    early_std = first_half.std(ddof=1)
    late_std = second_half.std(ddof=1)
    fundamental = path.fundamentals.mean()
    if not bubble:
        if max(early_std, late_std) < fundamental / 3:
            return "no-bubble-low-volatility"
        return "no-bubble-volatility"

    high_std = fundamental * 5 / 3
    if early_std > high_std and late_std > high_std:
        return "bubble-persistent"
    if early_std > high_std:
        return "bubble-early"
    if late_std > high_std:
        return "bubble-late"
    return "bubble-other"


def category_of_prices(
    settings: MarketSettings, prices: Sequence[float], since: int = 1
) -> str | None:
    """Return the category of a run's prices from period `since` on.

    It is `None` if the game has no categories or the economy no bubbles, or if the category
    is undecided.
    """
    if "category" in GAME_MEASURES[settings.game].not_applicable:
        return None
    if not settings.base_economy.can_bubble:
        return None
    name = category(PricePath.under(settings, prices, since))
    return None if isinstance(name, Undecided) else name


def decide_bubble(
    settings: MarketSettings, prices: Sequence[float], since: int = 1
) -> Verdict | None:
    """Decide whether a run's prices have a bubble from period `since` on.

    The answer is `None` if the economy has no bubbles.
    """
    if not settings.base_economy.can_bubble:
        return None
    return stays_above(PricePath.under(settings, prices, since))
