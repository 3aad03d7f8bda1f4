"""Shows a command's progress on standard error, when the console is not open."""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, get_args

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from backends.protocol import Activity, Preparation, Update
from market.text import one_line
from spirits_tui.cli.output import say

PREPARATIONS = get_args(Preparation)
BAR_WIDTH = 24
BAR_REFRESH_SECONDS = 0.25
LOG_REFRESH_SECONDS = 1.0


class ProgressDisplay:
    """A progress bar on a terminal. In a log, it prints a line whenever the heading changes."""

    def __init__(self, bar: Progress) -> None:
        self._bar = bar
        self._is_log = bar.disable
        self._task = bar.add_task("", total=1)
        self._heading = ""

    def show(self, heading: str, share: float | None, detail: str = "") -> None:
        """Show that `share` of the work is done. A change of `detail` alone logs no line."""
        text = one_line(f"{heading}  {detail}")
        if not self._is_log:
            self._bar.update(self._task, description=text, completed=share or 0)
        elif heading != self._heading:
            say(text)
        self._heading = heading

    async def follow(self, work: Coroutine[Any, Any, None], refresh: Callable[[], None]) -> None:
        """Await `work`, calling `refresh` at intervals and once more when it has succeeded."""
        interval = LOG_REFRESH_SECONDS if self._is_log else BAR_REFRESH_SECONDS

        async def keep_refreshing() -> None:
            while True:
                await asyncio.sleep(interval)
                refresh()

        refreshing = asyncio.create_task(keep_refreshing())
        try:
            await work
        finally:
            refreshing.cancel()
        refresh()

    def show_preparation(self, model_name: str, update: Update) -> None:
        """Show a step in readying a model, such as its download. Other updates are ignored."""
        if not isinstance(update, Activity) or update.name not in PREPARATIONS:
            return
        share = update.progress or 0
        heading = f"{update.name} {model_name}"
        if update.name in ("downloading", "building"):
            # These take long. Rounding down to a tenth gives a log about ten lines for each.
            heading += f" {int(share * 10) * 10}%"
        self.show(heading, share)


@contextmanager
def progress_display() -> Iterator[ProgressDisplay]:
    """Open a progress display. On a terminal, its bar disappears at the end of the block."""
    bar = Progress(
        BarColumn(bar_width=BAR_WIDTH),
        # A name from the user may hold brackets, which must not be read as Rich's markup.
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    if bar.disable:
        yield ProgressDisplay(bar)
    else:
        with bar:
            yield ProgressDisplay(bar)
