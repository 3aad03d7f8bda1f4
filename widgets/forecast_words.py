"""Puts a forecaster's answer into words."""

import math

from market.record.marks import mark_in_words
from market.record.state import RunState
from widgets.answers import AnswerSummary, AnswerWords
from widgets.colours import Colours

NO_FORECAST = "no forecast"


class ForecastWords(AnswerWords):
    def summary(
        self, state: RunState, seat: int, period: int, cleared: int, colours: Colours
    ) -> AnswerSummary:
        forecast = _last_forecast(state, seat, period)
        mark = state.seats[seat].answers[period - 1].mark
        if mark and forecast != NO_FORECAST:
            return AnswerSummary(f"{mark} {forecast}")
        return AnswerSummary(forecast)

    def in_brief(self, state: RunState, seat: int, period: int) -> tuple[str, list[str]]:
        return _last_forecast(state, seat, period), [f"price {state.prices[period - 1]:.2f}"]

    def in_full(self, state: RunState, seat: int, period: int) -> dict[str, str]:
        """Give a line to each forecast made in `period`, with its points once they are known."""
        answer = state.seats[seat].answers[period - 1]
        first_target = state.settings.base_economy.periods_asked(period).start
        lines = []
        for target, forecast in enumerate(answer.forecasts, first_target):
            if math.isnan(forecast):
                continue
            line = f"{forecast:.2f} for period {target}"
            if answer.mark:
                line += f", {mark_in_words(answer.mark)}"
            if target <= len(state.prices):
                price = state.prices[target - 1]
                points = state.seats[seat].earnings[target - 1]
                line += f". The price was {price:.2f}, which earned {points:.0f} points"
            lines.append(f"{line}.")
        return {"Forecast": "\n".join(lines)}


def _last_forecast(state: RunState, seat: int, period: int) -> str:
    """Return the forecast that sets the period's price, as in "61.25 for 2".

    The opening period may ask for two forecasts, and outside data may have none.
    """
    forecasts = state.seats[seat].answers[period - 1].forecasts
    if not forecasts or math.isnan(forecasts[-1]):
        return NO_FORECAST
    return f"{forecasts[-1]:.2f} for {state.settings.base_economy.target(period)}"
