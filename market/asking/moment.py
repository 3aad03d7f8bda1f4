"""One seat's answer in one period, with all that is needed to question it or to redraw it."""

from dataclasses import dataclass
from functools import cached_property

from backends.protocol import Identity, Message
from backends.thinking import split_thinking
from market.asking.rerun import Rerun, rerun_of
from market.errors import InputError
from market.games.moves import OwnTrade
from market.play.observe import observe
from market.prompts.observation import Observation
from market.prompts.templates import Templates
from market.record.entries import Attempt
from market.record.seat_state import Answer
from market.record.state import RunState
from market.seats.base import Place, Question, Seat, SeatSettings
from market.seats.kinds.human import HumanSettings
from market.seats.kinds.model import ModelSettings
from market.seats.kinds.python import PythonSettings
from market.seats.tools.setting import tools_of
from market.settings.market import MarketSettings
from market.text import counted


@dataclass(frozen=True)
class Moment:
    """A seat just after it answered. It is a copy, so it stays the same while a run plays on."""

    seat: int
    period: int
    answer: Answer
    """What the market took, which is a substitute if the seat's attempts ran out."""
    attempts: tuple[Attempt, ...]
    """The seat's attempts in this period. Outside data have none, and nor has an absent person."""
    market: MarketSettings
    """The settings under which the last attempt was made."""
    identity: Identity
    """The backend's description of the model that made the last attempt."""
    templates: Templates
    seen: Observation | None
    """What a rule or a stand-in worked from. A model's view is in its recorded messages."""
    rerun: Rerun | None
    """It is `None` if the seat made no attempt."""
    price: float | None
    """The price that the run recorded, or `None` while the period has none."""
    trade: OwnTrade | None = None
    """The seat's part of what changed hands at that price, in a game with trade."""
    tool_calls: int = 0
    """How many calls the seat was shown, with their results, in its last attempt."""

    @property
    def settings(self) -> SeatSettings:
        return self.market.seat(self.seat)

    @property
    def title(self) -> str:
        """Who gave the answer."""
        return self.settings.title if self.attempts else self.answer.occupant.title

    @property
    def target(self) -> int:
        """The period that the seat forecast."""
        return self.market.base_economy.target(self.period)

    @property
    def sent(self) -> tuple[Message, ...]:
        """The very messages of the last attempt. Only a language model is sent any."""
        return self.attempts[-1].messages if self.attempts else ()

    @property
    def has_model(self) -> bool:
        """Whether a language model answered, and its messages are on record."""
        return isinstance(self.settings, ModelSettings) and bool(self.sent)

    @cached_property
    def reply(self) -> str:
        """The last attempt's reply without its thinking, as the seat's later prompts quote it."""
        return split_thinking(self.attempts[-1].reply.text).answer if self.attempts else ""

    @property
    def heading(self) -> str:
        return f"Seat {self.seat} ({self.title}) in period {self.period}"

    @property
    def forecast(self) -> float:
        """The newest forecast, or NaN if it gave none. Period 1 may have another before it."""
        return self.answer.forecasts[-1]

    def take_instant_seat(self) -> Seat:
        """Return the rule or stand-in that answered. Raises `InputError` if its file is gone."""
        assert self.seen, "any other seat could cost money, or run a user's code"
        game = self.market.rules_of_game
        place = Place(self.seat, game, self.templates, self.market.layout, model=None, person=None)
        return self.settings.take(place)

    def question(self, seed: int) -> Question:
        """Return what the engine gave a rule or a stand-in, with this seed."""
        assert self.seen
        return Question(self.seen, seed, self.market.economy_in(self.period), self.market.cap)

    def require_a_seat_to_ask(self) -> None:
        """Raise `InputError` unless a language model, a rule or a stand-in gave the answer."""
        if self.answer.mark == "filled":
            cause = "was a person who did not answer in time, so the market filled in its answer"
        elif self.has_model or self.seen:
            return
        elif not self.attempts:
            cause = "was imported, so there is no record of what it was sent"
        elif isinstance(self.settings, HumanSettings):
            cause = "was a person, and only they can say why"
        elif isinstance(self.settings, PythonSettings):
            cause = "was Python code, which is not run again"
        else:
            cause = f"was {self.settings.short_name}, which was sent no messages"
        raise InputError(
            f"Seat {self.seat} in period {self.period} {cause}. Choose an answer that a language "
            "model, a rule or a stand-in gave in this program."
        )

    @property
    def caveats(self) -> list[str]:
        """Sentences on how the answer came about, if it was not simply the seat's first reply."""
        sentences = []
        if len(self.attempts) > 1:
            sentences.append(
                f"This is attempt {len(self.attempts)} of the period. The one before it failed "
                f"because {self.attempts[-2].problem}."
            )
        if self.attempts and tools_of(self.settings):
            if self.tool_calls:
                sentences.append(
                    f"It made {counted(self.tool_calls, 'call')} to its tools in this period. It "
                    "is shown any results again, and no tool is run now."
                )
            else:
                sentences.append("It used no tool in this period, and none is run now.")
        if self.answer.mark == "capped":
            sentences.append("Its forecast was above the cap, so the market took the cap.")
        elif self.answer.mark == "repeated":
            sentences.append("It gave no usable reply, so the market repeated its last forecast.")
        return sentences


def moment_of(state: RunState, seat: int, period: int) -> Moment:
    """Return a seat's answer in a period. Raises `InputError` if the run has no such answer."""
    _require_an_answer(state, seat, period)
    seat_state = state.seats[seat]
    attempts = tuple(seat_state.attempts.get(period, ()))
    market = state.settings_in(period)
    identity: Identity = {}
    seen = None
    rerun = None
    if attempts:
        # `settings_in` will not do, since the seat may have changed hands later in the period.
        market, identity = seat_state.conditions[period]
        if market.seat(seat).is_instant:
            seen = observe(state, seat).earlier(period)
        rerun = rerun_of(state, seat, period, market)
    return Moment(
        seat=seat,
        period=period,
        answer=seat_state.answers[period - 1],
        attempts=attempts,
        market=market,
        identity=identity,
        templates=state.header.templates,
        seen=seen,
        rerun=rerun,
        price=state.prices[period - 1] if period <= len(state.prices) else None,
        trade=seat_state.trades[period - 1] if period <= len(seat_state.trades) else None,
        tool_calls=len(seat_state.tools.turns(period)),
    )


def _require_an_answer(state: RunState, seat: int, period: int) -> None:
    if not state.seats:
        raise InputError("These data have prices but no forecasts, so there is no seat to ask.")
    if seat not in state.seats:
        seats = counted(len(state.seats), "seat")
        raise InputError(f"There is no seat {seat}: this run has {seats}, numbered from 1.")
    answered_periods = len(state.seats[seat].answers)
    if not answered_periods:
        raise InputError(f"Seat {seat} has not answered yet. Play a period first.")
    if not 1 <= period <= answered_periods:
        raise InputError(
            f"Seat {seat} has no answer in period {period}. Choose a period from 1 to "
            f"{answered_periods}."
        )
