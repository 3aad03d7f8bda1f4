"""What the screen of a person who has taken a seat has in every game.

It is drawn from their `Observation`, so it shows nothing of the other seats.
"""

import asyncio
import math
from collections.abc import Sequence
from typing import ClassVar

from rich.console import Group, RenderableType
from rich.markdown import Markdown
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Input, Static

from market.play.observe import observe
from market.play.seating import conversation_for
from market.prompts.conversation import Conversation
from market.prompts.observation import Observation
from market.record.entries import CallFault, RunUpdate
from market.seats.base import WithMessage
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

TYPO_FACTOR = 3
"""A price that is off the last one by more than this factor must be confirmed."""
CHART_PERIOD_STEP = 10

SEAT_KEYS: list[BindingType] = [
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


class HumanScreen(SpiritsScreen[None]):
    """Shows a participant the instructions and the history, and waits for their answers.

    Each game's subclass supplies the form, and the methods that raise `NotImplementedError`.
    """

    ABOUT = (
        "You see what every participant sees, and no more. The others and the ranking are "
        "revealed at the end."
    )
    AUTO_FOCUS = "Input"
    PARTICIPANTS: ClassVar[str]
    """What the game's instructions call those who take part."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._seat = player.state.settings.human_seat or 1
        self._pending_answer: asyncio.Future[WithMessage] | None = None
        """The answer that the market is waiting for, or `None` while it is not asking."""
        self._chart = Chart(classes="box")
        self._information = InformationBox()
        self._inbox = InboxBox()
        self._message = MessageRow(self.PARTICIPANTS)
        self._asked_period = 0
        player.person = self._ask
        # The person sets the pace, so there is no need to wait between periods.
        player.pace = 0.0

    def _compose_form(self) -> ComposeResult:
        """Yield the widgets in which the person answers."""
        raise NotImplementedError

    def _draw_game(self, seen: Observation, colours: Colours) -> None:
        """Bring the top bar, the form and the chart up to date."""
        raise NotImplementedError

    def _hint(self, seen: Observation) -> str:
        """Return the text under the form, for when nothing is wrong."""
        raise NotImplementedError

    def _history(self, seen: Observation) -> RenderableType:
        raise NotImplementedError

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
            yield from self._compose_form()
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
        """Wait until the person has answered this period. The market calls this."""
        if seen.period == self._asked_period:  # the last answer was refused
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

    def _awaited_answer(self) -> asyncio.Future[WithMessage] | None:
        """Return the answer that the person may send now, if the market is waiting for one."""
        if self._player.error:
            # The person closed the dialog of remedies, so Enter brings it back.
            self._after_period_or_stop()
        if self._pending_answer is None or self._pending_answer.done():
            return None
        return self._pending_answer

    def _draw(self, problem: str = "") -> None:
        """Redraw the screen. A `problem` is shown under the form, in place of the hint."""
        # The market can call back while the screen is being closed.
        if not self.is_attached or not self.query("#hint"):
            return
        seen = self._observe()
        colours = colours_of(self.app)
        hint = (
            Text(without_controls(problem), colours.bad)
            if problem
            else Text(self._hint(seen), colours.warning)
        )
        self.query_one("#hint", Static).update(hint)

        self._inbox.show_seen(seen)
        self._message.show_seen(seen)
        self._draw_game(seen, colours)
        conversation = self._conversation()
        self._information.show_seen(conversation, seen)
        history = Group(
            *_news_lines(seen, colours.warning),
            self._history(seen),
            *earlier_information(conversation, seen),
        )
        self.query_one("#history", Static).update(history)


def is_far_from(price: float, usual_price: float) -> bool:
    """Return whether a price is so far off that its decimal mark may have slipped."""
    return price > TYPO_FACTOR * usual_price or price < usual_price / TYPO_FACTOR


def fresh_news(seen: Observation) -> str:
    """Return the news that came in this period, on one line, or "" if none did."""
    texts = [news.text for news in seen.news if news.period == seen.period]
    return one_line(f"News: {' '.join(texts)}") if texts else ""


def participants_chart(
    seen: Observation,
    target: int,
    colours: Colours,
    opening_range: Sequence[float],
    marks: Sequence[Series] = (),
) -> ChartData:
    """Return a chart of the prices and the person's forecasts, with a line at period `target`.

    Its price axis covers `opening_range` until there is something to draw.
    """
    # A seat that the person took over may have given no forecast.
    forecasts = [point for point in enumerate(seen.forecasts, 1) if not math.isnan(point[1])]
    own_forecasts = tuple(point for point in forecasts if point[0] not in seen.filled_in)
    series = (
        Series(((target, 0),), colours.warning, "moment", "┊"),
        Series(tuple(enumerate(seen.prices, 1)), f"bold {colours.price}", "shaded line"),
        *marks,
        Series(own_forecasts, colours.seat(1), "signs", "•"),
    )
    # The time axis grows in steps, so that it does not shift in every period.
    next_step = CHART_PERIOD_STEP * (target // CHART_PERIOD_STEP + 1)
    periods = min(next_step, seen.periods + 1)
    # The price axis has a margin of a tenth on either side.
    known_prices = [price for price in seen.prices if not math.isnan(price)]
    values = [*known_prices, *(forecast for _, forecast in forecasts)] or opening_range
    return ChartData(series, periods, 0.9 * min(values), 1.1 * max(values))


def _news_lines(seen: Observation, colour: str) -> list[Text]:
    """Return all the news so far, the newest first."""
    lines = []
    for period, text in reversed(seen.news):
        lines.append(Text(without_controls(f"News in period {period}: {text}"), colour))
    return lines
