"""The economy: how forecasts set the price, and what a forecast earns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True, slots=True)
class Economy:
    """The asset market of Hommes, Sonnemans, Tuinstra and van de Velden (2008), as in the paper."""

    interest: float = 0.05
    dividend: float = 3.0

    horizon: ClassVar[int] = 2
    """A forecast is of the period so many after the last known price."""
    opening_range: ClassVar[tuple[int, int]] = (0, 100)
    """Where participants are told that the first prices are likely to be."""
    best_payoff: ClassVar[int] = 1300
    worst_paid_error: ClassVar[int] = 7

    @property
    def fundamental(self) -> float:
        """f = y / r: the price at which the dividend y just pays the interest r."""
        return round(self.dividend / self.interest, 10)

    @property
    def rational_growth(self) -> float:
        """ln(1 + r): how fast ln(p - f) grows in a rational bubble (the paper's A.1)."""
        return math.log1p(self.interest)

    @property
    def public_facts(self) -> dict[str, float]:
        """All that a prompt may say of the economy, besides the payoff."""
        return {"interest": self.interest, "dividend": self.dividend}

    def price(self, forecasts: Sequence[float]) -> float:
        """p(t) = (mean forecast of t + 1, plus y) / (1 + r), to a cent: the paper's Equation 1."""
        return round(self.unrounded_price(math.fsum(forecasts) / len(forecasts)), 2)

    def unrounded_price(self, mean_forecast: float) -> float:
        return (mean_forecast + self.dividend) / (1 + self.interest)

    def equation(self, mean_forecast: float) -> str:
        """The right side of `price`, with its numbers."""
        return f"({mean_forecast:.2f} + {self.dividend:g}) / {1 + self.interest:g}"

    def payoff(self, error: float) -> float:
        """max(1300 - 1300 / 49 error^2, 0): the paper's Equation 2."""
        return max(
            self.best_payoff - self.best_payoff / self.worst_paid_error**2 * error * error, 0.0
        )

    def forecasts_due(self, period: int) -> int:
        """The opening asks for every period up to the horizon, and each later period for one."""
        return self.horizon if period == 1 else 1

    def clear(
        self, period: int, forecasts: Sequence[Sequence[float]]
    ) -> tuple[float, tuple[float, ...]]:
        """The period's price and each seat's earnings, from each seat's forecasts so far."""
        price = self.price([own[period + self.horizon - 2] for own in forecasts])
        return price, tuple(self.payoff(price - own[period - 1]) for own in forecasts)

    def rational_path(self, c: float, periods: int, cap: float) -> list[float]:
        """p(t) = f + c (1 + r)^t from t = 1 while within the cap, then f (the paper's A.1)."""
        path = (
            self.fundamental + c * (1 + self.interest) ** period for period in range(1, periods + 1)
        )
        return [price if price <= cap else self.fundamental for price in path]
