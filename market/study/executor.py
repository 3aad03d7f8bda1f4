"""What a study needs from the machines that it is handed."""

import asyncio
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from backends.protocol import ModelProvider
from market.play.run import Run
from market.play.what_if import NoModels
from market.record.events import RunStarted
from market.settings.market import MarketSettings


class Played(NamedTuple):
    file: bytes
    prices: list[float]


class Machine(ModelProvider, Protocol):
    lanes: int
    """How many runs it takes at once. A run with a local model has the machine to itself."""
    lost: bool

    async def play_rules(self, header: RunStarted) -> Played:
        """The result of this module's `play_rules`, from wherever there is a free core."""


class Executor(Protocol):
    async def machines(self) -> Sequence[Machine]:
        """Those to be had just now. A machine that stays is the same object each time."""

    def local_models(self, settings: MarketSettings) -> tuple[str, ...]:
        """What a market would load into a machine's memory, sorted."""


def play_rules(header: RunStarted) -> Played:
    """A whole run of rule seats.

    It is free and repeatable, so one that is lost on the way is simply played again.
    """
    with tempfile.TemporaryDirectory() as folder:
        run = Run.begin(header, Path(folder) / "run")
        try:
            asyncio.run(run.play_through(NoModels()))
        finally:
            run.close()
        return Played(run.path.read_bytes(), run.state.prices)
