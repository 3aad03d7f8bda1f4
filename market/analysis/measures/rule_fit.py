"""Each seat's forecasting rule, by least squares.

    forecast = a p + b (its last forecast) + (1 - a - b) f + g (p - q)

At either horizon, p and q are the last two prices that the seat knew, and f is the fundamental of
the period in which it forecast. A fundamentalist has 1 - a - b = 1;
a trend follower has a = 1 and g > 0.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from market.analysis.measures.bubbles import ROUNDING
from market.analysis.measures.series import Floats, Series
from market.record.spans import Span

FEWEST_POINTS = 5
WINDOW = 10
UNCLEAR = "unclear"
WIDEST_TELLING_MARGIN = 0.5
"""A weight that is known no better than this could as well be 0 as 1."""


class Rule(NamedTuple):
    price_weight: float
    own_weight: float
    fundamental_weight: float
    trend: float
    r_squared: float | None
    identified: bool
    """False where terms moved together, as they do when all seats forecast alike.

    The later term is then 0, and has no standard error.
    """
    margin: float | None
    """The widest 95% margin of the four weights."""
    price_weight_se: float | None
    own_weight_se: float | None
    fundamental_weight_se: float | None
    trend_se: float | None

    def margin_of(self, term: str) -> float | None:
        """The half-width of a weight's 95% interval. `None` if the weight was not fitted."""
        error: float | None = getattr(self, f"{term}_se")
        if not error or not self.margin:
            return error
        errors = (self.price_weight_se, self.own_weight_se, self.fundamental_weight_se)
        return self.margin * error / max(filter(None, (*errors, self.trend_se)))

    def in_words(self) -> str:
        """The kind of forecaster, or `UNCLEAR` where the weights that decide it are noise."""
        trend_margin = self.margin_of("trend") or 0
        if abs(self.trend) >= 0.3:
            if trend_margin >= abs(self.trend):
                return UNCLEAR
            return "trend follower" if self.trend > 0 else "contrarian"
        fundamental_margin = self.margin_of("fundamental_weight") or 0
        if max(trend_margin, fundamental_margin) > WIDEST_TELLING_MARGIN:
            return UNCLEAR
        if self.fundamental_weight > 0.7:
            return "fundamentalist"
        if self.is_noisy:
            return UNCLEAR
        if self.own_weight > 0.2:
            return "adaptive"
        return "naive" if self.price_weight > 0.8 else "mixed"

    @property
    def is_noisy(self) -> bool:
        """Whether some weight is too uncertain to be read as a number."""
        return self.margin is not None and self.margin > WIDEST_TELLING_MARGIN


def usable_periods(
    series: Series, span: Span, first: int = 3, last: int | None = None
) -> NDArray[np.intp]:
    """Those in which the span made a forecast of its own, between zero and the cap."""
    own = series.forecasts[:, span.seat - 1]
    lead = span.horizon - 2
    made = np.array([] if series.horizon_in_doubt else span.periods, np.intp)
    made = made[(made >= max(first, 3, series.since)) & (made + lead < own.size)]
    made = made[made <= (own.size if last is None else last)]
    at = made + lead
    is_own = series.own[at, span.seat - 1] & np.isfinite(own[at - 1])
    usable: NDArray[np.intp] = made[is_own & (own[at] > 0) & (own[at] < series.settings.cap)]
    return usable


def fit_rule(series: Series, span: Span, first: int = 3, last: int | None = None) -> Rule | None:
    """From the span's forecasts in periods `first` to `last`.

    `None` with too few of them, or without a known fundamental.
    """
    prices = series.prices
    own = series.forecasts[:, span.seat - 1]
    made = usable_periods(series, span, first, last)
    if made.size < FEWEST_POINTS or not series.fundamental_known:
        return None
    f = np.array(series.fundamentals)[made - 1]
    at = made + span.horizon - 2
    target = own[at] - f
    terms = np.column_stack(
        [prices[made - 2] - f, prices[made - 2] - prices[made - 3], own[at - 1] - f]
    )
    kept = _independent_columns(terms)
    weights = np.zeros(3)
    if kept:
        weights[kept] = np.linalg.lstsq(terms[:, kept], target)[0]
    residual = ((target - terms @ weights) ** 2).sum()
    r_squared = float(1 - residual / (target.var() * made.size)) if np.ptp(target) > 1e-9 else None
    price, trend, previous = (float(weight) for weight in weights)
    errors = _standard_errors(terms, kept, residual)
    margin = None
    if kept:
        largest_error = max(error for error in errors if error is not None)
        margin = float(stdtrit(made.size - len(kept), 0.975) * largest_error)
    is_identified = len(kept) == 3
    fundamental = 1 - price - previous
    return Rule(price, previous, fundamental, trend, r_squared, is_identified, margin, *errors)


def _standard_errors(terms: Floats, kept: list[int], residual: float) -> list[float | None]:
    """√(c' V c) for each sum c of the weights in `Rule`, with the classical V = s² (X'X)⁻¹."""
    sums = np.array([[1, 0, 0], [0, 0, 1], [1, 0, 1], [0, 1, 0]])[:, kept]
    spread = np.linalg.norm(sums @ np.linalg.pinv(terms[:, kept]), axis=1)
    s = np.sqrt(residual / (len(terms) - len(kept)))
    return [float(s * each) if each else None for each in spread]


def rolling_rules(series: Series, span: Span, window: int = WINDOW) -> dict[int, Rule]:
    """The rule over the `window` periods up to each of the span's."""
    ends = [period for period in span.periods if period + span.horizon - 2 < series.prices.size]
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
