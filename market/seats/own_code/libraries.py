"""Tells installed code, which all seats share, from the user's own."""

import sys
import sysconfig
from collections.abc import Mapping
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

OUR_PACKAGES = frozenset({"backends", "market", "spirits_tui", "widgets"})


@cache
def is_library_path(path: str) -> bool:
    if {"site-packages", "dist-packages"} & set(Path(path).parts):
        return True
    return Path(path).is_relative_to(sysconfig.get_path("stdlib"))


def is_library_namespace(namespace: Mapping[str, Any]) -> bool:
    """Whether these are the globals of a library's module. A notebook's, for one, are not."""
    name = str(namespace.get("__name__", ""))
    package = name.partition(".")[0]
    if package == "__main__":
        return False
    if package in OUR_PACKAGES:
        return True
    if places := _places(namespace):
        return all(map(is_library_path, places))
    # A module that is built in, or that an extension has made, has no file of its own.
    return package in sys.stdlib_module_names or (package != name and is_library_module(package))


def is_library_module(name: str) -> bool:
    """Whether the module of this name, which has been imported, is a library's."""
    return is_library_namespace(getattr(sys.modules.get(name), "__dict__", {"__name__": name}))


def is_installed(package: str) -> bool:
    """Whether a library has this name. Nothing is imported to find out."""
    if package in OUR_PACKAGES or package in sys.stdlib_module_names:
        return True
    libraries = [entry for entry in sys.path if is_library_path(str(entry))]
    return PathFinder.find_spec(package, libraries) is not None


def _places(namespace: Mapping[str, Any]) -> list[str]:
    file = namespace.get("__file__")
    return [str(file)] if file else list(namespace.get("__path__", ()))
