"""A seat taken by a forecasting rule."""

import json
import random

from backends.protocol import Completion, Report
from market.economy import OPENING_RANGE
from market.prompts.observation import Observation
from market.prompts.reader import TEXT_KEY, reply_shape
from market.seats import heuristics
from market.seats.base import Question, Response
from market.seats.heuristics import Estimate
from market.settings.market import SeatSettings


class RuleSeat:
    def __init__(self, settings: SeatSettings) -> None:
        self._settings = settings
        self._switching = heuristics.Switching()

    async def respond(self, question: Question, report: Report) -> Response:
        value, working = self._estimate(question.seen, question.seed)
        justification = f"{working} = {value:.2f}."
        if self._settings.noise:
            shock = random.Random(f"noise {question.seed}").gauss(0, self._settings.noise)
            value += shock
            justification += f" Noise adds {shock:.2f}."
        keys = reply_shape(question.seen.period).number_keys
        text = json.dumps({TEXT_KEY: justification} | dict.fromkeys(keys, round(value, 2)))
        return Response(Completion(text=text, model=self._settings.model), (value,) * len(keys), justification)

    def _estimate(self, seen: Observation, seed: int) -> Estimate:
        match self._settings.model.removeprefix("rule:"):
            case "fundamental":
                return heuristics.fundamental(seen.dividend, seen.interest)
            case _ if seen.period == 1:
                guess = round(random.Random(seed).uniform(*OPENING_RANGE), 2)
                return Estimate(guess, "There are no prices yet, so I draw one from 0 to 100: guess")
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
                return self._switching.estimate(seen.prices, seen.forecasts[1])
