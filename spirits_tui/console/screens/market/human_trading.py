"""The screen of a person who trades."""

import asyncio
import math
from dataclasses import replace
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Input, Label, Static

from market.errors import InputError
from market.games.moves import Move
from market.games.trading.economy import as_trading
from market.games.trading.orders import orders_in_words
from market.games.trading.settlement import periods_before_first_order
from market.games.trading.typed import read_orders, require_allowed
from market.games.trading.view import TraderView, as_trader
from market.prompts.observation import Observation
from market.seats.base import WithMessage
from market.seats.kinds.human import parse_forecast
from market.text import counted
from spirits_tui.console.screens.market.human import (
    SEAT_KEYS,
    TYPO_FACTOR,
    HumanScreen,
    fresh_news,
    is_far_from,
    participants_chart,
)
from spirits_tui.console.screens.market.human_account import (
    NARROW_COLUMNS,
    WIDE_COLUMNS,
    account_table,
    last_period_in_words,
)
from spirits_tui.runtime.player import Player
from widgets.colours import Colours
from widgets.number_input import NumberInput
from widgets.quotes import QUOTE_SIGN, marks_in

WIDTH_FOR_ALL_COLUMNS = 130
HOW_TO_FORECAST = "Type the price that you expect in this period, and press Enter."
# It names no price, since people's first offers follow any number that they are shown.
HOW_TO_ORDER = (
    "Type buy or sell, how many shares, and your limit: buy QUANTITY at PRICE. Put more orders on "
    "the same line, or type hold. For short: b, s and h."
)


