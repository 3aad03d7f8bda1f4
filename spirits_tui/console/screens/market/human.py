"""The screen of a person who has taken a seat.

It is drawn from their `Observation`, so it shows nothing of the other seats.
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
from market.games.forecasting.economy import as_forecasting
from market.play.observe import observe
from market.play.seating import conversation_for
from market.prompts.conversation import Conversation
from market.prompts.observation import Observation
from market.record.entries import CallFault, RunUpdate
from market.seats.base import WithMessage
from market.seats.kinds.human import parse_forecast
from market.text import one_line, without_controls
from spirits_tui.console.screens.common.base import SpiritsScreen
from spirits_tui.console.screens.common.remedies import offer_remedies
from spirits_tui.console.screens.market.human_talk import InboxBox, MessageRow
from spirits_tui.console.screens.market.information import InformationBox, earlier_information
from spirits_tui.console.screens.market.screen import MarketScreen
from spirits_tui.runtime.player import Player
from widgets.chart import Chart
from widgets.chart_data import ChartData, Series
from widgets.colours import Colours, colours_of
from widgets.footer import KeyFooter
from widgets.number_input import NumberInput

TYPO_FACTOR = 3
"""A forecast that is off the last price by more than this factor must be confirmed."""
HALF_A_CENT = 0.005
CHART_PERIOD_STEP = 10


class HumanScreen(SpiritsScreen[None]):
    """Shows a participant the instructions and the history, and asks for their forecasts."""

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
        Binding("down", "read_messages(1)", show=False),
        Binding("up", "read_messages(-1)", show=False),
        Binding("escape", "leave", "Back", tooltip="Leave the game, saved, for the first screen"),
        Binding("f1", "app.help", "Help"),
        Binding("ctrl+q", "app.quit", "Quit", priority=True, tooltip="Quit. The game is saved"),
    ]

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._seat = player.state.settings.human_seat or 1
        self._pending_answer: asyncio.Future[WithMessage] | None = None
        """The answer that the market is waiting for, or `None` while it is not asking."""
        self._entered_forecasts: list[float] = []
        """The forecasts entered so far for that answer. In period 1 it may need two."""
        self._forecast_to_confirm: float | None = None
        self._chart = Chart(classes="box")
        self._input = NumberInput(compact=True)
        self._question = Label()
        self._information = InformationBox()
        self._inbox = InboxBox()
        self._message = MessageRow()
        self._asked_period = 0
        player.person = self._ask
        # The person sets the pace, so there is no need to wait between periods.
        player.pace = 0.0

    def compose(self) -> ComposeResult:
        markdown = Markdown(
            without_controls(self._conversation().instructions(self._observe())), hyperlinks=False
        )
        instructions = VerticalScroll(Static(markdown), classes="box", id="instructions")
        instructions.border_title = "Instructions"
        history = VerticalScroll(Static(id="history"), classes="box", id="history-box")
        history.border_title = "History, newest first"
        self._chart.border_title = "Price, and • your forecasts"

        yield Static(classes="bar")
        reading = Vertical(instructions, self._information, self._inbox, id="reading")
        yield Horizontal(reading, Vertical(self._chart, history, id="desk"), id="room")
        with Vertical(classes="box", id="question"):
            yield Horizontal(self._question, self._input, Button("Send", compact=True))
            yield self._message
            yield Static(id="hint")
        yield KeyFooter()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._draw())
        self._draw()
        self._player.run.listeners.append(self._report_delay)
        self.run_worker(self._play())

    async def _play(self) -> None:
        """Play the run to its end, and then reveal everything on the market screen."""
        await self._player.play(self._after_period_or_stop)
        self.host.switch_screen(MarketScreen(self._player))

    def _after_period_or_stop(self) -> None:
        self._draw()
        if self._player.error:
            self.run_worker(offer_remedies(self.host, self._player))

    def _report_delay(self, event: RunUpdate) -> None:
        """Tell the person when another seat's call has failed and will be retried."""
        if isinstance(event, CallFault) and event.retry_in and self.is_attached:
            self._draw(f"Another participant is held up, and will try again. {event.reason}.")

    def _conversation(self) -> Conversation:
        state = self._player.state
        return conversation_for(state.settings, state.header.templates, self._seat)

    def _observe(self) -> Observation:
        return observe(self._player.state, self._seat)

    async def _ask(self, seat: int, seen: Observation) -> WithMessage:
        """Wait until the person has entered this period's forecasts. The market calls this."""
        self._entered_forecasts = []
        if seen.period == self._asked_period:  # the last forecast was above the cap
            self._message.give_back()
        self._asked_period = seen.period
        self._pending_answer = asyncio.get_running_loop().create_future()
        self._draw()
        try:
            return await self._pending_answer
        finally:
            self._pending_answer = None
            self._draw()

    def action_leave(self) -> None:
        self.host.open()

    def action_read(self, pages: int) -> None:
        """Scroll the instructions by whole pages, less one line of overlap."""
        box = self.query_one("#instructions")
        box.scroll_relative(y=pages * (box.size.height - 1), animate=False)

    def action_read_messages(self, lines: int) -> None:
        self._inbox.scroll_relative(y=lines, animate=False)

    def on_input_changed(self, event: Input.Changed) -> None:
        # Typing takes away the last error message.
        if event.value:
            self._draw()

    def on_input_submitted(self) -> None:
        # Enter after a message leads on to the forecast, if that is still to be typed.
        if self._input.has_focus or self._input.value:
            self.action_submit()
        self._input.focus()

    def on_button_pressed(self) -> None:
        self.action_submit()
        self._input.focus()

    def action_submit(self) -> None:
        """Take the typed forecast, and answer the market once it has all that are due."""
        if self._player.error:
            # The person closed the dialog of remedies, so Enter brings it back.
            self._after_period_or_stop()
        if self._pending_answer is None or self._pending_answer.done():
            return
        try:
            forecast = parse_forecast(self._input.value)
        except InputError as error:
            self._input.select_all()
            self._draw(str(error))
            return

        seen = self._observe()
        warning = _typo_warning(forecast, seen)
        if warning and forecast != self._forecast_to_confirm:
            self._forecast_to_confirm = forecast
            self._draw(f"{warning} Enter again sends it.")
            return
        self._forecast_to_confirm = None

        self._entered_forecasts.append(forecast)
        self._input.clear()
        if len(self._entered_forecasts) == seen.forecasts_due:
            answer = WithMessage(tuple(self._entered_forecasts), self._message.take())
            self._pending_answer.set_result(answer)
        else:
            self._draw()

    def _draw(self, problem: str = "") -> None:
        """Redraw the screen. A `problem` is shown under the input, in place of the hint."""
        # The market can call back while the screen is being closed.
        if not self.is_attached or not self.query("#hint"):
            return
        seen = self._observe()
        colours = colours_of(self.app)
        # In period 1, the forecasts of the opening periods are entered one after the other.
        target = 1 + len(self._entered_forecasts) if seen.period == 1 else seen.target

        period = min(seen.period, seen.periods)
        self.query_one(".bar", Static).update(
            f"[b]You are the advisor[/b]   period {period}/{seen.periods}   "
            f"{sum(seen.earnings):,.0f} points   You forecast period {target}."
        )
        if self._pending_answer:
            self._question.update(f"Your forecast of period {target}:")
        else:
            self._question.update("Waiting for the market…")
        hint = (
            Text(without_controls(problem), colours.bad)
            if problem
            else Text(_hint(seen), colours.warning)
        )
        self.query_one("#hint", Static).update(hint)

        self._chart.border_subtitle = Text(f"┊ you forecast period {target}", colours.warning)
        self._inbox.show_seen(seen)
        self._message.show_seen(seen)
        # One Tab leads from the forecast to the message.
        self.query_one(Button).can_focus = not self._message.display
        self._chart.show(_chart_data(seen, target, colours))
        conversation = self._conversation()
        self._information.show_seen(conversation, seen)
        history = Group(
            *_news_lines(seen, colours.warning),
            _history_table(seen),
            *earlier_information(conversation, seen),
        )
        self.query_one("#history", Static).update(history)


