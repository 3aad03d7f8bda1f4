"""A seat taken by a forecasting rule."""

import json
import random

from pydantic import Field, field_validator

from backends.protocol import Completion, Report
from market.errors import suggest
from market.prompts.reader import TEXT_KEY, reply_shape
from market.seats import heuristics
from market.seats.base import Place, Question, Response, Seat, SeatSettings
from market.seats.heuristics import Estimate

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


class RuleSettings(SeatSettings):
    noise: float = Field(
        default=0.0, ge=0, le=1e6, description="The standard deviation of seeded Gaussian noise."
    )
    gain: float = Field(
        default=2.0, ge=-100, le=100, description="g in the forecast of `rule:trend`."
    )
    intensity: float = Field(
        default=0.4,
        ge=0,
        le=1e6,
        exclude_if=lambda value: value == 0.4,
        description="`rule:switching`: how strongly the better rules are preferred.",
    )
    fitness_memory: float = Field(
        default=0.7,
        ge=0,
        le=1,
        exclude_if=lambda value: value == 0.7,
        description="`rule:switching`: the weight of a rule's earlier errors.",
    )
    inertia: float = Field(
        default=0.9,
        ge=0,
        le=1,
        exclude_if=lambda value: value == 0.9,
        description="`rule:switching`: the share of the weights that stays each period.",
    )

    example = RULE_SEATS[0]
    is_instant = True
    is_clipped = True

    @field_validator("model")
    @classmethod
    def _known_rule(cls, model: str) -> str:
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
        self._switching = heuristics.Switching(
            settings.intensity, settings.fitness_memory, settings.inertia
        )

    async def respond(self, question: Question, report: Report) -> Response:
        value, working = self._estimate(question)
        justification = f"{working} = {value:.2f}."
        if self._settings.noise:
            shock = random.Random(f"noise {question.seed}").gauss(0, self._settings.noise)
            value += shock
            justification += f" Noise adds {shock:.2f}."
        keys = reply_shape(question.seen.forecasts_due).number_keys
        text = json.dumps({TEXT_KEY: justification} | dict.fromkeys(keys, round(value, 2)))
        return Response(
            Completion(text=text, model=self._settings.model), (value,) * len(keys), justification
        )

    def _estimate(self, question: Question) -> Estimate:
        seen = question.seen
        horizon = seen.economy.horizon
        match self._settings.model.removeprefix("rule:"):
            case "fundamental":
                return heuristics.fundamental(question.economy)
            case _ if seen.period == 1:
                low, high = seen.economy.opening_range
                guess = round(random.Random(question.seed).uniform(low, high), 2)
                return Estimate(
                    guess, f"There are no prices yet, so I draw one from {low} to {high}: guess"
                )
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
            case _:
                return self._switching.estimate(seen.prices, seen.forecasts[horizon - 1], horizon)
