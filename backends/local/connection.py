"""Sends orders to a model's worker process, and matches its answers to them.

`worker/server.py` lists the orders, and describes the packets.
"""

import asyncio
import itertools
from contextlib import suppress
from typing import Any, NamedTuple

from backends.local.child import Child, Packet
from backends.protocol import Activity, BackendError, Delta, Report, Update


class _PendingOrder(NamedTuple):
    result: asyncio.Future[Any]
    report: Report


class Connection:
    """The connection to one worker process. Any number of orders may be pending at once."""

    def __init__(self, model_name: str, child: Child) -> None:
        self._model_name = model_name
        self._child = child
        self._order_ids = itertools.count()
        self._pending: dict[int, _PendingOrder] = {}
        self._listener = asyncio.create_task(self._listen())

    @property
    def alive(self) -> bool:
        return not self._listener.done()

    async def order(self, order: str, report: Report, **arguments: Any) -> Any:
        """Send an order, pass its progress to `report`, and return its result.

        Raises `BackendError` if the worker refuses the order, crashes or is closed.
        """
        if not self.alive:
            raise await self._crash_error()
        order_id = next(self._order_ids)
        result = asyncio.get_running_loop().create_future()
        self._pending[order_id] = _PendingOrder(result, report)
        self._child.send({"id": order_id, "order": order, **arguments})
        try:
            return await result
        except asyncio.CancelledError:
            self._cancel(order_id)
            raise
        finally:
            del self._pending[order_id]

    def notify(self, order: str, **arguments: Any) -> None:
        """Send an order that gets no answer."""
        self._child.send({"id": next(self._order_ids), "order": order, **arguments})

    async def close(self) -> None:
        """Fail the pending orders, and kill the worker."""
        self._listener.cancel()
        await asyncio.wait([self._listener])
        await self._child.kill()

    def _cancel(self, order_id: int) -> None:
        self._child.send({"id": order_id, "order": "cancel"})

    async def _listen(self) -> None:
        """Deliver the worker's packets until it ends, and then fail every order still pending."""
        # This error stands if the task is cancelled, which is what `close` does.
        error = BackendError(f"{self._model_name} was unloaded. Trying again loads it.")
        try:
            with suppress(OSError, ValueError):  # a broken pipe, or a line that is not JSON
                while True:
                    packet = await self._child.receive()
                    if not packet:
                        break
                    self._deliver(packet)
            error = await self._crash_error()
        finally:
            for pending in self._pending.values():
                if not pending.result.done():
                    pending.result.set_exception(error)

    def _deliver(self, packet: Packet) -> None:
        pending = self._pending.get(packet["id"])
        if pending is None or pending.result.done():
            return  # the worker sent it before it saw that the order was cancelled
        if "error" in packet:
            pending.result.set_exception(BackendError(f"{self._model_name}: {packet['error']}"))
        elif "result" in packet:
            pending.result.set_result(packet["result"])
        else:
            try:
                pending.report(_update_in(packet))
            except Exception as error:
                # A caller's faulty callback fails its own order, and must not stop the listener.
                self._cancel(packet["id"])
                pending.result.set_exception(error)

    async def _crash_error(self) -> BackendError:
        cause = await self._child.how_it_ended()
        return BackendError(
            f"The process running {self._model_name} crashed ({cause}). "
            f"Trying again restarts it; if it recurs, free some memory and see {self._child.log}."
        )


def _update_in(packet: Packet) -> Update:
    if "delta" in packet:
        return Delta(*packet["delta"])
    return Activity(*packet["activity"])
