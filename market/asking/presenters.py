"""Each game's `Presenter`."""

from market.asking.forecasting.presenter import ForecastPresenter
from market.asking.moment import Moment
from market.asking.presenter import Presenter
from market.asking.trading.presenter import TradingPresenter
from market.economy import GameName

PRESENTERS: dict[GameName, type[Presenter]] = {
    "forecasting": ForecastPresenter,
    "trading": TradingPresenter,
}


def presenter_of(moment: Moment) -> Presenter:
    return PRESENTERS[moment.market.game](moment)
