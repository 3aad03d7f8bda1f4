"""The one table of what a shared page does differently in each game."""

from collections.abc import Callable
from typing import NamedTuple

from market.economy import GameName
from market.record.state import RunState
from market.settings.market import MarketSettings
from spirits_tui.web.share import forecasting, trading
from spirits_tui.web.share.periods import Fields


class SharedGame(NamedTuple):
    periods_of: Callable[[RunState], list[Fields]]
    terms_of: Callable[[MarketSettings], list[tuple[str, str]]]
    """Gives the market's terms for "About this run", as (heading, text) pairs."""
    scripts: tuple[str, ...]
    """The files that define the script's `SharedGame`."""
    styles: tuple[str, ...]
    ranking_heading: str
    marks_threshold: bool
    """Whether the chart shows the height that the forecasting paper calls a bubble."""
    credit: str
    """The words that follow "Made with Machine Spirits"."""


SHARED_GAMES: dict[GameName, SharedGame] = {
    "forecasting": SharedGame(
        periods_of=forecasting.periods_of,
        terms_of=forecasting.terms_of,
        scripts=("forecasting.js",),
        styles=(),
        ranking_heading="Total points",
        marks_threshold=True,
        credit=forecasting.CREDIT,
    ),
    "trading": SharedGame(
        periods_of=trading.periods_of,
        terms_of=trading.terms_of,
        scripts=("curves.js", "trading.js"),
        styles=("trading.css",),
        ranking_heading="Wealth",
        marks_threshold=False,
        credit=trading.CREDIT,
    ),
}


def shared_game(state: RunState) -> SharedGame:
    return SHARED_GAMES[state.settings.game]
