"""Whether a model can be used now, in words."""

from collections.abc import Iterable
from typing import NamedTuple

from backends.catalogue import Entry, resolve
from backends.local import build, files
from backends.local.fit import available_ram
from backends.local.found import Found
from backends.protocol import ModelSpec
from backends.remote.access import endpoint_for
from market.seats.base import SeatSettings
from market.seats.kinds.model import ModelSettings
from market.settings.market import MarketSettings


class Readiness(NamedTuple):
    ready: bool
    words: str


def readiness(entry: Entry, spec: ModelSpec | None = None) -> Readiness:
    """Looks only at this machine."""
    if entry.is_local:
        return _local_readiness(entry)
    endpoint = endpoint_for(spec or ModelSpec(model=entry.name))
    if entry.retired:
        return Readiness(False, "rerouted" if entry.answered_by else "retired")
    if endpoint.key_variable and not endpoint.key:
        return Readiness(False, f"needs {endpoint.key_variable}")
    return Readiness(True, "key present" if endpoint.key else "needs no key")


def _local_readiness(entry: Entry) -> Readiness:
    if not build.is_coming():
        return Readiness(
            False, "llama.cpp did not build" if build.has_failed() else "needs the `local` extra"
        )
    on_disk = files.on_disk(entry)
    size = files.bytes_on_disk(entry) if on_disk else (entry.memory_gb or 0) * 1e9
    too_big = ", too big for the free RAM" if size > available_ram() else ""
    if on_disk:
        if not build.is_installed():
            return Readiness(False, "waits for llama.cpp")
        return Readiness(not too_big, f"on disk{too_big}")
    if entry.scheme == "gguf":
        return Readiness(False, "file not found")
    if entry.scheme == "ollama":
        return Readiness(False, "no such GGUF in Ollama")
    return Readiness(False, f"download {files.download_size(entry)}{too_big}")


def found_readiness(model: Found) -> Readiness:
    return Readiness(False, model.obstacle) if model.obstacle else readiness(model.entry)


def seat_readiness(seat: SeatSettings) -> Readiness:
    return (
        readiness(resolve(seat.model), seat)
        if isinstance(seat, ModelSettings)
        else Readiness(True, "ready")
    )


def market_readiness(settings: MarketSettings) -> Readiness:
    """What most stands in the way."""
    obstacles = [words for ready, words in map(seat_readiness, settings.seats) if not ready]
    if not obstacles:
        return Readiness(True, "ready")
    gigabytes = sum(entry.size_gb or 0 for entry in missing_downloads(settings.models))
    others = [words for words in obstacles if not words.startswith("download")]
    download = [f"download {gigabytes:g} GB"] if gigabytes else []
    return Readiness(False, ", ".join(download + others[:1]) or obstacles[0])


def retirements(settings: MarketSettings) -> list[str]:
    return [notice for model in settings.models if (notice := resolve(model).retirement())]


def missing_downloads(models: Iterable[str]) -> list[Entry]:
    return (
        [entry for entry in map(resolve, models) if files.needs_download(entry)]
        if build.is_coming()
        else []
    )


def describe_downloads(entries: Iterable[Entry]) -> str:
    return ", ".join(f"{entry.name} ({files.download_size(entry)})" for entry in entries)
