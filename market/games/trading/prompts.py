"""The trading game's part of a prompt: which templates it uses, and their values."""

from typing import Any

from market.economy import Economy
from market.games.moves import Order, OwnTrade
from market.games.trading.economy import as_trading
from market.games.trading.view import TraderView, as_trader
from market.prompts.conversation import Conversation, PromptSettings
from market.prompts.observation import Observation
from market.prompts.talk_prompts import fullest_inboxes, longest_addition_to_reply
from market.prompts.templates import Layout

ROLES = ("instructions", "format", "question")


class TradingConversation(Conversation):
    layouts = ("full", "brief")

    @classmethod
    def template_names(cls, layout: Layout, economy: Economy, wording: int = 1) -> list[str]:
        return ["correction", *(f"{role}-trading" for role in ROLES)]

    def template_for(self, role: str, economy: Economy) -> str:
        return f"{role}-trading"

    def _game_variables(self, seen: Observation) -> dict[str, Any]:
        return {"dividends": list(as_trading(seen.economy).dividends)}

    def _question(self, seen: Observation, replies_to_quote: dict[int, str]) -> str:
        view = as_trader(seen)
        history = []
        for period, (price, trade) in enumerate(zip(view.prices, view.trades, strict=False), 1):
            history.append({"period": period, "price": price, "volume": trade.volume})
        cash, shares = view.holding
        return self._render(
            "question", seen, period=seen.period, history=history, cash=cash, shares=shares
        )

    def _invent_last_observation(self, settings: PromptSettings, seat: int) -> Observation:
        finished_periods = settings.periods - 1
        voice = settings.voice(seat)
        orders = (Order(side="buy", quantity=10, limit=999.89),)
        trade = OwnTrade(10, 9.99, (10,), 9999.89 - seat, 10, 9999.89)
        return TraderView(
            period=settings.periods,
            periods=settings.periods,
            economy=settings.base_economy,
            prices=(999.89,) * finished_periods,
            forecasts=(999.89,) * finished_periods,
            replies=(longest_addition_to_reply(voice, seat),) * finished_periods,
            news=settings.news_for(seat, settings.periods),
            inboxes=fullest_inboxes(voice, len(settings.talking_seats), settings.periods, seat),
            opening=as_trading(settings.base_economy).opening_holding(seat),
            orders=(orders,) * finished_periods,
            trades=(trade,) * finished_periods,
        )
