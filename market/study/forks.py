"""A study that forks one run, at several periods and under several changes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, StrictInt, ValidationInfo, field_validator

from backends.protocol import Record
from market.data.importing.options import ForecastsFor, ImportOptions
from market.data.sources import is_run_file, load_states, pick_run
from market.economy import EconomyName
from market.errors import InputError, suggest
from market.files import absolute
from market.numbers import Decimal
from market.play.fork import Recast, branch_off, recast_stages
from market.record.events import Recorded, RunStarted
from market.record.stages import settings_through
from market.record.state import RunState, fold
from market.seats.kinds.python import PythonSettings
from market.settings.changes import apply_assignments, apply_seat_changes, change_seats
from market.settings.market import MarketSettings
from market.settings.plan import Plan, Table, validate

EXAMPLE = 'fork = { run = "bubble.jsonl", at = [6, 10] }'


class ForkSpec(Record):
    """Its other keys are the flags for outside data."""

    run: str = Field(min_length=1)
    at: tuple[Annotated[StrictInt, Field(ge=1)], ...] = Field(min_length=1)
    id: str | None = None
    later_changes: bool = True
    columns: dict[str, str] = Field(default_factory=dict)
    decimal: Decimal | None = None
    interest: float | None = None
    dividend: float | None = None
    fundamental: float | None = None
    economy: EconomyName | None = None
    horizon: int | None = None
    slope: float | None = None
    price_noise: float | None = None
    forecasts_for: ForecastsFor = "same"
    missing: tuple[str, ...] = ()
    encoding: str | None = None
    periods: str | None = None

    @field_validator("at", "missing", "id", "run", mode="before")
    @classmethod
    def _as_meant(cls, value: Any, info: ValidationInfo) -> Any:
        if info.field_name in ("id", "run"):
            return str(value) if isinstance(value, int | Path) else value
        values = value if isinstance(value, list | tuple | range) else [value]
        return list(map(str, values)) if info.field_name == "missing" else list(values)


@dataclass(frozen=True, eq=False)
class Branch:
    """What the forks at one period have in common."""

    at: int
    header: RunStarted
    history: tuple[Recorded, ...]
    settings: MarketSettings
    """The parent's, in that period."""
    parent: RunState

    def plan(self, settings: MarketSettings, changes: Table, of_seats: Table, folder: Path) -> Plan:
        """`changes` has settings of the market, and of every seat."""
        changes = dict(changes)
        if "seats" in changes:
            tables = changes.pop("seats")
            if len(tables) != len(settings.seats):
                raise InputError(
                    f"The run has {len(settings.seats)} seats, and a fork keeps them all. Name as "
                    'many, or change some with seat = { "1" = "rule:fundamental" }.'
                )
            settings = change_seats(settings, dict(enumerate(tables, 1)))
        models = {key: value for key, value in of_seats.items() if "." not in key}
        settings = apply_assignments(apply_seat_changes(settings, models, folder), changes, self.at)
        others = {key: value for key, value in of_seats.items() if key not in models}
        return Plan(apply_seat_changes(settings, others, folder), self.header.templates)

    def recast(self, recast: Recast) -> Self:
        """With others in the seats of the parent's later changes, for a swap or a rehearsal."""
        parent = self.header.parent
        assert parent
        parent = parent.model_copy(update={"stages": recast_stages(parent.stages, recast)})
        return replace(self, header=self.header.model_copy(update={"parent": parent}))

    def course(self, settings: MarketSettings) -> list[MarketSettings]:
        """An arm's settings, and what they become with each of the parent's later changes."""
        parent = self.header.parent
        return settings_through(settings, parent.stages if parent and parent.followed else ())

    def check_playable(self, settings: MarketSettings) -> None:
        for number, seat in enumerate(settings.seats, 1):
            if not seat.plays_unattended:
                raise InputError(
                    f"seat {number} ({seat.short_name}) cannot be asked again. Add --rehearse, "
                    "which fits stand-ins to this run, or a line such as seat = { all = "
                    '"standin:FILE" }.'
                )
            earlier = self.parent.seats[number].forecasts[: self.at]
            if not seat.is_instant and any(map(math.isnan, earlier)):
                raise InputError(
                    f"seat {number} missed a forecast before period {self.at}, so only a rule or "
                    "a stand-in can take its place."
                )

    def own_files(self, settings: MarketSettings) -> set[str]:
        """Those whose code the study names, and not only the parent's file."""
        inherited = {
            (seat.model, seat.sha256)
            for seat in self.settings.seats
            if isinstance(seat, PythonSettings)
        }
        return {
            seat.file
            for seat in settings.seats
            if isinstance(seat, PythonSettings) and (seat.model, seat.sha256) not in inherited
        }


def read_branches(
    written: Any,
    folder: Path,
    locate: Callable[[Path], Path],
    warn: Callable[[str], None],
    later_changes: bool = True,
) -> dict[int, Branch]:
    """`locate` finds a run that goes by a name."""
    if not isinstance(written, dict) or not {"run", "at"} <= written.keys():
        raise InputError(f"fork needs a run and the periods, as in {EXAMPLE}.")
    try:
        for key in written.keys() - ForkSpec.model_fields.keys():
            raise InputError(f"it has no '{key}'. {suggest(key, ForkSpec.model_fields)}")
        spec = validate(ForkSpec, written)
        path = Path(absolute(spec.run, folder))
        if not path.exists() and (found := locate(Path(spec.run))) != Path(spec.run):
            path = found
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name one file in it.")
        options = ImportOptions(**spec.model_dump(exclude={"run", "at", "id", "later_changes"}))
        parent = pick_run(load_states([path], options, warn), spec.id, 'id = "NAME"')
        follows = spec.later_changes and later_changes
        return {at: _branch(path, parent, at, follows) for at in sorted(spec.at)}
    except InputError as error:
        raise InputError(f"fork: {error}") from error


def _branch(path: Path, parent: RunState, at: int, later_changes: bool) -> Branch:
    file = path if is_run_file(path) else None
    events = branch_off(parent, at, "", file=file, later_changes=later_changes)
    state = fold(events)
    return Branch(at, state.header, tuple(events[1:]), state.settings, parent)
