"""The download process: fetches one model from Hugging Face, verifies it and puts it in place."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import HfFileMetadata, get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError
from tqdm import tqdm

from backends.catalogue import Entry
from backends.home import models_dir
from backends.local import convert
from backends.local.checksum import seal_path, sha256
from backends.local.child import ParentLink
from backends.local.files import hub_location, model_files, quantisation_of, split_names
from backends.protocol import DownloadError


class Fetcher:
    def __init__(self, entry: Entry, link: ParentLink, force: bool) -> None:
        self.repo, self.file = hub_location(entry)
        self.targets = model_files(entry)
        self.quantisation = quantisation_of(entry)
        self.staging = models_dir() / ".partial" / self.repo
        self.link = link
        self.force = force
        self.total_bytes = 1
        self.finished_bytes = 0

    def fetch(self) -> None:
        files = {
            name: get_hf_file_metadata(hf_hub_url(self.repo, name))
            for name in split_names(self.file)
        }
        self.total_bytes = sum(info.size or 0 for info in files.values()) or 1
        self.staging.mkdir(parents=True, exist_ok=True)
        if (free := shutil.disk_usage(self.staging).free) < self.total_bytes:
            raise DownloadError(
                f"it needs {self.total_bytes / 1e9:.1f} GB and {models_dir()} has "
                f"{free / 1e9:.1f} GB free. Free some space, or set SPIRITS_MODELS to a folder on "
                "another disk."
            )
        if self.file.endswith(".safetensors"):
            staged = [self._convert(files[self.file])]
        else:
            staged = [self._download(name, info, self.staging) for name, info in files.items()]
        for path, target in zip(staged, self.targets, strict=True):
            target.parent.mkdir(parents=True, exist_ok=True)
            seal_path(target).write_text(f"{sha256(path)}  {target.name}\n")
            path.replace(target)

    def _convert(self, info: HfFileMetadata) -> Path:
        side_files = {name: Path(hf_hub_download(self.repo, name)) for name in convert.SIDE_FILES}
        convert.check_convertible(json.loads(side_files["config.json"].read_text("utf-8")))
        weights = self._download(self.file, info, folder=None)
        converted = self.staging / f"{os.getpid()}.gguf"
        convert.convert(
            weights,
            side_files,
            converted,
            self.repo.partition("/")[2],
            self.quantisation,
            lambda share: self.link.send({"activity": "converting", "progress": share}),
        )
        return converted

    def _download(self, name: str, info: HfFileMetadata, folder: Path | None) -> Path:
        """Into `folder`, or into Hugging Face's own cache."""
        path = Path(
            hf_hub_download(
                self.repo,
                name,
                local_dir=folder,
                force_download=self.force,
                tqdm_class=self._meter(),
            )
        )
        self.finished_bytes += info.size or 0
        digest = sha256(
            path, lambda share: self.link.send({"activity": "verifying", "progress": share})
        )
        if info.etag and len(info.etag) == len(digest) and info.etag != digest:
            path.resolve().unlink()
            raise DownloadError(
                f"{name} arrived damaged: its checksum is not the published one. Try again."
            )
        return path

    def _meter(self) -> type[Any]:
        fetcher = self

        class Meter(tqdm):  # type: ignore[type-arg]
            def __init__(self, *args: Any, **options: Any) -> None:
                options.pop("name", None)
                super().__init__(*args, **{**options, "disable": False})

            def display(self, *args: Any, **options: Any) -> None:
                share = (fetcher.finished_bytes + self.n) / fetcher.total_bytes
                fetcher.link.send({"activity": "downloading", "progress": min(share, 1.0)})

        return Meter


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
    if isinstance(error, OSError) and error.filename:
        return (
            f"{error.strerror}: {error.filename}. Free some space, or set SPIRITS_MODELS to "
            "another folder."
        )
    if isinstance(error, DownloadError):
        return str(error)
    return (
        "Hugging Face cannot be reached. Connect to a network and try again, or name a file with "
        "gguf:PATH."
    )


def main() -> None:
    link = ParentLink()
    order = link.inbox.get()
    try:
        Fetcher(Entry.model_validate(order["entry"]), link, order["force"]).fetch()
    except (DownloadError, OSError, httpx2.HTTPError) as error:
        link.send({"error": explain(error)})
    else:
        link.send({"done": True})


if __name__ == "__main__":
    main()
