"""The language model that gave an answer, called back with the settings that it had then.

Every reply goes into a journal, and a call that the journal has is never made again. A journal
belongs to the answer and not to the run, so a fork shares those of the periods that it inherited.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from backends.protocol import (
    Booking,
    ChatModel,
    Completion,
    Fault,
    Identity,
    ModelProvider,
    NoRoomError,
    Report,
    Request,
    Tariff,
    Update,
)
from market.asking.moment import Moment
from market.errors import InputError
from market.play.charges import max_cost
from market.play.cost import TERSE, WORDY, CostEstimate, TokenAssumptions, tokens_cost
from market.play.meter import Meter
from market.play.metered import MeteredModel
from market.play.open_calls import OpenCalls
from market.probes.journal import JOURNAL_SUFFIX, Exchange, FailedCall, Journal
from market.probes.recorded_sampling import LOCAL_BACKEND, with_recorded_sampling
from market.record.bill import Bill
from market.seats.kinds.model import ModelSettings, with_storable_text
from market.text import fingerprint, slug


@dataclass(frozen=True)
class Call:
    """A request, and where the journal files its reply."""

    key: str
    topic: str
    about: str
    request: Request


class RecalledModel:
    """Calls the model of one `Moment` within a budget of its own, and journals what it says."""

    def __init__(self, moment: Moment, folder: Path) -> None:
        assert isinstance(moment.settings, ModelSettings)
        self.moment = moment
        settings_then = with_recorded_sampling(moment.settings, moment.identity)
        # The model is the same in every tier, and flex could keep the user waiting for an hour.
        self.settings = settings_then.model_copy(update={"service_tier": "standard"})
        self.budget: float | None = None
        """The most that all questions and draws about this answer may cost, earlier ones too."""

        answer_hash = fingerprint(
            self.settings.treatment,
            [message.model_dump() for message in moment.sent],
            moment.attempts[-1].seed,
            moment.reply,
            length=16,
        )
        name = f"ask-{slug(self.settings.short_name, 40)}-seat{moment.seat}-period{moment.period}"
        self.journal = Journal(folder / f"{name}-{answer_hash}{JOURNAL_SUFFIX}")
        self.journal.read()

        self._open_calls = OpenCalls(self.journal.path)
        self.meter = Meter(lambda: self.budget, self._bill_on_disk())

    def replies_to(self, key: str) -> list[Completion]:
        """Return the journal's replies to a call, oldest first."""
        return [exchange.reply for exchange in self.journal.exchanges.get(key, ())]

    def estimate(self, requests: Sequence[Request], tariff: Tariff | None) -> CostEstimate:
        """Return what the requests would cost if the model were terse, and if it were wordy."""
        if tariff is None:
            return CostEstimate(0, 0, unpriced_seats=1)

        def total_cost(assumed: TokenAssumptions) -> float:
            total = 0.0
            for request in requests:
                characters = sum(len(message.content) for message in request.messages)
                prompt_tokens = characters / assumed.chars_per_token
                total += tokens_cost(prompt_tokens, self.settings, tariff, assumed)
            return total

        return CostEstimate(total_cost(TERSE), total_cost(WORDY), unpriced_seats=0)

    def budget_for(self, requests: Sequence[Request], tariff: Tariff) -> float:
        """Return a budget, in whole cents, that should see these requests through."""
        # The meter starts a call only if the budget could pay for its longest possible reply.
        last_reservation = max(max_cost(request, tariff) for request in requests)
        dollars = self.meter.spent + self.estimate(requests, tariff).high + last_reservation
        return max(math.ceil(dollars * 100), 1) / 100

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the journal, so that no other process pays for the same calls meanwhile."""
        with self.journal.writing():
            self.journal.add_lost_calls(self._open_calls)
            self.meter = Meter(lambda: self.budget, self._bill_on_disk())
            try:
                yield
            finally:
                # A finished call's note is removed only when the task next yields. The next
                # question may start before that, and would take the note for a crash's.
                self._open_calls.clear()

    async def open(
        self, provider: ModelProvider, copies: int, report: Report, spare_tokens: int = 0
    ) -> list[ChatModel]:
        """Return up to `copies` of the model, for so many calls at once.

        The copies of a local model share its weights and the prompt's KV cache. If memory cannot
        hold the replies of them all, there are fewer. The booking is always for the seat's own
        prompt, since a worker keeps its cache only while it is opened with the same sizes.
        """
        booking = Booking(self.settings, self.moment.sent, 0, report, spare_tokens=spare_tokens)
        models = await _open_as_many_as_fit(provider, booking, copies)
        if self.budget is not None and models[0].tariff is None:
            raise InputError(
                f"The price of {self.settings.short_name} is unknown, so a budget cannot be kept. "
                "To ask it all the same, give --yes and no --budget."
            )
        return models

    async def complete(self, model: ChatModel, call: Call, report: Report) -> Completion:
        """Make a call with one of the copies from `open`. Use it only inside `writing`."""

        def record_and_report(update: Update) -> None:
            # A failed call is kept unless it is known to be free. An unknown cost is `None`.
            if isinstance(update, Fault) and update.cost != 0:
                self.journal.add(FailedCall(key=call.key, fault=update))
            report(update)

        metered = MeteredModel(model, self.meter, self._open_calls, call.key)
        reply = with_storable_text(await metered.complete(call.request, record_and_report))
        notes = (*reply.notes, *self._notes_on_another_model(model.identity, reply))
        reply = reply.model_copy(update={"notes": notes})
        exchange = Exchange(
            key=call.key,
            topic=call.topic,
            about=call.about,
            attempt=len(self.replies_to(call.key)) + 1,
            seed=call.request.seed,
            settings=self.settings,
            identity=model.identity,
            messages=call.request.messages,
            reply=reply,
        )
        self.journal.add(exchange)
        return reply

    def _bill_on_disk(self) -> Bill:
        return sum(self.journal.bills.values(), self._open_calls.left_over_bill())

    def _notes_on_another_model(self, identity: Identity, reply: Completion) -> list[str]:
        """Return a warning if the seat's name for its model now stands for another model."""
        if identity.get("backend") == LOCAL_BACKEND:
            if identity.get("sha256") != self.moment.identity.get("sha256"):
                return ["The model's file is not the one that played: it has another checksum."]
            return []
        model_then = self.moment.attempts[-1].reply.model
        if reply.model != model_then:
            return [f"In the run {model_then} answered, and now it is {reply.model}."]
        return []


async def _open_as_many_as_fit(
    provider: ModelProvider, booking: Booking, copies: int
) -> list[ChatModel]:
    while copies > 1:
        with suppress(NoRoomError):
            return await provider.open([booking] * copies)
        copies //= 2
    return await provider.open([booking])
