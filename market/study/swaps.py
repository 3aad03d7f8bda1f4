"""Other models in place of a study's own."""

import re
from collections.abc import Iterable

from market.errors import InputError, suggest
from market.seats.base import SeatSettings
from market.seats.kinds.model import ModelSettings
from market.seats.kinds.standin import StandInSettings
from market.settings.changes import change_seats, settings_that_stay
from market.settings.market import MarketSettings
from market.settings.plan import Table, build_plan

EVERY_MODEL = "all"


class Swaps:
    """From `OLD=NEW`.

    Groups are renamed too, so that no table credits a model with another's runs.
    """

    def __init__(self, written: Iterable[str]) -> None:
        self._wanted: dict[str, SeatSettings] = {}
        self._seen: dict[str, SeatSettings] = {}
        for text in written:
            old, _, new = (part.strip() for part in text.partition("="))
            if not old or not new:
                raise InputError(
                    f"'{text}' is not a swap. Write OLD=NEW, as in qwen3-14b=qwen3-4b, or all=NEW."
                )
            self._wanted[old.lower()] = build_plan({"seats": [{"model": new}]}).settings.seat(1)

    def apply(self, table: Table) -> Table:
        return (
            table | {"seats": [self._swapped(seat) for seat in table["seats"]]}
            if "seats" in table
            else table
        )

    def among(self, of_seats: Table) -> Table:
        """In changes to single seats."""
        return {
            key: value if "." in key else self._swapped({"model": value})["model"]
            for key, value in of_seats.items()
        }

    def inherited(self, settings: MarketSettings) -> MarketSettings:
        """In the seats that a fork takes over from its parent."""
        changes = {}
        for number, old in enumerate(settings.seats, 1):
            self._seen[old.model] = old
            if new := self._replacement(old):
                changes[number] = self._table(old, new)
        return change_seats(settings, changes)

    def rename(self, name: str) -> str:
        labels = {
            word.lower(): new.short_name
            for old in self._seen.values()
            if (new := self._replacement(old))
            for word in (old.model, old.short_name)
        }
        words = "|".join(map(re.escape, sorted(labels, key=len, reverse=True))) or "(?!)"
        return re.sub(
            rf"(?<![a-wyz])(?:{words})(?![\w.])",
            lambda old: labels[old[0].lower()],
            name,
            flags=re.I,
        )

    def check_all_used(self) -> None:
        known = [word for seat in self._seen.values() for word in _names(seat)]
        for old in self._wanted:
            if old not in known:
                raise InputError(f"There is no {old} to swap. {suggest(old, self._seen)}")

    def _replacement(self, old: SeatSettings) -> SeatSettings | None:
        return next((self._wanted[name] for name in _names(old) if name in self._wanted), None)

    def _swapped(self, seat: Table) -> Table:
        if not self._wanted or "model" not in seat:
            return seat
        old = build_plan({"seats": [{"model": seat["model"]}]}).settings.seat(1)
        self._seen[old.model] = old
        if new := self._replacement(old):
            return settings_that_stay(seat, old.model, new.model) | self._table(old, new)
        return seat

    @staticmethod
    def _table(old: SeatSettings, new: SeatSettings) -> Table:
        is_for_a_model = isinstance(new, StandInSettings) and isinstance(old, ModelSettings)
        return {"model": new.model} | ({"stands_for": old.model} if is_for_a_model else {})


def _names(seat: SeatSettings) -> list[str]:
    names = [seat.model.lower(), seat.short_name.lower()]
    return [*names, EVERY_MODEL] if isinstance(seat, ModelSettings) else names
