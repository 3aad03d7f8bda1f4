"""The download process: fetches one model from Hugging Face, verifies it and puts it in place.

`download` starts it and sends one packet with the catalogue entry. It answers with progress
packets, and last with `done` or `error`.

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
from http import HTTPStatus
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import HfFileMetadata, get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from tqdm import tqdm

from backends.catalogue import Entry
from backends.home import models_dir
from backends.local import files
from backends.local.checksum import SHA256_HEX_LENGTH, checksum_path, record_checksum, sha256
from backends.local.child import ParentLink
from backends.local.conversion.metadata import Metadata
from backends.local.conversion.weights import write_gguf
from backends.local.stores import hugging_face
from backends.protocol import DownloadError

OTHER_DISK_ADVICE = "set HF_HUB_CACHE, or SPIRITS_MODELS if you use it, to a folder on another disk"
CONVERTED_SIZE_RATIO = {"Q4_0": 18 / 64, "Q8_0": 34 / 64}
"""32 weights take 64 bytes as published, and 18 or 34 with their scale once they are quantised."""

Parts = dict[str, HfFileMetadata]
"""The files that hold a model's weights, by their names in the repository."""


class Fetcher:
    """Fetches the files of one catalogue entry, and reports its progress to the parent."""

    def __init__(self, entry: Entry, link: ParentLink, force: bool) -> None:
        self._entry = entry
        self._link = link
        self._force = force
        self._repo, self._file_name = files.hub_location(entry)
        # Safetensors always go to the hub's cache. Only the GGUF made from them is in our folder.
        self._uses_hub_cache = files.goes_to_hub_cache(entry) or files.is_converted(entry)
        if self._uses_hub_cache:
            self._folder = hugging_face.repo_folder(self._repo)
        else:
            self._folder = files.download_folder(entry)
        self._start_time = time.time()
        self._total_bytes = 1
        self._finished_bytes = 0

    def fetch(self) -> None:
        """Download every part of the model, and convert it if it is in safetensors."""
        parts: Parts = {}
        for name in self._part_names():
            parts[name] = get_hf_file_metadata(hf_hub_url(self._repo, name))
        # The total is a divisor, so it must not be 0 when the hub gives no sizes.
        self._total_bytes = sum(part.size or 0 for part in parts.values()) or 1

        # A models folder may hold stopped downloads in `.partial`, which nothing resumes.
        shutil.rmtree(models_dir() / ".partial", ignore_errors=True)
        self._check_disk_space(parts)

        if files.is_converted(self._entry):
            self._download_and_convert(parts)
        else:
            for name, part in parts.items():
                self._download(name, part)

    def _part_names(self) -> list[str]:
        """Return the names of the files that hold the weights."""
        if not self._file_name.endswith(files.SHARD_INDEX_SUFFIX):
            return files.split_part_names(self._file_name)
        shard_of_tensor = json.loads(self._read_small_file(self._file_name))["weight_map"]
        return sorted(set(shard_of_tensor.values()))

    def _read_small_file(self, name: str) -> str:
        path = hf_hub_download(self._repo, name, cache_dir=hugging_face.folder())
        return Path(path).read_text("utf-8")

    def _check_disk_space(self, parts: Parts) -> None:
        """Raise `DownloadError` unless the missing parts, and any converted file, will fit."""
        download_bytes = 0
        for name, part in parts.items():
            stored_name = f"blobs/{part.etag}" if self._uses_hub_cache else name
            if self._force or not (self._folder / stored_name).exists():
                download_bytes += part.size or 0

        bytes_by_folder = {self._folder: download_bytes}
        if files.is_converted(self._entry):
            size_ratio = CONVERTED_SIZE_RATIO[files.quantisation_of(self._entry)]
            bytes_by_folder[models_dir()] = round(self._total_bytes * size_ratio)
        _check_disks(bytes_by_folder)

    def _download_and_convert(self, parts: Parts) -> None:
        # The small files come first, so that a family that cannot be converted costs no download.
        metadata = Metadata.read(self._read_small_file)
        shards = [self._download(name, part) for name, part in parts.items()]

        # The GGUF gets its name only when it is whole, so that half a file is never found.
        [target] = files.paths_in_models_dir(self._entry)
        target.parent.mkdir(parents=True, exist_ok=True)
        unfinished = target.with_name(f"{target.name}.{os.getpid()}.incomplete")
        try:
            write_gguf(
                shards,
                metadata,
                unfinished,
                name=self._repo.partition("/")[2],
                quantisation=files.quantisation_of(self._entry),
                progress=partial(self._report, "converting"),
            )
            record_checksum(target, sha256(unfinished))
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)
        self._remove_abandoned(target.parent.glob("*.gguf.*.incomplete"))

    def _download(self, name: str, part: HfFileMetadata) -> Path:
        """Download and verify one file, and return its path."""
        path = Path(
            hf_hub_download(
                self._repo,
                name,
                cache_dir=hugging_face.folder(),
                local_dir=None if self._uses_hub_cache else self._folder,
                force_download=self._force,
                tqdm_class=self._progress_bar_class(),
            )
        )
        self._finished_bytes += part.size or 0
        self._verify(name, path, _published_sha256(part))
        self._remove_abandoned(self._folder.rglob(f"*{part.etag}*.incomplete"))
        return path

    def _verify(self, name: str, path: Path, published_digest: str | None) -> None:
        """Delete the file and raise `DownloadError` if it lacks its published checksum."""
        # Record the checksum first. If we are stopped before verifying it, the worker will do that.
        # In the hub's cache, the name of the blob is already such a record.
        if not self._uses_hub_cache:
            record_checksum(path, published_digest or sha256(path))
        if not published_digest:
            return
        if sha256(path, partial(self._report, "verifying")) != published_digest:
            # In the hub's cache, `path` is a link to a blob, and both must go.
            for damaged_path in (path.resolve(), path, checksum_path(path)):
                damaged_path.unlink(missing_ok=True)
            raise DownloadError(
                f"{name} arrived damaged: its checksum is not the published one. Try again."
            )

    def _remove_abandoned(self, unfinished_paths: Iterable[Path]) -> None:
        """Remove the unfinished files that a power cut or SIGKILL left behind.

        One that was written to since we started belongs to another live process, and stays.
        """
        for path in unfinished_paths:
            with suppress(OSError):
                if path.stat().st_mtime < self._start_time:
                    path.unlink()

    def _report(self, activity: str, share: float) -> None:
        with suppress(BrokenPipeError):  # the parent is gone, and the link will interrupt us
            self._link.send({"activity": activity, "progress": min(share, 1.0)})

    def _progress_bar_class(self) -> type[Any]:
        """Return a tqdm class that reports to the parent, since huggingface_hub has no callback."""
        fetcher = self

        class ReportingProgressBar(tqdm):  # type: ignore[type-arg]
            def __init__(self, *args: Any, **options: Any) -> None:
                options.pop("name", None)  # only huggingface_hub's own subclass takes it
                options["disable"] = False  # it would be disabled without a terminal
                super().__init__(*args, **options)

            def display(self, *args: Any, **options: Any) -> None:
                share = (fetcher._finished_bytes + self.n) / fetcher._total_bytes
                fetcher._report("downloading", share)

        return ReportingProgressBar


