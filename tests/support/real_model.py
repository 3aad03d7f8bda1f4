"""Converts the real test model once, and keeps it in the user's cache between test runs.

The folder is named after a hash of everything that decides what the files hold. A fresh machine,
or a change to the code that downloads and converts, therefore goes through a user's real first
run again.
"""

import asyncio
import hashlib
import shutil
from contextlib import contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import pytest
from filelock import FileLock

from backends.catalogue import resolve
from backends.local.download import download
from backends.local.files import model_files, on_disk
from tests.support import USER_CACHE

NAME = "smollm2-135m"
CONVERSIONS = USER_CACHE / "converted"
FOLDERS_KEPT = 3
"""More than one, so that two checkouts of the project do not delete each other's files."""
CONVERSION_PACKAGE = "backends.local.conversion"
DOWNLOAD_MODULES = ("backends.local.download", "backends.local.fetch", "backends.local.files")
LIBRARIES = ("llama-cpp-python", "gguf", "numpy", "huggingface-hub")


def converted_file(quantisation=None):
    """Return the model's GGUF, after downloading and converting it if the cache lacks it.

    Without a `quantisation`, it gets the one that the catalogue gives a user.
    """
    with _locked_folder() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPIRITS_HOME", str(folder))
        patch.delenv("SPIRITS_MODELS", raising=False)
        patch.delenv("HF_HUB_OFFLINE", raising=False)
        entry = resolve(NAME)
        if quantisation:
            entry = entry.model_copy(update={"quantisation": quantisation})
        # The download renames its file into place last, so a file that exists is whole.
        if not on_disk(entry):
            asyncio.run(download(entry, lambda update: None))
        return model_files(entry)[0]


def derived_file(name, write):
    """Return a file that is kept beside the model. If it is missing, `write(path)` makes it.

    Change the `name` whenever `write` changes, since the folder's hash does not cover it.
    """
    with _locked_folder() as folder:
        path = folder / name
        if not path.exists():
            unfinished = folder / f"{name}.incomplete"
            write(unfinished)
            unfinished.replace(path)
        return path


@contextmanager
def _locked_folder():
    """Yield the cache folder for today's code, while other test processes wait their turn."""
    folder = CONVERSIONS / _conversion_hash()
    CONVERSIONS.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{CONVERSIONS}.lock"):
        folder.mkdir(exist_ok=True)
        folder.touch()  # its date says when it was last used
        _remove_least_recently_used()
        yield folder


def _conversion_hash():
    sources = sorted(Path(find_spec(CONVERSION_PACKAGE).origin).parent.rglob("*.py"))
    sources += [Path(find_spec(module).origin) for module in DOWNLOAD_MODULES]
    digest = hashlib.sha256(resolve(NAME).source.encode())
    for source in sources:
        digest.update(source.read_bytes())
    for library in LIBRARIES:
        digest.update(f"{library}=={version(library)}".encode())
    return digest.hexdigest()[:16]


def _remove_least_recently_used():
    folders = [path for path in CONVERSIONS.iterdir() if path.is_dir()]
    folders.sort(key=lambda folder: folder.stat().st_mtime, reverse=True)
    for folder in folders[FOLDERS_KEPT:]:
        shutil.rmtree(folder)
