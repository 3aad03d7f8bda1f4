"""What the console's screens have in common."""

import asyncio
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import ClassVar, TypeVar, cast

from textual.screen import Screen

from backends.protocol import BackendError
from market.errors import InputError
from market.files import write_new
from market.text import inert
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.dialogs import Field, FormDialog

Result = TypeVar("Result")
FRAME_SECONDS = 0.1


class SpiritsScreen(Screen[Result]):
    """The help is made from `ABOUT` and from the bindings that have a tooltip."""

    ABOUT: ClassVar[str] = ""

    @property
    def spirits(self) -> Host:
        return cast(Host, self.app)

    def tell(self, text: str, seconds: float = 4) -> None:
        self.notify(inert(text), markup=False, timeout=seconds)

    @contextmanager
    def complaining(self) -> Iterator[None]:
        """An error that is the user's to mend becomes a dialog."""
        try:
            yield
        except (InputError, BackendError) as error:
            self.spirits.complain(error)

    async def load(self, module: str) -> ModuleType:
        """Import something slow without holding up the screen."""
        return await asyncio.to_thread(importlib.import_module, module)

    def save_as(self, title: str, name: str, text: str, folder: Path | None = None) -> None:
        place = folder or Path.cwd()

        def save(typed: str) -> None:
            path = place / Path(typed).expanduser()
            path = path if path.suffix else path.with_name(path.name + Path(name).suffix)
            write_new(path, text.encode())
            self.tell(f"Saved as {path}")

        self.app.push_screen(
            FormDialog(title, f"In {place}, unless you give a path.", [Field("Name", name)], save)
        )
