"""Finds the modules beside a seat's file that it imports, without running any of them."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from market.files import read_bytes
from market.seats.own_code.libraries import is_installed
from market.seats.pinned import MAX_BYTES


def read_with_imports(seat_file: Path) -> dict[Path, bytes]:
    """The contents of the seat's file, and then of every module that it leads to."""
    folder = seat_file.parent
    contents = {seat_file: read_bytes(seat_file, MAX_BYTES)}
    waiting = [seat_file]
    while waiting:
        importer = waiting.pop()
        package = importer.parent.relative_to(folder).parts
        for name in _imported_names(contents[importer], package):
            for file in _files_run_by(name, folder):
                if file not in contents:
                    contents[file] = read_bytes(file, MAX_BYTES)
                    waiting.append(file)
    return contents


def _files_run_by(name: str, folder: Path) -> Iterator[Path]:
    """Importing `a.b` runs `a/__init__.py`, and then `a/b/__init__.py` or `a/b.py`."""
    parts = name.split(".")
    if not all(part.isidentifier() for part in parts):
        return
    for part in parts:
        candidates = (folder / part / "__init__.py", folder / f"{part}.py")
        file = next((candidate for candidate in candidates if candidate.is_file()), None)
        if file and not is_installed(parts[0]):
            yield file
        folder /= part


@lru_cache(maxsize=256)
def _imported_names(content: bytes, package: tuple[str, ...]) -> tuple[str, ...]:
    """The full names of all that the code may import. `package` is where the code lies."""
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ()  # loading the file reports the fault, with its line
    names = []
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom():
                parents = list(package[: len(package) + 1 - node.level]) if node.level else []
                base = [*parents, node.module] if node.module else parents
                names.append(".".join(base))
                names += [".".join([*base, alias.name]) for alias in node.names]
            case ast.Call(
                func=ast.Name(id=called) | ast.Attribute(attr=called),
                args=[ast.Constant(value=str(name)), *_],
            ) if called in ("import_module", "__import__"):
                names.append(name)
    return tuple(names)
