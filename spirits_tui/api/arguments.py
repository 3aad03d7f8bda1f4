"""Takes the API's arguments in the forms in which Python users have them."""

from collections.abc import Iterable
from numbers import Integral
from pathlib import Path

from market.errors import InputError

Names = str | Iterable[str]


def as_strings(value: str | Path | float | Iterable[object]) -> list[str]:
    """Return one value or several as a list of strings: both `-99` and `[-99]` give `["-99"]`."""
    if isinstance(value, str | Path | int | float):
        return [str(value)]
    return [str(item) for item in value]


def as_whole_number(name: str, value: object) -> int:
    """Return an argument as an `int`. One that was taken from a DataFrame is a NumPy integer."""
    if not isinstance(value, Integral):
        raise InputError(f"{name} is a whole number, not {value!r}.")
    return int(value)
