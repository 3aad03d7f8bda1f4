"""Plays a stand-in in a market, and words its justifications."""

import json
import random
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from backends.protocol import Completion, Report
from market.prompts.reader import TEXT_KEY, reply_shape
from market.seats.base import Question, Response
from market.seats.stand_in.analogues import Analogues, Guess
from market.seats.stand_in.file import StandIn, parse
from market.seats.stand_in.situations import situation_of

GIVING_UP_FACTOR = 2
"""A level is given up once the price is twice the highest recorded, or half the lowest."""


class Decision(NamedTuple):
    forecasts: list[float]
    reason: str
    is_far: bool
    """Whether the situation is unlike any that was recorded."""
    guess: Guess | None = None
    """The analogy behind the forecast. An opening has none, and nor has following the trend."""


@dataclass(frozen=True)
class StandInSeat:
    name: str
    stand_in: StandIn
    analogues: Analogues
    gives_up_its_level: bool
    """Whether it turns to the trend once the price has run away from the level that it keeps to.

    The paper's models do so among trend followers (its section 3.3), though the single-model
    markets that their stand-ins learn from never show it. Nothing of the kind is known of any
    other teacher, so its stand-in keeps to its level.
    """

    async def respond(self, question: Question, report: Report) -> Response:
        decision = self.decide(question)
        novelty = self._novelty_of_the_market(question)
        if not novelty and decision.is_far:
            novelty = "a situation like this"
        justification = decision.reason
        if novelty:
            justification = f"This is a guess, as I have no record of {novelty}. {justification}"

        keys = reply_shape(question.seen.forecasts_due).number_keys
        numbers = dict(zip(keys, decision.forecasts, strict=True))
        reply = Completion(text=json.dumps({TEXT_KEY: justification} | numbers), model=self.name)
        return Response(reply, tuple(decision.forecasts), justification, far=bool(novelty))

    def decide(self, question: Question) -> Decision:
        if question.seen.period == 1:
            return self._decide_opening(question)
        return self._decide_later_period(question)

    def _decide_opening(self, question: Question) -> Decision:
        seen = question.seen
        rng = random.Random(question.seed)
        forecasts, run = self.analogues.opening(
            seen.forecasts_due, seen.economy.fundamental, question.cap, rng
        )
        if run is None:
            return Decision(forecasts, "I open in the middle of the usual range.", is_far=True)
        reason = f"I copy the first forecast of {self.stand_in.of} in a recorded market ({run})."
        return Decision(forecasts, reason, is_far=False)

    def _decide_later_period(self, question: Question) -> Decision:
        seen = question.seen
        analogues = self.analogues
        # Situations are measured against the opening fundamental, as they were when recorded.
        fundamental = seen.economy.fundamental
        situation = situation_of(seen.prices, seen.forecasts, fundamental, question.cap)

        may_give_up = self.gives_up_its_level and analogues.anchor.keeps_to_a_level
        if may_give_up and analogues.price_is_beyond(situation, GIVING_UP_FACTOR):
            return _follow_the_trend(question)

        guess = analogues.guess(situation, fundamental, question.cap, random.Random(question.seed))
        imitated = guess.imitated
        reason = (
            f"I imitate {self.stand_in.of}, which forecast {imitated.forecast:.2f} after a price "
            f"of {imitated.last_price:.2f} (recorded market {imitated.run}, period "
            f"{imitated.period})."
        )
        is_far = analogues.is_far(situation, guess.distance, self.stand_in.reach)
        return Decision([guess.forecast], reason, is_far, guess)

    def _novelty_of_the_market(self, question: Question) -> str:
        """Name something in this market that the stand-in cannot allow for, or return "".

        A situation does not show these things, but the teacher might have reacted to them.
        """
        economy = question.economy
        if (economy.name, economy.horizon) != (self.stand_in.economy, self.stand_in.horizon):
            return "this economy"
        if all(run.fundamental != economy.fundamental for run in self.stand_in.runs):
            return "this fundamental"
        if question.seen.news:
            return "news"
        return ""


def _follow_the_trend(question: Question) -> Decision:
    prices = question.seen.prices
    change = prices[-1] - prices[-2] if len(prices) > 1 else 0.0
    extrapolated = round(prices[-1] + change, 2)
    forecast = min(max(extrapolated, 0.0), question.cap)
    reason = (
        "The paper's models follow the trend once the price has run away, so I expect its last "
        f"change of {change:+.2f} again."
    )
    return Decision([forecast], reason, is_far=True)


@lru_cache(maxsize=32)
def load_stand_in(content: bytes, where: str) -> tuple[StandIn, Analogues]:
    """Parse a stand-in's file and build its model. Seats with the same file share the result."""
    stand_in = parse(content, where)
    return stand_in, Analogues(stand_in.runs, stand_in.horizon)
