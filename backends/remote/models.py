"""The remote models of one process, with one client and one rate limit for each server."""

import asyncio
from collections.abc import Callable, Collection, Mapping

from backends.catalogue import resolve
from backends.protocol import Activity, BackendError, Booking, ChatModel, ModelSpec
from backends.remote.endpoint import Endpoint, endpoint_for
from backends.remote.limit import SharedLimit
from backends.remote.model import RemoteModel
from backends.remote.prices import tariff_for
from backends.remote.wire import Wire


def _connect(endpoint: Endpoint) -> Wire:
    """Each SDK takes a second to import, so it is imported when needed, and off the event loop."""
    if endpoint.scheme == "gemini":
        from backends.remote.gemini_wire import GeminiWire

        return GeminiWire(endpoint)
    from backends.remote.openai_wire import OpenAIWire

    return OpenAIWire(endpoint)


def check_access(spec: ModelSpec, trusted: Collection[str]) -> Endpoint:
    endpoint = endpoint_for(spec, resolve(spec.model))
    endpoint.check_key()
    if endpoint.needs_trust and endpoint.url not in trusted:
        raise BackendError(
            f"This run would send the key in {endpoint.key_variable} to {endpoint.url}. "
            f"If that is what you want, add --trust {endpoint.url}"
        )
    return endpoint


class RemoteModels:
    def __init__(self, new_limit: Callable[[str], SharedLimit]) -> None:
        self._new_limit = new_limit
        self._wires: dict[Endpoint, Wire] = {}
        self._limits: dict[str, SharedLimit] = {}
        self._connecting = asyncio.Lock()

    async def open(self, bookings: Mapping[int, Booking], trusted: Collection[str]) -> dict[int, ChatModel]:
        endpoints = {key: check_access(booking.spec, trusted) for key, booking in bookings.items()}
        models: dict[int, ChatModel] = {}
        for key, booking in bookings.items():
            spec, endpoint = booking.spec, endpoints[key]
            booking.report(Activity("loading"))
            async with self._connecting:
                if endpoint not in self._wires:
                    self._wires[endpoint] = await asyncio.to_thread(_connect, endpoint)
                tariff = await asyncio.to_thread(tariff_for, spec)
            wire, limit = self._wires[endpoint], self._limits.setdefault(endpoint.url, self._new_limit(endpoint.url))
            models[key] = RemoteModel(spec, resolve(spec.model), endpoint, wire, limit, tariff)
        return models

    async def close(self) -> None:
        while self._wires:
            await self._wires.popitem()[1].close()
