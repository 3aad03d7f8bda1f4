"""Says whether a model, a seat or a market can be used now, and if not, what it lacks.

It looks only at this machine's files and environment, and never uses the network.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from backends.catalogue import Entry, resolve
from backends.local import build, files, machine
from backends.local.discovery import DiscoveredModel
from backends.model_spec import ModelSpec
from backends.remote.access import endpoint_for
from market.seats.base import SeatSettings
from market.seats.kinds.model import ModelSettings
from market.settings.market import MarketSettings
from market.settings.plan import Plan, load_plan


class Readiness(NamedTuple):
    """Whether something can be used now, with a few words for a column of a list."""

    ready: bool
    words: str
    """Such as "on disk" or "needs OPENAI_API_KEY"."""


READY = Readiness(True, "ready")


def readiness(entry: Entry, spec: ModelSpec | None = None) -> Readiness:
    """Return whether a model can be used. A seat's `spec` may give it another address or key."""
    if entry.is_local:
        return _local_readiness(entry)
    endpoint = endpoint_for(spec or ModelSpec(model=entry.name))
    if entry.retired:
        # A provider may send a retired model's calls on to another model.
        return Readiness(False, "rerouted" if entry.answered_by else "retired")
    if endpoint.key:
        return Readiness(True, "key present")
    if endpoint.key_variable:
        return Readiness(False, f"needs {endpoint.key_variable}")
    return Readiness(True, "needs no key")


def _local_readiness(entry: Entry) -> Readiness:
    """Return whether a local model has llama.cpp, its files and enough free RAM."""
    # llama.cpp is neither installed nor being built.
    if not build.is_installed_or_building():
        if build.has_failed():
            return Readiness(False, "llama.cpp did not build")
        return Readiness(False, "needs the `local` extra")

    if files.on_disk(entry):
        if not build.is_installed():
            return Readiness(False, "waits for llama.cpp")
        if files.bytes_on_disk(entry) > machine.available_memory():
            return Readiness(False, "on disk, too big for the free RAM")
        return Readiness(True, "on disk")

    # These two kinds of model cannot be downloaded.
    if entry.scheme == "gguf":
        return Readiness(False, "file not found")
    if entry.scheme == "ollama":
        return Readiness(False, "no such GGUF in Ollama")

    words = f"download {files.download_size(entry)}"
    if (entry.memory_gb or 0) * 1e9 > machine.available_memory():
        words += ", too big for the free RAM"
    return Readiness(False, words)


def found_readiness(model: DiscoveredModel) -> Readiness:
    """Return whether a model that was found on disk, such as one of Ollama's, can be used."""
    if model.obstacle:
        return Readiness(False, model.obstacle)
    return readiness(model.entry)


def seat_readiness(seat: SeatSettings) -> Readiness:
    """Return whether a seat can play. A seat with no language model always can."""
    if isinstance(seat, ModelSettings):
        return readiness(resolve(seat.model), seat)
    return READY


def market_readiness(settings: MarketSettings) -> Readiness:
    """Return whether all seats can play, or else the total download and one other obstacle."""
    obstacles = []
    for seat in settings.seats:
        ready, words = seat_readiness(seat)
        if not ready:
            obstacles.append(words)
    if not obstacles:
        return READY

    summary = []
    download_gb = sum(entry.size_gb or 0 for entry in missing_downloads(settings.models))
    if download_gb:
        summary.append(f"download {download_gb:g} GB")
    other_obstacles = [words for words in obstacles if not words.startswith("download")]
    if other_obstacles:
        summary.append(other_obstacles[0])
    # The summary is empty if the only obstacles are downloads of unknown size.
    return Readiness(False, ", ".join(summary) or obstacles[0])


def retirements(settings: MarketSettings) -> list[str]:
    """Return the catalogue's notice about each of the market's models that is being retired."""
    notices = []
    for model in settings.models:
        notice = resolve(model).retirement()
        if notice:
            notices.append(notice)
    return notices


def missing_downloads(models: Iterable[str]) -> list[Entry]:
    """Return the catalogue entries of those models that must be downloaded before they can play."""
    # Without llama.cpp no local model can play, so a download would not help.
    if not build.is_installed_or_building():
        return []
    entries = [resolve(model) for model in models]
    return [entry for entry in entries if files.needs_download(entry)]


def describe_downloads(entries: Iterable[Entry]) -> str:
    """Return the models' names, each with the size of its download in brackets."""
    return ", ".join(f"{entry.name} ({files.download_size(entry)})" for entry in entries)


def load_known_plan(market: str | None, overrides: Mapping[str, Any]) -> Plan:
    """Load a plan as `load_plan` does, and raise if it names a model that does not exist."""
    plan = load_plan(market, overrides)
    for model in plan.settings.models:
        resolve(model)
    return plan
