"""Shows a forecast, and the price that each draw of it would have set."""

import statistics
from collections.abc import Sequence

from market.asking.forecasting.arithmetic import explanation
from market.asking.moment import Moment
from market.asking.presenter import DOT, Cell, Plotted, Presenter
from market.asking.redraw import Draw, ignores_the_seed
from market.text import counted


class ForecastPresenter(Presenter):
    columns = ("forecast", "price")
    given_columns = ("forecast", "price")
    how_question = "How did you get that number?"
    list_title = "Each forecast, and the price that it would have made"
    list_widths = (9, 11)

    @property
    def deed(self) -> str:
        return f"forecast {self.moment.forecast:.2f}"

    @property
    def headline(self) -> str:
        return f"It {self.deed} for period {self.moment.target}"

    @property
    def table_title(self) -> str:
        return f"{self.moment.heading}, forecasting period {self.moment.target}"

    def ready_questions(self) -> list[str]:
        has_a_stock = self.moment.market.base_economy.name == "asset"
        return [
            "What is the stock worth?" if has_a_stock else "Where will the price settle?",
            "What do you think the others will do?",
            self.how_question,
            "What would make you change your mind?",
        ]

    def working(self) -> str:
        return explanation(self.moment)

    def cells(self, draw: Draw) -> dict[str, Cell]:
        return {"forecast": draw.forecast, "price": draw.price, "over_cap": draw.over_cap}

    def in_list(self, draw: Draw) -> tuple[str, str]:
        forecast = "-" if draw.forecast is None else f"{draw.forecast:.2f}"
        return forecast, "" if draw.price is None else f"→ {draw.price:.2f}"

    def rank(self, draw: Draw) -> tuple[float, ...]:
        return draw.forecasts[-1:]

    def summary(self, draws: Sequence[Draw]) -> list[str]:
        moment = self.moment
        forecasts = _forecasts_of(draws)
        sentences = []
        if forecasts:
            sentences.append(_about_forecasts(forecasts, moment.forecast))
            sentences.append(_about_prices(moment, draws))

        if len(set(forecasts)) == 1 and ignores_the_seed(moment, draws):
            sentences.append("With these settings, the seed does not affect this seat's forecast.")

        unreadable_count = len(draws) - len(forecasts)
        if unreadable_count:
            sentences.append(
                f"{unreadable_count:,} of {counted(len(draws), 'draw')} could not be read, and "
                "gave no forecast."
            )
        over_cap_count = sum(draw.over_cap is not None for draw in draws)
        if over_cap_count:
            sentences.append(
                f"{counted(over_cap_count, 'draw')} went above the cap of {moment.market.cap:g}. "
                "As in a market, the seat was then asked again, or capped if it had no attempt "
                "left."
            )
        return sentences

    def plotted(self, draws: Sequence[Draw]) -> Plotted:
        return Plotted(
            {DOT: _forecasts_of(draws)},
            {DOT: "draw"},
            [self.moment.forecast],
            "the forecast given",
            f"What else it might have forecast for period {self.moment.target}",
        )


def _forecasts_of(draws: Sequence[Draw]) -> list[float]:
    return [draw.forecast for draw in draws if draw.forecast is not None]


def _about_forecasts(forecasts: Sequence[float], given: float) -> str:
    draws = counted(len(forecasts), "draw")
    if min(forecasts) == max(forecasts):
        return f"{draws} forecast {forecasts[0]:.2f}. The forecast given was {given:.2f}."
    lower_count = sum(forecast < given for forecast in forecasts)
    higher_count = sum(forecast > given for forecast in forecasts)
    return (
        f"{draws} forecast {min(forecasts):.2f} to {max(forecasts):.2f}, with a median of "
        f"{statistics.median(forecasts):.2f} and a standard deviation of "
        f"{statistics.stdev(forecasts):.2f}. The forecast given, {given:.2f}, has {lower_count:,} "
        f"below it and {higher_count:,} above."
    )


def _about_prices(moment: Moment, draws: Sequence[Draw]) -> str:
    if moment.price is None:
        return f"Period {moment.period} has no price yet."
    prices = [draw.price for draw in draws if draw.price is not None]
    span = f"{min(prices):.2f}"
    if max(prices) > min(prices):
        span += f" to {max(prices):.2f}"
    return (
        f"The price of period {moment.period} would have been {span}, and it was "
        f"{moment.price:.2f}."
    )
