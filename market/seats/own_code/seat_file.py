"""A seat's Python file, with the modules beside it that it imports."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path
from typing import Self

from market.errors import InputError, suggest
from market.seats.own_code.calling import Code, blaming, in_turn
from market.seats.own_code.imported_files import read_with_imports
from market.seats.own_code.modules import SeatModules


@dataclass(frozen=True)
class SeatFile:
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
        """Covers the imports. For a file without any, it is the file's own hash."""
        return hashlib.sha256(self.contents[self.path] + self._list_of_imports()).hexdigest()

    @property
    def sha256_without_imports(self) -> str:
        """What the runs of earlier releases hold."""
        return hashlib.sha256(self.contents[self.path]).hexdigest()

    def load(self, name: str) -> Code:
        """Run the file for one seat, which shares no module with any other."""
        modules = SeatModules(self.path, self.contents)
        namespace = vars(modules.main)
        with blaming(str(self.path), InputError), in_turn(modules.in_place):
            content = self.contents[self.path]
            exec(compile(content, self.path, "exec", dont_inherit=True), namespace)
        function = namespace.get(name)
        if not callable(function):
            choices = [key for key, value in namespace.items() if callable(value) and key[0] != "_"]
            hint = suggest(name, choices) if choices else f"Add def {name}(seen, rng)."
            raise InputError(f"{self.path} has no function '{name}'. {hint}")
        source = decode_source(content) + self._list_of_imports().decode()
        return Code(function, source, modules.in_place)

    def _list_of_imports(self) -> bytes:
        """Their hashes, and never their text: a module of settings may hold a key."""
        lines = [
            f"\n# imports {file.relative_to(self.path.parent).as_posix()}, SHA-256 "
            f"{hashlib.sha256(self.contents[file]).hexdigest()}"
            for file in self.imports
        ]
        return "".join(lines).encode()
