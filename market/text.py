"""Small text helpers: making untrusted text safe, comparing names, and putting numbers in words."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

MAX_CONSECUTIVE_SEATS_NAMED = 12
"""`seats_in_words` writes a longer series of consecutive seats as a range."""

# Control characters other than tab and newline, line and paragraph separators, the characters
# that change the direction of text, and lone surrogates.
_UNSAFE_CHARACTERS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)*(?:[eE][-+]?\d+)?")


def without_controls(text: str) -> str:
    """Remove the control characters that a terminal would obey. Newlines and tabs stay."""
    return _UNSAFE_CHARACTERS.sub("", text)


def one_line(text: str) -> str:
    """Remove control characters, and turn each run of white space into one space."""
    return " ".join(without_controls(text).split())


def abridged(text: str, length: int = 40) -> str:
    """Shorten a text to one line of about `length` characters.

    If anything was lost, a short hash is added, so that two texts that begin alike stay distinct.
    """
    line = one_line(text)
    if line == text and len(line) <= length:
        return line
    return f"{line[:length]}… #{fingerprint(text, length=6)}"


def cut_between_numbers(text: str, length: int) -> str:
    """Return at most `length` characters from the start of `text`, with no part of a number.

    The start of a number would pass for a smaller one, so a cut inside one moves to before it.
    """
    for number in _NUMBER.finditer(text):
        if number.start() >= length:
            break
        if number.end() > length:
            return text[: number.start()].rstrip()
    return text[:length].rstrip()


def composed(text: str) -> str:
    """Join each accent to its letter (Unicode NFC), since some programs save the two apart."""
    return unicodedata.normalize("NFC", text)


def comparable(label: str) -> str:
    """Return a key that is equal for spellings of one label, such as `Low` and `low.`.

    Numbers are compared by value, so `1` and `1.0` have the same key.
    """
    with suppress(ValueError):
        return repr(float(label))
    return one_line(unicodedata.normalize("NFKC", label)).casefold().rstrip(".")


def some_of(names: Sequence[str], most: int = 5) -> str:
    """List the first `most` names and count the rest, as in `a, b, c and 4 more`."""
    listed = ", ".join(names[:most])
    if len(names) > most:
        return f"{listed} and {len(names) - most:,} more"
    return listed


def seats_in_words(numbers: Sequence[int]) -> str:
    """Name every one of the seats compactly, as in `seats 1/2/4` or `seats 1-20/25`."""
    consecutive_groups: list[list[int]] = []
    for number in numbers:
        if consecutive_groups and number == consecutive_groups[-1][-1] + 1:
            consecutive_groups[-1].append(number)
        else:
            consecutive_groups.append([number])

    parts = []
    for group in consecutive_groups:
        if len(group) > MAX_CONSECUTIVE_SEATS_NAMED:
            parts.append(f"{group[0]}-{group[-1]}")
        else:
            parts.extend(map(str, group))
    noun = "seats" if len(numbers) > 1 else "seat"
    return f"{noun} {'/'.join(parts)}"


def seats_listed(numbers: Sequence[int], most: int = 3) -> str:
    """Name seats in a sentence, as in `seats 1, 2 and 4`. More than `most` are only counted."""
    if len(numbers) > most:
        return counted(len(numbers), "seat")
    *others, last = sorted(numbers)
    if not others:
        return f"seat {last}"
    return f"seats {', '.join(map(str, others))} and {last}"


def spreadsheet_safe(text: str) -> str:
    """Make text safe for a cell, by putting an apostrophe before what looks like a formula."""
    text = without_controls(text)
    if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith("\t"):
        return f"'{text}"
    return text


def restore_cell(text: str) -> str:
    """Remove an apostrophe that `spreadsheet_safe` added, and keep any other."""
    if text.startswith("'") and spreadsheet_safe(text[1:]) == text:
        return text[1:]
    return text


def label_key(heading: str) -> str:
    """Turn a column heading or a setting's name into a key: `Max-Tokens` gives `max_tokens`."""
    return re.sub(r"[-\s]+", "_", composed(heading).strip().lower())


def name_key(name: str) -> str:
    """Reduce a name to its letters and digits, in lower case: `GPT-4o Mini` gives `gpt4omini`."""
    return re.sub(r"[\W_]+", "", composed(name).lower())


def slug(text: str, length: int) -> str:
    """Turn text into part of a file name that is safe on every platform."""
    return re.sub(r"[^a-z0-9.]+", "-", text.lower())[:length].strip("-.")


def fingerprint(*parts: object, length: int = 64) -> str:
    """Return the first `length` hex digits of the SHA-256 of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:length]


def storable(text: str) -> str:
    """Replace each lone surrogate with U+FFFD, so that the text can be written as UTF-8.

    A model can produce one through a JSON escape that gives half of a surrogate pair.
    """
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in `1 seat` or `1,000 seats`."""
    plural = "" if count == 1 else "s"
    return f"{count:,} {noun}{plural}"


def duration(seconds: float) -> str:
    """Write a length of time in the unit that suits it, as in `45 s`, `12 min` or `2.5 h`."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    if seconds < 72 * 3600:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 86_400:,.0f} days"


def short_count(count: int) -> str:
    """Write a count in few characters, as in `950`, `12.3k` or `1.5M`."""
    if count < 1000:
        return str(count)
    if count < 999_950:  # any more would be rounded to `1000.0k`
        return f"{count / 1000:.1f}k"
    return f"{count / 1e6:.1f}M"


def numbers_in_words(value: float | tuple[float, ...]) -> str:
    """Write a number, or a list of them as a setting takes it: `14` or `[0.4, 1]`."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(numbers_in_words, value))}]"
    return f"{value:.12g}"
