"""Whole runs that real models played, shipped to be watched without a download."""

import lzma
import tomllib
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

from backends.record import Record
from market.errors import InputError
from market.record.runfile import SUFFIX
from market.record.state import RunState

SHIPPED = Path(__file__).with_name("recorded")


class Recording(Record):
    name: str
    title: str
    about: str
    command: str
    """The command that played it."""
    run_id: str
    model: str
    differences: str
    """How its market differs from the paper's."""
    seeds: str
    """How many seeds of that market were tried, and how many of them made a bubble."""
    twin: str | None = None
    """The recording whose market differs from this one's in a single treatment."""
    preset: str | None = None
    """The line-up that plays its market live."""

    @property
    def description(self) -> str:
        """What a viewer needs in order to judge it."""
        return (
            f"A recording of {self.model}. Unlike the paper's market: {self.differences} "
            f"{self.seeds}"
        )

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


def recording_of(state: RunState) -> Recording | None:
    """The shipped recording that a run is, if it is one."""
    for recording in recordings().values():
        if recording.run_id == state.id:
            return recording
    return None
