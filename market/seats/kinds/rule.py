"""A seat taken by a rule, such as `rule:trend`. Each game has its own, in its `rules.py`."""

import json
from dataclasses import dataclass, replace

from pydantic import Field, field_validator

from backends.protocol import Completion, Report
from market.errors import suggest
from market.games.base import Replies, Rule
from market.games.registry import GAMES
from market.prompts.reader import TEXT_KEY
from market.seats.base import Place, Question, Response, Seat, SeatSettings

RULE_SEATS = tuple(
    dict.fromkeys(name for game in GAMES.values() for name in game.rule.descriptions)
)
"""The rules of all games. A market's settings refuse one that its own game lacks."""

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
        return self.noise > 0 or self.model == "rule:zero-intelligence"

    def take(self, place: Place) -> Seat:
        return RuleSeat(place.game.rule(self), place.game.replies)


SETTINGS = RuleSettings


@dataclass(frozen=True)
class RuleSeat:
    rule: Rule
    replies: Replies

    async def respond(self, question: Question, report: Report) -> Response:
        move, justification = self.rule.decide(question.seen, question.economy, question.seed)
        # The reply is written as a model would write it. The market gets the unrounded forecast.
        rounded = replace(move, forecasts=tuple(round(forecast, 2) for forecast in move.forecasts))
        text = json.dumps({TEXT_KEY: justification} | self.replies.write(rounded))
        reply = Completion(text=text, model=self.rule.options.model)
        return Response.of(reply, move, justification)
