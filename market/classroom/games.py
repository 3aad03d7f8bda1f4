"""The part of a class that is particular to each game, by the game's name."""

from market.classroom.class_game import ClassGame
from market.classroom.forecasting_class import ForecastingClass
from market.classroom.trading_class import TradingClass
from market.economy import GameName

CLASS_GAMES: dict[GameName, ClassGame] = {
    "forecasting": ForecastingClass(),
    "trading": TradingClass(),
}
