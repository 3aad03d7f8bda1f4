"""The parent's side of the talk with a model's worker process."""

import asyncio
import itertools
from contextlib import suppress
from typing import Any

from backends.local.child import Child, Packet
from backends.protocol import Activity, BackendError, Delta, Report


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

    def tell(self, order: str, **arguments: Any) -> None:
        """An order that gets no answer."""
        self._child.send({"id": next(self._ids), "order": order, **arguments})

    async def close(self) -> None:
        self._listener.cancel()
        await asyncio.wait([self._listener])
        await self._child.kill()

    async def _listen(self) -> None:
        """However it ends, no order is left waiting."""
        error = BackendError(f"{self._name} was unloaded. Trying again loads it.")
        try:
            with suppress(OSError, ValueError):  # a broken pipe, or a line that is no packet
                while packet := await self._child.receive():
                    self._deliver(packet)
            error = await self._crash()
        finally:
            for result, _ in self._open.values():
                if not result.done():
                    result.set_exception(error)

    def _deliver(self, packet: Packet) -> None:
        result, report = self._open.get(packet["id"], (None, None))
        if result is None or report is None or result.done():
            return
        if "error" in packet:
            result.set_exception(BackendError(f"{self._name}: {packet['error']}"))
        elif "result" in packet:
            result.set_result(packet["result"])
        else:
            try:
                report(
                    Delta(*packet["delta"]) if "delta" in packet else Activity(*packet["activity"])
                )
            except Exception as error:  # it is that caller's alone
                self._child.send({"id": packet["id"], "order": "cancel"})
                result.set_exception(error)

    async def _crash(self) -> BackendError:
        return BackendError(
            f"The process running {self._name} crashed ({await self._child.how_it_ended()}). "
            f"Trying again restarts it; if it recurs, free some memory and see {self._child.log}."
        )
