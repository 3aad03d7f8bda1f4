"""A study that forks one run, at several periods and under several changes.

The study file names the run and the periods, as in `fork = { run = "bubble.jsonl", at = [6, 10] }`.
Each period gives one `Branch`, and each group says what to change there.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, StrictInt, ValidationInfo, field_validator

from backends.record import Record
from market.data.importing.options import ForecastsFor, ImportOptions
from market.data.sources import is_run_file, load_states, pick_run
from market.errors import InputError, suggest
from market.files import absolute
from market.games.forecasting.economy import EconomyName
from market.numbers import Decimal
from market.play.fork import Recast, branch_off, recast_stages
from market.record.entries import RunEntry, RunStarted
from market.record.stages import settings_through
from market.record.state import RunState, fold
from market.seats.kinds.python import PythonSettings
from market.seats.tools.setting import functions_named_by
from market.settings.changes import apply_assignments, apply_seat_changes, change_seats
from market.settings.market import MarketSettings
from market.settings.plan import Plan, Table
from market.settings.validation import validate

EXAMPLE = 'fork = { run = "bubble.jsonl", at = [6, 10] }'


class ForkSpec(Record):
    """The `fork` table of a study file."""

    run: str = Field(min_length=1)
    at: tuple[Annotated[StrictInt, Field(ge=1)], ...] = Field(min_length=1)
    id: str | None = None
    """Which run to take, if the file holds several."""
    later_changes: bool = True

    # The rest are the `ImportOptions`, for a run that comes from outside data.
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

    @field_validator("id", "run", mode="before")
    @classmethod
    def _accept_number_or_path(cls, value: Any) -> Any:
        return str(value) if isinstance(value, int | Path) else value

    @field_validator("at", "missing", mode="before")
    @classmethod
    def _accept_single_value(cls, value: Any, info: ValidationInfo) -> Any:
        values = list(value) if isinstance(value, list | tuple | range) else [value]
        if info.field_name == "missing":  # a code for a missing value may be written as -99
            return [str(code) for code in values]
        return values

    def import_options(self) -> ImportOptions:
        return ImportOptions(**self.model_dump(exclude={"run", "at", "id", "later_changes"}))


@dataclass(frozen=True, eq=False)
class Branch:
    """What all of a study's forks at one period have in common."""

    period: int
    """The first period that the forks play themselves."""
    header: RunStarted
    history: tuple[RunEntry, ...]
    """The entries after the header, with which every fork begins."""
    settings: MarketSettings
    """The parent's settings in `period`."""
    parent: RunState
    parent_file: Path | None = None
    """The parent's run file. A parent from outside data has none."""

    def plan(
        self, settings: MarketSettings, changes: Table, seat_changes: Table, folder: Path
    ) -> Plan:
        """Return the market of one group, which is `settings` with the group's changes.

        `changes` are settings of the market or of every seat. `seat_changes` are for single seats,
        as in `{"1": "rule:naive", "2.noise": 3}`.
        """
        changes = dict(changes)
        if "seats" in changes:
            seat_tables = changes.pop("seats")
            if len(seat_tables) != len(settings.seats):
                raise InputError(
                    f"The run has {len(settings.seats)} seats, and a fork must have as many. List "
                    'all of them, or change only some with seat = { "1" = "rule:fundamental" }.'
                )
            settings = change_seats(settings, dict(enumerate(seat_tables, 1)))

        # New occupants come first, so that a setting for every seat reaches them too. A setting
        # for one seat comes last, so that it wins.
        new_occupants = {key: value for key, value in seat_changes.items() if "." not in key}
        seat_settings = {key: value for key, value in seat_changes.items() if "." in key}
        settings = apply_seat_changes(settings, new_occupants, folder)
        settings = apply_assignments(settings, changes, self.period)
        settings = apply_seat_changes(settings, seat_settings, folder)
        return Plan(settings, self.header.templates)

    def recast(self, recast: Recast) -> Self:
        """Return the branch with `recast` applied to the parent's later changes.

        Without this, a model that a swap or a rehearsal replaced could come back with one of them.
        """
        parent = self.header.parent
        assert parent
        parent = parent.model_copy(update={"stages": recast_stages(parent.stages, recast)})
        return replace(self, header=self.header.model_copy(update={"parent": parent}))

    def settings_over_time(self, settings: MarketSettings) -> list[MarketSettings]:
        """Return a fork's `settings`, and what they become with each later change of the parent."""
        parent = self.header.parent
        if parent and parent.followed:
            return settings_through(settings, parent.stages)
        return [settings]

    def check_playable(self, settings: MarketSettings) -> None:
        """Raise `InputError` if some seat cannot play on from the fork in a study."""
        for number, seat in enumerate(settings.seats, 1):
            if not seat.plays_unattended:
                raise InputError(
                    f"seat {number} ({seat.short_name}) cannot be asked again. Add --rehearse, "
                    "which fits stand-ins to this run, or a line such as seat = { all = "
                    '"standin:FILE" }.'
                )
            # A model or a function is shown the seat's whole history, which must have no gaps.
            earlier_forecasts = self.parent.seats[number].forecasts[: self.period]
            if not seat.is_instant and any(map(math.isnan, earlier_forecasts)):
                raise InputError(
                    f"seat {number} missed a forecast before period {self.period}, so only a rule "
                    "or a stand-in can take its place."
                )

    def code_files_not_inherited(self, settings: MarketSettings) -> set[str]:
        """Return the files of the Python seats and tools that the study added to the parent's."""
        inherited = set()
        for seat in self.settings.seats:
            if isinstance(seat, PythonSettings):
                inherited.add((seat.model, seat.sha256))
        added_tools = functions_named_by(settings.seats) - functions_named_by(self.settings.seats)
        files = {tool.file for tool in added_tools}
        for seat in settings.seats:
            if isinstance(seat, PythonSettings) and (seat.model, seat.sha256) not in inherited:
                files.add(seat.file)
        return files


