"""The interface that screens use to reach the app.

It is apart from `app.py`, which imports the screens, so that the screens need not import that.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from textual.app import App
from textual.screen import Screen

from backends.pool import ModelPool
from market.play.run import Run
from market.settings.plan import Plan
from spirits_tui.runtime.playback import Replay

if TYPE_CHECKING:  # it loads the web server
    from spirits_tui.console.class_session import ClassSession

Opening = Run | Replay | Callable[[], Screen[Any]]
"""Something that the app can open: a run to play, a replay, or a function that makes a screen."""


class Host(App[None]):
    """What a screen may ask of the app. `SpiritsApp` implements it."""

    pool: ModelPool
    """The models of the open run, and what the user has agreed to."""
    crash: BaseException | None = None
    """The unexpected error that ended the app. The command reports it afterwards."""
    class_sessions: "list[ClassSession]"
    """Each class that was opened, in order. The command says afterwards where they are saved."""

    def start_market(self, plan: Plan) -> None:
        """Open a new run. The caller must have shown the user what it downloads and costs."""
        raise NotImplementedError

    def open(self, opening: Opening | None = None, *, paused: bool = False) -> None:
        """Save and close whatever is open, and open `opening`, or by default the launcher."""
        raise NotImplementedError

    def show_error(self, error: Exception | str) -> None:
        """Show an error in a dialog."""
        raise NotImplementedError
