"""The screen on which a person takes a seat, for each game."""

from market.economy import GameName
from spirits_tui.console.screens.market.human import HumanScreen
from spirits_tui.console.screens.market.human_forecasting import ForecasterScreen
from spirits_tui.console.screens.market.human_trading import TraderScreen

HUMAN_SCREENS: dict[GameName, type[HumanScreen]] = {
    "forecasting": ForecasterScreen,
    "trading": TraderScreen,
}
