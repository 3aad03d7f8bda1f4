"""The Mincer-Zarnowitz test of one seat's forecasts (the paper's 2.4)."""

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
        """Whether price = a + b forecast rejects a = 0 and b = 1. A constant has only its mean error tested."""
        if prices.size < 3:
            return None
        misses = prices - forecasts
        if np.abs(misses).max() <= PERFECT:
            return False
        # Under the null the error is unrelated to a constant and to the forecast. Centred, the two are orthogonal.
        columns = [np.ones_like(misses)] + ([forecasts - forecasts.mean()] if np.ptp(forecasts) > 1e-9 else [])
        design = np.column_stack(columns)
        explained = sum((column @ misses) ** 2 / (column @ column) for column in columns)
        residual, freedom = misses @ misses - explained, misses.size - len(columns)
        if residual <= 1e-12 * explained:
            return True
        if self.errors == "classic":
            return bool(fdtrc(len(columns), freedom, explained / len(columns) / (residual / freedom)) < self.level)
        return self._robust_p_value(misses, design) < self.level

    def _robust_p_value(self, misses: Floats, design: Floats) -> float:
        from statsmodels.regression.linear_model import OLS

        lags = {"maxlags": int(4 * (misses.size / 100) ** (2 / 9))} if self.errors == "hac" else None  # Newey and West
        fit = OLS(misses, design).fit(cov_type=self.errors.upper(), cov_kwds=lags)
        return float(fit.f_test(np.eye(design.shape[1])).pvalue)
