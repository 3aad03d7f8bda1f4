"""The screen of a person who has taken a seat.

It draws from their observation, so it can show nothing more.
"""

import asyncio
from typing import ClassVar

from rich.console import Group
from rich.markdown import Markdown
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Button, Input, Label, Static

from market.errors import InputError
from market.play.observe import observe
from market.play.seating import conversation_for
from market.prompts.observation import Observation
from market.record.events import CallFault, Event
from market.seats.kinds.human import parse_forecast
from market.text import inert, one_line
from spirits_tui.console.screens.common.base import SpiritsScreen
from spirits_tui.console.screens.common.remedies import offer_remedies
from spirits_tui.console.screens.market.screen import MarketScreen
from spirits_tui.runtime.player import Player
from widgets.chart import Chart
from widgets.chart_data import ChartData, Series
from widgets.colours import colours_of
from widgets.footer import KeyLine
from widgets.number_input import NumberInput

WILD = 3
"""A forecast so many times the last price, or so small a part of it, is asked about."""


class HumanScreen(SpiritsScreen[None]):
    ABOUT = (
        "You see what every participant sees, and no more. The others and the ranking are "
        "revealed at the end."
    )
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "Send", tooltip="Send your forecast"),
        Binding(
            "pagedown", "read(1)", "Read on", priority=True, tooltip="Scroll the instructions down"
        ),
        Binding(
            "pageup",
            "read(-1)",
            "Read back",
            priority=True,
            show=False,
            tooltip="Scroll the instructions up",
        ),
        Binding("escape", "leave", "Back", tooltip="Leave the game, saved, for the first screen"),
        Binding("f1", "app.help", "Help"),
        Binding("ctrl+q", "app.quit", "Quit", priority=True, tooltip="Quit. The game is saved"),
    ]

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._seat = player.state.settings.human_seat or 1
        self._typed: list[float] = []
        self._answer: asyncio.Future[tuple[float, ...]] | None = None
        self._doubted: float | None = None
        self._chart = Chart(classes="box")
        self._input = NumberInput(compact=True)
        player.person = self._ask
        player.pace = 0.0

    def compose(self) -> ComposeResult:
        state = self._player.state
        words = conversation_for(state.settings, state.header.templates, self._seat).instructions(
            self._seen()
        )
        instructions = VerticalScroll(
            Static(Markdown(inert(words), hyperlinks=False)), classes="box", id="instructions"
        )
        history = VerticalScroll(Static(id="history"), classes="box", id="history-box")
        instructions.border_title = "Instructions"
        history.border_title = "History, newest first"
        self._chart.border_title = "Price, and • your forecasts"
        yield Static(classes="bar")
        yield Horizontal(instructions, Vertical(self._chart, history, id="desk"), id="room")
        with Vertical(classes="box", id="question"):
            yield Horizontal(Label(), self._input, Button("Send", compact=True))
            yield Static(id="hint")
        yield KeyLine()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._show())
        self._show()
        self._player.run.listeners.append(self._notice)
        self.run_worker(self._play())

    async def _play(self) -> None:
        await self._player.play(self._after_change)
        self.spirits.switch_screen(MarketScreen(self._player))

    def _after_change(self) -> None:
        self._show()
        if self._player.error:
            self.run_worker(offer_remedies(self.spirits, self._player))

    def _notice(self, event: Event) -> None:
        if isinstance(event, CallFault) and event.retry_in and self.is_attached:
            self._show(f"Another participant is held up, and will try again. {event.reason}.")

    def action_leave(self) -> None:
        self.spirits.open()

    def _seen(self) -> Observation:
        return observe(self._player.state, self._seat)

    async def _ask(self, seen: Observation) -> tuple[float, ...]:
        self._typed = []
        self._answer = asyncio.get_running_loop().create_future()
        self._show()
        try:
            return await self._answer
        finally:
            self._answer = None
            self._show()

    def action_read(self, pages: int) -> None:
        box = self.query_one("#instructions")
        box.scroll_relative(y=pages * (box.size.height - 1), animate=False)

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.value:
            self._show()

    def on_input_submitted(self) -> None:
        self.action_submit()

    def on_button_pressed(self) -> None:
        self.action_submit()
        self._input.focus()

    def action_submit(self) -> None:
        if self._player.error:
            self._after_change()
        if self._answer is None or self._answer.done():
            return
        try:
            forecast = parse_forecast(self._input.value)
        except InputError as error:
            self._input.select_all()
            self._show(str(error))
            return
        if forecast != self._doubted and (doubt := _doubt(forecast, self._seen())):
            self._doubted = forecast
            self._show(f"{doubt} Enter again sends it.")
            return
        self._doubted = None
        self._typed.append(forecast)
        self._input.clear()
        if len(self._typed) == self._seen().forecasts_due:
            self._answer.set_result(tuple(self._typed))
        else:
            self._show()

    def _show(self, problem: str = "") -> None:
        if not self.is_attached or not self.query("#hint"):
            return
        seen = self._seen()
        colours = colours_of(self.app)
        wanted = 1 + len(self._typed) if seen.period == 1 else seen.target
        progress = (
            f"period {min(seen.period, seen.periods)}/{seen.periods}   {sum(seen.earnings):,.0f} "
            "points"
        )
        first = "two prices are" if seen.economy.horizon > 1 else "price is"
        self.query_one(".bar", Static).update(
            f"[b]You are the advisor[/b]   {progress}   You forecast period {wanted}."
        )
        self.query_one(Label).update(
            f"Your forecast of period {wanted}:" if self._answer else "Waiting for the market…"
        )
        low, high = seen.economy.opening_range
        hint = (
            f"The first {first} very likely between {low} and {high}." if seen.period == 1 else ""
        )
        if seen.prices:
            hint = _last_miss(seen)
        if news := [each.text for each in seen.news if each.period == seen.period]:
            hint = one_line(f"News: {' '.join(news)}")
        if seen.cap is not None:
            hint = f"A forecast above {seen.cap:g} is not accepted. {hint}"
        self.query_one("#hint", Static).update(
            Text(inert(problem) or hint, colours.bad if problem else colours.warning)
        )
        series = (
            Series(((wanted, 0),), colours.warning, "moment", "┊"),
            Series(tuple(enumerate(seen.prices, 1)), f"bold {colours.price}", "shaded line"),
            Series(tuple(enumerate(seen.forecasts, 1)), colours.seat(1), "signs", "•"),
        )
        values = (*seen.prices, *seen.forecasts) or (low, high)
        periods = min(10 * (wanted // 10 + 1), seen.periods + 1)
        self._chart.border_subtitle = Text(f"┊ you forecast period {wanted}", colours.warning)
        self._chart.show(ChartData(series, periods, 0.9 * min(values), 1.1 * max(values)))
        self.query_one("#history", Static).update(
            Group(*_news(seen, colours.warning), _history(seen))
        )


def _doubt(forecast: float, seen: Observation) -> str:
    """Why a number looks like a slip of the finger, if it does."""
    if not seen.prices:
        high = seen.economy.opening_range[1]
        return f"{forecast:g} is far above {high}." if forecast > WILD * high else ""
    last = seen.prices[-1]
    is_wild = forecast > WILD * last or forecast < last / WILD
    return f"{forecast:g} is far from the last price, {last:.2f}." if is_wild else ""


def _last_miss(seen: Observation) -> str:
    period = len(seen.prices)
    miss = seen.forecasts[period - 1] - seen.prices[-1]
    how = f"{abs(miss):.2f} too {'high' if miss > 0 else 'low'}" if abs(miss) >= 0.005 else "exact"
    return (
        f"Period {period}'s price was {seen.prices[-1]:.2f}. You were {how}, for "
        f"{seen.earnings[-1]:,.0f} points."
    )


def _news(seen: Observation, colour: str) -> list[Text]:
    return [Text(inert(f"News in period {at}: {text}"), colour) for at, text in reversed(seen.news)]


def _history(seen: Observation) -> Table:
    table = Table(box=None, expand=True, pad_edge=False)
    for heading in ("period", "price", "forecast", "points"):
        table.add_column(heading, justify="right")
    for index, forecast in reversed(list(enumerate(seen.forecasts))):
        known = (
            (f"{seen.prices[index]:.2f}", f"{seen.earnings[index]:.0f}")
            if index < len(seen.prices)
            else ("?", "")
        )
        table.add_row(str(index + 1), known[0], f"{forecast:.2f}", known[1])
    return table
