"""Where a local model's files are, or will be once fetched."""

import re
from pathlib import Path

from backends.catalogue import Entry
from backends.home import models_dir
from backends.protocol import BackendError

SPLIT = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


def split_names(name: str) -> list[str]:
    """Every part of a split GGUF, given any one of them; a whole file is its own only part."""
    match = SPLIT.search(name)
    if not match:
        return [name]
    return [
        f"{name[: match.start()]}-{part:05}-of-{match[1]}.gguf"
        for part in range(1, max(int(match[1]), 1) + 1)
    ]


def hub_location(entry: Entry) -> tuple[str, str]:
    """The repository and file of an `hf:` source."""
    pieces = entry.location.split("/")
    if (
        len(pieces) < 3
        or {"", ".", ".."} & set(pieces)
        or not entry.location.endswith((".gguf", ".safetensors"))
    ):
        raise BackendError(f"'{entry.source}' names no model file. Write hf:OWNER/REPO/FILE.gguf.")
    return "/".join(pieces[:2]), "/".join(pieces[2:])


def model_files(entry: Entry) -> list[Path]:
    if entry.scheme == "gguf":
        return [
            Path(name) for name in split_names(str(Path(entry.location).expanduser().absolute()))
        ]
    repo, file = hub_location(entry)
    file = file.replace(".safetensors", f"-{quantisation_of(entry)}.gguf")
    return [models_dir() / repo / name for name in split_names(file)]


def quantisation_of(entry: Entry) -> str:
    """What the entry's safetensors are converted to."""
    return entry.quantisation or "Q8_0"


def on_disk(entry: Entry) -> bool:
    return all(path.is_file() for path in model_files(entry))


def needs_download(entry: Entry) -> bool:
    return entry.scheme == "hf" and not on_disk(entry)


def download_size(entry: Entry) -> str:
    return f"{entry.size_gb:g} GB" if entry.size_gb else "size unknown"


def check_files(entry: Entry) -> list[Path]:
    """The model's files, once they are known to exist and to begin like GGUFs."""
    paths = model_files(entry)
    for path in paths:
        try:
            with path.open("rb") as file:
                magic = file.read(4)
        except OSError as error:
            remedy = (
                "A split model needs all its parts in one folder."
                if len(paths) > 1
                else "Check the path."
            )
            raise BackendError(
                f"Cannot read the model file {path}: {error.strerror}. {remedy}"
            ) from error
        if magic != b"GGUF":
            raise BackendError(f"{path} is not a GGUF file. {replace_advice(entry)}")
    return paths


def replace_advice(entry: Entry) -> str:
    if entry.scheme == "hf":
        return f"Fetch it again with `spirits models pull --force {entry.name}`."
    return "Download it again, or name another file."
