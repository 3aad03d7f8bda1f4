"""Wraps a model so that each of its calls goes through a `Meter`.

One request can take several calls, since a backend retries those that fail, and each may be
billed. Here is a request whose maximum cost is $0.30, and whose first two calls fail:

    what happens                       meter                       the caller gets
    call 1 is about to be sent         reserves $0.30
    the server answers 429             settles at $0               a `Fault` that cost nothing
    call 2 is about to be sent         reserves $0.30
    the stream breaks in mid-reply     settles at $0.002 to $0.30  a `Fault` with that range
    call 3 is about to be sent         reserves $0.30
    the reply ends with token counts   settles at $0.01            the `Completion`

The budget has then lost $0.31, since a range counts at its top. While a reservation lasts, it is
also noted on disk by `OpenCalls`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from backends.protocol import (
    Activity,
    BackendError,
    Booking,
    ChatModel,
    Completion,
    Delta,
    Fault,
    Identity,
    ModelProvider,
    Report,
    Request,
    Retrying,
    Tariff,
    Update,
)
from market.play import charges
from market.play.meter import Meter, Reservation
from market.play.open_calls import OpenCalls
from market.record.bill import Bill


@dataclass(frozen=True)
class MeteredModel:
    """A model that is called only within the budget, and whose every call has a cost or a range.

    The meter's count lives only in memory. So the caller must record the reply, and each `Fault`
    that is reported on the way. A call that does not fit raises `BudgetReached` before it is sent.
    """

    model: ChatModel
    meter: Meter
    open_calls: OpenCalls
    caller: str
    """Whom to charge for a call that a crash cuts short: a seat's number, or a question's key."""

    @property
    def identity(self) -> Identity:
        return self.model.identity

    @property
    def tariff(self) -> Tariff | None:
        return self.model.tariff

    async def complete(self, request: Request, report: Report) -> Completion:
        if self.tariff is None:
            return await self._complete_unpriced(request, report)
        payment = _Payment(self, self.tariff, request, report)
        try:
            await payment.reserve()
            if isinstance(self.model, Retrying):
                reply = await self.model.complete_with(payment.reserve, request, payment.on_update)
            else:
                reply = await self.model.complete(request, payment.on_update)
            return payment.settle_reply(reply)
        except BackendError:
            raise  # the model has reported whatever was billed, as a `Fault`
        except Exception:
            payment.settle_broken_call()
            raise
        finally:
            payment.settle(Bill())  # frees a reservation that is still open, at no charge

    async def _complete_unpriced(self, request: Request, report: Report) -> Completion:
        """Call a model whose price is unknown, and count the calls without reserving anything.

        Such a model is allowed only without a budget. But the user may set one later, and the
        meter must then know of these calls.
        """

        def on_update(update: Update) -> None:
            if isinstance(update, Fault):
                self.meter.bill += Bill.of(update)
            report(update)

        reply = await self.model.complete(request, on_update)
        self.meter.bill += Bill.of(reply)
        return reply


class _Payment:
    """Reserves and settles the calls of one request, of which at most one is open at a time."""

    def __init__(
        self, metered: MeteredModel, tariff: Tariff, request: Request, report: Report
    ) -> None:
        self._meter = metered.meter
        self._open_calls = metered.open_calls
        self._caller = metered.caller
        self._tariff = tariff
        self._request = request
        self._report = report
        # These three are about the call that is open now.
        self._reservation: Reservation | None = None
        self._note: Path | None = None
        self._streamed_chars = 0

    async def reserve(self) -> None:
        """Reserve the maximum cost of the next call, waiting for the meter if need be."""
        if self._reservation:  # nothing has been billed since it was made, so it still serves
            return
        self._reservation = await self._meter.reserve(
            charges.max_cost(self._request, self._tariff),
            self._tariff,
            on_wait=lambda: self._report(Activity("waiting")),
        )
        self._streamed_chars = 0
        if self._reservation.dollars:
            self._note = self._open_calls.write_note(self._caller, self._reservation.dollars)

    def on_update(self, update: Update) -> None:
        """Pass one of the model's updates on to the caller. A fault also settles the open call."""
        if isinstance(update, Delta):
            # If the call breaks off, this is the only sign of how much was generated.
            self._streamed_chars += len(update.text)
        elif isinstance(update, Fault):
            update = self._with_cost(update)
            self.settle(Bill.of(update))
        self._report(update)

    def settle_reply(self, reply: Completion) -> Completion:
        """Settle the call that gave `reply`, and return the reply with a cost or a cost range."""
        if reply.cost is None and self._tariff.is_free:
            reply = reply.model_copy(update={"cost": 0.0})
        elif reply.cost is None and reply.cost_range is None:
            cost_range = charges.range_of_reply(self._request, reply, self._tariff)
            reply = reply.model_copy(update={"cost_range": cost_range})
        self.settle(Bill.of(reply))
        return reply

    def settle_broken_call(self) -> None:
        """Report a fault for a call that an error of our own ended. The server may bill it."""
        if self._reservation and self._reservation.dollars:
            self.on_update(Fault("the call was broken off", retry_in=0.0, usage=None, cost=None))

    def settle(self, charge: Bill) -> None:
        """Add `charge` to the meter, and drop the open call's reservation and note, if any."""
        if self._reservation:
            self._meter.settle(self._reservation, charge)
            self._reservation = None
        else:
            self._meter.bill += charge
        if self._note:
            self._open_calls.remove_note_soon(self._note)
            self._note = None

    def _with_cost(self, fault: Fault) -> Fault:
        """Return the fault with a cost range, unless it is known not to have been billed."""
        was_not_billed = fault.cost == 0
        if was_not_billed or self._tariff.is_free:
            return replace(fault, cost=fault.cost or 0.0)
        cost_range = charges.range_of_failure(
            self._request, fault.cost, self._streamed_chars, self._tariff
        )
        return replace(fault, cost_range=cost_range)


@dataclass(frozen=True)
class MeteredProvider:
    """A provider that wraps each model of a market that may cost money in a `MeteredModel`."""

    provider: ModelProvider
    meter: Meter
    open_calls: OpenCalls
    seats: Sequence[int]
    """The numbers of the model seats, in the order of their bookings."""

    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
        models: list[ChatModel] = []
        for seat, model in zip(self.seats, await self.provider.open(bookings), strict=True):
            if _may_bill(model):
                models.append(MeteredModel(model, self.meter, self.open_calls, caller=str(seat)))
            else:
                models.append(model)
        return models


def _may_bill(model: ChatModel) -> bool:
    """Return whether a model's calls can cost money, which is so for all but local models."""
    if isinstance(model, Retrying):
        return True  # it calls a server, which may report a cost even where we expect none
    return model.tariff is None or not model.tariff.is_free
