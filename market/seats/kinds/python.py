"""A seat taken by the user's own function.

Its `model` has one of two forms. `python:FILE:FUNCTION` names a function in a file. `python:NAME`
stands for a callable that was passed to the Python API, which is then found by the seat's `sha256`.
`seats/own_code/` does the loading and the calling.
"""

import random
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from backends.protocol import Report
from market.errors import InputError
from market.games.base import Replies
from market.prompts.observation import News, Observation
from market.prompts.talk import Post
from market.seats.base import Place, Question, Response, Seat, SeatSettings
from market.seats.knowledge import ExtraInformation, ShortHistory
from market.seats.own_code import callables, calling
from market.seats.own_code.calling import LoadedFunction
from market.seats.own_code.returned import response_from
from market.seats.own_code.seat_file import SeatFile
from market.seats.pinned import PinnedSettings
from market.seats.talking import NotesSettings


@dataclass(frozen=True, slots=True)
class Seen:
    """The first argument of a user's function: the parts of an `Observation` that it may see.

    The fields are public interface, and are described in docs/own-seats.md.
    """

    period: int
    periods: int
    horizon: int
    target: int
    first_period: int
    prices: tuple[float, ...]
    forecasts: tuple[float, ...]
    earnings: tuple[float, ...]
    news: tuple[News, ...]
    information: dict[str, Any]
    economy: str
    interest: float | None
    dividend: float | None
    cap: float | None
    talk: str = "off"
    messages: tuple[Post, ...] = ()
    notes: str = ""

    # The trading game gives these.
    cash: float | None = None
    shares: int | None = None
    dividends: tuple[float, ...] = ()
    buyback: float | None = None
    volumes: tuple[int, ...] = ()
    dividends_paid: tuple[float, ...] = ()

    @classmethod
    def of(cls, observation: Observation) -> Self:
        public_facts = observation.economy.public_facts
        hidden_periods = observation.first_shown - 1
        seen = cls(
            period=observation.period,
            periods=observation.periods,
            horizon=observation.economy.horizon,
            target=observation.target,
            first_period=observation.first_shown,
            prices=observation.prices[hidden_periods:],
            forecasts=observation.forecasts[hidden_periods:],
            earnings=observation.earnings[hidden_periods:],
            information=observation.information.facts(observation.period),
            news=observation.news,
            economy=observation.economy.name,
            interest=public_facts.get("interest"),
            dividend=public_facts.get("dividend"),
            cap=observation.cap,
            talk=observation.inbox.voice.talk,
            messages=observation.inbox.messages,
            notes=observation.inbox.notes,
        )
        return replace(seen, **observation.for_functions)


class PythonSeat:
    def __init__(
        self, settings: "PythonSettings", load: Callable[[], LoadedFunction], replies: Replies
    ) -> None:
        """`load` returns a new copy of the function each time, in its starting state."""
        self.settings = settings
        self.code = load()
        self.is_behind = calling.keeps_state(self.code.function)
        """Whether the function must be asked the run's earlier questions again before it goes on.

        That rebuilds whatever it remembers. `play/catch_up.py` does it.
        """
        self._load = load
        self._replies = replies
        self._has_been_called = False

    def start_afresh(self) -> None:
        """Make the function forget whatever it remembers, by loading it again."""
        if self._has_been_called:
            self.code = self._load()
            self._has_been_called = False

    async def respond(self, question: Question, report: Report) -> Response:
        try:
            return await self.answer(question.seen, question.seed)
        except BaseException:
            # The failed call may have changed the function's state, for instance by counting
            # itself. An uninterrupted run would not have that change, so the state is rebuilt.
            self.is_behind = calling.keeps_state(self.code.function)
            raise

    async def answer(self, seen: Observation, seed: int) -> Response:
        """Call the function. Raises `MarketStopped` if it fails, or returns no valid answer."""
        self._has_been_called = True
        result, location = await calling.call(self.code, Seen.of(seen), random.Random(seed))
        return response_from(result, seen, self._replies, self.settings.short_name, location)


