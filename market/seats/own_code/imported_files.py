"""Finds the modules beside a seat's file that it imports, without running any of them.

If `seat.py` has `from kit import params`, the result is `seat.py`, `kit/__init__.py`,
`kit/params.py`, and whatever those two import from the same folder. Installed libraries are left
out. An import whose name is computed at run time cannot be found.
"""

import ast
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from market.files import read_bytes
from market.seats.own_code.libraries import is_installed
from market.seats.pinned import MAX_SEAT_FILE_BYTES


def read_with_imports(seat_file: Path) -> dict[Path, bytes]:
    """Return the content of the seat's file and of every module that it imports, however deeply."""
    folder = seat_file.parent
    contents = {seat_file: read_bytes(seat_file, MAX_SEAT_FILE_BYTES)}
    unscanned = [seat_file]
    while unscanned:
        importer = unscanned.pop()
        package = importer.parent.relative_to(folder).parts
        for module_name in _imported_names(contents[importer], package):
            for file in _files_run_by_importing(module_name, folder):
                if file not in contents:
                    contents[file] = read_bytes(file, MAX_SEAT_FILE_BYTES)
                    unscanned.append(file)
    return contents


def _files_run_by_importing(module_name: str, folder: Path) -> Iterator[Path]:
    """Yield the files under `folder` that an import runs.

    Importing `a.b` runs `a/__init__.py`, and then `a/b/__init__.py` or `a/b.py`.
    """
    parts = module_name.split(".")
    if not all(part.isidentifier() for part in parts):
        return
    for part in parts:
        # As in Python, a package comes before a module of the same name.
        file = folder / part / "__init__.py"
        if not file.is_file():
            file = folder / f"{part}.py"
        if file.is_file() and not is_installed(parts[0]):
            yield file
        folder /= part


@lru_cache(maxsize=256)
def _imported_names(content: bytes, package: tuple[str, ...]) -> tuple[str, ...]:
    """Return the full name of every module that the code may import.

    `package` is the path from the seat's folder to the code's, which relative imports start from.
    """
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ()  # the error is reported, with its line, when the file is run
    names = []
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom():
                names += _names_in_from_import(node, package)
            # A call such as `importlib.import_module("params")`, with a literal name.
            case ast.Call(
                func=ast.Name(id=function_name) | ast.Attribute(attr=function_name),
                args=[ast.Constant(value=str(module_name)), *_],
            ) if function_name in ("import_module", "__import__"):
                names.append(module_name)
    return tuple(names)


def _names_in_from_import(node: ast.ImportFrom, package: tuple[str, ...]) -> list[str]:
    """Return `a` and `a.b` for `from a import b`, since `b` may be a module too."""
    base: list[str] = []
    if node.level:
        # One leading dot means this package, and each further dot goes up a level.
        base += package[: len(package) + 1 - node.level]
    if node.module:
        base.append(node.module)
    names = [".".join(base)]
    for alias in node.names:
        names.append(".".join([*base, alias.name]))
    return names
