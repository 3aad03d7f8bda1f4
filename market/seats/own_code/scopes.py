"""The places where a callable can keep values between calls, and a seat's private copy of them.

Functions and classes cannot be copied safely, but the values of their variables can. So all seats
call the same function object, and the values are swapped around each call. With a global counter:

    the user has          calls = 0
    seat 1 is called      calls = 7, seat 1's value, and the call raises it to 8
    the call returns      seat 1 keeps the 8, and calls = 0 again
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import CellType, FunctionType
from typing import Any, Protocol

Values = dict[str, Any]
"""The values of a scope's variables, by name."""


class Scope(Protocol):
    """A group of variables that can be read and replaced together."""

    def read(self) -> Values:
        """Return the variables that have a value. The values are not copied."""

    def write(self, values: Values) -> None:
        """Set the variables, and delete any that `values` lacks."""


@dataclass
class Globals:
    """Those of a module's variables that the callable may use."""

    namespace: Values
    names: set[str] = field(default_factory=set)

    def read(self) -> Values:
        return {name: self.namespace[name] for name in self.names if name in self.namespace}

    def write(self, values: Values) -> None:
        for name in self.names - values.keys():
            self.namespace.pop(name, None)
        self.namespace.update(values)


@dataclass
class Closure:
    """One variable of an enclosing function. Its value goes under the key "value"."""

    cell: CellType

    def read(self) -> Values:
        try:
            return {"value": self.cell.cell_contents}
        except ValueError:  # the variable has no value yet
            return {}

    def write(self, values: Values) -> None:
        if values:
            self.cell.cell_contents = values["value"]
        else:
            del self.cell.cell_contents


@dataclass
class FunctionAttributes:
    """A function's default arguments, and its attributes such as `forecast.calls`."""

    function: FunctionType

    def read(self) -> Values:
        names = ("__defaults__", "__kwdefaults__", "__dict__")
        return {name: getattr(self.function, name) for name in names}

    def write(self, values: Values) -> None:
        for name, value in values.items():
            setattr(self.function, name, value)


@dataclass
class ClassAttributes:
    """The attributes of one of the user's classes, such as `Agent.calls`."""

    owner: type

    def read(self) -> Values:
        return without_internals(vars(self.owner))

    def write(self, values: Values) -> None:
        current = self.read()
        for name in current.keys() - values.keys():
            delattr(self.owner, name)
        for name, value in values.items():
            if name not in current or current[name] is not value:
                setattr(self.owner, name, value)


def is_internal(name: str) -> bool:
    """Return whether the name is part of Python's own bookkeeping, as `__module__` is."""
    return (name.startswith("__") and name.endswith("__")) or name == "_abc_impl"


def without_internals(namespace: Mapping[str, Any]) -> Values:
    return {name: value for name, value in namespace.items() if not is_internal(name)}


@dataclass
class PrivateValues:
    """One seat's own values for each of a callable's scopes."""

    scopes: Sequence[Scope]
    values: list[Values]

    @contextmanager
    def swapped_in(self) -> Iterator[None]:
        """Put the seat's values in the variables. Afterwards, save them and restore the user's."""
        users_values = self._swap(self.values)
        try:
            yield
        finally:
            self.values = self._swap(users_values)

    def _swap(self, incoming: list[Values]) -> list[Values]:
        """Write `incoming` to the scopes, and return what they held before."""
        outgoing = [scope.read() for scope in self.scopes]
        for scope, values in zip(self.scopes, incoming, strict=True):
            scope.write(values)
        return outgoing
