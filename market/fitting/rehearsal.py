"""Putting stand-ins in the seats that cannot be played at once and for nothing."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from market.errors import InputError
from market.record.state import RunState
from market.seats.base import SeatSettings
from market.seats.kinds.model import ModelSettings
from market.seats.kinds.standin import StandInSettings
from market.seats.loader import with_values
from market.seats.stand_in import names
from market.seats.stand_in.names import SCHEME, known_name
from market.settings.changes import change_market
from market.settings.market import MarketSettings


@dataclass
class Understudies:
    """One of the paper's models gets its own stand-in, if the authors' runs are at hand.

    Any other seat gets one that is fitted to its forecasts in `parent`, and kept in `folder`.
    """

    folder: Path
    parent: RunState | None = None
    _tables: dict[str, dict[str, str]] = field(default_factory=dict)

    def seated(self, settings: MarketSettings, numbers: Iterable[int]) -> MarketSettings:
        seats = list(settings.seats)
        for number in numbers:
            seat = seats[number - 1]
            seats[number - 1] = stand_in_for(seat, self._table(seat, self._teachers(seat, number)))
        return change_market(settings, {"seats": seats})

    def in_slow_seats(self, settings: MarketSettings) -> MarketSettings:
        """With a stand-in in every seat that cannot be played at once and for nothing."""
        slow = [number for number in settings.seat_numbers if not settings.seat(number).is_instant]
        return self.seated(settings, slow)

    def _teachers(self, seat: SeatSettings, number: int) -> list[int]:
        """The parent's seats to learn from. Only models with the same settings are of a kind."""
        holders = {
            at: held
            for settings in (self.parent.every_settings if self.parent else ())
            for at, held in enumerate(settings.seats, 1)
            if held.model == seat.model
        }
        if number not in holders:
            return list(holders)
        if not isinstance(seat, ModelSettings):
            return [number]
        return [at for at, held in holders.items() if held == holders[number]]

    def _table(self, seat: SeatSettings, teachers: list[int]) -> dict[str, str]:
        reasoning_is_off = isinstance(seat, ModelSettings) and seat.reasoning == "off"
        key = f"{seat.model} {reasoning_is_off} {teachers}"
        if key not in self._tables:
            model = f"{SCHEME}{self._location(seat, teachers)}"
            self._tables[key] = StandInSettings.anchored({"model": model}, self.folder)
        return self._tables[key]

    def _location(self, seat: SeatSettings, teachers: list[int]) -> str | Path:
        if name := self._name_in_the_paper(seat):
            with suppress(*([InputError] if teachers else [])):
                names.find_file(name)
                return name
        if not self.parent or not teachers:
            raise InputError(
                f"{seat.short_name} has no stand-in, since it is not one of the paper's models. "
                f"Fit one to a pilot with `spirits fit`, and add --swap {seat.model}=standin:FILE."
            )
        from market.analysis.measures.series import Series  # slow: they bring numpy and scipy
        from market.fitting.store import fit_to_one_run

        return fit_to_one_run(
            Series.of(self.parent),
            seat.short_name,
            lambda span: span.seat in teachers and span.occupant.model == seat.model,
            self.folder,
        )

    def _name_in_the_paper(self, seat: SeatSettings) -> str | None:
        if isinstance(seat, ModelSettings):
            unreasoning = seat.reasoning == "off" and known_name(f"{seat.model}-no-reasoning")
            return unreasoning or known_name(seat.model)
        labels = self.parent.labels if self.parent and self.parent.imported else {}
        is_the_authors = "table_2" in labels and not labels.get("variant")
        return known_name(labels["group"]) if is_the_authors else None


def stand_in_for(seat: SeatSettings, table: dict[str, str]) -> SeatSettings:
    """The model's own settings stay with the seat, unused, for estimates of the real thing."""
    stands_for = seat.model if isinstance(seat, ModelSettings) else ""
    return with_values(seat, table | {"stands_for": stands_for})


def real_thing(settings: MarketSettings) -> MarketSettings:
    """With each stand-in's model back in its seat, where that is known."""
    seats = list(settings.seats)
    for at, seat in enumerate(seats):
        if isinstance(seat, StandInSettings):
            name = seat.split(seat.model)[1]
            off = {"reasoning": "off"} if name.endswith("-no-reasoning") else {}
            if model := seat.stands_for or name.removesuffix("-no-reasoning"):
                back_to_the_model = {"model": model, "sha256": "", "stands_for": ""}
                seats[at] = with_values(seat, back_to_the_model | off)
    return change_market(settings, {"seats": seats})
