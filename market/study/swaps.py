"""Replaces models throughout a study, for `--swap OLD=NEW`.

Groups and swept values that are called after a replaced model are renamed too, so that no table
credits a model with another's runs.
"""

import re
from collections.abc import Iterable

from market.errors import InputError, suggest
from market.seats.base import SeatSettings
from market.seats.kinds.model import ModelSettings
from market.seats.kinds.standin import StandInSettings
from market.settings.changes import change_seats, settings_kept_by_new_model
from market.settings.market import MarketSettings
from market.settings.plan import Table, seats_named

EVERY_MODEL = "all"
"""As OLD, this matches every language model."""


class Swaps:
    """Applies swaps in each place where a study can name a seat.

    It remembers the seats that it has been shown, and `rename` and `check_all_used` go by those.
    """

    def __init__(self, written: Iterable[str]) -> None:
        self._replacements: dict[str, SeatSettings] = {}
        """The new seats, by the OLD name in lower case."""
        self._seen_seats: dict[str, SeatSettings] = {}
        for swap in written:
            old_name, _, new_name = (part.strip() for part in swap.partition("="))
            if not old_name or not new_name:
                raise InputError(
                    f"'{swap}' is not a swap. Write OLD=NEW, as in qwen3-14b=qwen3-4b, or all=NEW."
                )
            self._replacements[old_name.lower()] = _default_seat(new_name)

    def in_table(self, table: Table) -> Table:
        """Return a market's table with the swaps made in its `seats`."""
        if "seats" not in table:
            return table
        return table | {"seats": [self._in_seat_table(seat) for seat in table["seats"]]}

    def in_seat_changes(self, seat_changes: Table) -> Table:
        """Return changes to single seats, such as `{"1": "qwen3-14b"}`, with the swaps made."""
        swapped = {}
        for key, value in seat_changes.items():
            if "." in key:  # a setting such as "1.gain", and not a model
                swapped[key] = value
            else:
                swapped[key] = self._in_seat_table({"model": value})["model"]
        return swapped

    def in_settings(self, settings: MarketSettings) -> MarketSettings:
        """Return the settings that a fork takes over from its parent, with the swaps made."""
        changes = {}
        for number, old in enumerate(settings.seats, 1):
            self._seen_seats[old.model] = old
            new = self._replacement_for(old)
            if new:
                changes[number] = _replacement_table(old, new)
        return change_seats(settings, changes)

    def rename(self, name: str) -> str:
        """Return a group's name or a swept value with the name of each replaced model changed."""
        new_names = {}
        for old in self._seen_seats.values():
            new = self._replacement_for(old)
            if new:
                new_names[old.model.lower()] = new.short_name
                new_names[old.short_name.lower()] = new.short_name
        if not new_names:
            return name

        # Longer names are tried first, so that `o3-mini` is not taken for `o3`. A match must not
        # follow a letter, except the x of `5xqwen3-14b`, nor run on into a longer word or version.
        alternatives = "|".join(map(re.escape, sorted(new_names, key=len, reverse=True)))
        pattern = rf"(?<![a-wyz])(?:{alternatives})(?![\w.])"
        return re.sub(pattern, lambda match: new_names[match[0].lower()], name, flags=re.IGNORECASE)

    def check_all_used(self) -> None:
        """Raise `InputError` if some OLD matched no seat, as when it is misspelt."""
        seen_names = set()
        for seat in self._seen_seats.values():
            seen_names.update(_names_of(seat))
        for old_name in self._replacements:
            if old_name not in seen_names:
                raise InputError(
                    f"There is no {old_name} to swap. {suggest(old_name, self._seen_seats)}"
                )

    def _replacement_for(self, old: SeatSettings) -> SeatSettings | None:
        for name in _names_of(old):
            if name in self._replacements:
                return self._replacements[name]
        return None

    def _in_seat_table(self, seat: Table) -> Table:
        if not self._replacements or "model" not in seat:
            return seat
        old = _default_seat(seat["model"])
        self._seen_seats[old.model] = old
        new = self._replacement_for(old)
        if not new:
            return seat
        return settings_kept_by_new_model(seat, old.model, new.model) | _replacement_table(old, new)


def _default_seat(model: str) -> SeatSettings:
    """Return the settings of a seat for which only `model` is given."""
    [seat] = seats_named({"model": model, "count": 1})
    return seat


def _replacement_table(old: SeatSettings, new: SeatSettings) -> Table:
    """Return the keys that put `new` into the seat of `old`."""
    table: Table = {"model": new.model}
    if isinstance(new, StandInSettings) and isinstance(old, ModelSettings):
        table["stands_for"] = old.model  # so that the cost of the real study can be estimated
    return table


def _names_of(seat: SeatSettings) -> list[str]:
    """Return the values of OLD that match a seat, the most specific first."""
    names = [seat.model.lower(), seat.short_name.lower()]
    if isinstance(seat, ModelSettings):
        names.append(EVERY_MODEL)
    return names
