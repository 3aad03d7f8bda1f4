"""Each game's measures, by the game's name."""

from collections.abc import Iterable

from market.analysis.measures.game import ForecastingMeasures, GameMeasures
from market.analysis.measures.series import Series
from market.analysis.measures.trading.measures import TradingMeasures
from market.economy import GameName

GAME_MEASURES: dict[GameName, GameMeasures] = {
    "forecasting": ForecastingMeasures(),
    "trading": TradingMeasures(),
}


def games_of(runs: Iterable[Series]) -> list[GameName]:
    """Return the games that these runs played, in the order of `GAME_MEASURES`."""
    played = {series.settings.game for series in runs}
    return [game for game in GAME_MEASURES if game in played]


def leading_measures(runs: Iterable[Series]) -> GameMeasures:
    """Return the measures of the game whose defaults apply to these runs.

    With runs of both games it is trading, which leads with RD and RAD. Both games have those.
    """
    games = games_of(runs) or ["forecasting"]
    return GAME_MEASURES[games[-1]]
