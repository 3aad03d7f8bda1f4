"""Opens the local models of a market: downloads them, checks that they fit, and loads each once."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from backends.catalogue import Entry, resolve
from backends.local import build, fit, offers, sequences
from backends.local.client import LocalModel, report_to_all
from backends.local.download import download
from backends.local.files import check_files, download_size, model_files, needs_download
from backends.local.options import Options
from backends.local.seats import LowMemoryQueue, LowMemorySeat, batched_seats
from backends.protocol import BackendError, Booking, ChatModel, Report, Sharing

Bookings = Mapping[int, Booking]
"""The bookings of one market's local seats, by the seat's index."""
WorkerKey = tuple[Path, fit.CacheStorage]
"""Seats share a worker if they have the same model file and the same KV cache settings."""


class ModelUse(NamedTuple):
    """How one market uses one model."""

    model: LocalModel
    footprint: fit.Footprint
    bookings: Bookings
    seat_options: dict[int, Options]

    @property
    def report(self) -> Report:
        """A `Report` that reaches all the seats on this model."""
        return report_to_all(list(self.bookings.values()))


class LocalModels:
    """The local models of this process. A model stays loaded until a market does without it."""

    def __init__(self) -> None:
        self._models: dict[WorkerKey, LocalModel] = {}

    async def open(
        self, bookings: Bookings, may_download: Collection[str], lane: int | None = None
    ) -> dict[int, ChatModel]:
        """Load what a market needs, and return a `ChatModel` for each of its seats.

        `may_download` has the sources that the user agreed to download. With a `lane`, nothing is
        loaded: the market takes that place among those that `share` has made room for.
        """
        uses = await self._measure(bookings, may_download)
        if lane is not None or not uses:
            return _make_batched_seats(uses, lane or 0)

        low_memory = _wants_low_memory(bookings)
        wanted_footprints = [use.footprint for use in uses]
        room = self._room(wanted_footprints)
        footprints = sequences.limit_sequences_to_fit(wanted_footprints, room)
        if fit.bytes_needed(footprints, low_memory) > room.whole:
            estimate = partial(_bytes_after_changes, uses, room)
            raise await offers.no_room_error(footprints, low_memory, room.whole, estimate)

        if low_memory:
            return await _make_low_memory_seats(uses)
        for use, footprint in zip(uses, footprints, strict=True):
            await use.model.load(footprint, use.report)
        return _make_batched_seats(uses, lane=0)

    async def share(
        self, markets: Sequence[Bookings], may_download: Collection[str], sharing: Sharing
    ) -> int:
        """Load the models of a study for several markets at once, and return how many.

        All the markets must use the same models. If the result is 1, no cache was set up, and each
        market is to be opened alone.
        """
        if sharing.most == 1 or any(_wants_low_memory(bookings) for bookings in markets):
            return 1

        # Size each model for the most demanding market, since any market may get any lane.
        uses = await self._measure(markets[0], may_download)
        footprints_by_model = {use.model: [use.footprint] for use in uses}
        for bookings in markets[1:]:
            with suppress(BackendError):  # it is raised again when that market is opened
                for use in await self._measure(bookings, may_download):
                    footprints_by_model[use.model].append(use.footprint)
        footprints = [sequences.covering_all(footprints_by_model[use.model]) for use in uses]

        # Start from what memory holds. Each model may lower that, for speed or for exactness.
        market_count = sequences.markets_that_fit(footprints, self._room(footprints), sharing.most)
        for use, footprint in zip(uses, footprints, strict=True):
            if market_count > 1:
                proposal = footprint.for_markets(market_count)
                market_count = await use.model.markets_at_once(proposal, sharing, use.report)

        if market_count > 1:
            for use, footprint in zip(uses, footprints, strict=True):
                await use.model.load(footprint.for_markets(market_count), use.report)
        return market_count

    async def close(self) -> None:
        """End every worker."""
        while self._models:
            _, model = self._models.popitem()
            await model.close()

    async def _measure(self, bookings: Bookings, may_download: Collection[str]) -> list[ModelUse]:
        """Return how the market uses each of its models, downloading those that are missing.

        Models that the market does not use are unloaded first.
        """
        groups = _group_by_worker(bookings, may_download)
        low_memory = _wants_low_memory(bookings)
        keys_to_close = [key for key in self._models if low_memory or key not in groups]
        models_to_close = [self._models.pop(key) for key in keys_to_close]
        for model in models_to_close:
            await model.close()

        uses = []
        for key, group in groups.items():
            group_bookings = list(group.values())
            report = report_to_all(group_bookings)
            entry = resolve(group_bookings[0].spec.model)
            if needs_download(entry):
                await download(entry, report)
            await build.wait_until_built(report)

            model = self._models.setdefault(key, LocalModel(entry))
            footprint, options = await model.measure(group_bookings)
            seat_options = dict(zip(group, options, strict=True))
            uses.append(ModelUse(model, footprint, group, seat_options))
            if low_memory:
                await model.close()  # even a worker without weights takes memory
        return uses

    def _room(self, footprints: Sequence[fit.Footprint]) -> fit.MemoryLimits:
        loaded = [model.footprint for model in self._models.values() if model.loaded]
        return fit.MemoryLimits.now(footprints, loaded)


def check_obtainable(entry: Entry, may_download: Collection[str]) -> None:
    """Raise `BackendError` if llama.cpp is missing, or the model is and may not be downloaded."""
    if not build.is_installed_or_building():
        raise BackendError(build.failure())
    if not needs_download(entry):
        check_files(entry)
    elif entry.source not in may_download:
        raise BackendError(
            f"{entry.name} is not on disk ({download_size(entry)}). "
            f"Fetch it with `spirits models pull {entry.name}`, or add --download."
        )


def _group_by_worker(
    bookings: Bookings, may_download: Collection[str]
) -> dict[WorkerKey, dict[int, Booking]]:
    """Group the bookings by the worker that will serve them. Raises if a model cannot be had."""
    groups: dict[WorkerKey, dict[int, Booking]] = defaultdict(dict)
    for seat, booking in bookings.items():
        entry = resolve(booking.spec.model)
        check_obtainable(entry, may_download)
        key = (model_files(entry)[0], fit.CacheStorage.of(booking.spec))
        groups[key][seat] = booking
    return groups


def _wants_low_memory(bookings: Bookings) -> bool:
    """Return whether the market is in low-memory mode, which any one seat can turn on for all."""
    return any(booking.spec.low_memory for booking in bookings.values())


async def _bytes_after_changes(
    uses: list[ModelUse], room: fit.MemoryLimits, changes: offers.Changes
) -> float:
    """Return the memory that the market would need with these settings, or infinity if invalid."""
    footprints = []
    low_memory = False
    for use in uses:
        try:
            changed_bookings = {}
            for seat, booking in use.bookings.items():
                changed_bookings[seat] = _with_changes(booking, changes)
            footprint, _ = await use.model.measure(list(changed_bookings.values()))
        except (KeyError, BackendError):
            return math.inf
        footprints.append(footprint)
        low_memory |= _wants_low_memory(changed_bookings)
    return fit.bytes_needed(sequences.limit_sequences_to_fit(footprints, room), low_memory)


def _with_changes(booking: Booking, changes: offers.Changes) -> Booking:
    """Return the booking with these settings. Raises `KeyError` for a layout it cannot have."""
    spec_changes = dict(changes)
    # The layout is not a setting of the model. It changes the prompts, which the caller provides.
    layout = spec_changes.pop("layout", None)
    if layout:
        booking = booking.in_other_layouts()[str(layout)]
    return replace(booking, spec=booking.spec.model_copy(update=spec_changes))


def _make_batched_seats(uses: list[ModelUse], lane: int) -> dict[int, ChatModel]:
    seats: dict[int, ChatModel] = {}
    for use in uses:
        model_seats = batched_seats(use.model, list(use.seat_options.values()), lane)
        seats.update(zip(use.seat_options, model_seats, strict=True))
    return seats


async def _make_low_memory_seats(uses: list[ModelUse]) -> dict[int, ChatModel]:
    """Return seats that take turns in memory.

    Each model is loaded once now, so that a failure comes before any seat is asked.
    """
    seats: dict[int, ChatModel] = {}
    queue = LowMemoryQueue()
    for use in uses:
        async with queue.turn_for(use.model):
            await use.model.load(use.footprint.for_low_memory(), use.report)
        for seat, options in use.seat_options.items():
            seats[seat] = LowMemorySeat(use.model, options, queue)
    return seats
