"""Lets local models start on their next prompt in time that would otherwise be idle.

A local model keeps the prompt that it has read in its KV cache, and reuses whatever beginning the
real prompt shares with it. So reading ahead only saves time, and no reply depends on it.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from backends.protocol import ReadsAhead
from market.errors import InputError
from market.play.inform import information_for
from market.play.observe import observe
from market.prompts.conversation import Conversation
from market.prompts.observation import Observation
from market.prompts.talk import Inbox
from market.record.entries import Attempt, RunEntry, Substitution
from market.record.state import RunState
from market.seats.base import Seat
from market.seats.kinds.model import ModelSeat


class Lookahead:
    """Reads ahead while the run is paused, and while only other seats are still answering."""

    def __init__(self, state: RunState, seats: Mapping[int, Seat]) -> None:
        self._state = state
        self._local_seats: dict[int, tuple[ReadsAhead, Conversation]] = {}
        for number, seat in seats.items():
            if isinstance(seat, ModelSeat) and isinstance(seat.model, ReadsAhead):
                self._local_seats[number] = (seat.model, seat.conversation)

    def while_paused(self) -> None:
        """Have each local seat that is due to answer read the very prompt that it will get."""
        if self._state.finished:
            return
        unanswered = set(self._state.unanswered)
        for number in self._local_seats:
            if number in unanswered:
                self._read_ahead(number, observe(self._state, number))

    def after(self, entry: RunEntry) -> None:
        """Start on the next period's prompts, if `entry` was the last answer of a local seat."""
        state = self._state
        if not isinstance(entry, Attempt | Substitution) or entry.seat not in self._local_seats:
            return
        unanswered = state.unanswered
        if not unanswered or state.period == state.settings.periods:
            return  # the real prompt comes at once, or there is no next period
        if any(number in self._local_seats for number in unanswered):
            return  # the machine is not idle yet
        for number in self._local_seats:
            self._read_ahead(number, self._guess_next_observation(number))

    def _guess_next_observation(self, number: int) -> Observation:
        """Return what the seat will see next period, with placeholders for what is unknown.

        The prompt is then right up to the place where the new price first appears.
        """
        seat = self._state.seats[number]
        current = observe(self._state, number)
        # The period's messages have not been delivered yet, and come after the new price anyway.
        next_inbox = Inbox(current.period + 1, current.inbox.voice)
        _, conversation = self._local_seats[number]
        return replace(
            conversation.with_result_guessed(current),
            period=current.period + 1,
            forecasts=tuple(seat.forecasts),
            information=information_for(self._state, number, current.period + 1),
            news=self._state.settings.news_for(number, current.period + 1),
            inboxes=(*current.inboxes, next_inbox),
            earnings=(*current.earnings, 0.0),
            replies=(*current.replies, seat.answers[-1].text),
        )

    def _read_ahead(self, number: int, observation: Observation) -> None:
        model, conversation = self._local_seats[number]
        with suppress(InputError):  # a template that fails is reported when the seat is asked
            model.read_ahead(conversation.messages(observation))
