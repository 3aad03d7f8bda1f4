"""The rules of the forecasting game: the cap, what replaces a missing forecast, and the price."""

from collections.abc import Mapping
from typing import Any

from market.economy import Economy
from market.games.base import Fallback, Game, History, Verdict
from market.games.forecasting.economy import as_forecasting
from market.games.forecasting.fill_in import fill_in
from market.games.forecasting.prompts import ForecastConversation
from market.games.forecasting.replies import ForecastReplies
from market.games.forecasting.rules import ForecastRule
from market.games.forecasting.setup import build_economy, check_economy
from market.games.moves import Clearing, Move
from market.prompts.observation import Observation

_OWN_ECONOMY_KEYS = ("economy", "horizon", "slope", "fundamental", "price_noise", "dividend")


class Forecasting(Game):
    name = "forecasting"
    replies = ForecastReplies()
    conversation = ForecastConversation
    rule = ForecastRule

    own_keys = (*_OWN_ECONOMY_KEYS, "cap")
    economy_keys = (*_OWN_ECONOMY_KEYS, "interest")

    def checked(self, values: Mapping[str, Any], given: set[str]) -> dict[str, Any]:
        return check_economy(values, given)

    def economy(self, **values: Any) -> Economy:
        return build_economy(**values)

    def judge(self, move: Move, history: History, seat: int, *, may_clip: bool) -> Verdict:
        cap = history.settings.cap
        if may_clip:
            return Verdict(Move(tuple(min(max(forecast, 0.0), cap) for forecast in move.forecasts)))
        if any(forecast > cap for forecast in move.forecasts):
            return Verdict(move, "over-cap", f"it was above the cap of {cap:g}")
        return Verdict(move)

    def fall_back(self, last: Verdict, history: History, seat: int) -> Fallback | None:
        cap = history.settings.cap
        if last.outcome == "over-cap":
            capped = tuple(min(forecast, cap) for forecast in last.move.forecasts)
            return Fallback("capped", Move(capped))

        earlier_forecasts = history.seats[seat].forecasts
        if history.settings.on_failure == "repeat" and earlier_forecasts:
            latest = min(earlier_forecasts[-1], cap)  # the cap may have been lowered since
            return Fallback("repeated", Move((latest,)))
        return None

    def fill_in(self, seen: Observation, cap: float) -> Move:
        return Move(fill_in(seen, cap))

    def flaw_in_record(self, move: Move, history: History, seat: int) -> str:
        if len(move.forecasts) != history.settings.base_economy.forecasts_due(history.period):
            return "has the wrong number of forecasts"
        return "has orders, in a market without trade" if move.orders else ""

    def clear(self, history: History, noise: float) -> Clearing:
        period = history.period
        seats = history.seats.values()
        economy = as_forecasting(history.settings.economy_in(period))
        price, payoffs = economy.clear(period, [seat.forecasts for seat in seats], noise)
        earnings = []
        for seat, payoff in zip(seats, payoffs, strict=True):
            earnings.append(0.0 if seat.is_filled_in(period) else payoff)
        return Clearing(price, tuple(earnings), noise)