def read_branches(
    written: Any,
    folder: Path,
    locate: Callable[[Path], Path],
    warn: Callable[[str], None],
    later_changes: bool = True,
) -> dict[int, Branch]:
    """Read a study's `fork` table and the run that it names. Return a branch for each period.

    The run is looked for in `folder`, and then by name with `locate`.
    """
    if not isinstance(written, dict) or not {"run", "at"} <= written.keys():
        raise InputError(f"fork needs a run and the periods, as in {EXAMPLE}.")
    try:
        for key in written:
            if key not in ForkSpec.model_fields:
                raise InputError(f"there is no key '{key}'. {suggest(key, ForkSpec.model_fields)}")
        spec = validate(ForkSpec, written)
        path = _find_parent_file(spec.run, folder, locate)
        parent = pick_run(load_states([path], spec.import_options(), warn), spec.id, 'id = "NAME"')
        follows = spec.later_changes and later_changes
        return {period: _branch(path, parent, period, follows) for period in sorted(spec.at)}
    except InputError as error:
        raise InputError(f"fork: {error}") from error


def _find_parent_file(name: str, folder: Path, locate: Callable[[Path], Path]) -> Path:
    path = Path(absolute(name, folder))
    if not path.exists():
        located = locate(Path(name))
        if located != Path(name):  # `locate` gives a name back unchanged if it knows no such run
            path = located
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name one file in it.")
    return path


def _branch(path: Path, parent: RunState, period: int, later_changes: bool) -> Branch:
    run_file = path if is_run_file(path) else None
    # The id is left empty, since each run of the study gets a header with its own.
    entries = branch_off(parent, period, run_id="", file=run_file, later_changes=later_changes)
    state = fold(entries)
    return Branch(period, state.header, tuple(entries[1:]), state.settings, parent, run_file)
