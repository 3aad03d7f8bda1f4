"""Reading the user's files, and writing files that appear whole or not at all."""

import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from backends.decoding import decode
from market.errors import InputError

MAX_TEXT_FILE_BYTES = 1_000_000


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > limit else file.read(limit + 1)
        if max(len(data), path.stat().st_size) > limit:
            raise InputError(
                f"{path} is over the limit of {limit / 1e6:g} MB. Check that it is the right file."
            )
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return data


def read_text(path: Path, limit: int = MAX_TEXT_FILE_BYTES) -> str:
    """The text of a market, a study or a prompt, with Unix line endings."""
    text = decode(read_bytes(path, limit))
    if text is None or "\x00" in text:
        raise InputError(f"{path} is not a text file that can be read. Save it as UTF-8 text.")
    return text


def absolute(path: str | Path, folder: Path) -> str:
    return str((folder / Path(path).expanduser()).absolute())


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is never overwritten. Choose another name.")


def write_new(path: Path, content: bytes) -> None:
    write_all_new({path: content})


def write_all_new(files: Mapping[Path, bytes]) -> None:
    """All of the files, whole, or none.

    Each is written under a hidden name, and renamed once all are on disk.
    """
    for path in files:
        refuse_existing(path)
    drafts = {path: path.with_name(f".{secrets.token_hex(8)}.part") for path in files}
    to_remove = list(drafts.values())
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with drafts[path].open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            refuse_existing(path)
            to_remove.append(draft.rename(path))
        to_remove.clear()
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Free some space, or choose another place."
        ) from error
    finally:
        for leftover in to_remove:
            with suppress(OSError):
                leftover.unlink()
