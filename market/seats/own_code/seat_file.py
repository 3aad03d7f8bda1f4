"""Reads, hashes and runs the file of a `python:FILE:FUNCTION` seat."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path
from typing import Any, Self

from market.errors import InputError, suggest
from market.seats.own_code.calling import LoadedFunction, reporting_errors, running_users_code
from market.seats.own_code.imported_files import read_with_imports
from market.seats.own_code.modules import SeatModules


@dataclass(frozen=True)
class SeatFile:
    """A seat's Python file, and the modules beside it that it imports.

    They are read once, so the bytes that are run are the bytes that were hashed.
    """

    path: Path
    contents: Mapping[Path, bytes]

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(path, read_with_imports(path))

    @property
    def imports(self) -> list[Path]:
        return sorted(file for file in self.contents if file != self.path)

    @property
    def sha256(self) -> str:
        """The hash of the file and its imports. With no imports, it is the file's own hash."""
        return hashlib.sha256(self.contents[self.path] + self._import_comments()).hexdigest()

    @property
    def sha256_without_imports(self) -> str:
        """The hash of the file alone. Some stored runs identify their seats by it."""
        return hashlib.sha256(self.contents[self.path]).hexdigest()

    def load(self, function_name: str, signature: str = "seen, rng") -> LoadedFunction:
        """Run the file in a new set of modules, and return its function for one seat.

        `signature` has the arguments to suggest if there is no such function.
        """
        content = self.contents[self.path]
        modules = SeatModules(self.path, self.contents)
        namespace = vars(modules.main)
        with reporting_errors(str(self.path), InputError), running_users_code(modules.swapped_in):
            exec(compile(content, self.path, "exec", dont_inherit=True), namespace)

        function = namespace.get(function_name)
        if not callable(function):
            hint = _hint_for_missing(function_name, signature, namespace)
            raise InputError(f"{self.path} has no function '{function_name}'. {hint}")
        source = decode_source(content) + self._import_comments().decode()
        return LoadedFunction(function, source, modules.swapped_in)

    def _import_comments(self) -> bytes:
        """Return a line for each imported module, as in `# imports params.py, SHA-256 9f86...`.

        The run file stores these lines and not the modules' text, which may hold an API key.
        """
        comments = ""
        for file in self.imports:
            relative_path = file.relative_to(self.path.parent).as_posix()
            sha256 = hashlib.sha256(self.contents[file]).hexdigest()
            comments += f"\n# imports {relative_path}, SHA-256 {sha256}"
        return comments.encode()


def _hint_for_missing(function_name: str, signature: str, namespace: Mapping[str, Any]) -> str:
    """Suggest one of the file's public functions, or else say what to add."""
    choices = []
    for name, value in namespace.items():
        if callable(value) and not name.startswith("_"):
            choices.append(name)
    if not choices:
        return f"Add def {function_name}({signature})."
    return suggest(function_name, choices)
