"""A seat taken by the user's own function: `python:FILE:FUNCTION`, or a callable in the API."""

import json
import random
import reprlib
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from backends.protocol import Completion, Report
from market.errors import InputError, MarketStopped
from market.prompts.observation import News, Observation
from market.prompts.reader import reply_shape
from market.seats.base import Place, Question, Response, Seat, SeatSettings
from market.seats.own_code import callables, calling
from market.seats.own_code.calling import Code
from market.seats.own_code.seat_file import SeatFile
from market.seats.pinned import PinnedSettings


@dataclass(frozen=True, slots=True)
class Seen:
    """What the function is given. This is public interface."""

    period: int
    periods: int
    horizon: int
    target: int
    prices: tuple[float, ...]
    forecasts: tuple[float, ...]
    earnings: tuple[float, ...]
    news: tuple[News, ...]
    economy: str
    interest: float | None
    dividend: float | None
    cap: float | None

    @classmethod
    def of(cls, seen: Observation) -> Self:
        facts = seen.economy.public_facts
        return cls(
            period=seen.period,
            periods=seen.periods,
            horizon=seen.economy.horizon,
            target=seen.target,
            prices=seen.prices,
            forecasts=seen.forecasts,
            earnings=seen.earnings,
            news=seen.news,
            economy=seen.economy.name,
            interest=facts.get("interest"),
            dividend=facts.get("dividend"),
            cap=seen.cap,
        )


class PythonSeat:
    def __init__(self, settings: "PythonSettings", load: Callable[[], Code]) -> None:
        self.settings = settings
        self.code = load()
        self.is_behind = calling.keeps_state(self.code.function)
        """Whether it must be shown the run so far before it answers. `play/recall.py` does that."""
        self._load = load
        self._is_fresh = True

    def start_afresh(self) -> None:
        """Forget whatever the function remembers."""
        if not self._is_fresh:
            self.code = self._load()
            self._is_fresh = True

    async def respond(self, question: Question, report: Report) -> Response:
        try:
            forecasts = await self.forecasts(question.seen, question.seed)
        except BaseException:
            # What it remembers of a call that gave no answer would not be there in a straight run.
            self.is_behind = calling.keeps_state(self.code.function)
            raise
        keys = reply_shape(len(forecasts)).number_keys
        text = json.dumps(dict(zip(keys, forecasts, strict=True)))
        return Response(Completion(text=text, model=self.settings.short_name), forecasts)

    async def forecasts(self, seen: Observation, seed: int) -> tuple[float, ...]:
        """Call the function. Raises `MarketStopped` if it fails, or gives no forecast."""
        self._is_fresh = False
        due = seen.forecasts_due
        given, where = await calling.call(self.code, Seen.of(seen), random.Random(seed))
        values = given if isinstance(given, tuple | list) and due > 1 else [given] * due
        if len(values) != due or not all(map(_is_price, values)):
            raise MarketStopped(
                f"{where}: it returned {reprlib.repr(given)}, and a forecast is a finite number "
                "of zero or more. Mend it, and try again."
            )
        return tuple(float(value) for value in values)


def _is_price(value: object) -> bool:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and 0 <= value < sys.float_info.max  # type: ignore[operator]


class PythonSettings(PinnedSettings):
    example = "python:seat.py:forecast"

    @staticmethod
    def split(model: str) -> tuple[str, str]:
        file, _, function = model.partition(":")[2].rpartition(":")
        return file.strip(), function.strip()

    @model_validator(mode="after")
    def _names_a_function(self) -> Self:
        if not self.split(self.model)[1].isidentifier() or not (self.file or self.sha256):
            raise ValueError(f"write it as python:FILE:FUNCTION, as in {self.example}.")
        return self

    @staticmethod
    def short_name_of(model: str) -> str:
        return f"python:{PythonSettings.split(model)[1]}"

    @staticmethod
    def pin_of(path: Path) -> str:
        return SeatFile.read(path).sha256

    def take(self, place: Place) -> Seat:
        name = self.split(self.model)[1]
        if not self.file:
            handed_over = callables.find(self.sha256)
            if handed_over is None:
                raise InputError(
                    f"Seat {place.number} was the Python callable {name}, and a run file's code is "
                    f"never run. Give it again: resume_run(path, seat={{{place.number}: {name}}})."
                )
            return PythonSeat(self, handed_over.load)
        if self.file not in place.trusted:
            raise InputError(
                f"Seat {place.number} would run the code in {code_in_words(self.file)}. Read it, "
                f"and if you agree add --trust {shlex.quote(self.file)}"
            )
        seat_file = SeatFile.read(self.path)
        if self.sha256 not in (seat_file.sha256, seat_file.sha256_without_imports):
            what = f"{self.path}, or a module that it imports," if seat_file.imports else self.file
            raise self.has_changed(what, place.number)
        return PythonSeat(self, partial(seat_file.load, name))


SETTINGS = PythonSettings


def code_in_words(file: str) -> str:
    """A seat's file, and the modules beside it that would run with it."""
    try:
        imports = SeatFile.read(Path(file)).imports if Path(file).is_file() else []
    except (InputError, OSError):
        return file  # taking the seat says why it cannot be read
    names = [str(module.relative_to(Path(file).parent)) for module in imports]
    return f"{file} (which imports {', '.join(names)})" if names else file


def with_imports_pinned(seat: SeatSettings) -> SeatSettings:
    """The seat as it would be named today, if it was stored with the hash of its file alone."""
    if isinstance(seat, PythonSettings) and seat.file and seat.path.is_file():
        seat_file = SeatFile.read(seat.path)
        if seat.sha256 == seat_file.sha256_without_imports:
            return seat.model_copy(update={"sha256": seat_file.sha256})
    return seat


def tables_for(seats: Sequence[Any]) -> list[Any]:
    """`seats`, with a table in the place of each callable, whether alone or as a `model`."""
    tables = []
    for seat in seats:
        table = seat if isinstance(seat, Mapping) else {"model": seat}
        function = table.get("model")
        if callable(function):
            model = f"python:{calling.name_of(function)}"
            seat = {**table, "model": model, "sha256": callables.hand_over(function)}
        tables.append(seat)
    return tables