class TraderScreen(HumanScreen):
    """Asks the person for a forecast and a line of orders."""

    PARTICIPANTS = "traders"
    ABOUT = (
        f"{HOW_TO_ORDER} A buy order's limit is the most that you would pay for a share, and a "
        "sell order's the least that you would take. Everyone trades at the period's one price, "
        f"and orders last for one period.\n\nIn the history, {QUOTE_SIGN} marks a quote, at which "
        "nothing traded, and the column 'you' has the shares that you bought (+) or sold (-)."
        f"\n\n{HumanScreen.ABOUT}"
    )
    # With priority, these keys move the focus before the next key is handed to a field.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter", "enter", "Send", priority=True, tooltip="Go on to your orders, or send them"
        ),
        Binding(
            "tab", "change_field(1)", show=False, priority=True, tooltip="Go to the next field"
        ),
        Binding("shift+tab", "change_field(-1)", show=False, priority=True),
        *SEAT_KEYS,
    ]

    def __init__(self, player: Player) -> None:
        super().__init__(player)
        self._forecast = NumberInput(compact=True, id="forecast")
        self._orders = NumberInput(
            compact=True, placeholder="buy, sell or hold", select_on_focus=False, id="orders"
        )
        self._last_period = Static(id="last-period")
        self._move_to_confirm: Move | None = None
        self._last_tried = ("", "")
        """The text of the two fields when Enter was last pressed."""

    def _compose_form(self) -> ComposeResult:
        yield self._last_period
        send = Button("Send", compact=True)
        send.can_focus = False
        fields = (Label("Forecast:"), self._forecast, Label("Orders:"), self._orders)
        yield Horizontal(*fields, send, id="order-form")

    def _observe(self) -> Observation:
        """Return the person's view, with NaN for each quote that would show the fundamental."""
        seen = super()._observe()
        hidden_count = periods_before_first_order(self._player.state)
        return replace(seen, prices=(math.nan,) * hidden_count + seen.prices[hidden_count:])

    def on_resize(self) -> None:
        self._draw()

    def on_input_changed(self, event: Input.Changed) -> None:
        # News of a key can arrive after the Enter that followed it, whose message must stay.
        event.prevent_default()
        if self._typed() != self._last_tried:
            self._move_to_confirm = None
            self._draw()

    def _typed(self) -> tuple[str, str]:
        return self._forecast.value, self._orders.value

    def action_read_messages(self, lines: int) -> None:
        box = self._inbox if self._inbox.display else self.query_one("#history-box")
        box.scroll_relative(y=lines, animate=False)

    def action_change_field(self, step: int) -> None:
        if step > 0:
            self.focus_next()
        else:
            self.focus_previous()
        self._draw()

    async def action_enter(self) -> None:
        """Go on from the forecast to the orders, or send both."""
        await self._take_in_typed_keys()
        self._submit()

    def on_button_pressed(self) -> None:
        self._submit()

    async def _take_in_typed_keys(self) -> None:
        """Wait until the fields have handled every key that was pressed before this one."""
        for field in self.query(Input):
            caught_up = asyncio.Event()
            if field.call_later(caught_up.set):
                await caught_up.wait()

    def _submit(self) -> None:
        """Answer the market, or else show what is missing or wrong and keep what was typed."""
        awaited_answer = self._awaited_answer()
        self._last_tried = self._typed()
        try:
            forecast = parse_forecast(self._forecast.value)
        except InputError as error:
            self.set_focus(self._forecast)
            self._forecast.select_all()
            self._draw(str(error) if self._forecast.value else HOW_TO_FORECAST)
            return

        is_going_on = self.focused is not self._orders and not self._orders.value
        self.set_focus(self._orders)
        if is_going_on or awaited_answer is None:
            self._draw()
            return

        view = as_trader(self._observe())
        try:
            move = Move((forecast,), read_orders(self._orders.value))
            require_allowed(move.orders, view.holding)
        except InputError as error:
            self._draw(str(error))
            return

        warning = _typo_warning(move, view)
        if warning and move != self._move_to_confirm:
            self._move_to_confirm = move
            self._draw(f"{warning} Enter again sends it.")
            return
        self._move_to_confirm = None

        self._forecast.clear()
        self._orders.clear()
        self.set_focus(self._forecast)
        awaited_answer.set_result(WithMessage(move.forecasts, self._message.take(), move.orders))

    def _draw_game(self, seen: Observation, colours: Colours) -> None:
        view = as_trader(seen)
        period = min(view.period, view.periods)
        cash, shares = view.holding
        self.query_one(".bar", Static).update(
            f"[b]You are a trader[/b]   period {period}/{view.periods}"
        )
        self.query_one(
            "#question"
        ).border_title = (
            f"Period {period}: you have {cash:.2f} in cash and {counted(shares, 'share')}"
        )

        # Before the first price, any axis would suggest one.
        self.set_class(not view.prices, "-no-prices")
        self._last_period.display = bool(view.prices)
        if not view.prices:
            return
        self._last_period.update(Text("\n".join(last_period_in_words(view))))

        self._chart.display = _has_a_price(view)
        if not _has_a_price(view):
            return
        quoted = []
        for number, (price, trade) in enumerate(zip(view.prices, view.trades, strict=True), 1):
            if not trade.volume and not math.isnan(price):
                quoted.append(number)
        marks = [marks_in(quoted, view.prices, colours)]
        legend = Text(f"{QUOTE_SIGN} a quote: no trade", colours.warning)
        self._chart.border_subtitle = legend if quoted else None
        self._chart.show(participants_chart(view, period, colours, view.prices[-1:], marks))

    def _hint(self, seen: Observation) -> str:
        if self._pending_answer is None:
            answers = self._player.state.seats[self._seat].answers
            if len(answers) < seen.period:
                return "Waiting for the market…"
            return f"Waiting for the others… You sent: {orders_in_words(answers[-1].orders)}."
        if self.focused is not self._orders:
            return fresh_news(seen) or HOW_TO_FORECAST
        try:
            return f"Enter sends: {orders_in_words(read_orders(self._orders.value))}."
        except InputError:  # the line is not finished, which is no mistake until it is sent
            return HOW_TO_ORDER

    def _history(self, seen: Observation) -> Table:
        is_wide = self.size.width >= WIDTH_FOR_ALL_COLUMNS
        return account_table(as_trader(seen), WIDE_COLUMNS if is_wide else NARROW_COLUMNS)


def _has_a_price(view: TraderView) -> bool:
    return bool(view.prices) and not math.isnan(view.prices[-1])


def _typo_warning(move: Move, view: TraderView) -> str:
    """Return why the forecast or a limit looks like a typing error, or nothing if none does.

    They are held only against what the person knows, so that a warning gives nothing away.
    """
    [forecast] = move.forecasts
    warnings = []
    if _has_a_price(view):
        usual_price = view.prices[-1]
        compared_with = f"the last price, {usual_price:.2f}"
        if is_far_from(forecast, usual_price):
            warnings.append(f"Your forecast of {forecast:.12g} is far from {compared_with}.")
    else:
        usual_price = forecast
        compared_with = f"your forecast, {forecast:.12g}"
        economy = as_trading(view.economy)
        highest_payout = view.periods * max(economy.dividends) + economy.buyback
        if forecast > TYPO_FACTOR * highest_payout:
            warnings.append(f"Your forecast of {forecast:.12g} looks very high.")

    far_orders = [order for order in move.orders if is_far_from(order.limit, usual_price)]
    if far_orders:
        warnings.append(f"'{orders_in_words(far_orders)}' is far from {compared_with}.")
    return " ".join(warnings)
