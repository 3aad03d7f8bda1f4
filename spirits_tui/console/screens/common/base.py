"""The base class of the console's full screens."""

import asyncio
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TypeVar, cast

from textual.screen import Screen

from backends.protocol import BackendError
from market.errors import InputError
from market.files import write_new
from market.record.state import RunState
from market.text import without_controls
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.dialogs import Field, FormDialog

Result = TypeVar("Result")
LONG_NOTICE_SECONDS = 10


class SpiritsScreen(Screen[Result]):
    """A screen with helpers for notices, errors and saving files.

    The help screen (`help.py`) shows its `ABOUT`, and those of its bindings that have a tooltip.
    A screen may have `tooltips`, by action, which then take the place of its bindings' own.
    """

    ABOUT: str = ""

    @property
    def host(self) -> Host:
        """The app, typed as what a screen may ask of it."""
        return cast(Host, self.app)

    def show_notice(self, text: str, seconds: float = 4) -> None:
        """Show a notification. The text may come from a model, so it is never read as markup."""
        self.notify(without_controls(text), markup=False, timeout=seconds)

    @contextmanager
    def errors_as_dialogs(self) -> Iterator[None]:
        """Catch the errors that the user can put right, and show them in a dialog."""
        try:
            yield
        except (InputError, BackendError) as error:
            self.host.show_error(error)

    async def import_in_thread(self, module: str) -> ModuleType:
        """Import a slow module without freezing the screen."""
        return await asyncio.to_thread(importlib.import_module, module)

    def save_as(self, title: str, default_name: str, text: str, folder: Path | None = None) -> None:
        """Ask for a file name, and save `text` under it, in `folder` or the working directory.

        A name without a suffix gets that of `default_name`. No existing file is overwritten.
        """
        directory = folder or Path.cwd()

        def save(typed_name: str) -> None:
            path = directory / Path(typed_name).expanduser()
            if not path.suffix:
                path = path.with_name(path.name + Path(default_name).suffix)
            write_new(path, text.encode())
            self.show_notice(f"Saved as {path}")

        explanation = f"In {directory}, unless you give a path."
        self.app.push_screen(FormDialog(title, explanation, [Field("Name", default_name)], save))


class SeatScreen(SpiritsScreen[None]):
    """A screen about one seat in one period. The user may change either."""

    def __init__(self, state: RunState, seat: int, period: int) -> None:
        super().__init__()
        self._state = state
        self.seat = seat
        self.period = period
