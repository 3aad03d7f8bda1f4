"""What the engine asks of a seat."""

from dataclasses import dataclass
from typing import Protocol

from backends.protocol import Completion, Message, Report
from market.prompts.observation import Observation
from market.record.events import Outcome


@dataclass(frozen=True, slots=True)
class Question:
    seen: Observation
    seed: int
    problem: str = ""
    """What was wrong with the seat's previous attempt in this period."""


@dataclass(frozen=True, slots=True)
class Response:
    """A seat's reply and what it makes of it. The cap is the engine's to check."""

    reply: Completion
    forecasts: tuple[float, ...] = ()
    justification: str = ""
    outcome: Outcome = "accepted"
    problem: str = ""
    messages: tuple[Message, ...] = ()


class Seat(Protocol):
    async def respond(self, question: Question, report: Report) -> Response: ...
