"""The local models of one process: fetched with consent, checked together, loaded once."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from backends.catalogue import Entry, resolve
from backends.local import build, fit
from backends.local.client import LocalModel, tell_all
from backends.local.download import download
from backends.local.files import check_files, download_size, model_files, needs_download
from backends.protocol import BackendError, Booking, ChatModel, Report


class LocalModels:
    def __init__(self) -> None:
        self._models: dict[Path, LocalModel] = {}

    async def open(self, bookings: Mapping[int, Booking], may_download: Collection[str]) -> dict[int, ChatModel]:
        entries = {key: resolve(booking.spec.model) for key, booking in bookings.items()}
        sharing: dict[Path, list[int]] = defaultdict(list)
        for key, entry in entries.items():
            check_obtainable(entry, may_download)
            sharing[model_files(entry)[0]].append(key)
        for path in self._models.keys() - sharing.keys():
            await self._models.pop(path).close()

        reports: dict[Path, Report] = {}
        plans = {}
        for path, keys in sharing.items():
            entry, group = entries[keys[0]], [bookings[key] for key in keys]
            reports[path] = tell_all(group)
            if needs_download(entry):
                await download(entry, reports[path])
            model = self._models.setdefault(path, LocalModel(entry))
            plans[path] = await model.measure(group, [entries[key] for key in keys])
        if os.environ.get("SPIRITS_MEMORY_CHECK") != "off":
            fit.check_memory([footprint for path, (footprint, _) in plans.items() if not self._models[path].loaded])

        seats: dict[int, ChatModel] = {}
        for path, (footprint, options) in plans.items():
            await self._models[path].load(footprint, reports[path])
            for sequence, key in enumerate(sharing[path]):
                seats[key] = self._models[path].seat(sequence, options[sequence])
        return seats

    async def close(self) -> None:
        while self._models:
            await self._models.popitem()[1].close()


def check_obtainable(entry: Entry, may_download: Collection[str]) -> None:
    if not build.is_installed():
        raise BackendError(build.MISSING)
    if not needs_download(entry):
        check_files(entry)
    elif entry.source not in may_download:
        raise BackendError(
            f"{entry.name} is not on disk ({download_size(entry)}). "
            f"Fetch it with `spirits models pull {entry.name}`, or add --download."
        )