def _typo_warning(forecast: float, seen: Observation) -> str:
    """Return why the forecast looks like a typing error, or nothing if it does not."""
    if seen.prices:
        last_price = seen.prices[-1]
        if forecast > TYPO_FACTOR * last_price or forecast < last_price / TYPO_FACTOR:
            return f"{forecast:g} is far from the last price, {last_price:.2f}."
    else:
        _, highest_likely = as_forecasting(seen.economy).opening_range
        if forecast > TYPO_FACTOR * highest_likely:
            return f"{forecast:g} is far above {highest_likely}."
    return ""


def _hint(seen: Observation) -> str:
    """Return the line under the input: the cap if it is known, and the latest thing of note."""
    fresh_news = [news.text for news in seen.news if news.period == seen.period]
    if fresh_news:
        hint = one_line(f"News: {' '.join(fresh_news)}")
    elif seen.prices:
        hint = _describe_last_miss(seen)
    else:
        low, high = as_forecasting(seen.economy).opening_range
        prices_are = "two prices are" if seen.economy.horizon > 1 else "price is"
        hint = f"The first {prices_are} very likely between {low} and {high}."
    if seen.cap is not None:
        return f"A forecast above {seen.cap:g} is not accepted. {hint}"
    return hint


def _describe_last_miss(seen: Observation) -> str:
    period = len(seen.prices)
    if period in seen.filled_in:
        return f"Period {period}'s price was {seen.prices[-1]:.2f}. Your forecast was filled in."
    miss = seen.forecasts[period - 1] - seen.prices[-1]
    if miss >= HALF_A_CENT:
        accuracy = f"{miss:.2f} too high"
    elif miss <= -HALF_A_CENT:
        accuracy = f"{-miss:.2f} too low"
    else:
        accuracy = "exact"
    return (
        f"Period {period}'s price was {seen.prices[-1]:.2f}. You were {accuracy}, for "
        f"{seen.earnings[-1]:,.0f} points."
    )


