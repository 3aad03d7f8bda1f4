"""A class that the console hosts: what to open, and what became of it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from backends.pool import ModelPool
from backends.protocol import Activity, BackendError, Preparation, Update
from market.classroom.terms import Terms
from market.errors import InputError
from market.settings.plan import Plan
from spirits_tui.web.server.hosting import Hosting
from spirits_tui.web.server.network import Network
from spirits_tui.web.server.serving import host_class


@dataclass
class ClassSession:
    """The command reads it once the console has closed, to say where the class is saved."""

    plan: Plan
    terms: Terms
    folder: Path | None
    pool: ModelPool
    network: Network
    paused: bool = False
    is_from_command: bool = False
    """Whether `spirits host` opened it, and not the first screen."""

    hosting: Hosting | None = field(default=None, init=False)
    """It is set once people can join."""
    error: InputError | BackendError | None = field(default=None, init=False)
    """Why the class could not be opened."""
    preparation: str = field(default="", init=False)
    """How far the models have come while the class opens, such as `downloading 40%`."""

    async def serve(self, on_open: Callable[[Hosting], None]) -> None:
        """Serve the class until this is cancelled. If it cannot open, set `error` and return."""
        try:
            async with (
                self.pool,
                host_class(
                    self.plan,
                    self.terms,
                    self.folder,
                    self.pool,
                    self.network,
                    paused=self.paused,
                    on_loading=self._note_loading,
                ) as hosting,
            ):
                self.hosting = hosting
                on_open(hosting)
                await asyncio.Event().wait()
        except (InputError, BackendError) as error:
            self.error = error

    def _note_loading(self, seat: int, update: Update) -> None:
        if isinstance(update, Activity) and update.name in get_args(Preparation):
            self.preparation = update.name
            if update.progress is not None:
                self.preparation += f" {update.progress:.0%}"
