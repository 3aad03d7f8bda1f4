"""The remote models of one process, with one client and one rate limit for each server."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace

from backends.protocol import Activity, Booking, ChatModel, ModelSpec
from backends.remote.access import check_access
from backends.remote.endpoint import Endpoint
from backends.remote.limit import SharedLimit
from backends.remote.model import RemoteModel, Traffic
from backends.remote.prices import tariff_for
from backends.remote.route import Route
from backends.remote.servers import Server, identify
from backends.remote.wire import Wire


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
        route = Route.expected(spec)
        model = route.entry.location
        if route.is_imitation:
            if (endpoint, model) not in self._servers:
                self._servers[endpoint, model] = await identify(endpoint, model)
            route = replace(route, server=self._servers[endpoint, model])
        wire_key = endpoint, route.server.kind == "ollama"
        if wire_key not in self._wires:
            # Each SDK takes a second to import, so that happens here, off the event loop.
            self._wires[wire_key] = await asyncio.to_thread(route.provider.connect, endpoint)
        tariff = await asyncio.to_thread(tariff_for, spec)
        traffic = self._traffic.setdefault(endpoint.url, Traffic(self._new_limit(endpoint.url)))
        return RemoteModel(route, self._wires[wire_key], traffic, tariff)

    async def close(self) -> None:
        while self._wires:
            await self._wires.popitem()[1].close()
