"""The screen of a person who forecasts."""

from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Label, Static

from market.errors import InputError
from market.games.forecasting.economy import as_forecasting
from market.prompts.observation import Observation
from market.seats.base import WithMessage
from market.seats.kinds.human import parse_forecast
from spirits_tui.console.screens.market.human import (
    SEAT_KEYS,
    TYPO_FACTOR,
    HumanScreen,
    fresh_news,
    is_far_from,
    participants_chart,
)
from spirits_tui.runtime.player import Player
from widgets.colours import Colours
from widgets.number_input import NumberInput

HALF_A_CENT = 0.005


class ForecasterScreen(HumanScreen):
    """Asks the person for their forecasts."""

    PARTICIPANTS = "advisors"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "Send", tooltip="Send your forecast"),
        *SEAT_KEYS,
    ]

    def __init__(self, player: Player) -> None:
        super().__init__(player)
        self._entered_forecasts: list[float] = []
        """The forecasts entered so far for the pending answer. In period 1 it may need two."""
        self._forecast_to_confirm: float | None = None
        self._input = NumberInput(compact=True)
        self._question = Label()

    def _compose_form(self) -> ComposeResult:
        yield Horizontal(self._question, self._input, Button("Send", compact=True))

    async def _ask(self, seat: int, seen: Observation) -> WithMessage:
        self._entered_forecasts = []
        return await super()._ask(seat, seen)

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
        awaited_answer = self._awaited_answer()
        if awaited_answer is None:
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
            awaited_answer.set_result(answer)
        else:
            self._draw()

    def _draw_game(self, seen: Observation, colours: Colours) -> None:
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
        # One Tab leads from the forecast to the message.
        self.query_one(Button).can_focus = not self._message.display

        self._chart.border_subtitle = Text(f"┊ you forecast period {target}", colours.warning)
        opening_range = as_forecasting(seen.economy).opening_range
        self._chart.show(participants_chart(seen, target, colours, opening_range))

    def _hint(self, seen: Observation) -> str:
        """Return the cap if it is known, and the latest thing of note."""
        if fresh_news(seen):
            hint = fresh_news(seen)
        elif seen.prices:
            hint = _describe_last_miss(seen)
        else:
            low, high = as_forecasting(seen.economy).opening_range
            prices_are = "two prices are" if seen.economy.horizon > 1 else "price is"
            hint = f"The first {prices_are} very likely between {low} and {high}."
        if seen.cap is not None:
            return f"A forecast above {seen.cap:g} is not accepted. {hint}"
        return hint

    def _history(self, seen: Observation) -> Table:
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
            forecast = (
                "filled in" if index + 1 in seen.filled_in else f"{seen.forecasts[index]:.2f}"
            )
            table.add_row(str(index + 1), price, forecast, points)
        return table


def _typo_warning(forecast: float, seen: Observation) -> str:
    """Return why the forecast looks like a typing error, or nothing if it does not."""
    if seen.prices:
        last_price = seen.prices[-1]
        if is_far_from(forecast, last_price):
            return f"{forecast:g} is far from the last price, {last_price:.2f}."
    else:
        _, highest_likely = as_forecasting(seen.economy).opening_range
        if forecast > TYPO_FACTOR * highest_likely:
            return f"{forecast:g} is far above {highest_likely}."
    return ""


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
