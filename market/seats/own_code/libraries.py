"""Tells libraries, which all seats share, from the user's own code, which each seat gets a copy of.

A library is the standard library, anything in `site-packages`, or this program itself.
"""

import sys
import sysconfig
from collections.abc import Mapping
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

OUR_PACKAGES = frozenset({"backends", "market", "spirits_tui", "widgets"})
"""These are listed by name because in a checkout they are not in `site-packages`."""


@cache
def is_library_path(path: str) -> bool:
    """Return whether a file or folder lies where libraries are installed."""
    if {"site-packages", "dist-packages"} & set(Path(path).parts):
        return True
    return Path(path).is_relative_to(sysconfig.get_path("stdlib"))


def is_library_namespace(namespace: Mapping[str, Any]) -> bool:
    """Return whether these are the globals of a library's module."""
    name = str(namespace.get("__name__", ""))
    package = name.partition(".")[0]
    if package == "__main__":  # the user's script or notebook
        return False
    if package in OUR_PACKAGES:
        return True
    paths = _paths_of(namespace)
    if paths:
        return all(is_library_path(path) for path in paths)

    # A module with no file is built into Python, or was created by its package's C extension.
    if package in sys.stdlib_module_names:
        return True
    return package != name and is_library_module(package)


def is_library_module(name: str) -> bool:
    """Return whether the already imported module of this name is a library's."""
    namespace = getattr(sys.modules.get(name), "__dict__", {"__name__": name})
    return is_library_namespace(namespace)


def is_installed(package: str) -> bool:
    """Return whether a library has this top-level name. Nothing is imported to find out."""
    if package in OUR_PACKAGES or package in sys.stdlib_module_names:
        return True
    library_folders = [folder for folder in sys.path if is_library_path(str(folder))]
    return PathFinder.find_spec(package, library_folders) is not None


def _paths_of(namespace: Mapping[str, Any]) -> list[str]:
    """Return a module's file, or the folders of a package that has no `__init__.py`."""
    file = namespace.get("__file__")
    if file:
        return [str(file)]
    return list(namespace.get("__path__", ()))
