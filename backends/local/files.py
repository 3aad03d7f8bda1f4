"""Finds where a local model's files are, or where they will be once they are downloaded."""

import os
import re
from pathlib import Path

from backends.catalogue import Entry
from backends.home import models_dir, models_dir_override
from backends.local.stores import hugging_face, lm_studio, ollama
from backends.protocol import BackendError

SPLIT_SUFFIX = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
"""A large GGUF may be split into parts with names such as `model-00001-of-00003.gguf`."""
SHARD_INDEX_SUFFIX = ".safetensors.index.json"
"""A model that has several safetensors files lists them in a file with this ending."""
CONVERTED_SUFFIXES = (".safetensors", SHARD_INDEX_SUFFIX)
DEFAULT_QUANTISATION = "Q8_0"
GGUF_MAGIC = b"GGUF"


def split_part_names(name: str) -> list[str]:
    """Return the names of all parts of a split GGUF, given any one. A whole file is one part."""
    match = SPLIT_SUFFIX.search(name)
    if not match:
        return [name]
    stem = name[: match.start()]
    part_count = max(int(match[1]), 1)
    return [f"{stem}-{part:05}-of-{match[1]}.gguf" for part in range(1, part_count + 1)]


def hub_location(entry: Entry) -> tuple[str, str]:
    """Split the source `hf:OWNER/REPO/FILE` into `OWNER/REPO` and `FILE`, with any folders."""
    segments = entry.location.split("/")
    # The segments become a path on disk, which must not lead out of the models folder.
    has_unsafe_segment = any(segment in ("", ".", "..") for segment in segments)
    is_model_file = entry.location.endswith((".gguf", *CONVERTED_SUFFIXES))
    if len(segments) < 3 or has_unsafe_segment or not is_model_file:
        raise BackendError(f"'{entry.source}' names no model file. Write hf:OWNER/REPO/FILE.gguf.")
    return "/".join(segments[:2]), "/".join(segments[2:])


def model_files(entry: Entry) -> list[Path]:
    """Return the paths of the model's GGUF, one for each part. They may not exist.

    A download can change the answer, because paths in Hugging Face's cache include the commit.
    Raises `BackendError` for a name that Ollama does not have.
    """
    if entry.scheme == "ollama":
        return [ollama.weights(entry.location)]
    if entry.scheme == "gguf":
        path = Path(entry.location).expanduser().absolute()
        return [Path(name) for name in split_part_names(str(path))]

    # An `hf:` source is looked for in our folder, then in the hub's cache, then in LM Studio's.
    default_paths = paths_in_models_dir(entry)
    if is_converted(entry) or _all_exist(default_paths):
        return default_paths
    repo, file_name = hub_location(entry)
    folders = hugging_face.snapshots(repo) + [folder / repo for folder in lm_studio.folders()]
    for folder in folders:
        paths = [folder / name for name in split_part_names(file_name)]
        if _all_exist(paths):
            return paths
    return default_paths


def paths_in_models_dir(entry: Entry) -> list[Path]:
    """Return the paths that the GGUF of an `hf:` source would have in our models folder."""
    repo, file_name = hub_location(entry)
    if is_converted(entry):
        stem = file_name.rpartition(".safetensors")[0]
        file_name = f"{stem}-{quantisation_of(entry)}.gguf"
    return [models_dir() / repo / name for name in split_part_names(file_name)]


def goes_to_hub_cache(entry: Entry) -> bool:
    """Return whether downloading this entry puts its GGUF in Hugging Face's cache, as is usual.

    It goes to our models folder instead if the user chose that folder, or if we convert it. It also
    goes there to replace a copy that is there already, since that copy is the one found first.
    """
    if models_dir_override() or is_converted(entry):
        return False
    return not _all_exist(paths_in_models_dir(entry))


def download_folder(entry: Entry) -> Path:
    """Return the folder under which a download of this entry puts its GGUF."""
    repo, _ = hub_location(entry)
    if goes_to_hub_cache(entry):
        return hugging_face.repo_folder(repo)
    return models_dir() / repo


def is_converted(entry: Entry) -> bool:
    """Return whether the entry names safetensors, which we convert to a GGUF after downloading."""
    return entry.location.endswith(CONVERTED_SUFFIXES)


def quantisation_of(entry: Entry) -> str:
    """Return the quantisation that the entry's safetensors are converted to."""
    return entry.quantisation or DEFAULT_QUANTISATION


def on_disk(entry: Entry) -> bool:
    """Return whether every part of the model's GGUF exists."""
    try:
        return _all_exist(model_files(entry))
    except BackendError:
        if entry.scheme == "ollama":
            return False
        raise  # the source is malformed


def _all_exist(paths: list[Path]) -> bool:
    # Unlike this, Path.is_file raises in a folder that we may not read.
    return all(map(os.path.isfile, paths))


def bytes_on_disk(entry: Entry) -> int:
    return sum(path.stat().st_size for path in model_files(entry))


def needs_download(entry: Entry) -> bool:
    return entry.scheme == "hf" and not on_disk(entry)


def download_size(entry: Entry) -> str:
    """Return the size of the download in words, such as "4.7 GB"."""
    return f"{entry.size_gb:g} GB" if entry.size_gb else "size unknown"


def check_files(entry: Entry) -> list[Path]:
    """Return the model's files. Raises `BackendError` unless each is readable and is a GGUF."""
    paths = model_files(entry)
    for path in paths:
        try:
            with path.open("rb") as file:
                magic = file.read(len(GGUF_MAGIC))
        except OSError as error:
            if entry.scheme == "ollama":
                remedy = ollama.pull_again_advice(entry.location)
            elif len(paths) > 1:
                remedy = "A split model needs all its parts in one folder."
            else:
                remedy = "Check the path."
            raise BackendError(
                f"Cannot read the model file {path}: {error.strerror}. {remedy}"
            ) from error
        if magic != GGUF_MAGIC:
            raise BackendError(f"{path} is not a GGUF file. {replacement_advice(entry)}")
    return paths


def replacement_advice(entry: Entry) -> str:
    """Return the sentences that tell the user how to replace a file that cannot be loaded."""
    if entry.scheme == "hf":
        return f"Fetch it again with `spirits models pull --force {entry.name}`."
    if entry.scheme == "ollama":
        return (
            f"{ollama.pull_again_advice(entry.location)} If it is in a format that only Ollama "
            f"reads, {ollama.use_server_advice(entry.location)}"
        )
    return "Download it again, or name another file."
