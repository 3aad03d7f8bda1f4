"""Reading the user's files as they are really saved, and writing without overwriting."""

import codecs
import os
from pathlib import Path

from market.errors import InputError

MAX_TEXT_FILE_BYTES = 1_000_000
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str:
    """Text as editors and spreadsheets save it, with Unix line endings."""
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), None)
    if encoding is None and data[:200].count(0) > len(data[:200]) // 3:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding or "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > limit else file.read(limit + 1)
        if max(len(data), path.stat().st_size) > limit:
            raise InputError(f"{path} is over the limit of {limit / 1e6:g} MB. Check that it is the right file.")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return data


def read_text(path: Path, limit: int = MAX_TEXT_FILE_BYTES) -> str:
    text = decode(read_bytes(path, limit))
    if "\x00" in text:
        raise InputError(f"{path} is not a text file. Save it as plain text.")
    return text


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is never overwritten. Choose another name.")


def write_new(path: Path, content: bytes) -> None:
    refuse_existing(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
