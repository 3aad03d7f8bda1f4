"""Lets an argument of the API be either one value or a list of values."""

from collections.abc import Iterable
from pathlib import Path

Names = str | Iterable[str]


def as_strings(value: str | Path | float | Iterable[object]) -> list[str]:
    """Return one value or several as a list of strings: both `-99` and `[-99]` give `["-99"]`."""
    if isinstance(value, str | Path | int | float):
        return [str(value)]
    return [str(item) for item in value]
