"""Puts stand-ins into the seats that are slow or costly to play, and takes them out again."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from market.errors import InputError
from market.games.forecasting.economy import as_forecasting
from market.record.spans import Span
from market.record.state import RunState
from market.seats.base import SeatSettings
from market.seats.kinds.model import ModelSettings
from market.seats.kinds.standin import StandInSettings
from market.seats.loader import with_values
from market.seats.stand_in import names
from market.seats.stand_in.names import SCHEME, known_name
from market.settings.changes import change_market
from market.settings.market import MarketSettings

if TYPE_CHECKING:
    from market.analysis.measures.series import Series

NO_REASONING_SUFFIX = "-no-reasoning"
"""It ends the name of a stand-in for a model whose reasoning was off."""


def require_a_game_for_stand_ins(settings: MarketSettings) -> None:
    remedy = "To try a study at no cost, seat rules instead: --swap all=rule:trend --set noise=1"
    as_forecasting(settings.base_economy, "A rehearsal with stand-ins", remedy)


@dataclass
class StandInAssigner:
    """Finds or fits a stand-in for a seat, and puts it into the market's settings.

    One of the paper's models gets the stand-in of its name, if the authors' runs are at hand. Any
    other seat gets one that is fitted to its forecasts in the `parent` run, and kept in `folder`.
    """

    folder: Path
    parent: RunState | None = None
    first_period: int = 1
    """The first period that stand-ins play. It chooses among people who held a seat in turn."""
    _tables: dict[tuple[str, bool, tuple[Span, ...]], dict[str, str]] = field(default_factory=dict)
    """The settings of each stand-in so far, so that like seats do not fit theirs again."""

    def in_seats(self, settings: MarketSettings, numbers: Iterable[int]) -> MarketSettings:
        """Return the settings with a stand-in in each of these seats."""
        seats = list(settings.seats)
        for number in numbers:
            require_a_game_for_stand_ins(settings)
            seat = seats[number - 1]
            table = self._stand_in_table(seat, self._training_spans(seat, number))
            # The model's name and settings stay with the seat, so that it can be put back.
            stands_for = seat.model if isinstance(seat, ModelSettings) else ""
            seats[number - 1] = with_values(seat, table | {"stands_for": stands_for})
        return change_market(settings, {"seats": seats})

    def in_slow_seats(self, settings: MarketSettings) -> MarketSettings:
        """Return the settings with a stand-in in every seat that is not instant and free."""
        slow = [number for number in settings.seat_numbers if not settings.seat(number).is_instant]
        return self.in_seats(settings, slow)

    def _training_spans(self, seat: SeatSettings, number: int) -> tuple[Span, ...]:
        """Return the parts of the parent from which the stand-in for `seat` learns."""
        held_seats = self._seats_held_by(seat.model)
        if not held_seats:
            return ()
        spans = [span for span in self._series.spans if span.occupant.model == seat.model]
        if number not in held_seats:
            return tuple(spans)  # the model is new to this seat, so any of its seats will do
        if isinstance(seat, ModelSettings):
            return tuple(span for span in spans if held_seats.get(span.seat) == held_seats[number])

        # Two people are not alike, though their settings are.
        seat_spans = tuple(span for span in spans if span.seat == number)
        if not self._was_left_by_a_person(number, seat_spans):
            return seat_spans
        from market.fitting.people import person_to_imitate  # it brings numpy and scipy

        # If too little is known of each of the seat's people, it learns from all the people.
        return person_to_imitate(self._series, number, self.first_period) or tuple(spans)

    def _was_left_by_a_person(self, number: int, seat_spans: tuple[Span, ...]) -> bool:
        """Return whether a person was absent from the seat, or another took it over."""
        assert self.parent
        people = {span.occupant.label for span in seat_spans if span.occupant.is_person}
        return len(people) > 1 or bool(people and self.parent.seats[number].absences)

    def _seats_held_by(self, model: str) -> dict[int, SeatSettings]:
        """Return the seats that a model ever held in the parent, with its last settings in each."""
        if not self.parent:
            return {}
        held_seats = {}
        for settings in self.parent.settings_history:
            for number, seat in enumerate(settings.seats, 1):
                if seat.model == model:
                    held_seats[number] = seat
        return held_seats

    @cached_property
    def _series(self) -> "Series":
        # Imported late because it brings numpy and scipy, which are slow to load.
        from market.analysis.measures.series import Series

        assert self.parent
        return Series.of(self.parent)

    def _stand_in_table(
        self, seat: SeatSettings, training_spans: tuple[Span, ...]
    ) -> dict[str, str]:
        """Return the settings that name the stand-in for `seat`."""
        reasoning_is_off = isinstance(seat, ModelSettings) and seat.reasoning == "off"
        key = (seat.model, reasoning_is_off, training_spans)
        if key not in self._tables:
            model = f"{SCHEME}{self._find_or_fit(seat, training_spans)}"
            self._tables[key] = StandInSettings.resolve_files({"model": model}, self.folder)
        return self._tables[key]

    def _find_or_fit(self, seat: SeatSettings, training_spans: tuple[Span, ...]) -> str | Path:
        """Return the name of one of the paper's stand-ins, or else the file of a fitted one."""
        name = self._name_in_the_paper(seat)
        if name:
            try:
                names.find_file(name)
            except InputError:
                # The authors' runs are not at hand. That is fatal only with nothing else to learn.
                if not self._seats_held_by(seat.model):
                    raise
            else:
                return name
        if not self._seats_held_by(seat.model):
            raise InputError(
                f"{seat.short_name} has no stand-in, since it is not one of the paper's models. "
                f"Fit one to a pilot with `spirits fit`, and add --swap {seat.model}=standin:FILE."
            )

        from market.fitting.store import fit_to_one_run  # it brings numpy and scipy

        def is_chosen(span: Span) -> bool:
            return span in training_spans

        return fit_to_one_run(self._series, seat.short_name, is_chosen, self.folder)

    def _name_in_the_paper(self, seat: SeatSettings) -> str | None:
        """Return the name of the paper's stand-in for this seat, if there is one."""
        if isinstance(seat, ModelSettings):
            if seat.reasoning == "off":
                name = known_name(seat.model + NO_REASONING_SUFFIX)
                if name:
                    return name
            return known_name(seat.model)

        # In a fork of one of the authors' own runs, the group says which model played.
        if not self.parent or not self.parent.imported:
            return None
        labels = self.parent.labels
        if "table_2" in labels and not labels.get("variant"):
            return known_name(labels["group"])
        return None


def with_real_models(settings: MarketSettings) -> MarketSettings:
    """Return the settings with each stand-in replaced by the model that it stands for, if known.

    This is how a rehearsal gives an estimate of what the real study would cost.
    """
    seats = list(settings.seats)
    for index, seat in enumerate(seats):
        if not isinstance(seat, StandInSettings):
            continue
        _, paper_name = seat.split(seat.model)  # it is empty for a stand-in from a file
        model = seat.stands_for or paper_name.removesuffix(NO_REASONING_SUFFIX)
        if not model:
            continue
        values = {"model": model, "sha256": "", "stands_for": ""}
        if paper_name.endswith(NO_REASONING_SUFFIX):
            values["reasoning"] = "off"
        seats[index] = with_values(seat, values)
    return change_market(settings, {"seats": seats})
