"""The callables that the Python API has been handed, each as it was at that moment."""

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
from market.seats.own_code.calling import Code, Function, name_of
from market.seats.own_code.libraries import is_library_module


class _State(NamedTuple):
    function: Function
    values: list[scopes.Values]
    container_methods: list[BuiltinMethodType]


class HandedOver:
    """A callable and the values bound to it, from which each seat gets a copy of its own."""

    def __init__(self, function: Function, bindings: Bindings, source: str) -> None:
        self.function = function
        self.bindings = bindings
        self.source = source
        self.sha256 = hashlib.sha256(source.encode(errors="replace")).hexdigest()
        self._is_taken = False
        self._start = None
        if calling.keeps_state(function):
            values = [scope.read() for scope in bindings.scopes]
            self._start = self._copy(_State(function, values, bindings.container_methods))

    def load(self) -> Code:
        if self._start is None:
            return Code(self.function, self.source, nullcontext)
        if self.bindings.has_generator and self._is_taken:
            raise InputError(
                f"{name_of(self.function)} draws on a generator, which cannot be copied for a "
                "second seat or run. Put its values in a list."
            )
        self._is_taken = True
        state = self._copy(self._start)
        private_values = scopes.PrivateValues(self.bindings.scopes, state.values)
        return Code(state.function, self.source, private_values.in_place)

    def _copy(self, state: _State) -> _State:
        # `deepcopy` takes what its memo holds as copied already.
        memo = dict(self.bindings.shared)
        try:
            for method in state.container_methods:
                memo[id(method)] = getattr(copy.deepcopy(method.__self__, memo), method.__name__)
            return copy.deepcopy(state, memo)
        except Exception as error:  # the user's own classes decide how they are copied
            raise InputError(
                f"{name_of(self.function)} cannot be copied for each seat: {error}. Put it in a "
                f"file, and name it as python:FILE:FUNCTION. {calling.IF_IT_KEEPS_NO_STATE}"
            ) from error


_BY_HASH: dict[str, HandedOver] = {}
_IN_THIS_CALL: ContextVar[list[HandedOver] | None] = ContextVar("handed over", default=None)


@contextmanager
def one_api_call() -> Iterator[None]:
    """Within it, callables that are alike but for their logs or connections are kept apart.

    Between calls they are not, so that a notebook's cell can be run again to carry a study on.
    """
    token = _IN_THIS_CALL.set([])
    try:
        with calling.turn_given_up():
            yield
    finally:
        _IN_THIS_CALL.reset(token)


def hand_over(function: Function) -> str:
    """Keep the callable as it now is, and return the hash by which a seat finds it."""
    earlier = _IN_THIS_CALL.get()
    if earlier is None:
        earlier = list(_BY_HASH.values())
    with calling.in_turn(nullcontext):
        bindings = Bindings(function)
        alike = [entry for entry in earlier if entry.bindings.sha256 == bindings.sha256]
        for entry in alike:
            if _has_same_outlets(entry.bindings, bindings):
                return entry.sha256
        source = _describe(function, bindings)
        if alike:
            source += f"# copy {len(alike) + 1}\n"
        entry = HandedOver(function, bindings, source)
    earlier.append(entry)
    _BY_HASH[entry.sha256] = entry
    return entry.sha256


def find(sha256: str) -> HandedOver | None:
    return _BY_HASH.get(sha256)


def _has_same_outlets(first: Bindings, second: Bindings) -> bool:
    return list(map(id, first.outlets)) == list(map(id, second.outlets))


def _describe(function: Function, bindings: Bindings) -> str:
    """The text that the run file keeps, and whose hash is the seat's identity.

    Numbers are written out. Other values are only hashed, since a string could be a key.
    """
    source = _source_of(function)
    text = source or f"# Python has no source for {name_of(function)}.\n"
    named = _named_values(function)
    if numbers := {name: value for name, value in named.items() if _is_numbers(value)}:
        text += f"# with {numbers}\n"
    # The source is read from a file, which may have been edited since the code was compiled.
    namesakes = [entry for entry in _BY_HASH.values() if entry.source == text]
    is_taken = any(entry.bindings.sha256 != bindings.sha256 for entry in namesakes)
    if is_taken or not (source and _is_wholly_described(function, bindings, numbers)):
        text += f"# Its code and all its values have the SHA-256 {bindings.sha256}.\n"
    return text


def _source_of(function: Function) -> str:
    inner = getattr(function, "func", function)
    try:
        return inspect.getsource(inner if inspect.isroutine(inner) else type(inner))
    except (OSError, TypeError, ValueError):
        return ""


def _named_values(function: Function) -> dict[str, Any]:
    """The values that are bound to the callable directly."""
    if inspect.isfunction(function):
        with suppress(ValueError):  # a variable of its closure has no value yet
            outer = inspect.getclosurevars(function)
            return {**outer.globals, **outer.nonlocals, "defaults": function.__defaults__}
    if hasattr(function, "func") and hasattr(function, "keywords"):
        return {"arguments": getattr(function, "args", None) or None, **function.keywords}
    return dict(getattr(getattr(function, "__self__", function), "__dict__", {}))


def _is_wholly_described(function: Function, bindings: Bindings, numbers: dict[str, Any]) -> bool:
    """Whether it is a plain `def` that uses nothing from outside but libraries and `numbers`.

    Such a function needs no more than its source, so its hash is the same under every Python.
    """
    if not inspect.isfunction(function) or function.__code__.co_name == "<lambda>":
        return False
    if function.__kwdefaults__ or vars(function):
        return False
    if function.__defaults__ and "defaults" not in numbers:
        return False
    if not set(function.__code__.co_freevars) <= numbers.keys():
        return False
    for scope in bindings.scopes:
        if not isinstance(scope, scopes.Globals):
            continue
        if scope.namespace is not function.__globals__:
            return False
        for name, value in scope.read().items():
            is_library = inspect.ismodule(value) and is_library_module(value.__name__)
            if name not in numbers and not is_library:
                return False
    return True


def _is_numbers(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_numbers, value))
    return isinstance(value, int | float)
