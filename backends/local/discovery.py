"""Discovers the GGUFs on this machine that the catalogue does not name.

It looks in the folders of Ollama, Hugging Face and LM Studio, and in our own models folder.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from backends.catalogue import Entry, entries
from backends.home import models_dir
from backends.local.files import model_files, split_part_names
from backends.local.header import read_header
from backends.local.stores import hugging_face, lm_studio, ollama
from backends.protocol import BackendError

MAX_SEARCH_DEPTH = 4
"""This reaches OWNER/REPO/QUANTISATION/FILE. It also ends the search in a circle of links."""
UNPRINTABLE_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
"""Matches control characters, and the surrogates that stand for bytes that are not UTF-8."""


class DiscoveredModel(NamedTuple):
    """A model that was discovered on disk."""

    entry: Entry
    obstacle: str | None
    """A few words on why it cannot take a seat, or `None` if no reason is known."""


def discover_models() -> list[DiscoveredModel]:
    """Return the chat models on this machine that are not in the catalogue.

    Each file is listed once, except that Ollama's are listed under every name that they have there.
    """
    catalogue = entries()
    seen_names = set(catalogue)
    seen_paths: set[Path] = set()
    for entry in catalogue.values():
        if entry.is_local:
            seen_names.add(entry.source)
        seen_paths.update(path.resolve() for path in _existing_files(entry))

    models = []
    for name, place in _candidates():
        if name in seen_names or name.lower() in catalogue:
            continue
        seen_names.add(name)

        entry = Entry(name=name, source=name)
        paths = _existing_files(entry)
        if not paths:
            continue
        real_path = paths[0].resolve()
        if real_path in seen_paths and entry.scheme != "ollama":
            continue
        seen_paths.add(real_path)

        model = _examine(entry, paths, place)
        if model:
            models.append(model)
    return models


def _candidates() -> Iterator[tuple[str, str]]:
    """Yield the source name of each possible model, and a few words on where it is."""
    for name in ollama.manifests():
        yield f"ollama:{name}", "Ollama's folder"
    for repo in hugging_face.repos():
        for snapshot in hugging_face.snapshots(repo):
            for path in _ggufs_in(snapshot):
                yield _source_in_hub_cache(repo, snapshot, path), "Hugging Face's cache"
    for folder in lm_studio.folders():
        for path in _ggufs_in(folder):
            yield _source_by_path(path), "LM Studio's folder"
    for path in _ggufs_in(models_dir()):
        yield _source_by_path(path), "the models folder"


def _ggufs_in(folder: Path, depth: int = MAX_SEARCH_DEPTH) -> Iterator[Path]:
    """Yield the GGUFs in and below a folder. Of a split model, only the first part is given."""
    with suppress(OSError, ValueError):  # it is unreadable, or is not a folder at all
        for path in sorted(folder.iterdir()):
            if path.name.startswith("."):
                continue
            if path.suffix.lower() == ".gguf" and path.name == split_part_names(path.name)[0]:
                yield path
            if depth > 1:
                yield from _ggufs_in(path, depth - 1)


def _source_in_hub_cache(repo: str, snapshot: Path, path: Path) -> str:
    """Return `hf:OWNER/REPO/FILE.gguf` if the file can be named so, and else a `gguf:` source."""
    if repo.count("/") == 1 and path.suffix == ".gguf":
        return f"hf:{repo}/{path.relative_to(snapshot)}"
    return _source_by_path(path)


def _source_by_path(path: Path) -> str:
    if path.is_relative_to(Path.home()):
        return f"gguf:~/{path.relative_to(Path.home())}"
    return f"gguf:{path}"


def _existing_files(entry: Entry) -> list[Path]:
    """Return the files of a local model if all of them exist, and else an empty list."""
    if not entry.is_local:
        return []
    with suppress(BackendError, OSError):
        paths = model_files(entry)
        if all(path.is_file() for path in paths):
            return paths
    return []


def _examine(entry: Entry, paths: list[Path], place: str) -> DiscoveredModel | None:
    """Describe a model from its headers. Returns `None` unless it is a whole text model."""
    headers = [read_header(path) for path in paths]
    header = headers[0]  # only the first part has the metadata
    if header is None or None in headers or not header.writes_text:
        return None

    printable_name = UNPRINTABLE_CHARACTER.sub("?", entry.name)
    obstacle = None
    if header.needs_ollama_engine:
        obstacle = "needs Ollama's server"
    elif not header.has_template:
        obstacle = "has no chat template"
    elif printable_name != entry.name:
        obstacle = "needs a plainer name"

    size_gb = sum(path.stat().st_size for path in paths) / 1e9
    about = f"{header.architecture}, {size_gb:.2f} GB, in {place}"
    return DiscoveredModel(Entry(name=printable_name, source=printable_name, about=about), obstacle)
