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

from backends.home import runs_dir
from backends.pool import ModelPool
from backends.protocol import BackendError
from market.errors import InputError
from market.play.run import Run
from market.settings.plan import Plan
from spirits_tui.console.host import Host, Opening
from spirits_tui.console.mouse import forgive_bytes_that_are_not_text
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog
from spirits_tui.console.screens.common.help import HelpScreen, explained_bindings
from spirits_tui.console.screens.common.permission import ConsentingProvider
from spirits_tui.console.screens.market.screen import MarketScreen
from spirits_tui.console.themes import DARK, LIGHT
from spirits_tui.runtime import preferences
from spirits_tui.runtime.consent import Consent
from spirits_tui.runtime.estimates import note_pace
from spirits_tui.runtime.playback import Playback
from spirits_tui.runtime.player import Player


class SpiritsApp(Host):
    TITLE = "Machine Spirits"
    CSS_PATH = "spirits.tcss"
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
        forgive_bytes_that_are_not_text()
        # After a crash Textual prints a traceback with every local variable, API keys included.
        # The command reports `crash` instead.
        self.error_console.quiet = True
        self.pool = pool
        self.players: list[Player] = []
        self.interrupted = False
        self._opening = opening
        self._start_paused = paused
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        theme = str(preferences.recall().get("theme"))
        self.theme = theme if theme in self.available_themes else DARK.name

    def on_mount(self) -> None:
        if not self.is_headless:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self._interrupt)
        self.theme_changed_signal.subscribe(self, self._remember_theme)
        self.push_screen(self._screen_for(self._opening, self._start_paused))

    async def on_unmount(self) -> None:
        self.workers.cancel_all()
        await self._close_run()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for binding in explained_bindings(screen):
            owner = self if binding in self.BINDINGS else screen
            yield SystemCommand(
                binding.description,
                binding.tooltip,
                partial(self.run_action, binding.action, owner),
            )
        yield SystemCommand("Theme", "Choose among all themes", self.action_change_theme)

    def start_market(self, plan: Plan) -> None:
        try:
            Consent.to_market(plan.settings, download=True).give(self.pool)
            self.open(Run.new(plan, runs_dir()))
        except (InputError, BackendError) as error:
            self.complain(error)

    def open(self, opening: Opening | None = None, *, paused: bool = False) -> None:
        self._open(opening, paused)

    @work(group="navigation")
    async def _open(self, opening: Opening | None, paused: bool) -> None:
        while len(self.screen_stack) > 1:
            await self.pop_screen()
        await self._close_run()
        await self.push_screen(self._screen_for(opening, paused))

    def complain(self, error: Exception | str) -> None:
        self.push_screen(
            ChoiceDialog("That did not work", str(error), [Choice("escape", "Close")], trouble=True)
        )

    def action_help(self) -> None:
        if not isinstance(self.screen, HelpScreen):
            self.push_screen(HelpScreen(self.screen))

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def _screen_for(self, opening: Opening | None, paused: bool) -> Screen[Any]:
        """Other screens are imported when needed, to keep the market's first frame early."""
        if isinstance(opening, Playback):
            return MarketScreen(opening)
        if isinstance(opening, Run):
            playing = opening.state.settings.human_seat and not opening.state.finished
            self.players.append(
                Player(opening, ConsentingProvider(self, self.pool), paused=paused and not playing)
            )
            if playing:
                from spirits_tui.console.screens.market.human import HumanScreen

                return HumanScreen(self.players[-1])
            return MarketScreen(self.players[-1])
        from spirits_tui.console.screens.launcher.screen import LauncherScreen

        return (opening or LauncherScreen)()

    async def _close_run(self) -> None:
        await self.pool.close()
        for player in self.players[-1:]:
            player.run.close()
            note_pace(player.state.settings, player.live.seconds_per_period)

    def _remember_theme(self, theme: Theme) -> None:
        preferences.remember("theme", theme.name)

    def _interrupt(self) -> None:
        self.interrupted = True
        self.exit()

    def _handle_exception(self, error: Exception) -> None:
        # A failed worker wraps its exception.
        self.crash = self.crash or getattr(error, "error", error)
        super()._handle_exception(error)
