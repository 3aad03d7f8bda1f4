"""The screen that shows the measures of a run so far."""

from collections.abc import Callable
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.widgets import Static

from market.record.state import RunState
from spirits_tui.console.screens.common.base import SpiritsScreen
from spirits_tui.console.screens.market.games import screens_of
from widgets.colours import colours_of
from widgets.footer import KeyFooter

REFRESH_SECONDS = 1


class AnalysisScreen(SpiritsScreen[None]):
    """Shows the analysis up to the period that `get_period` returns, and keeps up with it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,a", "dismiss", "Back", tooltip="Return to the market")
    ]

    def __init__(self, state: RunState, get_period: Callable[[], int]) -> None:
        super().__init__()
        self.ABOUT = screens_of(state).about_analysis
        self._state = state
        self._get_period = get_period
        self._drawn_for: tuple[int, str] | None = None
        """The period and the theme of what is on screen."""
        self._titles = screens_of(state).analysis_titles
        self._boxes = [Static(classes="box") for _ in self._titles]

    def compose(self) -> ComposeResult:
        yield Static("Analysis", classes="bar")
        for box, title in zip(self._boxes, self._titles, strict=True):
            box.border_title = title
        yield VerticalScroll(Container(*self._boxes, id="findings"))
        yield KeyFooter()

    def on_mount(self) -> None:
        self._draw_if_changed()
        self.set_interval(REFRESH_SECONDS, self._draw_if_changed)

    @work
    async def _draw_if_changed(self) -> None:
        findings = await self.import_in_thread("widgets.findings")
        period = self._get_period()
        if (period, self.app.theme) == self._drawn_for:
            return
        self._drawn_for = (period, self.app.theme)

        heading = f"[b]Analysis[/b]   up to period {period} of {self._state.settings.periods}"
        self.query_one(".bar", Static).update(heading)
        contents = findings.overview(self._state, period, colours_of(self.app))
        for box, content in zip(self._boxes, contents, strict=True):
            box.update(content)
