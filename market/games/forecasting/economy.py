"""The forecasting economies: how the seats' forecasts set the price, and what a forecast earns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

from market.economy import MAX_DIVIDEND, MAX_INTEREST, Economy
from market.errors import InputError

EconomyName = Literal["asset", "positive", "negative"]

MIN_INTEREST = 1e-6
NOISE_ALLOWANCE = 3
"""The standard deviations of price noise that `highest_price` allows for."""
EQUATION_DECIMALS = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class ForecastEconomy(Economy):
    """A market whose price is a linear function of the mean forecast.

        p(t) = f + slope (F - f) + noise

    Here F is the mean forecast and f the fundamental. This is the form of Heemeijer, Hommes,
    Sonnemans and Tuinstra (2009). The price is never below zero.
    """

    name: EconomyName
    slope: float
    fundamental: float = 60.0
    price_noise: float = 0.5

    game = "forecasting"
    best_payoff: ClassVar[int] = 1300
    """The points for a perfect forecast."""
    worst_paid_error: ClassVar[int] = 7
    """A forecast that misses by this much or more earns nothing."""

    @property
    def is_papers_kind(self) -> bool:
        return self.name == "asset" and self.horizon == 2

    @property
    def can_bubble(self) -> bool:
        """Whether a bubble is possible. Under negative feedback, high forecasts lower the price."""
        return self.name != "negative"

    @property
    def opening_range(self) -> tuple[int, int]:
        """The range in which participants are told to expect the first prices.

        It ends at the next power of ten above the fundamental, and at 100 or more. That covers
        the fundamental without giving it away.
        """
        digits = math.floor(math.log10(self.fundamental)) + 1
        return 0, max(100, 10**digits)

    @property
    def public_facts(self) -> dict[str, float]:
        return {}

    @property
    def terms(self) -> dict[str, Any]:
        return {
            "economy": self.name,
            "horizon": self.horizon,
            "price_noise": self.price_noise,
            "slope": self.slope,
            "fundamental": self.fundamental,
        }

    @property
    def valuation(self) -> str:
        """The reason that `rule:fundamental` gives for forecasting the fundamental."""
        return "Only one forecast would come true: the fundamental"

    @property
    def changeable_terms(self) -> tuple[str, ...]:
        return ("fundamental",)

    @property
    def price_rule(self) -> str:
        """The price in terms of the mean forecast F, without naming the fundamental."""
        sign = "-" if self.slope < 0 else "+"
        return f"{_decimal(self.unrounded_price(0))} {sign} {_decimal(abs(self.slope))} * F"

    def changed(self, terms: Mapping[str, float]) -> Self:
        self._refuse_other_terms(terms)
        return replace(self, fundamental=terms.get("fundamental", self.fundamental))

    def _refuse_other_terms(self, terms: Mapping[str, float]) -> None:
        unknown_terms = sorted(terms.keys() - set(self.changeable_terms))
        if unknown_terms:
            raise ValueError(
                f"The {self.name} economy has no {unknown_terms[0]}. Set "
                f"{' or '.join(self.changeable_terms)} instead"
            )

    def highest_price(self, cap: float) -> float:
        """Return the highest price that forecasts from 0 to `cap` can give, allowing for noise."""
        noise = NOISE_ALLOWANCE * self.price_noise
        # With a negative slope, it is the lowest forecast that gives the highest price.
        return max(self.price([0], noise), self.price([cap], noise))

    def price(self, forecasts: Sequence[float], noise: float = 0.0) -> float:
        """Return the price that these forecasts set, rounded to a cent."""
        mean_forecast = math.fsum(forecasts) / len(forecasts)
        return round(max(self.unrounded_price(mean_forecast) + noise, 0.0), 2)

    def unrounded_price(self, mean_forecast: float) -> float:
        """Return f + slope (F - f), which is the price before noise and rounding."""
        return self.fundamental + self.slope * (mean_forecast - self.fundamental)

    def equation(self, mean_forecast: float) -> str:
        """Write out `unrounded_price` with its numbers, as in `60 + 0.9524 x (70.00 - 60)`."""
        f = self.fundamental
        sign = "-" if self.slope < 0 else "+"
        return f"{f:g} {sign} {abs(self.slope):.4g} x ({mean_forecast:.2f} - {f:g})"

    def payoff(self, error: float) -> float:
        """Return a forecast's points: max(1300 - 1300 / 49 error^2, 0), the paper's Equation 2."""
        loss = self.best_payoff / self.worst_paid_error**2 * error * error
        return max(self.best_payoff - loss, 0.0)

    def clear(
        self, period: int, forecasts: Sequence[Sequence[float]], noise: float = 0.0
    ) -> tuple[float, tuple[float, ...]]:
        """Return the period's price, and what each seat earns for its forecast of that price.

        `forecasts` has a row for each seat, which starts with its forecast of period 1.
        """
        target = self.target(period)
        newest_forecasts = [row[target - 1] for row in forecasts]
        price = self.price(newest_forecasts, noise)
        earnings = tuple(self.payoff(price - row[period - 1]) for row in forecasts)
        return price, earnings


@dataclass(frozen=True, slots=True, kw_only=True)
class AssetEconomy(ForecastEconomy):
    """The asset market of Hommes, Sonnemans, Tuinstra and van de Velden (2008), as in the paper.

    Its slope and fundamental follow from the interest r and the mean dividend y, so build it with
    `AssetEconomy.of`.
    """

    interest: float
    dividend: float

    @classmethod
    def of(cls, interest: float, dividend: float, horizon: int = 2, noise: float = 0.0) -> Self:
        """Build the market with slope 1 / (1 + r) and fundamental f = y / r.

        The fundamental is the price at which the dividend just equals the interest forgone.
        """
        return cls(
            name="asset",
            slope=1 / (1 + interest),
            # Without rounding, 3.5 / 0.07 would be 49.99999999999999.
            fundamental=round(dividend / interest, 10),
            horizon=horizon,
            price_noise=noise,
            interest=interest,
            dividend=dividend,
        )

    @property
    def opening_range(self) -> tuple[int, int]:
        """The experiment's range of 0 to 100, whatever the fundamental is."""
        return 0, 100

    @property
    def public_facts(self) -> dict[str, float]:
        return {"interest": self.interest, "dividend": self.dividend}

    @property
    def terms(self) -> dict[str, Any]:
        return {
            "economy": self.name,
            "horizon": self.horizon,
            "price_noise": self.price_noise,
            "interest": self.interest,
            "dividend": self.dividend,
        }

    @property
    def valuation(self) -> str:
        return f"The stock is worth its dividends: {self.dividend:g} / {self.interest:g}"

    @property
    def changeable_terms(self) -> tuple[str, ...]:
        return ("interest", "dividend", "fundamental")

    @property
    def price_rule(self) -> str:
        return f"(F + {self.dividend:.12g}) / {1 + self.interest:.12g}"

    @property
    def rational_growth(self) -> float:
        """The growth of ln(p - f) per period in a rational bubble: ln(1 + r), the paper's A.1."""
        return math.log1p(self.interest)

    def changed(self, terms: Mapping[str, float]) -> Self:
        """Return a copy with new values for some of its terms, keeping f = y / r true.

        A new fundamental moves the dividend. If the dividend is given too, it moves the interest
        instead. If all three are given, they must agree.
        """
        self._refuse_other_terms(terms)
        interest = terms.get("interest", self.interest)
        if interest < MIN_INTEREST:
            raise ValueError(
                f"interest = {interest:g}: it should be at least 0.000001, since the fundamental "
                "is dividend / interest"
            )
        dividend = terms.get("dividend", self.dividend)
        fundamental = terms.get("fundamental")
        if fundamental:
            if "dividend" not in terms:
                dividend = without_float_error(fundamental * interest)
            elif "interest" not in terms:
                interest = without_float_error(dividend / fundamental)
            elif not math.isclose(dividend / interest, fundamental):
                raise ValueError(
                    f"dividend / interest is {dividend / interest:g}, not the fundamental "
                    f"{fundamental:g}. Give only two of the three"
                )
        if not (MIN_INTEREST <= interest <= MAX_INTEREST and dividend <= MAX_DIVIDEND):
            raise ValueError(
                f"That needs an interest of {interest:g} and a dividend of {dividend:g}. Keep the "
                "interest within 0.000001 to 1, and the dividend within a million"
            )
        return self.of(interest, dividend, self.horizon, self.price_noise)

    def unrounded_price(self, mean_forecast: float) -> float:
        """Return (F + y) / (1 + r), the paper's Equation 1."""
        return (mean_forecast + self.dividend) / (1 + self.interest)

    def equation(self, mean_forecast: float) -> str:
        return f"({mean_forecast:.2f} + {self.dividend:g}) / {1 + self.interest:g}"

    def rational_path(self, c: float, periods: int, cap: float) -> list[float]:
        """Return the prices of a rational bubble, from period 1.

        They are p(t) = f + c (1 + r)^t, the paper's A.1. Once that passes the cap, the bubble has
        burst and the price is f.
        """
        prices = []
        for period in range(1, periods + 1):
            price = self.fundamental + c * (1 + self.interest) ** period
            prices.append(price if price <= cap else self.fundamental)
        return prices


