"""Fitting a forecasting rule to a seat's forecasts, by least squares.

    forecast = a p + b (its last forecast) + (1 - a - b) f + g (p - q)

At either horizon, p and q are the last two prices that the seat knew, and f is the fundamental of
the period in which it forecast. A fundamentalist has 1 - a - b = 1, and a trend follower has a = 1
and g > 0. Subtracting f from both sides gives the regression that is run, which has no intercept:

    forecast - f = a (p - f) + g (p - q) + b (its last forecast - f)
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from market.analysis.measures.by_game import GAME_MEASURES
from market.analysis.measures.prices import MAX_ROUNDING, Floats
from market.analysis.measures.series import Series
from market.record.spans import Span

# The fields of `Rule` that hold a, b, 1 - a - b and g, and those that hold their standard errors.
WEIGHTS = ("price_weight", "own_weight", "fundamental_weight", "trend")
WEIGHT_ERRORS = tuple(f"{weight}_se" for weight in WEIGHTS)

MIN_FORECASTS = 5
# A seat first knows two prices in this period.
FIRST_FITTED_PERIOD = 3
# The default number of periods in a rolling fit.
WINDOW = 10
# A weight with a wider 95% margin than this could as well be 0 as 1.
MAX_INFORMATIVE_MARGIN = 0.5

# The weights from which a rule is named after one kind of forecaster.
TREND_THRESHOLD = 0.3
FUNDAMENTALIST_THRESHOLD = 0.7
ADAPTIVE_THRESHOLD = 0.2
NAIVE_THRESHOLD = 0.8
UNCLEAR = "unclear"


class Rule(NamedTuple):
    """A fitted rule: its four weights, how well it fits, and the weights' standard errors."""

    price_weight: float
    own_weight: float
    fundamental_weight: float
    trend: float
    r_squared: float | None
    identified: bool
    """Whether the data tell all terms apart.

    It is false where terms moved together, as they do when all seats forecast alike. The later
    term is then 0, and has no standard error.
    """
    margin: float | None
    """The widest 95% margin of the four weights."""
    price_weight_se: float | None
    own_weight_se: float | None
    fundamental_weight_se: float | None
    trend_se: float | None

    def margin_of(self, term: str) -> float | None:
        """Return the half-width of a weight's 95% interval, or `None` if it was not fitted."""
        error: float | None = getattr(self, f"{term}_se")
        if not error or not self.margin:
            return error
        # All margins are the same multiple of their standard errors, and `margin` is the largest.
        largest_error: float = max(getattr(self, name) or 0.0 for name in WEIGHT_ERRORS)
        return self.margin * error / largest_error

    def in_words(self) -> str:
        """Name the kind of forecaster, or return `UNCLEAR` if the deciding weights are noise."""
        trend_margin = self.margin_of("trend") or 0
        if abs(self.trend) >= TREND_THRESHOLD:
            if trend_margin >= abs(self.trend):
                return UNCLEAR
            return "trend follower" if self.trend > 0 else "contrarian"

        fundamental_margin = self.margin_of("fundamental_weight") or 0
        if max(trend_margin, fundamental_margin) > MAX_INFORMATIVE_MARGIN:
            return UNCLEAR
        if self.fundamental_weight > FUNDAMENTALIST_THRESHOLD:
            return "fundamentalist"

        # The remaining kinds depend on the other two weights as well.
        if self.is_noisy:
            return UNCLEAR
        if self.own_weight > ADAPTIVE_THRESHOLD:
            return "adaptive"
        if self.price_weight > NAIVE_THRESHOLD:
            return "naive"
        return "mixed"

    @property
    def is_noisy(self) -> bool:
        """Whether some weight is too uncertain to be read as a number."""
        return self.margin is not None and self.margin > MAX_INFORMATIVE_MARGIN


def fit_rule(
    series: Series, span: Span, first: int = FIRST_FITTED_PERIOD, last: int | None = None
) -> Rule | None:
    """Fit a rule to the forecasts that the span's occupant made in periods `first` to `last`.

    The result is `None` with too few usable forecasts, or without a known fundamental.
    """
    periods = _usable_periods(series, span, first, last)
    if periods.size < MIN_FORECASTS or not series.fundamental_known:
        return None

    forecasts = series.forecasts[:, span.seat - 1]
    indices = periods + _forecast_offset(span)
    f = np.array(series.fundamentals)[periods - 1]
    p = series.prices[periods - 2]
    q = series.prices[periods - 3]
    target = forecasts[indices] - f
    # Of terms that move together, the earliest of these is the one that is fitted.
    terms = np.column_stack([p - f, p - q, forecasts[indices - 1] - f])
    return _least_squares(terms, target)


