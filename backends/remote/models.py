"""Opens the remote models of one process, with one client and one rate limit for each server."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace

from backends.protocol import Activity, Booking, ChatModel, ModelSpec
from backends.remote.access import check_access
from backends.remote.endpoint import Endpoint
from backends.remote.limit import SharedLimit
from backends.remote.model import RemoteModel, ServerTraffic
from backends.remote.prices import tariff_for
from backends.remote.route import Route
from backends.remote.servers import Server, identify
from backends.remote.wire import Wire


class RemoteModels:
    """Opens a `RemoteModel` for each booking, and keeps what seats of one server can share."""

    def __init__(self, new_limit: Callable[[str], SharedLimit]) -> None:
        self._new_limit = new_limit
        self._wires: dict[tuple[Endpoint, bool], Wire] = {}
        self._servers: dict[tuple[Endpoint, str], Server] = {}
        self._traffic_by_url: dict[str, ServerTraffic] = {}
        # Markets that open at the same time must not each connect to the same server.
        self._connecting = asyncio.Lock()

    async def open(self, bookings: Mapping[int, Booking]) -> dict[int, ChatModel]:
        """Return a model for each booking, under the same index."""
        # Every key is checked before any server is contacted.
        endpoints = {index: check_access(booking.spec) for index, booking in bookings.items()}
        models: dict[int, ChatModel] = {}
        for index, booking in bookings.items():
            booking.report(Activity("loading"))
            async with self._connecting:
                models[index] = await self._open_model(booking.spec, endpoints[index])
        return models

    async def close(self) -> None:
        while self._wires:
            _, wire = self._wires.popitem()
            await wire.close()

    async def _open_model(self, spec: ModelSpec, endpoint: Endpoint) -> RemoteModel:
        route = Route.expected(spec)
        if route.is_third_party:
            server = await self._server_for(endpoint, route.entry.location)
            route = replace(route, server=server)
        wire = await self._wire_for(endpoint, route)
        # The price tables are slow to load, so they are read off the event loop.
        tariff = await asyncio.to_thread(tariff_for, spec)
        if endpoint.url not in self._traffic_by_url:
            self._traffic_by_url[endpoint.url] = ServerTraffic(self._new_limit(endpoint.url))
        return RemoteModel(route, wire, self._traffic_by_url[endpoint.url], tariff)

    async def _server_for(self, endpoint: Endpoint, model: str) -> Server:
        # The model is part of the key, because a server's sampling defaults can differ by model.
        if (endpoint, model) not in self._servers:
            self._servers[endpoint, model] = await identify(endpoint, model)
        return self._servers[endpoint, model]

    async def _wire_for(self, endpoint: Endpoint, route: Route) -> Wire:
        # Ollama is called through its own API, so it needs another wire than the provider's.
        key = (endpoint, route.server.kind == "ollama")
        if key not in self._wires:
            # Each SDK takes a second to import, so that happens here, off the event loop.
            self._wires[key] = await asyncio.to_thread(route.provider.connect, endpoint)
        return self._wires[key]
