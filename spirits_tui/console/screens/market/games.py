"""The one table of what the screens that watch a market do differently in each game."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from rich.text import Text

from market.economy import GameName
from market.record.state import RunState
from spirits_tui.console.screens.market import own_result
from spirits_tui.console.screens.market.overview import ForecastingOverview, Overview
from spirits_tui.console.screens.market.trading_overview import TradingOverview
from widgets.colours import Colours
from widgets.trading.statement import statement

TextPage = Callable[[RunState, int, int, Colours], Text]
"""Writes a page of the inspector about a seat (the second argument) in a period (the third)."""


class GameScreens(NamedTuple):
    overview: type[Overview]
    inspector_pages: Mapping[str, TextPage]
    """The inspector's pages that only this game has, by name."""
    participants_result: Callable[[RunState, int, float, float], str]
    """See `own_result.py`."""
    has_rule_page: bool
    analysis_titles: tuple[str, ...]
    """The titles of the boxes that `widgets.findings.overview` fills."""

    # What the help says of each screen.
    tooltips: Mapping[str, str]
    """The market screen's keys whose usual tooltip would be untrue, by action."""
    about_market: str
    about_inspector: str
    about_reading: str
    about_analysis: str


FORECASTING = GameScreens(
    overview=ForecastingOverview,
    tooltips={},
    inspector_pages={},
    participants_result=own_result.as_forecaster,
    has_rule_page=True,
    analysis_titles=(
        "Measures",
        "Forecast errors",
        "Each seat's rule",
        "The paper's most similar markets",
    ),
    about_market=(
        "Each period, the seats' mean forecast sets the price, by the equation under the chart. A "
        "seat's pull is how far its forecast lay from that mean, in the direction in which it "
        "moved the price. It earns up to 1300 points for a forecast that misses by less than 7."
        "\n\nThe fundamental is the one forecast that would come true: for a stock, what its "
        "dividends are worth. A bubble is a price above five times that for three periods in a "
        "row. Seats are told neither, and learn of the cap on forecasts only by exceeding it."
        "\n\nOn the chart, digits are the seats' newest forecasts, ● is several of them in one "
        "place, and dots are their earlier ones. Click it to go to a period, a pane to inspect it, "
        "or the top line for all commands."
    ),
    about_inspector=(
        "Reply is the seat's whole thinking and answer. Messages are exactly what it was sent. "
        "Attempts lists every call, with its tokens, time and cost. Rule shows how its way of "
        "forecasting changed over the run."
    ),
    about_reading=(
        "Each row is one period: the seat's forecast, the price that the period ended with, and "
        "the reason that the seat gave. On the chart, the line is the price, and the dots are the "
        "seat's forecasts of it."
    ),
    about_analysis=(
        "A seat's rule is a least-squares fit of its forecast on the last price, its own last "
        "forecast and the fundamental, whose weights sum to 1, plus a coefficient on the last "
        "change in price."
    ),
)
TRADING = GameScreens(
    overview=TradingOverview,
    tooltips={
        "next_mark": "Run until a peak, a fall or a shock",
        "inspect(1)": "Open a seat: its orders, whole reply, prompts and account",
        "analyse": "Show the measures so far and each seat's wealth",
        "zoom": "Give the charts the whole screen, or take it back",
    },
    inspector_pages={"Account": statement},
    participants_result=own_result.as_trader,
    has_rule_page=False,
    analysis_titles=("Measures", "Forecast errors", "Each seat's wealth", "Orders and forecasts"),
    about_market=(
        "Each period, every seat sends orders to buy or sell at a limit, and one price clears "
        "them. Demand is the shares bid for at a price or more, and supply those offered at that "
        "price or less. ● marks the volume and the price, which is the midpoint of the limits at "
        "which the most shares can trade. So it may lie above or below where the curves touch. "
        "↑ and ↓ give the furthest limits off that chart. An order with ✓ was filled, and one "
        "with ✓2 for two of its shares."
        "\n\nIf nothing trades, the price is only a quote, marked ○. After trading, cash earns "
        "interest and each share pays a dividend. Wealth is cash, plus shares at the period's "
        "price, or at the buy-back in the end."
        "\n\nThe fundamental is what a share's remaining dividends and its buy-back are worth, on "
        "average. BUBBLE shows while the price has been above five times that for three periods. "
        "Seats also forecast the price, which neither moves it nor earns them anything."
        "\n\nThe bars under the price are the volume. Click there to go to a period, a pane to "
        "inspect it, or the top line for all commands."
    ),
    about_inspector=(
        "Reply is the seat's orders, what came of them, and its whole thinking and answer. "
        "Messages are exactly what it was sent. Attempts lists every call, with its tokens, time "
        "and cost. Account has its trades and holdings in each period so far."
    ),
    about_reading=(
        "Each row is one period: the seat's orders, what it traded, the price, its forecast, and "
        "the reason that it gave. On the chart, the line is the price, ○ is a quote at which "
        "nothing traded, and the dots are the seat's forecasts."
    ),
    about_analysis=(
        "Overpricing is the mean of the price minus the fundamental, over the mean fundamental. "
        "Turnover is the volume so far, over the shares that exist. A seat's gain includes its "
        "interest and dividends, and counts its opening shares at the fundamental."
    ),
)
SCREENS: dict[GameName, GameScreens] = {"forecasting": FORECASTING, "trading": TRADING}


def screens_of(state: RunState) -> GameScreens:
    return SCREENS[state.settings.game]
