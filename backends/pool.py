"""The `ModelProvider` that sends each model to the local or the remote backend.

It also enforces the user's consent: which models may be downloaded, and where keys may be sent.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

from backends.catalogue import Entry, resolve
from backends.local.models import LocalModels, check_obtainable
from backends.model_spec import ModelSpec
from backends.protocol import Activity, Booking, ChatModel, Sharing
from backends.remote.access import (
    KeyRoute,
    check_access,
    key_route_needing_consent,
    refuse_untrusted_keys,
)
from backends.remote.limit import SharedLimit
from backends.remote.models import RemoteModels


class ModelPool:
    """Opens local and remote models, and owns their processes and connections.

    It holds the local models of one market at a time, or of several similar markets after `share`.
    When the next market is opened, the models that it has in common with the last stay loaded.
    """

    def __init__(
        self,
        may_download: Iterable[str] = (),
        new_limit: Callable[[str], SharedLimit] = lambda url: SharedLimit(),
    ) -> None:
        self._downloadable_sources: set[str] = set()
        self._trusted_routes: set[KeyRoute] = set()
        self._local = LocalModels()
        self._remote = RemoteModels(new_limit)
        self.allow_download(may_download)

    def with_same_consent(self) -> "ModelPool":
        """Return a pool that loads models of its own. Consent given to either holds for both.

        Opening a model in this pool would unload those of the market that is using it.
        """
        pool = ModelPool()
        pool._downloadable_sources = self._downloadable_sources
        pool._trusted_routes = self._trusted_routes
        return pool

    def allow_download(self, names: Iterable[str]) -> None:
        self._downloadable_sources |= {resolve(name).source for name in names}

    def may_download(self, entry: Entry) -> bool:
        return entry.source in self._downloadable_sources

    def trust(self, specs: Iterable[ModelSpec]) -> None:
        """Allow these seats' keys to be sent to their hosts.

        The consent is for a variable and a host, so it covers any other seat with the same pair.
        """
        for spec in specs:
            route = key_route_needing_consent(spec)
            if route is not None:
                self._trusted_routes.add(route)

    def untrusted(self, specs: Iterable[ModelSpec]) -> list[ModelSpec]:
        """Return the distinct seats whose keys need a consent that has not been given."""
        untrusted_specs = []
        for spec in dict.fromkeys(specs):
            route = key_route_needing_consent(spec)
            if route is not None and route not in self._trusted_routes:
                untrusted_specs.append(spec)
        return untrusted_specs

    def check(self, specs: Iterable[ModelSpec]) -> None:
        """Raise what `open` would for a missing key, file or consent, without loading anything."""
        remote_specs = []
        for spec in specs:
            entry = resolve(spec.model)
            if entry.is_local:
                check_obtainable(entry, self._downloadable_sources)
            else:
                check_access(spec)
                remote_specs.append(spec)
        refuse_untrusted_keys(self.untrusted(remote_specs))

    async def share(self, markets: Sequence[Sequence[Booking]], sharing: Sharing) -> int:
        """Prepare the local models that these markets have in common, to serve several at once.

        Returns how many markets can play at once. If that is more than 1, each market must then be
        opened with a `lane` below that number.
        """
        self.check(booking.spec for booking in markets[0])
        local_markets = [_local_bookings(bookings) for bookings in markets]
        return await self._local.share(local_markets, self._downloadable_sources, sharing)

    async def open(self, bookings: Sequence[Booking], lane: int | None = None) -> list[ChatModel]:
        """Return a ready model for each booking, in the same order."""
        local = _local_bookings(bookings)
        remote = {index: booking for index, booking in enumerate(bookings) if index not in local}

        # Remote models come first, so that a missing key is reported before a long download.
        self.check(booking.spec for booking in remote.values())
        models = await self._remote.open(remote)
        models |= await self._local.open(local, self._downloadable_sources, lane)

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


def _local_bookings(bookings: Sequence[Booking]) -> dict[int, Booking]:
    """Return the bookings of local models, keyed by their position in `bookings`."""
    local = {}
    for index, booking in enumerate(bookings):
        if resolve(booking.spec.model).is_local:
            local[index] = booking
    return local
