"""The local models of one process: fetched with consent, checked together, loaded once."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from backends.catalogue import Entry, resolve
from backends.local import build, fit
from backends.local.client import LocalModel, tell_all
from backends.local.download import download
from backends.local.files import check_files, download_size, model_files, needs_download
from backends.local.options import Options
from backends.local.seats import BatchedSeat, SeatInTurn, Turns
from backends.protocol import BackendError, Booking, ChatModel, Report


class Need(NamedTuple):
    """What a market needs of one model."""

    model: LocalModel
    footprint: fit.Footprint
    seats: dict[int, Options]
    report: Report


class LocalModels:
    def __init__(self) -> None:
        self._models: dict[Path, LocalModel] = {}

    async def open(
        self, bookings: Mapping[int, Booking], may_download: Collection[str]
    ) -> dict[int, ChatModel]:
        entries = {key: resolve(booking.spec.model) for key, booking in bookings.items()}
        sharing: dict[Path, list[int]] = defaultdict(list)
        for key, entry in entries.items():
            check_obtainable(entry, may_download)
            sharing[model_files(entry)[0]].append(key)
        in_turn = any(booking.spec.low_memory for booking in bookings.values())
        unwanted = [
            self._models.pop(path) for path in list(self._models) if in_turn or path not in sharing
        ]
        for model in unwanted:
            await model.close()

        needs = []
        for path, keys in sharing.items():
            entry = entries[keys[0]]
            group = [bookings[key] for key in keys]
            if needs_download(entry):
                await download(entry, tell_all(group))
            await build.wait_until_built(tell_all(group))
            model = self._models.setdefault(path, LocalModel(entry))
            footprint, options = await model.measure(group, [entries[key] for key in keys])
            needs.append(
                Need(model, footprint, dict(zip(keys, options, strict=True)), tell_all(group))
            )
            if in_turn:
                await model.close()
        if os.environ.get("SPIRITS_MEMORY_CHECK") != "off":
            fit.check_memory([need.footprint for need in needs if not need.model.loaded], in_turn)
        return await (_seat_in_turn(needs) if in_turn else _seat_batched(needs))

    async def close(self) -> None:
        while self._models:
            await self._models.popitem()[1].close()


async def _seat_batched(needs: list[Need]) -> dict[int, ChatModel]:
    seats: dict[int, ChatModel] = {}
    for model, footprint, own, report in needs:
        await model.load(footprint, report)
        seats |= {
            key: BatchedSeat(model, options, sequence)
            for sequence, (key, options) in enumerate(own.items())
        }
    return seats


async def _seat_in_turn(needs: list[Need]) -> dict[int, ChatModel]:
    """Each model is loaded once now, so that a failure comes before any seat is asked."""
    seats = dict[int, ChatModel]()
    turns = Turns()
    for model, footprint, own, report in needs:
        async with turns.take(model):
            await model.load(footprint.in_turn, report)
        seats |= {key: SeatInTurn(model, options, turns) for key, options in own.items()}
    return seats


def check_obtainable(entry: Entry, may_download: Collection[str]) -> None:
    if not build.is_coming():
        raise BackendError(build.failure())
    if not needs_download(entry):
        check_files(entry)
    elif entry.source not in may_download:
        raise BackendError(
            f"{entry.name} is not on disk ({download_size(entry)}). "
            f"Fetch it with `spirits models pull {entry.name}`, or add --download."
        )
