"""The games, by name."""

from market.economy import GameName
from market.games.base import Game
from market.games.forecasting.game import Forecasting
from market.games.trading.game import Trading

GAMES: dict[GameName, Game] = {game.name: game for game in (Forecasting(), Trading())}
DEFAULT_GAME: GameName = "forecasting"
