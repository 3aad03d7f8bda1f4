"""The format of a stand-in's file: plain JSON, which holds the runs that it learns from."""

from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from backends.record import Record
from market.errors import InputError
from market.games.forecasting.economy import EconomyName

Price = Annotated[float, Field(ge=0, le=1e15)]

MAX_FORECASTS = 1_100_000
"""A file with more is refused. `spirits fit` keeps fewer, even from the largest possible run."""


class Track(Record):
    """The forecasts of one seat in a recorded run."""

    forecasts: tuple[Price | None, ...]
    """The seat's forecast of each period from 1, or `None` where the data have none."""
    periods: tuple[Annotated[int, Field(ge=1)], ...] = Field(min_length=1)
    """The periods in which the teacher made a forecast that is to be imitated."""


class RecordedRun(Record):
    """One recorded run, with the seats that the teacher held in it."""

    run: str
    """The run's name, which justifications quote."""
    fundamental: float = Field(ge=1e-9, le=1e15)
    cap: float = Field(ge=1e-9, le=1e15)
    prices: tuple[Price, ...]
    seats: tuple[Track, ...] = Field(min_length=1)


class StandIn(Record):
    stand_in: Literal[1] = 1
    """The version of the file format."""
    of: str
    """The teacher's name."""
    economy: EconomyName
    horizon: int = Field(ge=1, le=2)
    reach: float = Field(gt=0)
    """A situation counts as far if the distance to the nearest recorded one is over this."""
    runs: tuple[RecordedRun, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _require_usable_forecasts(self) -> Self:
        tracks: list[Track] = []
        for run in self.runs:
            tracks += run.seats
        if sum(len(track.periods) for track in tracks) > MAX_FORECASTS:
            raise ValueError(f"it has more than {MAX_FORECASTS:,} forecasts")

        for run in self.runs:
            for track in run.seats:
                for period in track.periods:
                    if not is_known(track.forecasts, period, self.horizon, len(run.prices)):
                        raise ValueError(f"run {run.run} lacks the numbers of period {period}")

        if all(max(track.periods) == 1 for track in tracks):
            raise ValueError("it has only opening forecasts")
        return self


def is_known(forecasts: tuple[float | None, ...], period: int, horizon: int, prices: int) -> bool:
    """Return whether a run has all the numbers that are needed to learn from `period`.

    They are the forecast made in that period, the two forecasts before it, and the earlier prices.
    `prices` is how many prices the run has.
    """
    target = period + horizon - 1
    if target > len(forecasts) or period - 1 > prices:
        return False
    return None not in forecasts[max(target - 3, 0) : target]


def parse(content: bytes, where: str) -> StandIn:
    """Validate the content of a stand-in's file. `where` names the file in any `InputError`."""
    try:
        return StandIn.model_validate_json(content.decode("utf-8-sig", "replace"))
    except ValidationError as error:
        first_error = error.errors()[0]
        if first_error["loc"] == ("stand_in",) and first_error["type"] == "literal_error":
            raise InputError(
                f"{where} is a stand-in of a newer format. Upgrade Machine Spirits to use it."
            ) from error
        field = ".".join(map(str, first_error["loc"]))[:60]
        problem = first_error["msg"].removeprefix("Value error, ")
        cause = f"{field}: {problem}" if field else problem
        raise InputError(
            f"{where} is not a stand-in, or is damaged ({cause}). `spirits fit` makes one."
        ) from error
