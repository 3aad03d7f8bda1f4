"""A seat taken by a person, at the keyboard or in a class."""

import json
import math
from dataclasses import dataclass

from pydantic import field_validator

from backends.protocol import Completion, Report
from market.errors import InputError
from market.games.base import Replies
from market.games.moves import Move
from market.numbers import readings
from market.prompts.talk import said_by
from market.seats.base import Absent, Person, Place, Question, Response, Seat, WithMessage
from market.seats.knowledge import ExtraInformation, OwnWords
from market.seats.talking import TalkSettings


def parse_forecast(text: str) -> float:
    """Parse a forecast that a person typed, with a decimal point or a decimal comma.

    Raises `InputError` if it is not a price, or if it could be read two ways, as `1,000` could.
    """
    values = set(readings(text).values())
    if not values or any(not math.isfinite(value) or value < 0 for value in values):
        raise InputError("Type a price of zero or more, such as 62.5 or 62,5.")
    if len(values) > 1:
        raise InputError(
            f"That could be {min(values):g} or {max(values):g}. Use at most two decimals."
        )
    return abs(values.pop())  # turns -0.0 into 0.0


@dataclass(frozen=True)
class HumanSeat:
    number: int
    person: Person
    replies: Replies

    async def respond(self, question: Question, report: Report) -> Response:
        answer = await self.person(self.number, question.seen)
        if isinstance(answer, Absent):
            return Response(Completion(text="", model="human"), absent=True)
        said = None
        if isinstance(answer, WithMessage):
            said = said_by(question.seen.inbox.voice, answer.message)
            move = Move(answer.forecasts, answer.orders)
        elif isinstance(answer, Move):
            move = answer
        else:
            move = Move(answer)
        text = json.dumps(self.replies.write(move) | (said.as_reply if said else {}))
        return Response.of(Completion(text=text, model="human"), move, said=said)


class HumanSettings(OwnWords, ExtraInformation, TalkSettings):
    example = "human"
    plays_unattended = False

    @field_validator("model")
    @classmethod
    def _refuse_a_name(cls, model: str) -> str:
        if model != "human":
            raise ValueError("a human seat takes no name. Write just human.")
        return model

    def take(self, place: Place) -> Seat:
        if place.person is None:
            raise InputError(
                f"Seat {place.number} is human, which needs the console. Use a terminal, without "
                "--headless."
            )
        return HumanSeat(place.number, place.person, place.game.replies)


SETTINGS = HumanSettings
