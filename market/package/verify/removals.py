"""Tells a difference that the removal of something private explains from any other.

`pack` cleans each text by itself. So a message may lose a name, and then be cut or quoted otherwise
than in the prompt that repeats it. That excuses only the lines in which something was replaced.
"""

import re
from collections.abc import Sequence

from backends.protocol import Message
from market.package.restricted import WITHOUT_QUOTATION

# A prompt that quotes a message has round brackets for its square ones.
_REPLACEMENT = re.compile(
    r"[\[(](?:name \d+|key|cut)[\])]|\bfolder-\d+|\bserver-\d+\.invalid"
    rf"|{re.escape(WITHOUT_QUOTATION)}"
)


def has_replacement(text: str) -> bool:
    return bool(_REPLACEMENT.search(text))


def only_hides(expected: str, found: str) -> bool:
    """Return whether `found` is `expected` with replacements for some parts, and nothing added."""
    if not has_replacement(found):
        return False
    first, *middle, last = _REPLACEMENT.split(found)
    if not expected.startswith(first):
        return False
    position = len(first)
    for kept in middle:
        start = expected.find(kept, position)
        if start < 0:
            return False
        position = start + len(kept)
    return expected[position:].endswith(last)


def explain_prompt(expected: Sequence[Message], found: Sequence[Message]) -> bool:
    """Return whether removals explain every line in which a recorded prompt differs."""
    if [message.role for message in expected] != [message.role for message in found]:
        return False
    for expected_message, found_message in zip(expected, found, strict=True):
        expected_lines = expected_message.content.split("\n")
        found_lines = found_message.content.split("\n")
        if len(expected_lines) != len(found_lines):
            return False
        for expected_line, found_line in zip(expected_lines, found_lines, strict=True):
            if expected_line == found_line or has_replacement(expected_line):
                continue
            if not only_hides(expected_line, found_line):
                return False
    return True
