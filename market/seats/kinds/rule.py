"""A seat taken by a forecasting rule, such as `rule:trend`. `heuristics.py` has the formulas."""

import json
import random

from pydantic import Field, field_validator

from backends.protocol import Completion, Report
from market.errors import suggest
from market.prompts.reader import TEXT_KEY, reply_shape
from market.seats import heuristics
from market.seats.base import Place, Question, Response, Seat, SeatSettings
from market.seats.heuristics import RuleForecast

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
RULE_SEATS = tuple(DESCRIPTIONS)

DEFAULT_INTENSITY = 0.4
DEFAULT_FITNESS_MEMORY = 0.7
DEFAULT_INERTIA = 0.9


class RuleSettings(SeatSettings):
    noise: float = Field(
        default=0.0,
        ge=0,
        le=1e6,
        description="The standard deviation of seeded Gaussian noise that is added to a forecast.",
    )
    gain: float = Field(
        default=2.0,
        ge=-100,
        le=100,
        description="`rule:trend` forecasts the last price plus this many times its last change.",
    )
    # The next three are written to a run file only if they are not at their defaults.
    intensity: float = Field(
        default=DEFAULT_INTENSITY,
        ge=0,
        le=1e6,
        exclude_if=lambda value: value == DEFAULT_INTENSITY,
        description="`rule:switching`: how strongly the more accurate rules are preferred.",
    )
    fitness_memory: float = Field(
        default=DEFAULT_FITNESS_MEMORY,
        ge=0,
        le=1,
        exclude_if=lambda value: value == DEFAULT_FITNESS_MEMORY,
        description="`rule:switching`: how much a rule's earlier errors still count, from 0 to 1.",
    )
    inertia: float = Field(
        default=DEFAULT_INERTIA,
        ge=0,
        le=1,
        exclude_if=lambda value: value == DEFAULT_INERTIA,
        description="`rule:switching`: the share of its weight that a rule keeps each period.",
    )

    example = RULE_SEATS[0]
    is_instant = True
    is_clipped = True

    @field_validator("model")
    @classmethod
    def _require_a_known_rule(cls, model: str) -> str:
        model = model.lower().replace("_", "-")
        if model not in RULE_SEATS:
            raise ValueError(f"there is no such rule. {suggest(model, RULE_SEATS)}")
        return model

    @property
    def is_random(self) -> bool:
        return self.noise > 0

    def take(self, place: Place) -> Seat:
        return RuleSeat(self)


SETTINGS = RuleSettings


class RuleSeat:
    def __init__(self, settings: RuleSettings) -> None:
        self._settings = settings
        self.switching = heuristics.Switching(
            settings.intensity, settings.fitness_memory, settings.inertia
        )

    async def respond(self, question: Question, report: Report) -> Response:
        forecast, explanation = self.apply_rule(question)
        justification = f"{explanation} = {forecast:.2f}."
        if self._settings.noise:
            noise = self.noise_for(question)
            forecast += noise
            justification += f" Noise adds {noise:.2f}."

        # The reply is written as a model would write it. The market gets the unrounded forecast.
        keys = reply_shape(question.seen.forecasts_due).number_keys
        text = json.dumps({TEXT_KEY: justification} | dict.fromkeys(keys, round(forecast, 2)))
        reply = Completion(text=text, model=self._settings.model)
        return Response(reply, (forecast,) * len(keys), justification)

    def noise_for(self, question: Question) -> float:
        """Return the random amount that is added to the rule's forecast."""
        # The prefix keeps this draw independent of the opening guess, which uses the same seed.
        return random.Random(f"noise {question.seed}").gauss(0, self._settings.noise)

    def apply_rule(self, question: Question) -> RuleForecast:
        """Return the forecast before any noise."""
        seen = question.seen
        rule = self._settings.model.removeprefix("rule:")
        if rule == "fundamental":
            return heuristics.fundamental(question.economy)
        # Every other rule needs a price to work from.
        if seen.period == 1:
            return _opening_guess(question)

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
                return heuristics.trend(seen.prices, self._settings.gain)
            case "anchor":
                return heuristics.anchor(seen.prices)
            case _:  # "switching"
                horizon = seen.economy.horizon
                opening_forecast = seen.forecasts[horizon - 1]
                return self.switching.forecast(seen.prices, opening_forecast, horizon)


def _opening_guess(question: Question) -> RuleForecast:
    low, high = question.seen.economy.opening_range
    guess = round(random.Random(question.seed).uniform(low, high), 2)
    explanation = f"There are no prices yet, so I draw one from {low} to {high}: guess"
    return RuleForecast(guess, explanation)
