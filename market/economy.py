"""The economy: how forecasts set the price, and what a forecast earns."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

EconomyName = Literal["asset", "positive", "negative"]
TERMS = ("interest", "dividend", "fundamental")
"""What an event can change."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Economy:
    """p(t) = f + slope (F - f) + noise, with F the mean forecast and f the fundamental.

    This is the form of Heemeijer, Hommes, Sonnemans and Tuinstra (2009). No price is below zero.
    """

    name: EconomyName
    slope: float
    fundamental: float = 60.0
    horizon: int = 1
    """A forecast is of the period so many after the last known price."""
    price_noise: float = 0.5

    best_payoff: ClassVar[int] = 1300
    worst_paid_error: ClassVar[int] = 7

    @property
    def is_papers_kind(self) -> bool:
        """Only such a market has the paper's prompts, its rational bubbles and its figures."""
        return self.name == "asset" and self.horizon == 2

    @property
    def can_bubble(self) -> bool:
        """Under negative feedback, high forecasts bring the price down."""
        return self.name != "negative"

    @property
    def opening_range(self) -> tuple[int, int]:
        """Where participants are told that the first prices are likely to be."""
        return 0, max(100, 10 ** (math.floor(math.log10(self.fundamental)) + 1))

    @property
    def public_facts(self) -> dict[str, float]:
        """The numbers that a prompt may give, besides the payoff."""
        return {}

    @property
    def terms(self) -> dict[str, Any]:
        """The settings that give this economy."""
        own = {"slope": self.slope, "fundamental": self.fundamental}
        return {
            "economy": self.name,
            "horizon": self.horizon,
            "price_noise": self.price_noise,
        } | own

    @property
    def valuation(self) -> str:
        """Why the fundamental is what it is, as a seat that knows it would say."""
        return "Only one forecast would come true: the fundamental"

    def changed(self, terms: Mapping[str, float]) -> Self:
        """With new values of some of `TERMS`. Raises `ValueError` if they make no sense here."""
        if foreign := sorted(terms.keys() - {"fundamental"}):
            raise ValueError(
                f"The {self.name} economy has no {foreign[0]}. Set fundamental instead"
            )
        return replace(self, fundamental=terms.get("fundamental", self.fundamental))

    def highest_price(self, cap: float) -> float:
        """The most that the price can be under a cap on forecasts, allowing for price noise."""
        return max(self.price([forecast], 3 * self.price_noise) for forecast in (0, cap))

    def price(self, forecasts: Sequence[float], noise: float = 0.0) -> float:
        """To a cent."""
        mean = math.fsum(forecasts) / len(forecasts)
        return round(max(self.unrounded_price(mean) + noise, 0.0), 2)

    def unrounded_price(self, mean_forecast: float) -> float:
        return self.fundamental + self.slope * (mean_forecast - self.fundamental)

    def equation(self, mean_forecast: float) -> str:
        """The right side of `unrounded_price`, with its numbers."""
        f = self.fundamental
        sign = "-" if self.slope < 0 else "+"
        return f"{f:g} {sign} {abs(self.slope):.4g} x ({mean_forecast:.2f} - {f:g})"

    def noise_in(self, period: int, seed: int) -> float:
        """The same for every market with this seed, whatever its seats do."""
        if not self.price_noise:
            return 0.0
        return round(random.Random(f"price {seed} {period}").gauss(0, self.price_noise), 4)

    def payoff(self, error: float) -> float:
        """max(1300 - 1300 / 49 error^2, 0): the paper's Equation 2."""
        return max(
            self.best_payoff - self.best_payoff / self.worst_paid_error**2 * error * error, 0.0
        )

    def target(self, period: int) -> int:
        """The period whose forecasts are made in `period`, and set its price."""
        return period + self.horizon - 1

    def periods_asked(self, period: int) -> range:
        """The opening asks for every period up to the horizon, and each later period for one."""
        return range(1 if period == 1 else self.target(period), self.target(period) + 1)

    def forecasts_due(self, period: int) -> int:
        return len(self.periods_asked(period))

    def clear(
        self, period: int, forecasts: Sequence[Sequence[float]], noise: float = 0.0
    ) -> tuple[float, tuple[float, ...]]:
        """The period's price and each seat's earnings, from each seat's forecasts so far."""
        price = self.price([own[self.target(period) - 1] for own in forecasts], noise)
        return price, tuple(self.payoff(price - own[period - 1]) for own in forecasts)


