"""What a screen may ask of the app."""

from collections.abc import Callable
from typing import Any

from textual.app import App
from textual.screen import Screen

from market.play.run import Run
from market.settings.plan import Plan
from spirits_tui.runtime.playback import Replay

Opening = Run | Replay | Callable[[], Screen[Any]]


class Host(App[None]):
    crash: BaseException | None = None
    """A fault in this program, for the command to report once the terminal is restored."""

    def start_market(self, plan: Plan) -> None:
        """Open a new run. The caller has shown the user what it downloads and costs."""
        raise NotImplementedError

    def open(self, opening: Opening | None = None, *, paused: bool = False) -> None:
        """Leave whatever is open, saved, for something else. By default that is the launcher."""
        raise NotImplementedError

    def complain(self, error: Exception | str) -> None:
        raise NotImplementedError