def rolling_rules(series: Series, span: Span, window: int = WINDOW) -> dict[int, Rule]:
    """Return, for each period of the span, the rule fitted to the `window` periods up to it."""
    rules = {}
    for period in span.periods:
        if period + _forecast_offset(span) >= series.prices.size:
            continue  # this period's forecast has not met its price
        rule = fit_rule(series, span, period - window + 1, period)
        if rule is not None:
            rules[period] = rule
    return rules


def _forecast_offset(span: Span) -> int:
    """Return what to add to a period to get the index of the forecast that was made in it."""
    return span.horizon - 2


def _usable_periods(series: Series, span: Span, first: int, last: int | None) -> NDArray[np.intp]:
    """Return the periods, from `first` to `last`, whose forecasts can show the seat's rule.

    A forecast can if it is the seat's own, follows a known one, and lies strictly between zero
    and the cap.
    """
    if series.horizon_in_doubt or not GAME_MEASURES[series.settings.game].fits_rules:
        return np.array([], np.intp)
    forecasts = series.forecasts[:, span.seat - 1]
    offset = _forecast_offset(span)
    first = max(first, FIRST_FITTED_PERIOD, series.since)
    if last is None:
        last = forecasts.size

    periods = np.array(span.periods, np.intp)
    periods = periods[(periods >= first) & (periods <= last) & (periods + offset < forecasts.size)]

    indices = periods + offset
    is_own = series.own[indices, span.seat - 1]
    follows_a_forecast = np.isfinite(forecasts[indices - 1])
    is_inside_limits = (forecasts[indices] > 0) & (forecasts[indices] < series.settings.cap)
    usable: NDArray[np.intp] = periods[is_own & follows_a_forecast & is_inside_limits]
    return usable


def _least_squares(terms: Floats, target: Floats) -> Rule:
    """Regress `target` on the three columns of `terms`, whose coefficients are a, g and b."""
    fitted_columns = _independent_columns(terms)
    coefficients = np.zeros(3)
    if fitted_columns:
        coefficients[fitted_columns] = np.linalg.lstsq(terms[:, fitted_columns], target)[0]
    a, g, b = coefficients.tolist()

    residual = ((target - terms @ coefficients) ** 2).sum()
    r_squared = None
    if np.ptp(target) > 1e-9:
        r_squared = float(1 - residual / (target.var() * target.size))

    errors = _standard_errors(terms, fitted_columns, residual)
    margin = None
    if fitted_columns:
        largest_error = max(error for error in errors if error is not None)
        margin = float(stdtrit(target.size - len(fitted_columns), 0.975) * largest_error)

    is_identified = len(fitted_columns) == 3
    return Rule(a, b, 1 - a - b, g, r_squared, is_identified, margin, *errors)


def _standard_errors(
    terms: Floats, fitted_columns: list[int], residual: float
) -> list[float | None]:
    """Return the standard error of each of `WEIGHTS`, or `None` for one that was not fitted.

    Each weight is a sum c of the coefficients, up to its sign and a constant. Its standard error is
    √(c' V c), with the classical covariance V = s² (X'X)⁻¹.
    """
    # The rows are a, b, a + b and g, over the coefficients a, g and b.
    sums = np.array([[1, 0, 0], [0, 0, 1], [1, 0, 1], [0, 1, 0]])[:, fitted_columns]
    scales = np.linalg.norm(sums @ np.linalg.pinv(terms[:, fitted_columns]), axis=1)
    s = np.sqrt(residual / (len(terms) - len(fitted_columns)))
    return [float(s * scale) if scale else None for scale in scales]


def _independent_columns(terms: Floats) -> list[int]:
    """Return the columns that each add more than rounding noise to the ones before them."""
    noise_floor = MAX_ROUNDING * np.sqrt(len(terms))
    columns: list[int] = []
    for column in range(terms.shape[1]):
        singular_values = np.linalg.svd(terms[:, [*columns, column]], compute_uv=False)
        if singular_values[-1] > noise_floor:
            columns.append(column)
    return columns
