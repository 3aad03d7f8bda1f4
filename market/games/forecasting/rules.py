"""The forecasting rules, such as `rule:trend`. `heuristics.py` has their formulas."""

import random

from market.economy import Economy
from market.games.base import Decision, Rule, RuleOptions
from market.games.forecasting import heuristics
from market.games.forecasting.economy import as_forecasting
from market.games.forecasting.heuristics import RuleForecast
from market.games.moves import Move
from market.prompts.observation import Observation

DESCRIPTIONS = {
    "rule:fundamental": "Always forecasts the fundamental.",
    "rule:naive": "Forecasts the last price.",
    "rule:adaptive": "Moves its last forecast 65% of the way to the last price.",
    "rule:weak-trend": "Forecasts the last price plus 0.4 times its last change.",
    "rule:strong-trend": "Forecasts the last price plus 1.3 times its last change.",
    "rule:trend": "Forecasts the last price plus gain times its last change.",
    "rule:anchor": "Adds the last change to the midpoint of the last price and the mean price.",
    "rule:switching": "Mixes the adaptive, two trend and anchor rules, by their recent accuracy.",
}


class ForecastRule(Rule):
    descriptions = DESCRIPTIONS

    def __init__(self, options: RuleOptions) -> None:
        super().__init__(options)
        self.switching = heuristics.Switching(
            options.intensity, options.fitness_memory, options.inertia
        )

    def decide(self, seen: Observation, economy: Economy, seed: int) -> Decision:
        forecast, explanation = self.apply(seen, economy, seed)
        justification = f"{explanation} = {forecast:.2f}."
        if self.options.noise:
            noise = self.noise_for(seed)
            forecast += noise
            justification += f" Noise adds {noise:.2f}."
        return Decision(Move((forecast,) * seen.forecasts_due), justification)

    def apply(self, seen: Observation, economy: Economy, seed: int) -> RuleForecast:
        """Return the forecast before any noise."""
        rule = self.options.model.removeprefix("rule:")
        if rule == "fundamental":
            return heuristics.fundamental(as_forecasting(economy))
        # Every other rule needs a price to work from.
        if seen.period == 1:
            return _opening_guess(seen, seed)

        match rule:
            case "naive":
                return heuristics.naive(seen.prices)
            case "adaptive":
                return heuristics.adaptive(seen.prices, seen.forecasts[-1])
            case "weak-trend":
                return heuristics.trend(seen.prices, heuristics.WEAK_GAIN)
            case "strong-trend":
                return heuristics.trend(seen.prices, heuristics.STRONG_GAIN)
            case "trend":
                return heuristics.trend(seen.prices, self.options.gain)
            case "anchor":
                return heuristics.anchor(seen.prices)
            case _:  # "switching"
                horizon = seen.economy.horizon
                opening_forecast = seen.forecasts[horizon - 1]
                return self.switching.forecast(seen.prices, opening_forecast, horizon)


def _opening_guess(seen: Observation, seed: int) -> RuleForecast:
    low, high = as_forecasting(seen.economy).opening_range
    guess = round(random.Random(seed).uniform(low, high), 2)
    explanation = f"There are no prices yet, so I draw one from {low} to {high}: guess"
    return RuleForecast(guess, explanation)
