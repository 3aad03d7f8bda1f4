"""The settings of seats that play from a file, such as Python code or a stand-in.

The file is pinned: its SHA-256 is stored when the seat is named, and checked whenever the seat is
taken. So a run cannot silently go on with a file that has been edited.
"""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import Field

from market.errors import InputError
from market.files import absolute, read_bytes
from market.seats.base import SeatSettings

MAX_SEAT_FILE_BYTES = 50_000_000


def sha256_of(path: Path) -> str:
    return hashlib.sha256(read_bytes(path, MAX_SEAT_FILE_BYTES)).hexdigest()


class PinnedSettings(SeatSettings):
    """A seat whose `model` is `KIND:FILE`, perhaps with a name after it: `python:mine.py:guess`."""

    sha256: str = Field(
        default="",
        pattern="^([0-9a-f]{64})?$",
        description="The hash of the seat's file. It is filled in for you when the seat is named.",
    )

    @staticmethod
    def split(model: str) -> tuple[str, str]:
        """Return the file and the name in `model`. Either is "" if there is none."""
        return model.partition(":")[2].strip(), ""

    @staticmethod
    def hash_file(path: Path) -> str:
        """Return the hash of everything that a seat with this file would play from."""
        return sha256_of(path)

    @property
    def file(self) -> str:
        """The file that `model` names, or "" if it names none."""
        return self.split(self.model)[0]

    @property
    def path(self) -> Path:
        return Path(self.file)

    @classmethod
    def resolve_files(cls, table: dict[str, Any], folder: Path) -> dict[str, Any]:
        """Make the file's path absolute, and add its hash if the table has none yet."""
        model = str(table["model"])
        file, name = cls.split(model)
        if not file:
            return table
        path = absolute(file, folder)
        sha256 = table.get("sha256") or cls.hash_file(Path(path))
        kind = model.partition(":")[0]
        resolved_model = f"{kind}:{path}:{name}" if name else f"{kind}:{path}"
        return table | {"model": resolved_model, "sha256": sha256}

    def read_unchanged(self, seat: int) -> bytes:
        """Return the file's content. Raises `InputError` if it no longer has the pinned hash."""
        content = read_bytes(self.path, MAX_SEAT_FILE_BYTES)
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise self.changed_file_error(self.file, seat)
        return content

    def changed_file_error(self, what: str, seat: int) -> InputError:
        return InputError(
            f"{what} has changed since seat {seat} was given it. Put it back as it was, "
            f"or record a change of seat with --seat {seat}={self.model}"
        )
