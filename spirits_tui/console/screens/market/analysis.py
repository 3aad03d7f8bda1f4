"""The measures of a run so far."""

from collections.abc import Callable
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.widgets import Static

from market.record.state import RunState
from spirits_tui.console.screens.common.base import SpiritsScreen
from widgets.colours import colours_of
from widgets.footer import KeyLine

BOXES = ("Measures", "Forecast errors", "Each seat's rule", "The paper's most similar markets")


class AnalysisScreen(SpiritsScreen[None]):
    ABOUT = (
        "A seat's rule is a least-squares fit of its forecast on the last price, its own last "
        "forecast and the fundamental, whose weights sum to 1, plus a coefficient on the last "
        "change in price."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,a", "dismiss", "Back", tooltip="Return to the market")
    ]

    def __init__(self, state: RunState, cleared: Callable[[], int]) -> None:
        super().__init__()
        self._state = state
        self._cleared = cleared
        self._shown_for: object = None
        self._boxes = [Static(classes="box") for _ in BOXES]

    def compose(self) -> ComposeResult:
        yield Static("Analysis", classes="bar")
        for box, title in zip(self._boxes, BOXES, strict=True):
            box.border_title = title
        yield VerticalScroll(Container(*self._boxes, id="findings"))
        yield KeyLine()

    def on_mount(self) -> None:
        self._show()
        self.set_interval(1, self._show)

    @work
    async def _show(self) -> None:
        findings = await self.load("widgets.findings")
        if (key := (self._cleared(), self.app.theme)) != self._shown_for:
            self._shown_for = key
            self.query_one(".bar", Static).update(
                f"[b]Analysis[/b]   up to period {key[0]} of {self._state.settings.periods}"
            )
            for box, content in zip(
                self._boxes,
                findings.overview(self._state, key[0], colours_of(self.app)),
                strict=True,
            ):
                box.update(content)
