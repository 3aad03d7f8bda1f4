"""The test of whether one seat's forecasts are biased (the paper's 2.4).

It is the regression of Mincer and Zarnowitz (1969),

    price(t) = a + b forecast(t) + u(t),

in which unbiased forecasts have a = 0 and b = 1. The code tests the equivalent hypothesis that the
forecast error, price(t) - forecast(t), is unrelated to a constant and to the forecast.
"""

import math
import warnings
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy.special import chdtrc, fdtrc

from market.analysis.measures.prices import Floats
from market.analysis.measures.procedures import Procedure
from market.errors import InputError, suggest

Errors = Literal["robust", "classic", "hc3", "hac"]
PROCEDURES: dict[Errors, Procedure] = {
    "robust": Procedure.BIAS_ROBUST,
    "classic": Procedure.BIAS_CLASSIC,
    "hc3": Procedure.BIAS_HC3,
    "hac": Procedure.BIAS_HAC,
}
MIN_FORECASTS = 3
# Forecasts and prices are each rounded to a cent, so rounding alone can cause an error this large.
MAX_ROUNDING_ERROR = 0.0101


@dataclass(frozen=True)
class BiasTest:
    """The bias test, with its significance level and its model of the errors.

    The paper gives neither of the two, so both are options.
    """

    level: float = 0.05
    errors: Errors = "robust"

    def __post_init__(self) -> None:
        if self.errors not in PROCEDURES:
            choices = suggest(self.errors, get_args(Errors))
            raise InputError(
                f"The bias test has no kind of standard errors called '{self.errors}'. {choices}"
            )

    @property
    def procedure(self) -> Procedure:
        return PROCEDURES[self.errors]

    def has_enough_forecasts(self, count: int, horizon: int, terms: int = 2) -> bool:
        """Return whether `count` forecasts are enough to reject a seat that always errs one way.

        `terms` is the number of coefficients that are tested.
        """
        if self.errors == "robust":
            # Such a seat's score statistic is about count / horizon, however large its errors.
            return bool(chdtrc(terms, count / horizon) < self.level)
        return count > terms

    def rejects(self, prices: Floats, forecasts: Floats, horizon: int = 2) -> bool | None:
        """Return whether the forecasts are biased, or `None` if they are too few to test."""
        p = self.p_value(prices, forecasts, horizon)
        return None if p is None else p < self.level

    def p_value(self, prices: Floats, forecasts: Floats, horizon: int = 2) -> float | None:
        """Return the p-value of a = 0 and b = 1, or `None` if the forecasts are too few to test.

        A missed forecast is NaN. A constant forecast has no slope, so only its mean error is
        tested.
        """
        was_made = np.isfinite(forecasts)
        forecasts = forecasts[was_made]
        if forecasts.size < MIN_FORECASTS:
            return None
        misses = prices[was_made] - forecasts
        if np.abs(misses).max() <= MAX_ROUNDING_ERROR:
            return 1.0

        # Regress the errors on a constant and the centred forecast. The two are orthogonal, so
        # their explained sums of squares add up.
        regressors = [np.ones_like(misses)]
        if np.ptp(forecasts) > 1e-9:
            regressors.append(forecasts - forecasts.mean())
        terms = len(regressors)
        design = np.column_stack(regressors)
        explained = sum((column @ misses) ** 2 / (column @ column) for column in regressors)
        residual = misses @ misses - explained
        if residual <= 1e-12 * explained:
            return 0.0  # the errors are wholly systematic

        if self.errors == "robust":
            if not self.has_enough_forecasts(misses.size, horizon, terms):
                return None
            # A missed forecast keeps its row, so that only true neighbours overlap.
            scores = np.zeros((was_made.size, terms))
            scores[was_made] = misses[:, None] * design
            return _score_test(scores, horizon)
        if self.errors == "classic":
            degrees_of_freedom = misses.size - terms
            f_statistic = explained / terms / (residual / degrees_of_freedom)
            return float(fdtrc(terms, degrees_of_freedom, f_statistic))
        return self._sandwich_test(misses, design)

    def _sandwich_test(self, misses: Floats, design: Floats) -> float | None:
        """Return the p-value of an F-test with HC3 or Newey-West standard errors.

        It is `None` where one forecast alone settles the slope, whose error is then undefined.
        """
        from statsmodels.regression.linear_model import OLS  # slow to import

        options = None
        if self.errors == "hac":
            options = {"maxlags": int(4 * (misses.size / 100) ** (2 / 9))}  # Newey and West's rule
        with warnings.catch_warnings(action="ignore"):  # statsmodels warns of a singular covariance
            fit = OLS(misses, design).fit(cov_type=self.errors.upper(), cov_kwds=options)
            if not np.isfinite(fit.cov_params()).all():
                return None
            p = float(fit.f_test(np.eye(design.shape[1])).pvalue)
        return None if math.isnan(p) else p


def _score_test(scores: Floats, horizon: int) -> float:
    """Return the p-value of g' V⁻¹ g against chi-squared, where g sums the rows of `scores`.

    A row u(t) is the period's error times (1, forecast). A rational forecast made two periods
    ahead shares one period's news with the next forecast, and nothing with any other. So

        V = Σ u(t) u(t)' + Σ [u(t) u(t-1)' + u(t-1) u(t)']

    (Hansen and Hodrick, 1980), and at a horizon of 1 the second sum drops out. V is made of the
    errors themselves, not a regression's residuals, which are too small where prices persist.
    """
    # Change to a basis in which the first sum is the identity, without any direction that has no
    # variation.
    basis, singular_values, _ = np.linalg.svd(scores, full_matrices=False)
    basis = basis[:, singular_values > 1e-10 * singular_values[0]]
    overlap = basis[1:].T @ basis[:-1]
    variances, directions = np.linalg.eigh(np.eye(len(overlap)) + overlap + overlap.T)
    # An overlap of one period can at most double a variance. The floor keeps V positive.
    variances = np.clip(variances, 1, horizon)
    statistic = ((basis.sum(axis=0) @ directions) ** 2 / variances).sum()
    return float(chdtrc(len(variances), statistic))