def _published_sha256(part: HfFileMetadata) -> str | None:
    """Return the file's SHA-256, if the hub gives it. A small file's ETag is a shorter git hash."""
    if part.etag and len(part.etag) == SHA256_HEX_LENGTH:
        return part.etag
    return None


def _check_disks(bytes_by_folder: dict[Path, int]) -> None:
    """Raise unless each folder's disk has room for its bytes. Two folders may share a disk."""
    bytes_by_device = Counter[int]()
    for folder, size in bytes_by_folder.items():
        existing_folder = folder
        while not existing_folder.exists():
            existing_folder = existing_folder.parent
        device = existing_folder.stat().st_dev
        bytes_by_device[device] += size
        free_bytes = shutil.disk_usage(existing_folder).free
        if free_bytes < bytes_by_device[device]:
            raise DownloadError(
                f"it needs {bytes_by_device[device] / 1e9:.1f} GB and {existing_folder} has "
                f"{free_bytes / 1e9:.1f} GB free. Free some space, or {OTHER_DISK_ADVICE}."
            )


def _explain(error: Exception) -> str:
    """Return the cause of a failed download and its remedy, to follow "Could not fetch NAME: "."""
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        if status == HTTPStatus.NOT_FOUND:
            return "Hugging Face has no such file (404). Check the name; case matters."
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return (
                f"Hugging Face refused it ({status}). Check the name and your network; a gated "
                "model needs HF_TOKEN."
            )
        return f"Hugging Face answered {status}. Try again later."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{error.strerror}. Free some space, or {OTHER_DISK_ADVICE}."
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}: {error.filename}. Fix that, or {OTHER_DISK_ADVICE}."
    if isinstance(error, DownloadError | HFValidationError):
        return str(error)
    return (
        "Hugging Face cannot be reached. Connect to a network and try again, or name a file with "
        "gguf:PATH."
    )


def main() -> None:
    # The link raises KeyboardInterrupt when the parent cancels the download.
    with suppress(KeyboardInterrupt):
        link = ParentLink(cleans_up=True)
        order = link.inbox.get()
        try:
            Fetcher(Entry.model_validate(order["entry"]), link, order["force"]).fetch()
        except (DownloadError, HFValidationError, OSError, httpx2.HTTPError) as error:
            link.send({"error": _explain(error)})
        else:
            link.send({"done": True})


if __name__ == "__main__":
    main()
