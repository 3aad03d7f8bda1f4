"""A registry of the callables that have been passed to the Python API as seats.

Settings must be storable, so they cannot hold a function. `register` takes a snapshot of the
callable and returns a hash, which the settings hold instead. When the seat is taken, `find` looks
the hash up, and `load` gives the seat its own copy of the snapshot:

    sha256 = register(agent.forecast)   # later changes to `agent` do not reach the snapshot
    first = find(sha256).load()
    second = find(sha256).load()        # has its own copy of `agent`
"""

import copy
import hashlib
import inspect
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from types import BuiltinMethodType
from typing import Any, NamedTuple

from market.errors import InputError
from market.seats.own_code import calling, scopes
from market.seats.own_code.bindings import Bindings
from market.seats.own_code.calling import Function, LoadedFunction, name_of
from market.seats.own_code.libraries import is_library_module


class _Snapshot(NamedTuple):
    """A callable and its state. They are copied in one go, so that shared objects stay shared."""

    function: Function
    scope_values: list[scopes.Values]
    """The values of the variables in each of `Bindings.scopes`."""
    container_methods: list[BuiltinMethodType]


class RegisteredCallable:
    """A callable with the values that were bound to it when it was registered."""

    def __init__(self, function: Function, bindings: Bindings, source: str) -> None:
        self.function = function
        self.bindings = bindings
        self.source = source
        """The text that the run file stores. Its hash identifies the seat."""
        self.sha256 = hashlib.sha256(source.encode(errors="replace")).hexdigest()
        self._has_been_loaded = False
        self._snapshot = None
        if calling.keeps_state(function):
            scope_values = [scope.read() for scope in bindings.scopes]
            live_state = _Snapshot(function, scope_values, bindings.container_methods)
            self._snapshot = self._copy(live_state)

    def load(self) -> LoadedFunction:
        """Return the callable for one seat, with a new copy of the snapshot as its state."""
        if self._snapshot is None:
            # Its author has declared that it keeps no state, so every seat uses the original.
            return LoadedFunction(self.function, self.source, nullcontext)
        if self.bindings.has_generator and self._has_been_loaded:
            raise InputError(
                f"{name_of(self.function)} draws on a generator, which cannot be copied for a "
                "second seat or run. Put its values in a list."
            )
        self._has_been_loaded = True
        state = self._copy(self._snapshot)
        private_values = scopes.PrivateValues(self.bindings.scopes, state.scope_values)
        return LoadedFunction(state.function, self.source, private_values.swapped_in)

    def _copy(self, snapshot: _Snapshot) -> _Snapshot:
        # The memo maps the `id` of an object to its copy. A shared object is entered as its own
        # copy, so that `deepcopy` leaves it alone.
        memo = dict(self.bindings.shared)
        try:
            # `deepcopy` does not copy a method such as `values.pop`, so bind it to the new list.
            for method in snapshot.container_methods:
                container_copy = copy.deepcopy(method.__self__, memo)
                memo[id(method)] = getattr(container_copy, method.__name__)
            return copy.deepcopy(snapshot, memo)
        except Exception as error:  # the user's own classes decide how they are copied
            raise InputError(
                f"{name_of(self.function)} cannot be copied for each seat: {error}. Put it in a "
                f"file, and name it as python:FILE:FUNCTION. {calling.IF_IT_KEEPS_NO_STATE}"
            ) from error


_REGISTRY: dict[str, RegisteredCallable] = {}
_REGISTERED_IN_THIS_API_CALL: ContextVar[list[RegisteredCallable] | None] = ContextVar(
    "registered in this API call", default=None
)


@contextmanager
def one_api_call() -> Iterator[None]:
    """Mark the span of one call to the API, such as `run_study`.

    Two callables may be equal in everything but the log or the connection that they use. Within
    one API call they get different hashes, so that each seat writes to its own log. In separate
    calls they get the same hash, so that a notebook's cell can be run again to resume a study.
    """
    token = _REGISTERED_IN_THIS_API_CALL.set([])
    try:
        with calling.lock_released():
            yield
    finally:
        _REGISTERED_IN_THIS_API_CALL.reset(token)