class PythonSettings(ShortHistory, ExtraInformation, NotesSettings, PinnedSettings):
    example = "python:seat.py:forecast"

    @staticmethod
    def split(model: str) -> tuple[str, str]:
        """Return the file, which is "" for a callable, and the function's name."""
        file, _, function_name = model.partition(":")[2].rpartition(":")
        return file.strip(), function_name.strip()

    @model_validator(mode="after")
    def _require_a_function(self) -> Self:
        file, function_name = self.split(self.model)
        # A callable has no file, and is known by its hash instead.
        if not function_name.isidentifier() or not (file or self.sha256):
            raise ValueError(f"write it as python:FILE:FUNCTION, as in {self.example}.")
        return self

    @staticmethod
    def short_name_of(model: str) -> str:
        _, function_name = PythonSettings.split(model)
        return f"python:{function_name}"

    @staticmethod
    def hash_file(path: Path) -> str:
        return SeatFile.read(path).sha256

    def take(self, place: Place) -> Seat:
        file, function_name = self.split(self.model)
        if file:
            seat_file = self._read_trusted_file(place)
            return PythonSeat(self, partial(seat_file.load, function_name), place.game.replies)

        registered = callables.find(self.sha256)
        if registered is None:
            raise InputError(
                f"Seat {place.number} was the Python callable {function_name}, and a run file's "
                "code is never run. Give it again: "
                f"resume_run(path, seat={{{place.number}: {function_name}}})."
            )
        return PythonSeat(self, registered.load, place.game.replies)

    def _read_trusted_file(self, place: Place) -> SeatFile:
        """Read the seat's file. Raises `InputError` unless it is trusted and unchanged."""
        if self.file not in place.trusted:
            raise InputError(
                f"Seat {place.number} would run the code in {code_in_words(self.file)}. Read it, "
                f"and if you agree add --trust {shlex.quote(self.file)}"
            )
        seat_file = SeatFile.read(self.path)
        if self.sha256 not in (seat_file.sha256, seat_file.sha256_without_imports):
            what = f"{self.path}, or a module that it imports," if seat_file.imports else self.file
            raise self.changed_file_error(what, place.number)
        return seat_file


SETTINGS = PythonSettings


def code_in_words(file: str) -> str:
    """Name a seat's file and the modules that run with it: `seat.py (which imports params.py)`."""
    path = Path(file)
    try:
        imports = SeatFile.read(path).imports if path.is_file() else []
    except (InputError, OSError):
        return file  # the error is reported later, when the seat is taken
    if not imports:
        return file
    names = [str(module.relative_to(path.parent)) for module in imports]
    return f"{file} (which imports {', '.join(names)})"


def with_imports_pinned(seat: SeatSettings) -> SeatSettings:
    """Replace a hash of the seat's file alone with the hash that covers its imports too.

    Some stored runs have the first kind. This lets them be compared with a seat that is named
    now. Any other seat is returned unchanged.
    """
    if isinstance(seat, PythonSettings) and seat.file and seat.path.is_file():
        seat_file = SeatFile.read(seat.path)
        if seat.sha256 == seat_file.sha256_without_imports:
            return seat.model_copy(update={"sha256": seat_file.sha256})
    return seat


def with_callables_registered(seats: Sequence[Any]) -> list[Any]:
    """Register each callable among `seats`, and replace it with a table that can be stored.

    Both `guess` and `{"model": guess}` become `{"model": "python:guess", "sha256": ...}`. Other
    items are returned unchanged.
    """
    storable_seats = []
    for seat in seats:
        table = seat if isinstance(seat, Mapping) else {"model": seat}
        function = table.get("model")
        if callable(function):
            model = f"python:{calling.name_of(function)}"
            storable_seats.append({**table, "model": model, "sha256": callables.register(function)})
        else:
            storable_seats.append(seat)
    return storable_seats
