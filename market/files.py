"""Reads the user's files within a size limit, and writes files that appear whole or not at all."""

import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from backends.decoding import decode
from market.errors import InputError

MAX_TEXT_FILE_BYTES = 1_000_000


def read_bytes(path: Path, limit: int) -> bytes:
    """Return a file's content. Raises `InputError` if it is unreadable or over `limit` bytes."""
    content = b""
    try:
        with path.open("rb") as file:
            # A pipe reports no size, so the read is bounded too. One extra byte shows an excess.
            if path.stat().st_size <= limit:
                content = file.read(limit + 1)
        size = max(len(content), path.stat().st_size)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if size > limit:
        raise InputError(
            f"{path} is over the limit of {limit / 1e6:g} MB. Check that it is the right file."
        )
    return content


def read_text(path: Path, limit: int = MAX_TEXT_FILE_BYTES) -> str:
    """Return the text of a market, study or prompt file, with Unix line endings."""
    text = decode(read_bytes(path, limit))
    # Many binary files happen to be valid in some encoding. A NUL gives them away.
    if text is None or "\x00" in text:
        raise InputError(f"{path} is not a text file that can be read. Save it as UTF-8 text.")
    return text


def absolute(path: str | Path, folder: Path) -> str:
    """Return `path` as an absolute path. `~` is expanded, and a relative one starts at `folder`."""
    return str((folder / Path(path).expanduser()).absolute())


def refuse_if_exists(path: Path) -> None:
    """Raise `InputError` if anything is at `path`, even a broken symbolic link."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is never overwritten. Choose another name.")


def write_new(path: Path, content: bytes) -> None:
    """Create a file that must not exist yet. It appears whole or not at all."""
    write_all_new({path: content})


def write_all_new(files: Mapping[Path, bytes]) -> None:
    """Create several files that must not exist yet. Either all appear, whole, or none does."""
    for path in files:
        refuse_if_exists(path)
    temporary_paths = {path: path.with_name(f".{secrets.token_hex(8)}.part") for path in files}
    remove_on_failure = list(temporary_paths.values())
    try:
        # First get everything onto the disk under hidden names, since this is what may fail.
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with temporary_paths[path].open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path, temporary_path in temporary_paths.items():
            # A rename would replace a file that has appeared since the first check.
            refuse_if_exists(path)
            temporary_path.rename(path)
            remove_on_failure.append(path)
        remove_on_failure.clear()
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Free some space, or choose another place."
        ) from error
    finally:
        for leftover in remove_on_failure:
            with suppress(OSError):
                leftover.unlink()