def register(function: Function) -> str:
    """Take a snapshot of the callable as it is now, and return the hash by which to `find` it."""
    earlier_entries = _REGISTERED_IN_THIS_API_CALL.get()
    if earlier_entries is None:
        earlier_entries = list(_REGISTRY.values())

    # Hold the lock, or a seat in another thread might have its own values swapped in right now.
    with calling.running_users_code(nullcontext):
        bindings = Bindings(function)
        twins = [entry for entry in earlier_entries if entry.bindings.sha256 == bindings.sha256]
        for twin in twins:
            if _use_the_same_logs_and_connections(twin.bindings, bindings):
                return twin.sha256
        source = _identifying_text(function, bindings)
        if twins:
            source += f"# copy {len(twins) + 1}\n"
        entry = RegisteredCallable(function, bindings, source)

    earlier_entries.append(entry)
    _REGISTRY[entry.sha256] = entry
    return entry.sha256


def find(sha256: str) -> RegisteredCallable | None:
    """Return the callable with this hash, if it was registered in this process."""
    return _REGISTRY.get(sha256)


def _use_the_same_logs_and_connections(first: Bindings, second: Bindings) -> bool:
    # They are compared by identity, since two empty lists are equal but are different logs.
    return list(map(id, first.logs_and_connections)) == list(map(id, second.logs_and_connections))


def _identifying_text(function: Function, bindings: Bindings) -> str:
    """Return the text that the run file stores for a callable, and whose hash identifies it.

    It is the source, followed by comments on the bound values:

        def steady(seen, rng):
            return level
        # with {'level': 70}

    Only numbers are written out, because a string could be an API key. If anything else is bound
    to the callable, a last comment gives the hash of all its code and values.
    """
    source = _source_of(function)
    text = source or f"# Python has no source for {name_of(function)}.\n"
    bound_values = _directly_bound_values(function)
    numbers = {name: value for name, value in bound_values.items() if _is_numeric(value)}
    if numbers:
        text += f"# with {numbers}\n"

    # `inspect` reads the source from a file, which may have been edited since the code was
    # compiled. So another callable may have the same text and yet behave differently.
    hashes_with_this_text = set()
    for entry in _REGISTRY.values():
        if entry.source == text:
            hashes_with_this_text.add(entry.bindings.sha256)
    is_ambiguous = bool(hashes_with_this_text - {bindings.sha256})

    # The full hash covers bytecode, which differs between versions of Python. So it is added only
    # where the text does not identify the callable without it.
    if is_ambiguous or not source or not _depends_only_on(numbers, function, bindings):
        text += f"# Its code and all its values have the SHA-256 {bindings.sha256}.\n"
    return text


def _source_of(function: Function) -> str:
    """Return the source of a function, or of a callable instance's class, or else ""."""
    unwrapped = getattr(function, "func", function)  # the function inside a `partial`
    try:
        return inspect.getsource(unwrapped if inspect.isroutine(unwrapped) else type(unwrapped))
    except (OSError, TypeError, ValueError):
        return ""


def _directly_bound_values(function: Function) -> dict[str, Any]:
    """Return, by name, the values that the callable itself holds, without looking inside them."""
    if inspect.isfunction(function):
        with suppress(ValueError):  # a variable of its closure has no value yet
            variables = inspect.getclosurevars(function)
            return {**variables.globals, **variables.nonlocals, "defaults": function.__defaults__}

    is_partial = hasattr(function, "func") and hasattr(function, "keywords")
    if is_partial:
        arguments = getattr(function, "args", None) or None
        return {"arguments": arguments, **function.keywords}  # type: ignore[attr-defined]

    # What is left is a bound method, or a callable instance.
    instance = getattr(function, "__self__", function)
    return dict(getattr(instance, "__dict__", {}))


def _depends_only_on(numbers: dict[str, Any], function: Function, bindings: Bindings) -> bool:
    """Return whether it is a plain `def` that uses only `numbers` and libraries from outside."""
    # The source of a lambda is its whole line, which may hold other lambdas.
    if not inspect.isfunction(function) or function.__code__.co_name == "<lambda>":
        return False
    if function.__kwdefaults__ or vars(function):
        return False
    if function.__defaults__ and "defaults" not in numbers:
        return False
    if any(name not in numbers for name in function.__code__.co_freevars):
        return False

    for scope in bindings.scopes:
        if not isinstance(scope, scopes.Globals):
            continue
        # It reaches into another of the user's modules.
        if scope.namespace is not function.__globals__:
            return False
        for name, value in scope.read().items():
            is_library = inspect.ismodule(value) and is_library_module(value.__name__)
            if name not in numbers and not is_library:
                return False
    return True


def _is_numeric(value: object) -> bool:
    """Return whether the value is a number, or a tuple that holds only numbers."""
    if isinstance(value, tuple):
        return all(_is_numeric(item) for item in value)
    return isinstance(value, int | float)
