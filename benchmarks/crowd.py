"""Clients that play a class over WebSockets, as its pages do. They can play ours or oTree's.

Each has one socket and at most one answer under way, and thinks for a moment before it answers.
"""

import asyncio
import json
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from websockets.asyncio.client import ClientConnection, connect

LONGEST_THOUGHT = 1.0
"""A client answers after up to this many seconds, which is far sooner than a person does."""
SECONDS_OF_PATIENCE = 120

GroupAndPeriod = tuple[int, int]


@dataclass
class Client:
    socket: ClientConnection
    forecasts: list[float] = field(default_factory=list)
    """All that it has sent, starting with its forecast of period 1."""


class Crowd:
    """Plays a game, and notes when each answer left and each price arrived."""

    def __init__(self, clients: Sequence[Client]) -> None:
        self.clients = clients
        self._last_answer_at: dict[GroupAndPeriod, float] = defaultdict(float)
        self._last_arrival_at: dict[GroupAndPeriod, float] = defaultdict(float)

    async def play(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for number, client in enumerate(self.clients):
                tasks.create_task(self._play_one(client, random.Random(number)))

    async def watch(self, socket: ClientConnection) -> None:
        """Follow the class as the projector or the host does. Their pages count like any other."""
        prices_seen: dict[int, int] = defaultdict(int)
        view: dict[str, Any] = {}
        while view.get("phase") != "finished":
            view = await _next_view(socket)
            for group in view["groups"]:
                number = group["number"]
                for period in range(prices_seen[number] + 1, len(group["prices"]) + 1):
                    self._last_arrival_at[number, period] = time.perf_counter()
                prices_seen[number] = len(group["prices"])

    @property
    def delays(self) -> list[float]:
        """For each price, the seconds from its last answer until the last page had it."""
        return [self._last_arrival_at[key] - sent for key, sent in self._last_answer_at.items()]

    async def _play_one(self, client: Client, rng: random.Random) -> None:
        answered_period = 0
        while True:
            view = await _next_view(client.socket)
            if view["period"] <= answered_period or view["status"] not in ("asked", "finished"):
                continue
            self._last_arrival_at[view["group"], answered_period] = time.perf_counter()
            if view["status"] == "finished":
                return

            await asyncio.sleep(rng.uniform(0, LONGEST_THOUGHT))
            last_price = (view.get("prices") or [50])[-1]
            forecasts = [round(last_price + rng.uniform(-2, 2), 2) for _ in range(view["due"])]
            client.forecasts += forecasts
            answered_period = view["period"]
            self._last_answer_at[view["group"], answered_period] = time.perf_counter()
            answer = {"type": "answer", "period": answered_period, "forecasts": forecasts}
            await client.socket.send(json.dumps(answer))


async def open_socket(url: str, first_message: dict[str, str]) -> ClientConnection:
    assert url.startswith("ws://127.0.0.1:")
    socket = await connect(url, proxy=None, ping_interval=None, max_size=None)
    await socket.send(json.dumps(first_message))
    return socket


async def _next_view(socket: ClientConnection) -> dict[str, Any]:
    async with asyncio.timeout(SECONDS_OF_PATIENCE):
        message = json.loads(await socket.recv())
    view: dict[str, Any] = message.get("live_method_payload", message)  # oTree wraps its messages
    if not view or "error" in view:
        raise RuntimeError(f"The server refused something: {message}")
    return view
