"""What a study needs from the machines on which it runs.

`spirits_tui/runtime/executors/` implements these protocols, for this computer and for a cluster.
"""

import asyncio
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from backends.protocol import Booking, ChatModel, Sharing
from market.play.run import Run
from market.play.what_if import NoModels
from market.record.entries import RunEntry
from market.settings.market import MarketSettings
from market.study.quotes import NO_QUOTES, Quotes


class Played(NamedTuple):
    """A whole run that was played elsewhere."""

    file: bytes
    """The content of its run file."""
    prices: list[float]
    quotes: Quotes = NO_QUOTES


class Machine(Protocol):
    """One computer, which answers calls to models and plays runs of rules."""

    lost: bool
    """Whether it has left the cluster."""

    async def share(self, markets: Sequence[Sequence[Booking]], sharing: Sharing) -> int:
        """Load the local models of these markets, and return how many runs may use them at once."""

    async def open(self, bookings: Sequence[Booking], lane: int | None = None) -> list[ChatModel]:
        """Return a model for each booking of one run.

        Runs that share local models each give their `lane`. Without one, a run has them to itself.
        """

    async def play_rules(self, opening: Sequence[RunEntry]) -> Played:
        """Call this module's `play_rules` wherever there is a free core."""


class Jobs(NamedTuple):
    """How many runs a machine plays at once."""

    most: int | None = None
    """The user's `--jobs`.

    Without it, runs with local models go as many at once as is fastest, and others one at a time.
    """
    exact: bool = False
    """Whether a shared local model must give every run the very text that it would get alone."""


class Executor(Protocol):
    """The set of machines that a study may use."""

    jobs: Jobs

    async def machines(self) -> Sequence[Machine]:
        """Return the machines that are available now. Each is the same object in every call."""

    def local_models(self, settings: MarketSettings) -> tuple[str, ...]:
        """Return what a market would load into a machine's memory, in sorted order.

        Markets for which this is equal can share their models.
        """


def play_rules(opening: Sequence[RunEntry]) -> Played:
    """Play a whole run of rules and stand-ins, from its first entries.

    Such a run is free and repeatable, so one that is lost on the way is simply played again.
    """
    with tempfile.TemporaryDirectory() as folder:
        run = Run.from_entries(opening, Path(folder) / "run")
        try:
            asyncio.run(run.play_through(NoModels()))
        finally:
            run.close()
        return Played(run.path.read_bytes(), run.state.prices, Quotes.of(run.state))
