"""The words for each game's answers, by the game's name."""

from market.economy import GameName
from market.record.state import RunState
from widgets.answers import AnswerWords
from widgets.forecast_words import ForecastWords
from widgets.trading.order_words import OrderWords

ANSWER_WORDS: dict[GameName, AnswerWords] = {
    "forecasting": ForecastWords(),
    "trading": OrderWords(),
}


def answer_words(state: RunState) -> AnswerWords:
    return ANSWER_WORDS[state.game.name]
