"""The games, by name."""

from market.economy import GameName
from market.games.base import Game
from market.games.forecasting.game import Forecasting

GAMES: dict[GameName, Game] = {game.name: game for game in (Forecasting(),)}
DEFAULT_GAME: GameName = "forecasting"
