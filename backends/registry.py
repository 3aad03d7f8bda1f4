"""Presents a package's modules as a mapping, so that adding a file adds an entry."""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TypeVar, cast

Entry = TypeVar("Entry")


class Registry(Mapping[str, Entry]):
    """Maps the name of each module in `package` to that module's `attribute`.

    For example, `Registry("backends.remote.providers", "PROVIDER")["gemini"]` is the `PROVIDER`
    in gemini.py. Listing the names imports none of the modules; looking one up imports it.
    """

    def __init__(self, package: str, attribute: str) -> None:
        self._package = package
        self._attribute = attribute

    def __getitem__(self, name: str) -> Entry:
        if name not in self:
            raise KeyError(name)
        module = importlib.import_module(f"{self._package}.{name}")
        return cast(Entry, getattr(module, self._attribute))

    def __contains__(self, name: object) -> bool:
        return name in self._names()

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def _names(self) -> tuple[str, ...]:
        package = importlib.import_module(self._package)
        return _modules_in(*package.__path__)


@cache
def _modules_in(*folders: str) -> tuple[str, ...]:
    return tuple(module.name for module in pkgutil.iter_modules(folders))
