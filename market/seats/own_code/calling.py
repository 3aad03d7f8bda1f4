"""Calls a user's forecasting function, and finds the line at fault in it."""

import inspect
import sys
import threading
import traceback
import types
from collections.abc import Awaitable, Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from market.errors import MarketStopped
from market.text import one_line

Function = Callable[..., Any]
Surroundings = Callable[[], AbstractContextManager[None]]

IF_IT_KEEPS_NO_STATE = (
    "If it remembers nothing from one period to the next, set its attribute keeps_state to False."
)

_TURN = threading.RLock()
"""Modules and variables belong to the whole process, so only one seat's can be in place."""


class Code(NamedTuple):
    """A function that is loaded for one seat."""

    function: Function
    source: str
    surroundings: Surroundings
    """Puts the seat's own modules or values in place."""


def name_of(function: Function) -> str:
    named = getattr(function, "func", function)
    return str(getattr(named, "__name__", type(named).__name__)).strip("<>")


def keeps_state(function: Function) -> bool:
    """Any function may, unless its author says that it does not."""
    holders = (function, getattr(function, "func", None), getattr(function, "__self__", None))
    return all(getattr(holder, "keeps_state", True) is not False for holder in holders)


@contextmanager
def in_turn(surroundings: Surroundings) -> Iterator[None]:
    """What the code prints goes to standard error, since standard output is for results."""
    with _TURN, surroundings(), redirect_stdout(sys.stderr):
        yield


@contextmanager
def turn_given_up() -> Iterator[None]:
    """For a seat that plays a market of its own, whose seats would wait for it for ever."""
    had_turn = True
    try:
        _TURN.release()
    except RuntimeError:
        had_turn = False
    try:
        yield
    finally:
        if had_turn:
            _TURN.acquire()


async def call(code: Code, *arguments: object) -> tuple[Any, str]:
    """What it returned, and where. Raises `MarketStopped` if it failed."""
    function = code.function
    compiled = getattr(getattr(function, "func", function), "__code__", None)
    with blaming(compiled.co_filename if compiled else "", MarketStopped):
        with in_turn(code.surroundings):
            result, frame = _call_noting_frame(function, arguments)
        if inspect.isawaitable(result):
            result = await _awaited_in_turns(result, code.surroundings)
    if frame is None:
        return result, name_of(function)
    return result, f"{frame.f_code.co_filename}, line {frame.f_lineno}"


def _call_noting_frame(
    function: Function, arguments: tuple[object, ...]
) -> tuple[Any, FrameType | None]:
    """A frame that has returned still knows the line from which it did."""
    if sys.getprofile() is not None:
        return function(*arguments), None
    frames: list[FrameType] = []

    def note_frame(frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            frames.append(frame)
            sys.setprofile(None)

    sys.setprofile(note_frame)
    try:
        result = function(*arguments)
    finally:
        sys.setprofile(None)
    return result, frames[0] if frames else None


@types.coroutine
def _awaited_in_turns(
    result: Awaitable[Any], surroundings: Surroundings
) -> Generator[Any, Any, Any]:
    """Like `await result`, but other seats can have their turn whenever it waits."""

    async def waiting() -> Any:
        return await result

    steps = waiting()
    error: BaseException | None = None
    while True:
        try:
            with in_turn(surroundings):
                waited_for = steps.throw(error) if error else steps.send(None)
        except StopIteration as ending:
            return ending.value
        error = None
        try:
            yield waited_for
        except BaseException as interruption:  # such as a cancellation, which is passed on
            error = interruption


@contextmanager
def blaming(file: str, kind: type[Exception]) -> Iterator[None]:
    """Turn any fault into a `kind` that names the user's line."""
    try:
        yield
    # It is the user's own code, and can fail in any way.
    except (Exception, SystemExit) as error:
        frames = list(filter(_is_users, traceback.extract_tb(error.__traceback__)))
        frames = [frame for frame in frames if frame.filename == file] or frames
        if isinstance(error, SyntaxError) and error.filename == file:
            where = f"{file}, line {error.lineno}"
        elif frames:
            where = f"{frames[-1].filename}, line {frames[-1].lineno} ({frames[-1].line})"
        else:
            where = f"{file or 'The function'}, called as function(seen, rng)"
        cause = one_line(f"{type(error).__name__}: {error}")[:500].rstrip(".: ")
        raise kind(f"{where}: {cause}. Mend it, and try again.") from error


def _is_users(frame: traceback.FrameSummary) -> bool:
    return Path(frame.filename).parent != Path(__file__).parent
