"""Keeps a treatment from being given to seats that cannot use it, without anyone noticing.

A treatment that is set for a whole market reaches the seats that can use it. The others keep it
`dormant`, and the user is told. It is refused if no seat can use it, or if a change names a seat
that cannot.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from market.errors import InputError
from market.seats.base import SeatSettings
from market.seats.knowledge import KNOWLEDGE_KEYS
from market.seats.registry import KINDS
from market.seats.talking import TALK_KEYS
from market.text import seats_listed

TREATMENT_KEYS = (*KNOWLEDGE_KEYS, *TALK_KEYS, "tools")
KINDS_IN_WORDS = {"model": "language models", "human": "people", "python": "Python seats"}


def unused_settings(seat: SeatSettings) -> list[str]:
    """Return the treatments that the seat was given, and that its kind cannot use."""
    return [key for key, _ in seat.dormant if key in TREATMENT_KEYS]


def require_a_taker(seats: Sequence[SeatSettings]) -> None:
    """Raise `InputError` if a treatment was given only to seats that cannot use it."""
    for key, numbers in _seats_left_out(seats).items():
        dormant_values = {dict(seats[number - 1].dormant)[key] for number in numbers}
        used_values = {getattr(seat, key) for seat in seats if key in type(seat).model_fields}
        if dormant_values.isdisjoint(used_values):
            raise InputError(
                f"{_who_cannot(seats, numbers)} cannot use {as_users_write(key)}, which is for "
                f"{_takers(key)}. Remove it, or give it to such a seat."
            )


def require_usable(seat: SeatSettings, changed_keys: Collection[str], where: str) -> None:
    """Raise `InputError` if a change gives this very seat a treatment that it cannot use."""
    for key in unused_settings(seat):
        if key in changed_keys:
            raise InputError(
                f"{where}{seat.short_name} cannot use {as_users_write(key)}, which is for "
                f"{_takers(key)}. Change its model too."
            )


def left_out_remarks(seats: Sequence[SeatSettings]) -> list[str]:
    """Return a sentence for each treatment that does not reach some of the seats."""
    remarks = []
    for key, numbers in _seats_left_out(seats).items():
        remarks.append(
            f"{_who_cannot(seats, numbers)} will play without {as_users_write(key)}, which is for "
            f"{_takers(key)}."
        )
    return remarks


def _seats_left_out(seats: Sequence[SeatSettings]) -> dict[str, list[int]]:
    numbers_by_key = defaultdict(list)
    for number, seat in enumerate(seats, 1):
        for key in unused_settings(seat):
            numbers_by_key[key].append(number)
    return numbers_by_key


def _who_cannot(seats: Sequence[SeatSettings], numbers: Sequence[int]) -> str:
    names = dict.fromkeys(seats[number - 1].short_name for number in numbers)
    return f"{seats_listed(numbers, most=8).capitalize()} ({', '.join(names)})"


def as_users_write(key: str) -> str:
    return key.removeprefix("seat_")


def _takers(key: str) -> str:
    """Name the kinds of seat that have a setting, as in `language models and people`."""
    *others, last = [
        words for kind, words in KINDS_IN_WORDS.items() if key in KINDS[kind].model_fields
    ]
    return f"{', '.join(others)} and {last}" if others else last
