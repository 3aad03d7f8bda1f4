"""Reads `layout` and `instructions` where they are given for one seat, and not for the market."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from market.errors import InputError
from market.files import absolute
from market.prompts.templates import SeatInstructions
from market.seats.knowledge import WORDS_FOR_OFF

STORED_NAMES = {"layout": "seat_layout", "instructions": "seat_instructions"}
"""The name that a seat's settings have for each of these keys."""


def with_own_prompts(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Return a seat's table with the stored names, and its instructions read from `folder`."""
    renamed = dict(table)
    for key, stored_name in STORED_NAMES.items():
        if key not in table:
            continue
        if stored_name in table:
            raise InputError(f"'{key}' and '{stored_name}' are one setting. Remove one.")
        value = renamed.pop(key)
        renamed[stored_name] = _instructions_in(value, folder) if key == "instructions" else value
    return renamed


def _instructions_in(file: object, folder: Path) -> dict[str, Any] | None:
    if not isinstance(file, str | Path):
        raise InputError('A seat\'s instructions must name a file, as in instructions = "a.txt".')
    if str(file).strip().lower() in WORDS_FOR_OFF:
        return None
    return SeatInstructions.read(Path(absolute(file, folder))).model_dump()


def overridden_by(market_values: Mapping[str, Any]) -> dict[str, None]:
    """Return the seats' own settings that give way to these flags, as all seat settings do."""
    return {name: None for key, name in STORED_NAMES.items() if market_values.get(key)}
