"""Computes and checks the SHA-256 of model files. It is cached, so gigabytes are hashed once."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from backends.home import cache_dir

READ_BLOCK_BYTES = 1 << 24
SHA256_HEX_LENGTH = 64
BLOB_PATH = re.compile(r"\bblobs/(?:sha256-)?([0-9a-f]{64})$")
"""Hugging Face and Ollama both name a stored file after its SHA-256."""


def sha256(path: Path, progress: Callable[[float], None] = lambda _: None) -> str:
    """Return the file's SHA-256 in hex. While hashing, `progress` is given the share done."""
    stat = path.stat()
    # Writing to the file changes its times, and so the key.
    key = f"{path.resolve()}|{stat.st_size}|{stat.st_mtime_ns}|{stat.st_ctime_ns}"
    cache_file = cache_dir() / "sha256" / hashlib.sha256(key.encode(errors="replace")).hexdigest()
    with suppress(OSError):
        cached_digest = cache_file.read_text()
        if len(cached_digest) == SHA256_HEX_LENGTH:  # it may have been written only in part
            return cached_digest

    hasher = hashlib.sha256()
    with path.open("rb") as file:
        while True:
            block = file.read(READ_BLOCK_BYTES)
            if not block:
                break
            hasher.update(block)
            progress(file.tell() / stat.st_size)
    digest = hasher.hexdigest()

    with suppress(OSError):
        cache_file.parent.mkdir(parents=True, exist_ok=True)
        cache_file.write_text(digest)
    return digest


def checksum_path(path: Path) -> Path:
    """Return the `.sha256` file beside a model, which records the checksum that it should have."""
    return path.with_name(f"{path.name}.sha256")


def record_checksum(path: Path, digest: str) -> None:
    """Write the model's `.sha256` file, in the format of `sha256sum`."""
    checksum_path(path).write_text(f"{digest}  {path.name}\n")


def differs_from_recorded_checksum(path: Path, digest: str) -> bool:
    """Return whether a file that now hashes to `digest` is on record with another checksum.

    The record is its `.sha256` file, or else the name of its blob. A file with neither passes.
    """
    checksum_file = checksum_path(path)
    if checksum_file.is_file():
        recorded = checksum_file.read_text(errors="replace")[:SHA256_HEX_LENGTH]
        return recorded.lower() != digest
    # Follow one link only: the blob may itself link to a store that uses another kind of hash.
    stored_path = path.readlink() if path.is_symlink() else path
    blob_match = BLOB_PATH.search(str(stored_path))
    return blob_match is not None and blob_match[1] != digest
