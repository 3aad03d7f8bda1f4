"""The Textual app: it owns the model pool and the open run, and moves between screens."""

import asyncio
import signal
from typing import ClassVar

from textual import work
from textual.app import App
from textual.binding import Binding, BindingType

from backends.home import runs_dir
from backends.pool import ModelPool
from backends.protocol import BackendError
from market.errors import InputError
from market.plan import Plan
from market.run import Run
from spirits_tui.consent import ConsentingProvider
from spirits_tui.player import Player
from spirits_tui.screens.dialogs import Choice, ChoiceDialog
from spirits_tui.screens.help import HelpScreen
from spirits_tui.screens.launcher import LauncherScreen
from spirits_tui.screens.market import MarketScreen
from spirits_tui.themes import DARK, LIGHT


class SpiritsApp(App[None]):
    TITLE = "Machine Spirits"
    CSS_PATH = "spirits.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("t", "switch_theme", "Dark or light", show=False, tooltip="Switch between the dark and light themes"),
        Binding("question_mark,f1", "help", "Help", tooltip="Show the keys and what the screen means"),
        Binding("q", "quit", "Quit", tooltip="Quit. Every answer is saved, and the run can be resumed"),
        Binding("ctrl+c,ctrl+q", "quit", show=False, priority=True),
    ]

    def __init__(self, pool: ModelPool, run: Run | None = None, *, paused: bool = False) -> None:
        super().__init__()
        self.pool = pool
        self.players: list[Player] = []
        self.crash: BaseException | None = None
        self.interrupted = False
        self._first_run = run
        self._start_paused = paused
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = DARK.name

    def on_mount(self) -> None:
        if not self.is_headless:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self._interrupt)
        if self._first_run:
            self.push_screen(self._market_screen(self._first_run, self._start_paused))
        else:
            self.push_screen(LauncherScreen())

    async def on_unmount(self) -> None:
        self.workers.cancel_all()
        await self.pool.close()
        for player in self.players:
            player.run.close()

    def start_market(self, plan: Plan) -> None:
        """Open a new run. The caller has shown the user what it downloads."""
        try:
            self.pool.allow_download(plan.settings.models)
            self.pool.trust(seat.base_url for seat in plan.settings.seats)
            self.open_run(Run.new(plan, runs_dir()))
        except (InputError, BackendError) as error:
            self.complain(error)

    @work(group="navigation")
    async def open_run(self, run: Run, *, paused: bool = False) -> None:
        await self._close_screens()
        await self.push_screen(self._market_screen(run, paused))

    @work(group="navigation")
    async def open_launcher(self) -> None:
        await self._close_screens()
        await self.push_screen(LauncherScreen())

    def complain(self, error: Exception) -> None:
        self.push_screen(ChoiceDialog("That did not work", str(error), [Choice("escape", "Close")], trouble=True))

    def action_help(self) -> None:
        if not isinstance(self.screen, HelpScreen):
            self.push_screen(HelpScreen(self.screen))

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def _market_screen(self, run: Run, paused: bool) -> MarketScreen:
        self.players.append(Player(run, ConsentingProvider(self, self.pool), paused=paused))
        return MarketScreen(self.players[-1])

    async def _close_screens(self) -> None:
        while len(self.screen_stack) > 1:
            await self.pop_screen()
        for player in self.players:
            player.run.close()
        await self.pool.close()

    def _interrupt(self) -> None:
        self.interrupted = True
        self.exit()

    def _handle_exception(self, error: Exception) -> None:
        self.crash = self.crash or getattr(error, "error", error)  # a failed worker wraps its exception
        super()._handle_exception(error)

    def _print_error_renderables(self) -> None:
        """Textual would print a traceback with every local variable, keys included. The command reports `crash`."""
        self._exit_renderables.clear()
