"""Turns the bytes of any text file that a user gives us into text."""

from charset_normalizer import from_bytes

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""The encodings that are detected: Unicode, and what Excel and Notepad write on western Windows."""


def decode(data: bytes, encoding: str | None = None) -> str | None:
    """Return the text with Unix line endings, or `None` if it is in none of `ENCODINGS`.

    If the user named an `encoding`, only that is tried, and a mismatch raises `UnicodeError`.
    """
    text = data.decode(encoding) if encoding else _detect_and_decode(data)
    if text is None:
        return None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _detect_and_decode(data: bytes) -> str | None:
    # By default the library also judges how much a sample looks like prose, which misleads it on
    # tables and short files: it takes a UTF-8 `€5` for cp1252, and refuses a cp1252 one. With an
    # empty sample it goes only by the byte order mark, and by which encodings the bytes fit.
    match = from_bytes(
        data, cp_isolation=ENCODINGS, steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    return None if match is None else str(match)
