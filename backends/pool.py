"""The `ModelProvider` that routes each model to its backend, within what the user agreed to."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

from backends.catalogue import Entry, resolve
from backends.local.models import LocalModels, check_obtainable
from backends.protocol import Activity, Booking, ChatModel, ModelSpec, Sharing
from backends.remote.access import KeyRoute, check_access, refuse_routes, route_to_agree
from backends.remote.limit import SharedLimit
from backends.remote.models import RemoteModels


class ModelPool:
    """Holds the local models of one market at a time, or after `share` of several alike.

    Opening the next keeps loaded those that it has in common.
    """

    def __init__(
        self,
        may_download: Iterable[str] = (),
        new_limit: Callable[[str], SharedLimit] = lambda url: SharedLimit(),
    ) -> None:
        self._may_download: set[str] = set()
        self._trusted: set[KeyRoute] = set()
        self._local = LocalModels()
        self._remote = RemoteModels(new_limit)
        self.allow_download(may_download)

    def allow_download(self, names: Iterable[str]) -> None:
        self._may_download |= {resolve(name).source for name in names}

    def may_download(self, entry: Entry) -> bool:
        return entry.source in self._may_download

    def trust(self, specs: Iterable[ModelSpec]) -> None:
        """Let the variables that these seats name go to their hosts, for any seat."""
        self._trusted.update(filter(None, map(route_to_agree, specs)))

    def untrusted(self, specs: Iterable[ModelSpec]) -> list[ModelSpec]:
        """The seats whose keys it would refuse to send."""
        allowed = {None, *self._trusted}
        return [spec for spec in dict.fromkeys(specs) if route_to_agree(spec) not in allowed]

    def check(self, specs: Iterable[ModelSpec]) -> None:
        """Raise what `open` would for a missing key, file or consent, without loading anything."""
        remote = []
        for spec in specs:
            if (entry := resolve(spec.model)).is_local:
                check_obtainable(entry, self._may_download)
            else:
                check_access(spec)
                remote.append(spec)
        refuse_routes(self.untrusted(remote))

    async def share(self, markets: Sequence[Sequence[Booking]], sharing: Sharing) -> int:
        """Ready the local models, which these markets have in common, for many markets at once.

        Returns how many. If more than 1, each is opened in a `lane` below that number.
        """
        self.check(booking.spec for booking in markets[0])
        return await self._local.share(list(map(_local, markets)), self._may_download, sharing)

    async def open(self, bookings: Sequence[Booking], lane: int | None = None) -> list[ChatModel]:
        local = _local(bookings)
        remote = {index: booking for index, booking in enumerate(bookings) if index not in local}
        # First, so that a missing key costs no download.
        self.check(booking.spec for booking in remote.values())
        models = await self._remote.open(remote)
        models |= await self._local.open(local, self._may_download, lane)
        for booking in bookings:
            booking.report(Activity("ready"))
        return [models[index] for index in range(len(bookings))]

    async def close(self) -> None:
        await self._local.close()
        await self._remote.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _local(bookings: Sequence[Booking]) -> dict[int, Booking]:
    return {
        index: booking
        for index, booking in enumerate(bookings)
        if resolve(booking.spec.model).is_local
    }
