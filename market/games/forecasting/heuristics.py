"""The formulas of the rule seats.

Throughout, p is the last price and q the one before it. Each formula is the same at either horizon.
The abbreviations ADA, WTR, STR and LAA are those of Anufriev and Hommes (2012).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from market.games.forecasting.economy import ForecastEconomy

WEAK_GAIN = 0.4
STRONG_GAIN = 1.3


class RuleForecast(NamedTuple):
    value: float
    explanation: str
    """The rule in words and with its numbers. The seat adds ` = value.` to make a justification."""


def last_two(prices: Sequence[float]) -> tuple[float, float]:
    """Return p and q. With only one price so far, q is taken to equal p."""
    if len(prices) == 1:
        return prices[-1], prices[-1]
    return prices[-1], prices[-2]


def fundamental(economy: ForecastEconomy) -> RuleForecast:
    """Forecast the fundamental."""
    return RuleForecast(economy.fundamental, economy.valuation)


def naive(prices: Sequence[float]) -> RuleForecast:
    """Forecast p."""
    return RuleForecast(prices[-1], "The price will stay where it was: last price")


def adaptive(prices: Sequence[float], last_forecast: float) -> RuleForecast:
    """Forecast 0.65 p + 0.35 (the rule's last forecast). This is ADA."""
    p = prices[-1]
    return RuleForecast(
        0.65 * p + 0.35 * last_forecast,
        f"I move my forecast towards the price: 0.65 x {p:.2f} + 0.35 x {last_forecast:.2f}",
    )


def trend(prices: Sequence[float], gain: float) -> RuleForecast:
    """Forecast p + gain (p - q). This is WTR with `WEAK_GAIN`, and STR with `STRONG_GAIN`."""
    p, q = last_two(prices)
    return RuleForecast(
        p + gain * (p - q),
        f"The last change will carry on: {p:.2f} + {gain:g} x ({p:.2f} - {q:.2f})",
    )


def anchor(prices: Sequence[float]) -> RuleForecast:
    """Forecast 0.5 (mean past price + p) + (p - q). This is LAA."""
    p, q = last_two(prices)
    mean = math.fsum(prices) / len(prices)
    explanation = (
        f"I anchor on the mean price and add the last change: 0.5 x ({mean:.2f} + {p:.2f}) + "
        f"({p:.2f} - {q:.2f})"
    )
    return RuleForecast(0.5 * (mean + p) + (p - q), explanation)


class Switching:
    """The heuristic switching model of Anufriev and Hommes (2012).

    It forecasts a weighted mean of four rules, and moves weight to those that have been accurate.
    Each new price updates every rule's fitness U and weight n, which start at 0 and 1/4:

        U <- memory U - error^2
        n <- inertia n + (1 - inertia) softmax(intensity U)

    The state follows from the prices and the opening forecast alone, so a resumed run rebuilds it
    exactly.
    """

    NAMES = ("adaptive", "weak trend", "strong trend", "anchor")

    def __init__(self, intensity: float, memory: float, inertia: float) -> None:
        self._intensity = intensity
        self._memory = memory
        self._inertia = inertia
        self._fitness = [0.0] * len(self.NAMES)
        self._weights = [1 / len(self.NAMES)] * len(self.NAMES)
        self._forecast_history: list[list[float]] = []
        """The four rules' forecasts after each price that has been seen."""

    def forecast(
        self, prices: Sequence[float], opening_forecast: float, horizon: int
    ) -> RuleForecast:
        """Learn from any prices that are new, and return the weighted forecast."""
        # Normally one price is new. After a resume, all of them are.
        for price_count in range(len(self._forecast_history) + 1, len(prices) + 1):
            self._learn(prices[:price_count], opening_forecast, horizon)

        terms = []
        terms_in_words = []
        for name, weight, value in self.mixture():
            terms.append(weight * value)
            terms_in_words.append(f"{weight:.2f} x {value:.2f} ({name})")
        explanation = f"I trust what has worked: {' + '.join(terms_in_words)}"
        return RuleForecast(math.fsum(terms), explanation)

    def mixture(self) -> list[tuple[str, float, float]]:
        """Return each rule's name, weight and forecast, as the latest `forecast` used them."""
        return list(zip(self.NAMES, self._weights, self._forecast_history[-1], strict=True))

    def _learn(self, prices: Sequence[float], opening_forecast: float, horizon: int) -> None:
        """Score the rules against the newest price, and then have each make its next forecast."""
        # The newest price was forecast `horizon` periods ago, if the rules had started by then.
        if len(self._forecast_history) >= horizon:
            self._update_weights(self._forecast_history[-horizon], prices[-1])

        if self._forecast_history:
            adaptive_forecast = self._forecast_history[-1][0]
        else:
            adaptive_forecast = opening_forecast
        if math.isnan(adaptive_forecast):  # imported data may lack the opening forecast
            adaptive_forecast = prices[0]
        self._forecast_history.append(self.rules(prices, adaptive_forecast))

    def _update_weights(self, forecasts: Sequence[float], price: float) -> None:
        for rule, forecast in enumerate(forecasts):
            self._fitness[rule] = self._memory * self._fitness[rule] - (price - forecast) ** 2

        # Subtracting the best fitness keeps the exponentials from all underflowing to zero.
        best_fitness = max(self._fitness)
        odds = [math.exp(self._intensity * (fitness - best_fitness)) for fitness in self._fitness]
        total_odds = sum(odds)
        for rule, rule_odds in enumerate(odds):
            kept_weight = self._inertia * self._weights[rule]
            self._weights[rule] = kept_weight + (1 - self._inertia) * rule_odds / total_odds

    @staticmethod
    def rules(prices: Sequence[float], adaptive_forecast: float) -> list[float]:
        """Return the forecast of each rule in `NAMES`, given the adaptive rule's last forecast."""
        return [
            adaptive(prices, adaptive_forecast).value,
            trend(prices, WEAK_GAIN).value,
            trend(prices, STRONG_GAIN).value,
            anchor(prices).value,
        ]
