"""Turns the bytes of any text file that a user gives us into text."""

from charset_normalizer import from_bytes

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""Unicode, and what Excel and Notepad write on a western Windows."""


def decode(data: bytes, encoding: str | None = None) -> str | None:
    """The text with Unix line endings, or `None` if the bytes are in none of `ENCODINGS`.

    Raises `UnicodeError` if they are not in the `encoding` that the user named.
    """
    text = data.decode(encoding) if encoding else _in_a_usual_encoding(data)
    return text and text.replace("\r\n", "\n").replace("\r", "\n")


def _in_a_usual_encoding(data: bytes) -> str | None:
    # By default the library also judges how much a sample looks like prose. Tables and short
    # files do not: it took a UTF-8 `€5` for cp1252, and refused a cp1252 one. With an empty
    # sample it goes by the byte order mark, and by which encoding the bytes are valid in.
    match = from_bytes(
        data, cp_isolation=ENCODINGS, steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    return None if match is None else str(match)
