"""Whole runs that real models played, shipped to be watched without a download."""

import lzma
import tomllib
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

from backends.protocol import Record
from market.errors import InputError
from market.record.runfile import SUFFIX

SHIPPED = Path(__file__).with_name("recorded")


class Recording(Record):
    name: str
    title: str
    about: str
    command: str
    """The command that played it."""

    def unpack(self, folder: Path) -> Path:
        """A run file like any other, for replaying, forking and analysing."""
        content = lzma.decompress((SHIPPED / f"{self.name}{SUFFIX}.xz").read_bytes())
        path = folder / f"{self.name}{SUFFIX}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=folder, delete=False) as file:
                file.write(content)
            Path(file.name).replace(path)
        except OSError as error:
            raise InputError(
                f"Cannot unpack {self.name} into {folder}: {error.strerror}. Free some space."
            ) from error
        return path


@cache
def recordings() -> dict[str, Recording]:
    index = tomllib.loads((SHIPPED / "index.toml").read_text("utf-8"))
    return {name: Recording(name=name, **fields) for name, fields in index.items()}
