"""A folder of modules as a table, so that a new entry is a new file."""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TypeVar, cast

Entry = TypeVar("Entry")


class Registry(Mapping[str, Entry]):
    """Each module's `attribute`, under the module's name.

    A module is imported when first needed.
    """

    def __init__(self, package: str, attribute: str) -> None:
        self._package = package
        self._attribute = attribute

    def __getitem__(self, name: str) -> Entry:
        if name not in self:
            raise KeyError(name)
        return cast(
            Entry, getattr(importlib.import_module(f"{self._package}.{name}"), self._attribute)
        )

    def __contains__(self, name: object) -> bool:
        return name in self._names()

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def _names(self) -> tuple[str, ...]:
        return _modules_in(*importlib.import_module(self._package).__path__)


@cache
def _modules_in(*folders: str) -> tuple[str, ...]:
    return tuple(module.name for module in pkgutil.iter_modules(folders))