@dataclass(frozen=True, slots=True, kw_only=True)
class AssetEconomy(Economy):
    """The asset market of Hommes, Sonnemans, Tuinstra and van de Velden (2008), as in the paper."""

    interest: float
    dividend: float

    @classmethod
    def of(cls, interest: float, dividend: float, horizon: int = 2, noise: float = 0.0) -> Self:
        """f = y / r: the price at which the dividend y just pays the interest r."""
        return cls(
            name="asset",
            slope=1 / (1 + interest),
            fundamental=round(dividend / interest, 10),
            horizon=horizon,
            price_noise=noise,
            interest=interest,
            dividend=dividend,
        )

    @property
    def opening_range(self) -> tuple[int, int]:
        return 0, 100

    @property
    def public_facts(self) -> dict[str, float]:
        return {"interest": self.interest, "dividend": self.dividend}

    @property
    def terms(self) -> dict[str, Any]:
        shared = {"economy": self.name, "horizon": self.horizon, "price_noise": self.price_noise}
        return shared | self.public_facts

    @property
    def valuation(self) -> str:
        return f"The stock is worth its dividends: {self.dividend:g} / {self.interest:g}"

    @property
    def rational_growth(self) -> float:
        """ln(1 + r): how fast ln(p - f) grows in a rational bubble (the paper's A.1)."""
        return math.log1p(self.interest)

    def changed(self, terms: Mapping[str, float]) -> Self:
        """A new fundamental moves the dividend, or the interest if the dividend is given too."""
        interest = terms.get("interest", self.interest)
        dividend = terms.get("dividend", self.dividend)
        if fundamental := terms.get("fundamental"):
            if "dividend" not in terms:
                dividend = float(f"{fundamental * interest:.12g}")
            elif "interest" not in terms:
                interest = float(f"{dividend / fundamental:.12g}")
            elif not math.isclose(dividend / interest, fundamental):
                raise ValueError(
                    f"dividend / interest is {dividend / interest:g}, not the fundamental "
                    f"{fundamental:g}. Give only two of the three"
                )
        if not (1e-6 <= interest <= 1 and dividend <= 1e6):
            raise ValueError(
                f"That needs an interest of {interest:g} and a dividend of {dividend:g}. Keep the "
                "interest within 0.000001 to 1, and the dividend within a million"
            )
        return self.of(interest, dividend, self.horizon, self.price_noise)

    def unrounded_price(self, mean_forecast: float) -> float:
        """(F + y) / (1 + r): the paper's Equation 1."""
        return (mean_forecast + self.dividend) / (1 + self.interest)

    def equation(self, mean_forecast: float) -> str:
        return f"({mean_forecast:.2f} + {self.dividend:g}) / {1 + self.interest:g}"

    def rational_path(self, c: float, periods: int, cap: float) -> list[float]:
        """p(t) = f + c (1 + r)^t from t = 1 while within the cap, then f (the paper's A.1)."""
        path = (
            self.fundamental + c * (1 + self.interest) ** period for period in range(1, periods + 1)
        )
        return [price if price <= cap else self.fundamental for price in path]


PAPERS = AssetEconomy.of(interest=0.05, dividend=3.0)
ECONOMIES: dict[EconomyName, Economy] = {
    "asset": PAPERS,
    "positive": Economy(name="positive", slope=20 / 21),
    "negative": Economy(name="negative", slope=-20 / 21),
}
"""Each with its defaults."""


def with_rational_bubbles(economy: Economy) -> AssetEconomy | None:
    """A bubble can be rational only if today's price rests on a forecast of tomorrow's."""
    return economy if isinstance(economy, AssetEconomy) and economy.is_papers_kind else None
