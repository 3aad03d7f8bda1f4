"""A stand-in's file: plain JSON, which holds the runs that it learned from."""

from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from backends.protocol import Record
from market.economy import EconomyName
from market.errors import InputError

Price = Annotated[float, Field(ge=0, le=1e15)]

MAX_FORECASTS = 1_100_000
"""More than `spirits fit` keeps, even of the largest possible run."""


class Track(Record):
    """One seat of a run."""

    forecasts: tuple[Price | None, ...]
    """Of each period from 1."""
    periods: tuple[Annotated[int, Field(ge=1)], ...] = Field(min_length=1)
    """Those whose answers are learned from."""


class SeenRun(Record):
    run: str
    fundamental: float = Field(ge=1e-9, le=1e15)
    cap: float = Field(ge=1e-9, le=1e15)
    prices: tuple[Price, ...]
    seats: tuple[Track, ...] = Field(min_length=1)


class StandIn(Record):
    stand_in: Literal[1] = 1
    """The format."""
    of: str
    economy: EconomyName
    horizon: int = Field(ge=1, le=2)
    reach: float = Field(gt=0)
    """A situation is far, among other causes, if the nearest on record is further than this."""
    runs: tuple[SeenRun, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        tracks = [(run, track) for run in self.runs for track in run.seats]
        if sum(len(track.periods) for _, track in tracks) > MAX_FORECASTS:
            raise ValueError(f"it has more than {MAX_FORECASTS:,} forecasts")
        for run, track in tracks:
            for period in track.periods:
                if not is_known(track.forecasts, period, self.horizon, len(run.prices)):
                    raise ValueError(f"run {run.run} lacks the numbers of period {period}")
        if all(track.periods == (1,) * len(track.periods) for _, track in tracks):
            raise ValueError("it has only opening forecasts")
        return self


def is_known(forecasts: tuple[float | None, ...], period: int, horizon: int, prices: int) -> bool:
    """Whether the forecast made in `period` is there, with the two before it and the prices."""
    target = period + horizon - 1
    needed = forecasts[max(target - 3, 0) : target]
    return target <= len(forecasts) and period - 1 <= prices and None not in needed


def parse(content: bytes, where: str) -> StandIn:
    try:
        return StandIn.model_validate_json(content.decode("utf-8-sig", "replace"))
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("stand_in",) and first["type"] == "literal_error":
            raise InputError(f"{where} is a stand-in of a newer format. Upgrade.") from error
        place = ".".join(map(str, first["loc"]))[:60]
        cause = ": ".join(filter(None, [place, first["msg"].removeprefix("Value error, ")]))
        raise InputError(
            f"{where} is not a stand-in, or is damaged ({cause}). `spirits fit` makes one."
        ) from error
