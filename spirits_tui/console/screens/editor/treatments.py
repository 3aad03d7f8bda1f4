"""A seat's treatments as one line of text, such as `sees=equation+seat_count history=5`."""

import shlex
from typing import Any

from market.errors import InputError
from market.games.base import Game
from market.seats.base import SeatSettings
from market.seats.loader import FIELDS, as_written
from market.seats.tools.names import without_pins
from market.settings.differences import format_value
from market.settings.plan import SEAT_TABLE_KEYS, parse_assignments, tidy_keys
from market.settings.reach import TREATMENT_KEYS, as_users_write

EXAMPLES = {
    "sees": "fundamental",
    "history": "5",
    "signal_sd": "5",
    "wording": "2",
    "talk": "all",
    "tools": "calculator",
}


def example_line(game: Game) -> str:
    examples = [f"{key}={EXAMPLES[key]}" for key in EXAMPLES if key in _keys_in(game)]
    return f"such as {' '.join(examples)}"


def _keys_in(game: Game) -> list[str]:
    return [as_users_write(key) for key in TREATMENT_KEYS if key not in game.seat_keys_left_out]


def treatments_line(seat: SeatSettings) -> str:
    return shlex.join(f"{key}={text}" for key, text in _shown_values(seat).items())


def changes_in(line: str, seat: SeatSettings, game: Game) -> dict[str, Any]:
    """Return the changes that turn the seat's treatments into those of an edited line."""
    try:
        words = shlex.split(line)
    except ValueError:
        raise InputError("The treatments have a quotation mark that is not closed.") from None
    typed = tidy_keys(parse_assignments(words), SEAT_TABLE_KEYS)
    allowed_keys = _keys_in(game)
    for key in typed:
        if key not in allowed_keys:
            raise InputError(
                f"{key} is no treatment in {game.name}. They are {', '.join(allowed_keys)}."
            )

    # A value that was left alone is not read again, since it may only be the name of a file.
    shown = _shown_values(seat)
    changes = {key: text for key, text in typed.items() if text != shown.get(key)}
    for key in TREATMENT_KEYS:
        if as_users_write(key) in shown.keys() - typed.keys():
            changes[key] = FIELDS[key].default
    return changes


def _shown_values(seat: SeatSettings) -> dict[str, str]:
    values = as_written(seat)
    shown = {}
    for key in TREATMENT_KEYS:
        if values[key] != FIELDS[key].default:
            shown[as_users_write(key)] = format_value(values[key])
    if "tools" in shown:  # a label's short form names no file, so it could not be edited
        shown["tools"] = "+".join(without_pins(values["tools"]))
    return shown
