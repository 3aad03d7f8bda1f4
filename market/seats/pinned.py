"""Seats that play from a file of the user's, which must stay as it was when they were named."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import Field

from market.errors import InputError
from market.files import absolute, read_bytes
from market.seats.base import SeatSettings

MAX_BYTES = 50_000_000


def sha256_of(path: Path) -> str:
    return hashlib.sha256(read_bytes(path, MAX_BYTES)).hexdigest()


class PinnedSettings(SeatSettings):
    """`model` is KIND:FILE, and then whatever `split` takes off."""

    sha256: str = Field(
        default="",
        pattern="^([0-9a-f]{64})?$",
        description="Of the seat's file. It is filled in when the seat is named.",
    )

    @staticmethod
    def split(model: str) -> tuple[str, str]:
        """The file, or "" if it has none, and the rest."""
        return model.partition(":")[2].strip(), ""

    @staticmethod
    def pin_of(path: Path) -> str:
        """The hash of all that the seat would play from."""
        return sha256_of(path)

    @property
    def file(self) -> str:
        return self.split(self.model)[0]

    @property
    def path(self) -> Path:
        return Path(self.file)

    @classmethod
    def anchored(cls, table: dict[str, Any], folder: Path) -> dict[str, Any]:
        model = str(table["model"])
        file, rest = cls.split(model)
        if not file:
            return table
        path = absolute(file, folder)
        pin = table.get("sha256") or cls.pin_of(Path(path))
        parts = (model.partition(":")[0], path, rest)
        return table | {"model": ":".join(filter(None, parts)), "sha256": pin}

    def read(self, seat: int) -> bytes:
        content = read_bytes(self.path, MAX_BYTES)
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise self.has_changed(self.file, seat)
        return content

    def has_changed(self, what: str, seat: int) -> InputError:
        return InputError(
            f"{what} has changed since seat {seat} was given it. Put it back as it was, "
            f"or record a change of seat with --seat {seat}={self.model}"
        )
