"""Text from models and users: reading it from files, and keeping it inert on the way out."""

import codecs
import re
from pathlib import Path

from market.errors import InputError

MAX_TEXT_FILE_BYTES = 1_000_000
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def inert(text: str) -> str:
    """Without the characters that a terminal would obey. Newlines and tabs stay."""
    return _CONTROLS.sub("", text)


def one_line(text: str) -> str:
    return " ".join(inert(text).split())


def spreadsheet_safe(text: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    text = inert(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith("\t") else text


def storable(text: str) -> str:
    """Half a surrogate pair, which JSON escapes can smuggle in, cannot be written as UTF-8."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def short_count(count: int) -> str:
    return str(count) if count < 1000 else f"{count / 1000:.1f}k" if count < 999_950 else f"{count / 1e6:.1f}M"
