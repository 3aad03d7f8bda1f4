"""The Textual app: it owns the model pool and the open run, and moves between screens."""

import asyncio
import signal
from collections.abc import Iterable
from functools import partial
from typing import Any, ClassVar

from textual import work
from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.theme import Theme
from textual.worker import WorkerFailed

from backends.home import runs_dir
from backends.pool import ModelPool
from backends.protocol import BackendError
from market.errors import InputError
from market.play.run import Run
from market.settings.plan import Plan
from spirits_tui.console.hang_up import survive_a_closed_terminal
from spirits_tui.console.host import Host, Opening
from spirits_tui.console.mouse import tolerate_invalid_utf8_input
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog
from spirits_tui.console.screens.common.help import HelpScreen, explained_bindings
from spirits_tui.console.screens.common.permission import ConsentingProvider
from spirits_tui.console.screens.market.screen import MarketScreen
from spirits_tui.console.themes import DARK, LIGHT
from spirits_tui.runtime import preferences
from spirits_tui.runtime.consent import Consent
from spirits_tui.runtime.estimates import remember_pace
from spirits_tui.runtime.playback import Playback
from spirits_tui.runtime.player import Player


class SpiritsApp(Host):
    """The console. It starts on `opening`, or on the launcher if there is none."""

    TITLE = "Machine Spirits"
    CSS_PATH = "spirits.tcss"
    # Textual gives each screen one of these CSS classes, by the terminal's width.
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "t",
            "switch_theme",
            "Dark or light",
            show=False,
            tooltip="Switch between the dark and light themes",
        ),
        Binding(
            "question_mark,f1", "help", "Help", tooltip="Show the keys and what the screen means"
        ),
        Binding(
            "q", "quit", "Quit", tooltip="Quit. Every answer is saved, and the run can be resumed"
        ),
        Binding("ctrl+c,ctrl+q", "quit", show=False, priority=True),
    ]

    def __init__(
        self, pool: ModelPool, opening: Opening | None = None, *, paused: bool = False
    ) -> None:
        super().__init__()
        tolerate_invalid_utf8_input()
        survive_a_closed_terminal()
        # After a crash Textual prints a traceback with every local variable, API keys included.
        # The command reports `crash` instead.
        self.error_console.quiet = True

        self.pool = pool
        self.players: list[Player] = []
        """A player for each run that was opened, in order. Only the last can still be open."""
        self.class_sessions = []
        self.interrupted = False
        """Whether a signal, rather than the user's key, ended the app."""
        self._opening = opening
        self._start_paused = paused

        self.register_theme(DARK)
        self.register_theme(LIGHT)
        saved_theme = str(preferences.recall().get("theme"))
        self.theme = saved_theme if saved_theme in self.available_themes else DARK.name

    def on_mount(self) -> None:
        if not self.is_headless:
            # A signal must end the app in good order, so that the terminal is restored.
            for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(signal_number, self._interrupt)
        self.theme_changed_signal.subscribe(self, self._remember_theme)
        self.push_screen(self._screen_for(self._opening, self._start_paused))

    async def on_unmount(self) -> None:
        self.workers.cancel_all()
        await self._close_run()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """Fill the command palette with the same actions that the help lists."""
        for binding in explained_bindings(screen):
            owner = self if binding in self.BINDINGS else screen
            run_action = partial(self.run_action, binding.action, owner)
            yield SystemCommand(binding.description, binding.tooltip, run_action)
        yield SystemCommand("Theme", "Choose among all themes", self.action_change_theme)

    def start_market(self, plan: Plan) -> None:
        try:
            Consent.to_market(plan.settings, download=True).give(self.pool)
            self.open(Run.new(plan, runs_dir()))
        except (InputError, BackendError) as error:
            self.show_error(error)

    def open(self, opening: Opening | None = None, *, paused: bool = False) -> None:
        self._replace_screens(opening, paused)

    # This is the app's own worker, since a screen's workers are cancelled when it is closed.
    @work(group="navigation")
    async def _replace_screens(self, opening: Opening | None, paused: bool) -> None:
        # The bottom of the stack is Textual's empty default screen.
        while len(self.screen_stack) > 1:
            await self.pop_screen()
        await self._close_run()
        await self.push_screen(self._screen_for(opening, paused))

    def show_error(self, error: Exception | str) -> None:
        choices = [Choice("escape", "Close")]
        self.push_screen(ChoiceDialog("That did not work", str(error), choices, is_warning=True))

    def action_help(self) -> None:
        if not isinstance(self.screen, HelpScreen):
            self.push_screen(HelpScreen(self.screen))

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def _screen_for(self, opening: Opening | None, paused: bool) -> Screen[Any]:
        """Return a new screen that shows `opening`."""
        if isinstance(opening, Playback):
            return MarketScreen(opening)
        if isinstance(opening, Run):
            return self._screen_for_run(opening, paused)
        if opening is not None:
            return opening()
        # Imported late, so that `spirits run` draws its first frame sooner.
        from spirits_tui.console.screens.launcher.screen import LauncherScreen

        return LauncherScreen()

    def _screen_for_run(self, run: Run, paused: bool) -> Screen[Any]:
        """Make a player for the run, and return the screen from which it is played or watched."""
        user_has_a_seat = bool(run.state.settings.human_seat) and not run.state.finished
        # The user's screen has no key to unpause, and the market waits for their answer anyway.
        start_paused = paused and not user_has_a_seat
        player = Player(run, ConsentingProvider(self, self.pool), paused=start_paused)
        self.players.append(player)
        if not user_has_a_seat:
            return MarketScreen(player)
        # Imported late, to keep start-up fast.
        from spirits_tui.console.screens.market.human_screens import HUMAN_SCREENS

        return HUMAN_SCREENS[run.state.settings.game](player)

    async def _close_run(self) -> None:
        """Release the models, close the latest run, and keep its speed for later estimates."""
        await self.pool.close()
        if self.players:
            player = self.players[-1]
            player.run.close()
            remember_pace(player.state.settings, player.live.seconds_per_period)

    def _remember_theme(self, theme: Theme) -> None:
        preferences.remember("theme", theme.name)

    def _interrupt(self) -> None:
        self.interrupted = True
        self.exit()

    def _handle_exception(self, error: Exception) -> None:
        """Keep the first unhandled error in `crash`, and let Textual shut the app down.

        Textual has no public hook for this, so tests/console/test_textual_internals.py checks
        that it still calls this method.
        """
        if self.crash is None:
            self.crash = error.error if isinstance(error, WorkerFailed) else error
        super()._handle_exception(error)
