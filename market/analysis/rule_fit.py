"""Each seat's forecasting rule, by least squares.

    forecast(t+1) = a price(t-1) + b forecast(t) + (1 - a - b) f + g (price(t-1) - price(t-2))

A fundamentalist has 1 - a - b = 1; a trend follower has a = 1 and g > 0.
"""

from typing import NamedTuple

import numpy as np

from market.analysis.bubbles import ROUNDING
from market.analysis.series import Floats, Series
from market.record.spans import Span

FEWEST_POINTS = 5
WINDOW = 10


class Rule(NamedTuple):
    price_weight: float
    own_weight: float
    fundamental_weight: float
    trend: float
    r_squared: float | None
    identified: bool
    """False where terms moved together, as they do when all seats forecast alike.

    The later term is then 0.
    """

    def in_words(self) -> str:
        if self.fundamental_weight > 0.7 and abs(self.trend) < 0.3:
            return "fundamentalist"
        if abs(self.trend) >= 0.3:
            return "trend follower" if self.trend > 0 else "contrarian"
        if self.own_weight > 0.2:
            return "adaptive"
        return "naive" if self.price_weight > 0.8 else "mixed"


def fit_rule(series: Series, span: Span, first: int = 3, last: int | None = None) -> Rule | None:
    """From the span's forecasts in periods `first` to `last`, but for those at zero or the cap."""
    prices = series.prices
    own = series.forecasts[:, span.seat - 1]
    f = series.fundamental
    made = np.array(span.periods)
    made = made[
        (made >= max(first, 3))
        & (made < prices.size)
        & (made <= (prices.size if last is None else last))
    ]
    made = made[series.own[made, span.seat - 1] & np.isfinite(own[made - 1])]
    made = made[(own[made] > 0) & (own[made] < series.settings.cap)]
    if made.size < FEWEST_POINTS:
        return None
    target = own[made] - f
    terms = np.column_stack(
        [prices[made - 2] - f, prices[made - 2] - prices[made - 3], own[made - 1] - f]
    )
    kept = _independent_columns(terms)
    weights = np.zeros(3)
    if kept:
        weights[kept] = np.linalg.lstsq(terms[:, kept], target)[0]
    residual = ((target - terms @ weights) ** 2).sum()
    r_squared = float(1 - residual / (target.var() * made.size)) if np.ptp(target) > 1e-9 else None
    price, trend, previous = (float(weight) for weight in weights)
    return Rule(price, previous, 1 - price - previous, trend, r_squared, len(kept) == 3)


def rolling_rules(series: Series, span: Span, window: int = WINDOW) -> dict[int, Rule]:
    """The rule over the `window` periods up to each of the span's."""
    ends = [period for period in span.periods if period < series.prices.size]
    fits = {last: fit_rule(series, span, last - window + 1, last) for last in ends}
    return {period: rule for period, rule in fits.items() if rule}


def _independent_columns(terms: Floats) -> list[int]:
    """In order, those that add more than rounding noise to the ones before."""
    kept: list[int] = []
    for column in range(terms.shape[1]):
        if np.linalg.svd(terms[:, [*kept, column]], compute_uv=False)[-1] > ROUNDING * np.sqrt(
            len(terms)
        ):
            kept.append(column)
    return kept
