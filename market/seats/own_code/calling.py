"""Calls a user's function with its seat's state swapped in, and turns its errors into messages.

A message names the user's own line, as in

    mine.py, line 6 (return 1 / 0): ZeroDivisionError: division by zero. Mend it, and try again.
"""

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
StateSwap = Callable[[], AbstractContextManager[None]]
"""Gives a context in which one seat's modules or variables replace the process's own."""

IF_IT_KEEPS_NO_STATE = (
    "If it remembers nothing from one period to the next, set its attribute keeps_state to False."
)
MAX_CAUSE_CHARACTERS = 500

_USERS_CODE_LOCK = threading.RLock()
"""Modules and variables belong to the whole process, so only one seat's can be swapped in."""


class LoadedFunction(NamedTuple):
    """A user's function, loaded for one seat."""

    function: Function
    source: str
    """The text that the run file stores as evidence of what was played."""
    swap_in_state: StateSwap


def name_of(function: Function) -> str:
    """Return a name for any callable. For an instance, it is the name of its class."""
    unwrapped = getattr(function, "func", function)  # the function inside a `partial`
    name = getattr(unwrapped, "__name__", type(unwrapped).__name__)
    return str(name).strip("<>")


def keeps_state(function: Function) -> bool:
    """Return whether the callable may remember things between calls.

    That is assumed, unless its author has set `keeps_state = False` on the callable, on the
    function inside a `partial`, or on a bound method's instance.
    """
    owners = (function, getattr(function, "func", None), getattr(function, "__self__", None))
    return not any(getattr(owner, "keeps_state", True) is False for owner in owners)


@contextmanager
def running_users_code(swap_in_state: StateSwap) -> Iterator[None]:
    """Take the lock and swap in a seat's state, for as long as the user's code runs.

    What the code prints goes to standard error, since standard output is kept for results.
    """
    with _USERS_CODE_LOCK, swap_in_state(), redirect_stdout(sys.stderr):
        yield


@contextmanager
def lock_released() -> Iterator[None]:
    """Release the lock for a while, if this thread holds it.

    A user's function may itself call the API to play a market. The Python seats of that market
    run in another thread, and would wait for the lock for ever.
    """
    was_held = True
    try:
        _USERS_CODE_LOCK.release()
    except RuntimeError:
        was_held = False
    try:
        yield
    finally:
        if was_held:
            _USERS_CODE_LOCK.acquire()


async def call(loaded: LoadedFunction, *arguments: object) -> tuple[Any, str]:
    """Call the function, awaiting it if it is async. Raises `MarketStopped` if it fails.

    Returns the result, and a place to name if the result proves to be invalid. The place is the
    line that returned, as in `mine.py, line 6`, or else the function's name.
    """
    function = loaded.function
    code = getattr(getattr(function, "func", function), "__code__", None)
    file = code.co_filename if code else ""
    with reporting_errors(file, MarketStopped):
        with running_users_code(loaded.swap_in_state):
            result, frame = _call_and_capture_frame(function, arguments)
        if inspect.isawaitable(result):
            result = await _await_with_state(result, loaded.swap_in_state)
    if frame is None:
        return result, name_of(function)
    return result, f"{frame.f_code.co_filename}, line {frame.f_lineno}"


def _call_and_capture_frame(
    function: Function, arguments: tuple[object, ...]
) -> tuple[Any, FrameType | None]:
    """Return the function's result and its frame, which knows the line from which it returned."""
    # The frame is caught with the profiling hook, which is left alone if a profiler is using it.
    if sys.getprofile() is not None:
        return function(*arguments), None
    frame: FrameType | None = None

    def capture_first_frame(entered_frame: FrameType, reason: str, _: object) -> None:
        nonlocal frame
        if reason == "call":
            frame = entered_frame
            sys.setprofile(None)

    sys.setprofile(capture_first_frame)
    try:
        result = function(*arguments)
    finally:
        sys.setprofile(None)
    return result, frame


@types.coroutine
def _await_with_state(
    awaitable: Awaitable[Any], swap_in_state: StateSwap
) -> Generator[Any, Any, Any]:
    """Do what `await awaitable` does, but with the seat's state swapped in only while it runs.

    Whenever the function waits, as for an API's reply, other seats run. A plain `await` inside
    `running_users_code` would leave them this seat's state. So the coroutine is driven by hand,
    from one wait to the next.
    """

    async def as_coroutine() -> Any:
        return await awaitable

    coroutine = as_coroutine()
    error_to_deliver: BaseException | None = None
    while True:
        try:
            with running_users_code(swap_in_state):
                if error_to_deliver:
                    future = coroutine.throw(error_to_deliver)
                else:
                    future = coroutine.send(None)
        except StopIteration as finished:
            return finished.value

        # Hand the event loop what the function is waiting for. If the loop answers with an
        # exception, such as a cancellation, the function gets it in the next step.
        error_to_deliver = None
        try:
            yield future
        except BaseException as interruption:
            error_to_deliver = interruption


@contextmanager
def reporting_errors(file: str, error_type: type[Exception]) -> Iterator[None]:
    """Turn any error into an `error_type` whose message names the line at fault in `file`."""
    try:
        yield
    # The user's code can fail in any way, and a call to `exit()` must not end the program.
    except (Exception, SystemExit) as error:
        cause = one_line(f"{type(error).__name__}: {error}")[:MAX_CAUSE_CHARACTERS].rstrip(".: ")
        location = _location_of(error, file)
        raise error_type(f"{location}: {cause}. Mend it, and try again.") from error


def _location_of(error: BaseException, file: str) -> str:
    """Return the innermost line of the traceback in `file`, or else outside this package."""
    if isinstance(error, SyntaxError) and error.filename == file:
        return f"{file}, line {error.lineno}"

    this_package = Path(__file__).parent
    all_frames = traceback.extract_tb(error.__traceback__)
    outside_frames = [frame for frame in all_frames if Path(frame.filename).parent != this_package]
    if not outside_frames:
        # The function was never entered, most likely because it takes other arguments.
        return f"{file or 'The function'}, called as function(seen, rng)"

    frames_in_file = [frame for frame in outside_frames if frame.filename == file]
    innermost = (frames_in_file or outside_frames)[-1]
    return f"{innermost.filename}, line {innermost.lineno} ({innermost.line})"
