"""The Mincer-Zarnowitz test of one seat's forecasts (the paper's 2.4)."""

import math
import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import fdtrc

from market.analysis.series import Floats

Errors = Literal["classic", "hc3", "hac"]
PERFECT = 0.0101
"""Forecasts and prices are each rounded to a cent, so errors this small say nothing."""


@dataclass(frozen=True)
class BiasTest:
    """The paper gives neither its level nor its error model, so both are options."""

    level: float = 0.05
    errors: Errors = "classic"

    def rejects(self, prices: Floats, forecasts: Floats) -> bool | None:
        p = self.p_value(prices, forecasts)
        return None if p is None else p < self.level

    def p_value(self, prices: Floats, forecasts: Floats) -> float | None:
        """Of a = 0 and b = 1 in price = a + b forecast (Mincer and Zarnowitz, 1969).

        A constant forecast has only its mean error tested.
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
        columns = [np.ones_like(misses)] + (
            [forecasts - forecasts.mean()] if np.ptp(forecasts) > 1e-9 else []
        )
        design = np.column_stack(columns)
        explained = sum((column @ misses) ** 2 / (column @ column) for column in columns)
        residual = misses @ misses - explained
        freedom = misses.size - len(columns)
        if residual <= 1e-12 * explained:
            return 0.0
        if self.errors == "classic":
            return float(
                fdtrc(len(columns), freedom, explained / len(columns) / (residual / freedom))
            )
        return self._robust_p_value(misses, design)

    def _robust_p_value(self, misses: Floats, design: Floats) -> float | None:
        """`None` where one forecast alone settles the slope, so its robust error is undefined."""
        from statsmodels.regression.linear_model import OLS

        # Newey and West.
        lags = (
            {"maxlags": int(4 * (misses.size / 100) ** (2 / 9))} if self.errors == "hac" else None
        )
        with warnings.catch_warnings(action="ignore"):  # of a singular covariance
            fit = OLS(misses, design).fit(cov_type=self.errors.upper(), cov_kwds=lags)
            p = (
                float(fit.f_test(np.eye(design.shape[1])).pvalue)
                if np.isfinite(fit.cov_params()).all()
                else math.nan
            )
        return None if math.isnan(p) else p
