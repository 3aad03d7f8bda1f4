"""Changing the settings of a market that is under way."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from market.errors import InputError
from market.seats.base import SeatSettings
from market.seats.kinds.model import ModelSettings
from market.seats.registry import flat
from market.settings.market import MarketSettings
from market.settings.plan import SEAT_KEYS, anchor_paths, tidy_keys, validate, validate_seat

OF_THE_SEAT = (
    "temperature",
    "memory",
    "reasoning",
    "instruction",
    "noise",
    "gain",
    "timeout",
    "retries",
    "low_memory",
)
"""These outlast a change of model. The rest, such as a price, belonged to the old one."""
OF_THE_SERVER = ("base_url", "api_key_env", "requests_per_minute")
"""These outlast a change from one `openai:` or `gemini:` model to another."""
SEAT_CHANGE = re.compile(r"\s*([0-9]{1,4})(?:\.([\w-]+))?\s*=(.*)", re.S)


def change_market(settings: MarketSettings, changes: Mapping[str, Any]) -> MarketSettings:
    return validate(
        MarketSettings,
        dict(settings) | {key: value for key, value in changes.items() if value is not None},
    )


def change_seat(
    settings: MarketSettings, number: int, changes: Mapping[str, Any]
) -> MarketSettings:
    if number not in settings.seat_numbers:
        raise InputError(f"There is no seat {number}. The seats are 1 to {len(settings.seats)}.")
    seats = list(settings.seats)
    seats[number - 1] = changed_seat(settings.seat(number), changes, f"seat {number}: ")
    return change_market(settings, {"seats": seats})


def changed_seat(seat: SeatSettings, changes: Mapping[str, Any], where: str) -> SeatSettings:
    old = dict(flat(seat))
    changes = tidy_keys(changes, ("model", *SEAT_KEYS))
    if changes.get("model", seat.model) != seat.model:
        [anchored] = anchor_paths({"seats": [{"model": changes["model"], "count": 1}]}, Path.cwd())[
            "seats"
        ]
        changes["model"] = anchored["model"]
        same_server = anchored["model"].lower().partition(":")[:2] == seat.model.partition(":")[:2]
        old = {key: old[key] for key in OF_THE_SEAT + (OF_THE_SERVER if same_server else ())}
    changed = validate_seat(old | changes, where)
    if changes.get("instruction") and not isinstance(changed, ModelSettings):
        raise InputError(
            f"{where}it is no language model, so it would ignore an instruction. Change its model "
            "too."
        )
    return changed


def with_low_memory(settings: MarketSettings) -> MarketSettings:
    for number in settings.model_seats:
        settings = change_seat(settings, number, {"low_memory": True})
    return settings


def apply_seat_changes(settings: MarketSettings, written: Iterable[str]) -> MarketSettings:
    """Changes as a command line gives them: `3=rule:naive` or `3.temperature=0.5`."""
    changes: dict[int, dict[str, str]] = {}
    for text in written:
        if not (match := SEAT_CHANGE.fullmatch(text)):
            raise InputError(
                f"'{text}' is not a seat change. Write N=SEAT or N.KEY=VALUE, as in 3=rule:naive."
            )
        changes.setdefault(int(match[1]), {})[match[2] or "model"] = match[3].strip()
    for number, own in changes.items():
        settings = change_seat(settings, number, own)
    return settings


def describe_change(before: MarketSettings, after: MarketSettings) -> str:
    words = [
        f"{key} {value}" for key, value in after if key != "seats" and value != getattr(before, key)
    ]
    seats = defaultdict(list)
    for number, (old, new) in enumerate(zip(before.seats, after.seats, strict=True), 1):
        for key, value in flat(new).items():
            if value != flat(old)[key]:
                seats[f"{key} {value}"].append(str(number))
    words += [
        f"{'seats' if len(numbers) > 1 else 'seat'} {'/'.join(numbers)} {change}"
        for change, numbers in seats.items()
    ]
    return ", ".join(words)