def _chart_data(seen: Observation, target: int, colours: Colours) -> ChartData:
    """Return a chart of the prices and the person's forecasts, with a line at period `target`."""
    forecasts = enumerate(seen.forecasts, 1)
    own_forecasts = tuple(point for point in forecasts if point[0] not in seen.filled_in)
    series = (
        Series(((target, 0),), colours.warning, "moment", "┊"),
        Series(tuple(enumerate(seen.prices, 1)), f"bold {colours.price}", "shaded line"),
        Series(own_forecasts, colours.seat(1), "signs", "•"),
    )
    # The time axis grows in steps, so that it does not shift in every period.
    next_step = CHART_PERIOD_STEP * (target // CHART_PERIOD_STEP + 1)
    periods = min(next_step, seen.periods + 1)
    # The price axis has a margin of a tenth on either side.
    values = (*seen.prices, *seen.forecasts) or as_forecasting(seen.economy).opening_range
    return ChartData(series, periods, 0.9 * min(values), 1.1 * max(values))


def _news_lines(seen: Observation, colour: str) -> list[Text]:
    """Return all the news so far, the newest first."""
    lines = []
    for period, text in reversed(seen.news):
        lines.append(Text(without_controls(f"News in period {period}: {text}"), colour))
    return lines


def _history_table(seen: Observation) -> Table:
    """Return a row for each period that the person has forecast, the newest first."""
    table = Table(box=None, expand=True, pad_edge=False)
    for heading in ("period", "price", "forecast", "points"):
        table.add_column(heading, justify="right")
    for index in reversed(range(len(seen.forecasts))):
        if index < len(seen.prices):
            price = f"{seen.prices[index]:.2f}"
            points = f"{seen.earnings[index]:.0f}"
        else:
            price = "?"
            points = ""
        forecast = "filled in" if index + 1 in seen.filled_in else f"{seen.forecasts[index]:.2f}"
        table.add_row(str(index + 1), price, forecast, points)
    return table
