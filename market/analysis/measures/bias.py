"""The Mincer-Zarnowitz test of one seat's forecasts (the paper's 2.4)."""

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
PERFECT = 0.0101
"""Forecasts and prices are each rounded to a cent, so errors this small say nothing."""


@dataclass(frozen=True)
class BiasTest:
    """The paper gives neither its level nor its error model, so both are options."""

    level: float = 0.05
    errors: Errors = "robust"

    def __post_init__(self) -> None:
        if self.errors not in PROCEDURES:
            choices = suggest(self.errors, get_args(Errors))
            raise InputError(f"The bias test has no errors called '{self.errors}'. {choices}")

    @property
    def procedure(self) -> Procedure:
        return PROCEDURES[self.errors]

    def can_tell(self, forecasts: int, horizon: int, terms: int = 2) -> bool:
        """Whether a seat that kept missing on one side would be rejected, in so many forecasts."""
        if self.errors == "robust":
            return bool(chdtrc(terms, forecasts / horizon) < self.level)
        return forecasts > terms

    def rejects(self, prices: Floats, forecasts: Floats, horizon: int = 2) -> bool | None:
        p = self.p_value(prices, forecasts, horizon)
        return None if p is None else p < self.level

    def p_value(self, prices: Floats, forecasts: Floats, horizon: int = 2) -> float | None:
        """Tests a = 0 and b = 1 in price = a + b forecast (Mincer and Zarnowitz, 1969).

        A constant forecast has only its mean error tested. `None` means too few forecasts to tell.
        """
        made = np.isfinite(forecasts)
        forecasts = forecasts[made]
        if forecasts.size < 3:
            return None
        misses = prices[made] - forecasts
        if np.abs(misses).max() <= PERFECT:
            return 1.0
        # Under the null the error is unrelated to a constant and to the forecast. Centred, the two
        # are orthogonal.
        columns = [np.ones_like(misses)]
        if np.ptp(forecasts) > 1e-9:
            columns.append(forecasts - forecasts.mean())
        design = np.column_stack(columns)
        explained = sum((column @ misses) ** 2 / (column @ column) for column in columns)
        residual = misses @ misses - explained
        if residual <= 1e-12 * explained:
            return 0.0
        if self.errors == "robust":
            if not self.can_tell(misses.size, horizon, len(columns)):
                return None
            # A missed forecast keeps its place, so that only true neighbours overlap.
            scores = np.zeros((made.size, len(columns)))
            scores[made] = misses[:, None] * design
            return _score_test(scores, horizon)
        if self.errors == "classic":
            freedom = misses.size - len(columns)
            statistic = explained / len(columns) / (residual / freedom)
            return float(fdtrc(len(columns), freedom, statistic))
        return self._sandwich_test(misses, design)

    def _sandwich_test(self, misses: Floats, design: Floats) -> float | None:
        """`None` where one forecast alone settles the slope, so its robust error is undefined."""
        from statsmodels.regression.linear_model import OLS

        options = None
        if self.errors == "hac":
            options = {"maxlags": int(4 * (misses.size / 100) ** (2 / 9))}  # Newey and West's rule
        with warnings.catch_warnings(action="ignore"):  # of a singular covariance
            fit = OLS(misses, design).fit(cov_type=self.errors.upper(), cov_kwds=options)
            if not np.isfinite(fit.cov_params()).all():
                return None
            p = float(fit.f_test(np.eye(design.shape[1])).pvalue)
        return None if math.isnan(p) else p


def _score_test(scores: Floats, horizon: int) -> float:
    """The p-value of g' V⁻¹ g against chi-squared, where g sums the rows of `scores`.

    A row u(t) is the period's error times (1, forecast). A rational forecast made two periods
    ahead shares one period's news with the next forecast, and nothing with any other. So

        V = Σ u(t) u(t)' + Σ [u(t) u(t-1)' + u(t-1) u(t)']

    (Hansen and Hodrick, 1980), and at a horizon of 1 the second sum drops out. V is made of the
    errors themselves, not a regression's residuals, which are too small where prices persist.
    """
    # In this basis the first sum is the identity. A direction with no variation is left out.
    basis, sizes, _ = np.linalg.svd(scores, full_matrices=False)
    basis = basis[:, sizes > 1e-10 * sizes[0]]
    overlap = basis[1:].T @ basis[:-1]
    variances, directions = np.linalg.eigh(np.eye(len(overlap)) + overlap + overlap.T)
    # An overlap of one period can at most double a variance. The floor keeps V positive.
    variances = np.clip(variances, 1, horizon)
    statistic = ((basis.sum(axis=0) @ directions) ** 2 / variances).sum()
    return float(chdtrc(len(variances), statistic))
