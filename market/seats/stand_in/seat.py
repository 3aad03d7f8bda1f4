"""A stand-in in its seat."""

import json
import random
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from backends.protocol import Completion, Report
from market.prompts.reader import TEXT_KEY, reply_shape
from market.seats.base import Question, Response
from market.seats.stand_in.analogues import Analogues
from market.seats.stand_in.file import StandIn, parse
from market.seats.stand_in.situations import situation_of

GIVING_UP_FACTOR = 2
"""A level is given up at twice the highest price on record, or half the lowest."""


class Decision(NamedTuple):
    forecasts: list[float]
    reason: str
    is_far: bool


@dataclass(frozen=True)
class StandInSeat:
    name: str
    stand_in: StandIn
    analogues: Analogues
    gives_up_its_level: bool
    """Whether it turns to the trend once the price has run away from a level that it keeps to.

    The paper's models do (its section 3.3), though their own markets never show it. Of any other
    teacher only the record is known, so its stand-in stays.
    """

    async def respond(self, question: Question, report: Report) -> Response:
        decision = self._open(question) if question.seen.period == 1 else self._go_on(question)
        novelty = self._novelty(question)
        if decision.is_far and not novelty:
            novelty = "a situation like this"
        justification = decision.reason
        if novelty:
            justification = f"This is a guess, as I have no record of {novelty}. {justification}"
        keys = reply_shape(question.seen.forecasts_due).number_keys
        numbers = dict(zip(keys, decision.forecasts, strict=True))
        reply = Completion(text=json.dumps({TEXT_KEY: justification} | numbers), model=self.name)
        return Response(reply, tuple(decision.forecasts), justification, far=bool(novelty))

    def _open(self, question: Question) -> Decision:
        seen = question.seen
        forecasts, run = self.analogues.opening(
            seen.forecasts_due, seen.economy.fundamental, question.cap, random.Random(question.seed)
        )
        if run is None:
            return Decision(forecasts, "I open in the middle of the usual range.", is_far=True)
        reason = f"I copy the first forecast of {self.stand_in.of} in a recorded market ({run})."
        return Decision(forecasts, reason, is_far=False)

    def _go_on(self, question: Question) -> Decision:
        seen = question.seen
        analogues = self.analogues
        fundamental = seen.economy.fundamental
        situation = situation_of(seen.prices, seen.forecasts, fundamental, question.cap)
        may_give_up = self.gives_up_its_level and analogues.anchor.keeps_to_a_level
        if may_give_up and analogues.price_is_beyond(situation, GIVING_UP_FACTOR):
            return _follow_the_trend(question)
        guess = analogues.guess(situation, fundamental, question.cap, random.Random(question.seed))
        source = guess.source
        reason = (
            f"I imitate {self.stand_in.of}, which forecast {source.forecast:.2f} after a price of "
            f"{source.last_price:.2f} (recorded market {source.run}, period {source.period})."
        )
        is_far = analogues.is_far(situation, guess.distance, self.stand_in.reach)
        return Decision([guess.forecast], reason, is_far)

    def _novelty(self, question: Question) -> str:
        """What its situations do not show, but a model might have answered to."""
        economy = question.economy
        if (economy.name, economy.horizon) != (self.stand_in.economy, self.stand_in.horizon):
            return "this economy"
        if all(run.fundamental != economy.fundamental for run in self.stand_in.runs):
            return "this fundamental"
        return "news" if question.seen.news else ""


def _follow_the_trend(question: Question) -> Decision:
    prices = question.seen.prices
    change = prices[-1] - prices[-2] if len(prices) > 1 else 0.0
    forecast = min(max(round(prices[-1] + change, 2), 0.0), question.cap)
    reason = (
        "The paper's models follow the trend once the price has run away, so I expect its last "
        f"change of {change:+.2f} again."
    )
    return Decision([forecast], reason, is_far=True)


@lru_cache(maxsize=32)
def load(content: bytes, where: str) -> tuple[StandIn, Analogues]:
    stand_in = parse(content, where)
    return stand_in, Analogues(stand_in.runs, stand_in.horizon)
