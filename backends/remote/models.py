"""The remote models of one process, with one client and one rate limit for each server."""

import asyncio
from collections.abc import Callable, Mapping

from backends.catalogue import resolve
from backends.protocol import Activity, Booking, ChatModel, ModelSpec
from backends.remote.access import check_access, profile_for
from backends.remote.endpoint import Endpoint
from backends.remote.limit import SharedLimit
from backends.remote.model import RemoteModel, Traffic
from backends.remote.prices import tariff_for
from backends.remote.provider import PROVIDERS
from backends.remote.servers import Server, identify
from backends.remote.wire import Wire


def _connect(endpoint: Endpoint, ollama: bool) -> Wire:
    """Each SDK takes a second to import, so it is imported when needed, and off the event loop."""
    if ollama:
        from backends.remote.ollama_wire import OllamaWire

        return OllamaWire(endpoint)
    return PROVIDERS[endpoint.scheme].connect(endpoint)


class RemoteModels:
    def __init__(self, new_limit: Callable[[str], SharedLimit]) -> None:
        self._new_limit = new_limit
        self._wires: dict[tuple[Endpoint, bool], Wire] = {}
        self._servers: dict[tuple[Endpoint, str], Server] = {}
        self._traffic: dict[str, Traffic] = {}
        self._connecting = asyncio.Lock()

    async def open(self, bookings: Mapping[int, Booking]) -> dict[int, ChatModel]:
        endpoints = {key: check_access(booking.spec) for key, booking in bookings.items()}
        models: dict[int, ChatModel] = {}
        for key, booking in bookings.items():
            booking.report(Activity("loading"))
            async with self._connecting:
                models[key] = await self._open(booking.spec, endpoints[key])
        return models

    async def _open(self, spec: ModelSpec, endpoint: Endpoint) -> RemoteModel:
        entry = resolve(spec.model)
        if (endpoint, entry.location) not in self._servers:
            compatible = profile_for(entry.location, endpoint).compatible
            self._servers[endpoint, entry.location] = (
                await identify(endpoint, entry.location) if compatible else Server()
            )
        server = self._servers[endpoint, entry.location]
        route = endpoint, server.kind == "ollama"
        if route not in self._wires:
            self._wires[route] = await asyncio.to_thread(_connect, *route)
        tariff = await asyncio.to_thread(tariff_for, spec)
        traffic = self._traffic.setdefault(endpoint.url, Traffic(self._new_limit(endpoint.url)))
        return RemoteModel(spec, entry, endpoint, server, self._wires[route], traffic, tariff)

    async def close(self) -> None:
        while self._wires:
            await self._wires.popitem()[1].close()
