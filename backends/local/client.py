"""Represents one local model in the main process, and starts and directs its worker."""

import asyncio
from collections.abc import Sequence
from typing import Any

from backends.catalogue import Entry, resolve
from backends.local import fit
from backends.local.child import Child, Packet
from backends.local.connection import Connection
from backends.local.files import check_files, model_files, replacement_advice
from backends.local.fit import CacheStorage, Footprint, ModelFacts
from backends.local.options import Options
from backends.local.tokens import common_prefix_length
from backends.protocol import (
    Activity,
    BackendError,
    Booking,
    Completion,
    Identity,
    Message,
    Report,
    Request,
    Sharing,
    Update,
)


def report_to_all(bookings: Sequence[Booking]) -> Report:
    """Return a `Report` that passes each update on to all these bookings."""

    def report(update: Update) -> None:
        for booking in bookings:
            booking.report(update)

    return report


def _prompt_arguments(messages: Sequence[Message], options: Options) -> Packet:
    """Return the arguments of an order from which the worker makes a prompt's tokens."""
    return {
        "messages": [message.model_dump() for message in messages],
        "options": options.model_dump(),
    }


class LocalModel:
    """One GGUF and its worker process, shared by all the seats that name it.

    Call `measure`, then `load`, then `complete` as often as needed. If the worker has crashed or
    was closed, the next `complete` starts it again.
    """

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self._connection: Connection | None = None
        self._facts: ModelFacts | None = None
        self._footprint: Footprint | None = None
        self._has_cache = False
        self._runtime: Identity = {}
        """How the worker last loaded the model: the device, the threads, the kind of cache."""
        self._reload_lock = asyncio.Lock()
        self._connect_lock = asyncio.Lock()

    @property
    def loaded(self) -> bool:
        """Whether a live worker holds the weights and a KV cache."""
        return bool(self._has_cache and self._connection and self._connection.alive)

    @property
    def footprint(self) -> Footprint:
        """The footprint that the model was last loaded for."""
        assert self._footprint
        return self._footprint

    async def measure(self, bookings: Sequence[Booking]) -> tuple[Footprint, list[Options]]:
        """Return the memory footprint of one market with these bookings, and each one's options.

        The weights are not loaded. Raises `BackendError` if a prompt cannot fit the context.
        """
        report = report_to_all(bookings)
        connection, facts = await self._connect(report)
        storage = CacheStorage.of(bookings[0].spec)
        if storage.cache_type != "f16" and not facts.sizes.can_quantise:
            raise BackendError(
                f"llama.cpp cannot quantise {self.entry.name}'s cache. Set cache_type to f16."
            )

        seat_options = []
        prompts: list[list[int]] = []
        context = 0
        for booking in bookings:
            options = Options.resolve(booking.spec, resolve(booking.spec.model), facts.traits)
            arguments = _prompt_arguments(booking.longest, options)
            prompt = await connection.order("tokenize", report, **arguments)
            seat_context = fit.context_for(
                self.entry.name, facts, options, len(prompt), booking.quoted_replies
            )
            seat_context = min(seat_context + booking.spare_tokens, facts.trained_context)
            context = max(context, seat_context)
            seat_options.append(options)
            prompts.append(prompt)

        footprint = Footprint(
            name=self.entry.name,
            facts=facts,
            storage=storage,
            seats=(len(bookings),),
            sequences=len(bookings),
            context=context,
            common=min(common_prefix_length(prompts[0], prompt) for prompt in prompts),
        )
        return footprint, seat_options

    async def markets_at_once(self, footprint: Footprint, sharing: Sharing, report: Report) -> int:
        """Return how many of the footprint's markets the model should serve at once.

        This loads the weights, since the worker has to time them and test their kernels.
        """
        markets = await self._order_with_weights(
            "count-markets", footprint, report, sharing=sharing
        )
        return int(markets)

    async def load(self, footprint: Footprint, report: Report) -> None:
        """Have the worker load the weights, and allocate a KV cache for the footprint."""
        self._runtime = await self._order_with_weights("load", footprint, report)
        self._footprint = footprint
        self._has_cache = True

    def identity(self, options: Options, seat_count: int) -> Identity:
        """Return what the run file records about a seat, one of `seat_count` on this model."""
        assert self._facts
        identity: Identity = {
            "backend": "llama.cpp",
            "source": self.entry.source,
            "sha256": ",".join(self._facts.sha256),
            "quantisation": self._facts.quantisation,
            "build": self._facts.build,
        }
        identity |= self._runtime
        if identity["cache"] == "shared":
            # The text is the same as if the market ran alone with a sequence for each seat. So the
            # record says that too, however many sequences there really are.
            identity["sequences"] = seat_count
        return identity | options.model_dump()

    def read_ahead(self, sequence: int, options: Options, messages: Sequence[Message]) -> None:
        """Have the worker prefill a prompt in its idle time. This never loads the model."""
        if self._connection and self.loaded:
            arguments = _prompt_arguments(messages, options)
            self._connection.notify("read-ahead", sequence=sequence, **arguments)

    async def complete(
        self, sequence: int, options: Options, request: Request, report: Report
    ) -> Completion:
        """Generate a reply in the given sequence, which must have no other request under way."""
        # All the seats find the worker gone at once, and only the first must restart it.
        async with self._reload_lock:
            assert self._connection and self._footprint
            if not self.loaded:
                try:
                    await self.load(self._footprint, report)
                except BaseException:
                    await self.close()
                    raise
        report(Activity("queued"))
        result = await self._connection.order(
            "complete",
            report,
            sequence=sequence,
            options=options.model_dump(),
            request=request.model_dump(),
        )
        return Completion.model_validate(result)

    async def close(self) -> None:
        """End the worker, which frees the model's memory."""
        self._has_cache = False
        if self._connection:
            await self._connection.close()

    async def _order_with_weights(
        self, order: str, footprint: Footprint, report: Report, **arguments: object
    ) -> Any:
        """Send one of the orders that load the weights, and return its result."""
        connection, _ = await self._connect(report)
        # A model that loads again must have as many layers on the GPU as before, or its text would
        # change in mid-run. The first time this is `None`, and the worker decides.
        gpu_layers = self._runtime.get("gpu_layers")
        return await connection.order(
            order, report, footprint=footprint.model_dump(), gpu_layers=gpu_layers, **arguments
        )

    async def _connect(self, report: Report) -> tuple[Connection, ModelFacts]:
        """Return the live worker's connection and facts, starting a worker if there is none."""
        async with self._connect_lock:
            if self._connection and self._connection.alive and self._facts:
                return self._connection, self._facts
            return await self._start_worker(report)

    async def _start_worker(self, report: Report) -> tuple[Connection, ModelFacts]:
        await self.close()
        paths = [str(path) for path in check_files(self.entry)]
        report(Activity("loading"))
        log_name = model_files(self.entry)[0].stem
        child = await Child.start("backends.local.worker", log_name)
        self._connection = Connection(self.entry.name, child)
        inspection = await self._connection.order(
            "inspect", report, paths=paths, advice=replacement_advice(self.entry)
        )
        facts = ModelFacts.model_validate(inspection)
        if self._facts and facts.sha256 != self._facts.sha256:
            raise BackendError(
                f"{paths[0]} changed during the run. Put the old file back, or quit and resume."
            )
        self._facts = facts
        return self._connection, facts
