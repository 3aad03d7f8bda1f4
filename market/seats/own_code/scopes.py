"""The places where a callable keeps values between calls, and a seat's private copy of them.

Functions and classes cannot be copied safely, but the values of their variables can. A seat's
copies are put in the variables while it is called, and the user's own are put back afterwards.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import CellType, FunctionType
from typing import Any, Protocol

Values = dict[str, Any]


class Scope(Protocol):
    def read(self) -> Values: ...

    def write(self, values: Values) -> None:
        """A variable that `values` lacks is deleted."""


@dataclass
class Globals:
    """The variables of a module that the callable may use."""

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
    """A variable of an enclosing function."""

    cell: CellType

    def read(self) -> Values:
        with suppress(ValueError):  # it has no value yet
            return {"value": self.cell.cell_contents}
        return {}

    def write(self, values: Values) -> None:
        if values:
            self.cell.cell_contents = values["value"]
        else:
            del self.cell.cell_contents


@dataclass
class FunctionAttributes:
    """A function's default arguments, and attributes such as `forecast.calls`."""

    function: FunctionType

    def read(self) -> Values:
        names = ("__defaults__", "__kwdefaults__", "__dict__")
        return {name: getattr(self.function, name) for name in names}

    def write(self, values: Values) -> None:
        for name, value in values.items():
            setattr(self.function, name, value)


@dataclass
class ClassAttributes:
    owner: type

    def read(self) -> Values:
        return {name: value for name, value in vars(self.owner).items() if is_ordinary(name)}

    def write(self, values: Values) -> None:
        present = self.read()
        for name in present.keys() - values.keys():
            delattr(self.owner, name)
        for name, value in values.items():
            if name not in present or present[name] is not value:
                setattr(self.owner, name, value)


def is_ordinary(name: str) -> bool:
    """Whether it is no name of Python's own bookkeeping."""
    return not (name.startswith("__") and name.endswith("__")) and name != "_abc_impl"


@dataclass
class PrivateValues:
    """One seat's values, for each of the scopes."""

    scopes: Sequence[Scope]
    values: list[Values]

    @contextmanager
    def in_place(self) -> Iterator[None]:
        users_values = self._exchange(self.values)
        try:
            yield
        finally:
            self.values = self._exchange(users_values)

    def _exchange(self, incoming: list[Values]) -> list[Values]:
        outgoing = [scope.read() for scope in self.scopes]
        for scope, values in zip(self.scopes, incoming, strict=True):
            scope.write(values)
        return outgoing
