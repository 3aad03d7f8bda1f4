"""Where a local model's files are, or will be once fetched."""

import os
import re
from pathlib import Path

from backends.catalogue import Entry
from backends.home import chosen_models_dir, models_dir
from backends.local.stores import hugging_face, lm_studio, ollama
from backends.protocol import BackendError

SPLIT = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
SHARD_INDEX = ".safetensors.index.json"
"""The ending of the file that lists a model's safetensors, where there are several."""
CONVERTED_ENDINGS = (".safetensors", SHARD_INDEX)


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
        or not entry.location.endswith((".gguf", *CONVERTED_ENDINGS))
    ):
        raise BackendError(f"'{entry.source}' names no model file. Write hf:OWNER/REPO/FILE.gguf.")
    return "/".join(pieces[:2]), "/".join(pieces[2:])


def model_files(entry: Entry) -> list[Path]:
    """A download changes the answer, since Hugging Face's cache goes by commit.

    Raises for a name that Ollama lacks.
    """
    if entry.scheme == "ollama":
        return [ollama.weights(entry.location)]
    if entry.scheme == "gguf":
        return [
            Path(name) for name in split_names(str(Path(entry.location).expanduser().absolute()))
        ]
    own = own_files(entry)
    repo, file = hub_location(entry)
    if is_converted(entry) or _all_there(own):
        return own
    folders = (*hugging_face.snapshots(repo), *(folder / repo for folder in lm_studio.folders()))
    copies = ([folder / name for name in split_names(file)] for folder in folders)
    return next(filter(_all_there, copies), own)


def own_files(entry: Entry) -> list[Path]:
    """The place of an `hf:` source in our models folder."""
    repo, file = hub_location(entry)
    if is_converted(entry):
        file = f"{file.rpartition('.safetensors')[0]}-{quantisation_of(entry)}.gguf"
    return [models_dir() / repo / name for name in split_names(file)]


def goes_to_hub_cache(entry: Entry) -> bool:
    """Not if the user chose a folder, or if it replaces a file in ours, which is found first."""
    return not (chosen_models_dir() or is_converted(entry) or _all_there(own_files(entry)))


def download_folder(entry: Entry) -> Path:
    repo, _ = hub_location(entry)
    return hugging_face.repo_folder(repo) if goes_to_hub_cache(entry) else models_dir() / repo


def is_converted(entry: Entry) -> bool:
    return entry.location.endswith(CONVERTED_ENDINGS)


def quantisation_of(entry: Entry) -> str:
    """What the entry's safetensors are converted to."""
    return entry.quantisation or "Q8_0"


def on_disk(entry: Entry) -> bool:
    try:
        return _all_there(model_files(entry))
    except BackendError:
        if entry.scheme == "ollama":
            return False
        raise


def _all_there(paths: list[Path]) -> bool:
    return all(map(os.path.isfile, paths))  # Path.is_file raises in a folder that is closed to us


def bytes_on_disk(entry: Entry) -> int:
    return sum(path.stat().st_size for path in model_files(entry))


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
            remedy = "Check the path."
            if entry.scheme == "ollama":
                remedy = ollama.mend(entry.location)
            elif len(paths) > 1:
                remedy = "A split model needs all its parts in one folder."
            raise BackendError(
                f"Cannot read the model file {path}: {error.strerror}. {remedy}"
            ) from error
        if magic != b"GGUF":
            raise BackendError(f"{path} is not a GGUF file. {replace_advice(entry)}")
    return paths


def replace_advice(entry: Entry) -> str:
    if entry.scheme == "hf":
        return f"Fetch it again with `spirits models pull --force {entry.name}`."
    if entry.scheme == "ollama":
        return (
            f"{ollama.mend(entry.location)} If it is in a form of Ollama's own, "
            + ollama.THROUGH_A_SERVER.format(entry.location)
        )
    return "Download it again, or name another file."
