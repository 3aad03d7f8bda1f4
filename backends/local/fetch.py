"""The download process: fetches one model from Hugging Face, verifies it and puts it in place.

huggingface_hub resumes a connection that drops, but not a download that was stopped: it writes to a
name that is new each time, and removes that file when it is interrupted.
"""

import errno
import json
import os
import shutil
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import HfFileMetadata, get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from tqdm import tqdm

from backends.catalogue import Entry
from backends.home import models_dir
from backends.local import files
from backends.local.checksum import seal_path, sha256
from backends.local.child import ParentLink
from backends.local.conversion.metadata import Metadata
from backends.local.conversion.weights import write_gguf
from backends.local.stores import hugging_face
from backends.protocol import DownloadError

ELSEWHERE = "set HF_HUB_CACHE, or SPIRITS_MODELS if you use it, to a folder on another disk"
CONVERTED_SHARE = {"Q4_0": 18 / 64, "Q8_0": 34 / 64}
"""32 weights take 64 bytes as published, and 18 or 34 with their scale once converted."""


class Fetcher:
    def __init__(self, entry: Entry, link: ParentLink, force: bool) -> None:
        self.entry = entry
        self.repo, self.file = files.hub_location(entry)
        self.in_cache = files.goes_to_hub_cache(entry) or files.is_converted(entry)
        self.folder = (
            hugging_face.repo_folder(self.repo) if self.in_cache else files.download_folder(entry)
        )
        self.link = link
        self.force = force
        self.started = time.time()
        self.total_bytes = 1
        self.finished_bytes = 0

    def fetch(self) -> None:
        parts = {
            name: get_hf_file_metadata(hf_hub_url(self.repo, name)) for name in self._part_names()
        }
        self.total_bytes = sum(info.size or 0 for info in parts.values()) or 1
        # Earlier releases left their stopped downloads there.
        shutil.rmtree(models_dir() / ".partial", ignore_errors=True)
        self._check_room(parts)
        if files.is_converted(self.entry):
            self._convert(parts)
        else:
            for name, info in parts.items():
                self._download(name, info)

    def _part_names(self) -> list[str]:
        """The files that hold the weights."""
        if not self.file.endswith(files.SHARD_INDEX):
            return files.split_names(self.file)
        shard_of_tensor = json.loads(self._read_small_file(self.file))["weight_map"]
        return sorted(set(shard_of_tensor.values()))

    def _read_small_file(self, name: str) -> str:
        path = hf_hub_download(self.repo, name, cache_dir=hugging_face.folder())
        return Path(path).read_text("utf-8")

    def _check_room(self, parts: dict[str, HfFileMetadata]) -> None:
        download_bytes = 0
        for name, info in parts.items():
            path = self.folder / (f"blobs/{info.etag}" if self.in_cache else name)
            if self.force or not path.exists():
                download_bytes += info.size or 0
        needs = {self.folder: download_bytes}
        if files.is_converted(self.entry):
            quantisation = files.quantisation_of(self.entry)
            needs[models_dir()] = round(self.total_bytes * CONVERTED_SHARE[quantisation])
        _check_disks(needs)

    def _convert(self, parts: dict[str, HfFileMetadata]) -> None:
        # The small files come first, so that a family that cannot be converted costs no download.
        metadata = Metadata.read(self._read_small_file)
        shards = [self._download(name, info) for name, info in parts.items()]
        [target] = files.own_files(self.entry)
        target.parent.mkdir(parents=True, exist_ok=True)
        unfinished = target.with_name(f"{target.name}.{os.getpid()}.incomplete")
        try:
            write_gguf(
                shards,
                metadata,
                unfinished,
                self.repo.partition("/")[2],
                files.quantisation_of(self.entry),
                partial(self._report, "converting"),
            )
            _seal(target, sha256(unfinished))
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)
        self._remove_abandoned(target.parent.glob("*.gguf.*.incomplete"))

    def _download(self, name: str, info: HfFileMetadata) -> Path:
        path = Path(
            hf_hub_download(
                self.repo,
                name,
                cache_dir=hugging_face.folder(),
                local_dir=None if self.in_cache else self.folder,
                force_download=self.force,
                tqdm_class=self._meter(),
            )
        )
        self.finished_bytes += info.size or 0
        published = info.etag if info.etag and len(info.etag) == 64 else None
        # The seal comes first, so that if we are stopped now, the worker does the verifying.
        if not self.in_cache:
            _seal(path, published or sha256(path))
        if published and sha256(path, partial(self._report, "verifying")) != published:
            for each in (path.resolve(), path, seal_path(path)):
                each.unlink(missing_ok=True)
            raise DownloadError(
                f"{name} arrived damaged: its checksum is not the published one. Try again."
            )
        self._remove_abandoned(self.folder.rglob(f"*{info.etag}*.incomplete"))
        return path

    def _remove_abandoned(self, unfinished: Iterable[Path]) -> None:
        """What a power cut or SIGKILL left. A file that grew meanwhile is another process's."""
        for path in unfinished:
            with suppress(OSError):
                if path.stat().st_mtime < self.started:
                    path.unlink()

    def _report(self, activity: str, share: float) -> None:
        with suppress(BrokenPipeError):  # the link is about to interrupt us
            self.link.send({"activity": activity, "progress": min(share, 1.0)})

    def _meter(self) -> type[Any]:
        fetcher = self

        class Meter(tqdm):  # type: ignore[type-arg]
            def __init__(self, *args: Any, **options: Any) -> None:
                options.pop("name", None)
                super().__init__(*args, **{**options, "disable": False})

            def display(self, *args: Any, **options: Any) -> None:
                share = (fetcher.finished_bytes + self.n) / fetcher.total_bytes
                fetcher._report("downloading", share)

        return Meter


def _check_disks(needs: dict[Path, int]) -> None:
    """Raise unless each folder's disk has room for its bytes. Two folders may share a disk."""
    needed_on_device = Counter[int]()
    for folder, size in needs.items():
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        device = existing.stat().st_dev
        needed_on_device[device] += size
        free = shutil.disk_usage(existing).free
        if free < needed_on_device[device]:
            raise DownloadError(
                f"it needs {needed_on_device[device] / 1e9:.1f} GB and {existing} has "
                f"{free / 1e9:.1f} GB free. Free some space, or {ELSEWHERE}."
            )


def _seal(path: Path, digest: str) -> None:
    seal_path(path).write_text(f"{digest}  {path.name}\n")


def explain(error: Exception) -> str:
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        if status == 404:
            return "Hugging Face has no such file (404). Check the name; case matters."
        if status in (401, 403):
            return (
                f"Hugging Face refused it ({status}). Check the name and your network; a gated "
                "model needs HF_TOKEN."
            )
        return f"Hugging Face answered {status}. Try again later."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{error.strerror}. Free some space, or {ELSEWHERE}."
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}: {error.filename}. Mend that, or {ELSEWHERE}."
    if isinstance(error, DownloadError | HFValidationError):
        return str(error)
    return (
        "Hugging Face cannot be reached. Connect to a network and try again, or name a file with "
        "gguf:PATH."
    )


def main() -> None:
    with suppress(KeyboardInterrupt):
        link = ParentLink(tidies_up=True)
        order = link.inbox.get()
        try:
            Fetcher(Entry.model_validate(order["entry"]), link, order["force"]).fetch()
        except (DownloadError, HFValidationError, OSError, httpx2.HTTPError) as error:
            link.send({"error": explain(error)})
        else:
            link.send({"done": True})


if __name__ == "__main__":
    main()