PAPER_ECONOMY = AssetEconomy.of(interest=0.05, dividend=3.0)
"""The economy of the paper's experiments."""

ECONOMIES: dict[EconomyName, ForecastEconomy] = {
    "asset": PAPER_ECONOMY,
    "positive": ForecastEconomy(name="positive", slope=20 / 21),
    "negative": ForecastEconomy(name="negative", slope=-20 / 21),
}
"""Each kind of economy, with its default values."""


def as_forecasting(economy: Economy, feature: str = "This", remedy: str = "") -> ForecastEconomy:
    """Return the economy of a forecasting market, or else raise `InputError`.

    Whatever only forecasting has starts with this call. `feature` is the subject of the message.
    """
    if not isinstance(economy, ForecastEconomy):
        cause = f"is for the forecasting game only, and this market's game is {economy.game}."
        raise InputError(f"{feature} {cause} {remedy}".strip())
    return economy


def with_rational_bubbles(economy: Economy) -> AssetEconomy | None:
    """Return the economy if rational bubbles can exist in it, and otherwise `None`.

    They exist only in an asset market where today's price rests on a forecast of tomorrow's.
    """
    if isinstance(economy, AssetEconomy) and economy.is_papers_kind:
        return economy
    return None


def without_float_error(value: float) -> float:
    """Round a derived setting to 12 significant digits, so that 3 * 0.1 is stored as 0.3."""
    return float(f"{value:.12g}")


def _decimal(number: float) -> str:
    return f"{number:.{EQUATION_DECIMALS}f}".rstrip("0").rstrip(".")
