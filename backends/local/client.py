"""The parent's side of a model's worker process."""

import asyncio
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from backends.catalogue import Entry
from backends.local import fit
from backends.local.child import Child, Packet
from backends.local.files import check_files, model_files, replace_advice
from backends.local.fit import Facts, Footprint
from backends.local.options import Options
from backends.protocol import (
    Activity,
    BackendError,
    Booking,
    Completion,
    Delta,
    Identity,
    Report,
    Request,
    Tariff,
    Update,
)


def tell_all(bookings: Sequence[Booking]) -> Report:
    def report(update: Update) -> None:
        for booking in bookings:
            booking.report(update)

    return report


class Connection:
    """Orders to one worker process, any number at a time."""

    def __init__(self, name: str, child: Child) -> None:
        self._name = name
        self._child = child
        self._ids = itertools.count()
        self._open: dict[int, tuple[asyncio.Future[Any], Report]] = {}
        self._listener = asyncio.create_task(self._listen())

    @property
    def alive(self) -> bool:
        return not self._listener.done()

    async def order(self, order: str, report: Report, **arguments: Any) -> Any:
        if not self.alive:
            raise await self._crash()
        number = next(self._ids)
        result = asyncio.get_running_loop().create_future()
        self._open[number] = result, report
        self._child.send({"id": number, "order": order, **arguments})
        try:
            return await result
        except asyncio.CancelledError:
            self._child.send({"id": number, "order": "cancel"})
            raise
        finally:
            del self._open[number]

    async def close(self) -> None:
        self._listener.cancel()
        await asyncio.wait([self._listener])
        await self._child.kill()

    async def _listen(self) -> None:
        while packet := await self._child.receive():
            self._deliver(packet)
        error = await self._crash()
        for result, _ in self._open.values():
            if not result.done():
                result.set_exception(error)

    def _deliver(self, packet: Packet) -> None:
        result, report = self._open.get(packet["id"], (None, None))
        if result is None or report is None or result.done():
            return
        if "delta" in packet:
            report(Delta(*packet["delta"]))
        elif "activity" in packet:
            report(Activity(*packet["activity"]))
        elif "error" in packet:
            result.set_exception(BackendError(f"{self._name}: {packet['error']}"))
        else:
            result.set_result(packet["result"])

    async def _crash(self) -> BackendError:
        return BackendError(
            f"The process running {self._name} crashed ({await self._child.how_it_ended()}). "
            f"Trying again restarts it; if it recurs, free some memory and see {self._child.log}."
        )


class LocalModel:
    """One GGUF, shared by all the seats that name it. A crashed worker is restarted by the next request."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self._connection: Connection | None = None
        self._facts: Facts | None = None
        self._footprint: Footprint | None = None
        self._runtime: Identity = {}
        self._restarting = asyncio.Lock()

    @property
    def loaded(self) -> bool:
        return self._footprint is not None

    async def measure(self, bookings: Sequence[Booking], entries: Sequence[Entry]) -> tuple[Footprint, list[Options]]:
        """What these bookings will take, and the options of each. Raises if a prompt cannot fit."""
        report = tell_all(bookings)
        connection, facts = await self._connect(report)
        seats, context = [], 0
        for booking, entry in zip(bookings, entries, strict=True):
            options = Options.resolve(booking.spec, entry, facts.can_think)
            messages = [message.model_dump() for message in booking.longest]
            tokens = await connection.order("count", report, messages=messages, thinking=options.thinking_budget > 0)
            context = max(context, fit.context_for(self.entry.name, facts, options, tokens, booking.quoted_replies))
            seats.append(options)
        return Footprint(name=self.entry.name, facts=facts, sequences=len(seats), context=context), seats

    async def load(self, footprint: Footprint, report: Report) -> None:
        connection, _ = await self._connect(report)
        self._runtime = await connection.order("load", report, footprint=footprint.model_dump())
        self._footprint = footprint

    def seat(self, sequence: int, options: Options) -> "LocalSeat":
        assert self._facts
        identity: Identity = {
            "backend": "llama.cpp",
            "source": self.entry.source,
            "sha256": ",".join(self._facts.sha256),
            "quantisation": self._facts.quantisation,
            "build": self._facts.build,
        }
        return LocalSeat(self, sequence, options, identity | self._runtime | options.model_dump())

    async def complete(self, sequence: int, options: Options, request: Request, report: Report) -> Completion:
        async with self._restarting:
            assert self._connection and self._footprint
            if not self._connection.alive:
                try:
                    await self.load(self._footprint, report)
                except BaseException:
                    await self.close()
                    raise
        report(Activity("queued"))
        result = await self._connection.order(
            "complete", report, sequence=sequence, options=options.model_dump(), request=request.model_dump()
        )
        return Completion.model_validate(result)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def _connect(self, report: Report) -> tuple[Connection, Facts]:
        if self._connection and self._connection.alive and self._facts:
            return self._connection, self._facts
        await self.close()
        paths = [str(path) for path in check_files(self.entry)]
        report(Activity("loading"))
        child = await Child.start("backends.local.worker", model_files(self.entry)[0].stem)
        self._connection = Connection(self.entry.name, child)
        found = await self._connection.order("inspect", report, paths=paths, advice=replace_advice(self.entry))
        facts = Facts.model_validate(found)
        if self._facts and facts.sha256 != self._facts.sha256:
            raise BackendError(f"{paths[0]} changed during the run. Put the old file back, or quit and resume.")
        self._facts = facts
        return self._connection, facts


@dataclass(frozen=True)
class LocalSeat:
    """A `ChatModel`: one sequence of a shared local model."""

    model: LocalModel
    sequence: int
    options: Options
    identity: Identity
    tariff = Tariff()

    async def complete(self, request: Request, report: Report) -> Completion:
        return await self.model.complete(self.sequence, self.options, request, report)
