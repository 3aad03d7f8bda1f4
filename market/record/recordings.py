"""Whole runs that real models played, shipped to be watched without a download."""

import lzma
import tomllib
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

from backends.record import Record
from market.economy import GameName
from market.errors import InputError
from market.games.registry import DEFAULT_GAME
from market.record.runfile import SUFFIX
from market.record.state import RunState
from market.settings.plan import PRESETS

SHIPPED = Path(__file__).with_name("recorded")
ORIGINAL_MARKETS: dict[GameName, str] = {
    "forecasting": "the paper's market",
    "trading": "the markets of Henning et al.",
}


class Recording(Record):
    name: str
    title: str
    about: str
    command: str
    """The command that played it."""
    run_id: str
    model: str
    differences: str
    """How its market differs from the original experiment's."""
    seeds: str
    """How many seeds of that market were tried, and how many of them made a bubble."""
    twin: str | None = None
    """The recording whose market differs from this one's in a single treatment."""
    preset: str | None = None
    """The line-up that plays its market live."""

    @property
    def game(self) -> GameName:
        # The recording's own settings would have to be unpacked, so its preset's are read.
        return _game_of(self.preset) if self.preset else DEFAULT_GAME

    @property
    def caveat(self) -> str:
        return f"Unlike {ORIGINAL_MARKETS[self.game]}: {self.differences}"

    @property
    def description(self) -> str:
        """What a viewer needs in order to judge it."""
        return f"A recording of {self.model}. {self.caveat} {self.seeds}"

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
def _game_of(preset: str) -> GameName:
    table = tomllib.loads((PRESETS / f"{preset}.toml").read_text("utf-8"))
    game: GameName = table.get("game", DEFAULT_GAME)
    return game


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
