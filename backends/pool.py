"""The `ModelProvider` that routes each model name to its backend."""

from collections.abc import Iterable, Sequence
from typing import Self

from backends.catalogue import Entry, resolve
from backends.local.models import LocalModels
from backends.protocol import Activity, Booking, ChatModel


class ModelPool:
    """Holds the models of one market at a time. Opening the next keeps loaded those that it shares."""

    def __init__(self, may_download: Iterable[str] = ()) -> None:
        self._may_download: set[str] = set()
        self._local = LocalModels()
        self.allow_download(may_download)

    def allow_download(self, names: Iterable[str]) -> None:
        self._may_download |= {resolve(name).source for name in names}

    def may_download(self, entry: Entry) -> bool:
        return entry.source in self._may_download

    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
        models = await self._local.open(dict(enumerate(bookings)), self._may_download)
        for booking in bookings:
            booking.report(Activity("ready"))
        return [models[index] for index in range(len(bookings))]

    async def close(self) -> None:
        await self._local.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
