"""Models whose calls go through a `Meter`."""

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
from market.play.meter import Hold, Meter
from market.play.open_calls import OpenCalls
from market.record.state import Bill


@dataclass(frozen=True)
class MeteredModel:
    """A model that is called only within the budget, and whose every call has a cost or a range.

    The caller records the reply, and each `Fault` that is reported on the way. A call that does
    not fit the budget raises `BudgetReached` before it is sent.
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
            # No budget allows such a model, but one may be set later and must know of the call.
            return await self._complete_unpriced(request, report)
        payment = _Payment(self, self.tariff, request, report)
        try:
            await payment.before_call()
            if isinstance(self.model, Retrying):
                reply = await self.model.complete_with(payment.before_call, request, payment.hear)
            else:
                reply = await self.model.complete(request, payment.hear)
            return payment.pay_for(reply)
        except BackendError:
            raise  # the model has reported whatever was billed
        except Exception:
            payment.break_off()
            raise
        finally:
            payment.settle(Bill())

    async def _complete_unpriced(self, request: Request, report: Report) -> Completion:
        def hear(update: Update) -> None:
            if isinstance(update, Fault):
                self.meter.bill += Bill.of(update)
            report(update)

        reply = await self.model.complete(request, hear)
        self.meter.bill += Bill.of(reply)
        return reply


class _Payment:
    """Pays for one request, which is several calls if some of them fail and are retried."""

    def __init__(
        self, metered: MeteredModel, tariff: Tariff, request: Request, report: Report
    ) -> None:
        self._metered = metered
        self._tariff = tariff
        self._request = request
        self._report = report
        self._hold: Hold | None = None
        self._note: Path | None = None
        self._streamed_chars = 0

    async def before_call(self) -> None:
        if self._hold:  # nothing has been billed since the money was set aside
            return
        self._hold = await self._metered.meter.set_aside(
            charges.ceiling(self._request, self._tariff),
            self._tariff,
            on_wait=lambda: self._report(Activity("waiting")),
        )
        self._streamed_chars = 0
        if self._hold.dollars:
            self._note = self._metered.open_calls.note(self._metered.caller, self._hold.dollars)

    def hear(self, update: Update) -> None:
        if isinstance(update, Delta):
            self._streamed_chars += len(update.text)
        elif isinstance(update, Fault):
            update = self._priced(update)
            self.settle(Bill.of(update))
        self._report(update)

    def pay_for(self, reply: Completion) -> Completion:
        if reply.cost is None and self._tariff.is_free:
            reply = reply.model_copy(update={"cost": 0.0})
        elif reply.cost is None:
            cost_range = charges.range_of_reply(self._request, reply, self._tariff)
            reply = reply.model_copy(update={"cost_range": cost_range})
        self.settle(Bill.of(reply))
        return reply

    def break_off(self) -> None:
        """An error of our own ended the call, and the server may bill it all the same."""
        if self._hold and self._hold.dollars:
            self.hear(Fault("the call was broken off", 0.0, None, None))

    def settle(self, charge: Bill) -> None:
        if self._hold:
            self._metered.meter.settle(self._hold, charge)
            self._hold = None
        else:
            self._metered.meter.bill += charge
        if self._note:
            self._metered.open_calls.remove_soon(self._note)
            self._note = None

    def _priced(self, fault: Fault) -> Fault:
        was_not_billed = fault.cost == 0
        if was_not_billed or self._tariff.is_free:
            return replace(fault, cost=fault.cost or 0.0)
        cost_range = charges.range_of_failure(
            self._request, fault.cost, self._streamed_chars, self._tariff
        )
        return replace(fault, cost_range=cost_range)


@dataclass(frozen=True)
class MeteredSeats:
    """A provider whose models are metered. `seats` are the numbers of those that will book one."""

    provider: ModelProvider
    meter: Meter
    open_calls: OpenCalls
    seats: Sequence[int]

    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
        models = await self.provider.open(bookings)
        return [
            MeteredModel(model, self.meter, self.open_calls, str(seat))
            if _may_bill(model)
            else model
            for seat, model in zip(self.seats, models, strict=True)
        ]


def _may_bill(model: ChatModel) -> bool:
    """False for a local model. A server may report a cost even where we expect none."""
    return isinstance(model, Retrying) or model.tariff is None or not model.tariff.is_free
