"""SHA-256 of model files, remembered so that gigabytes are hashed once."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from backends.home import cache_dir

BLOCK = 1 << 24


def sha256(path: Path, progress: Callable[[float], None] = lambda _: None) -> str:
    stat = path.stat()
    key = f"{path.resolve()}|{stat.st_size}|{stat.st_mtime_ns}|{stat.st_ctime_ns}"
    memo = cache_dir() / "sha256" / hashlib.sha256(key.encode(errors="replace")).hexdigest()
    with suppress(OSError):
        if len(known := memo.read_text()) == 64:
            return known
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(BLOCK):
            digest.update(block)
            progress(file.tell() / stat.st_size)
    with suppress(OSError):
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.write_text(digest.hexdigest())
    return digest.hexdigest()


def seal_path(path: Path) -> Path:
    """The file that holds the hash a download had when it was verified."""
    return path.with_name(f"{path.name}.sha256")


def seal_is_broken(path: Path, digest: str) -> bool:
    seal = seal_path(path)
    return seal.is_file() and seal.read_text(errors="replace")[:64].lower() != digest
