"""The trading game's part of a prompt: which templates it uses, and their values."""

import math
from dataclasses import replace
from typing import Any

from backends.protocol import ReplyShape
from market.economy import Economy
from market.games.moves import Order, OwnTrade
from market.games.trading import money
from market.games.trading.economy import as_trading
from market.games.trading.orders import MAX_ORDERS, orders_in_words, shares_traded
from market.games.trading.reply import trading_shape
from market.games.trading.view import TraderView, as_trader
from market.prompts.conversation import Conversation, PromptSettings
from market.prompts.observation import Observation
from market.prompts.talk_prompts import fullest_inboxes, longest_addition_to_reply
from market.prompts.templates import Layout

ROLES = ("instructions", "format", "question")
REWORDED_TREATMENTS = ("talk-rules", "talk-inbox", "toolhint", "toolresult")
"""The templates of treatments whose usual words are about advisors and forecasts."""

# An invented history, for estimates. A seat may send more orders than a bid and an offer in every
# period, but few do, and room for twenty would make every prompt look several times too long.
LONG_PRICE = 999.89
USUAL_ORDERS = (
    Order(side="buy", quantity=10, limit=998.89),
    Order(side="sell", quantity=10, limit=LONG_PRICE),
)
# A volume of 0 makes the price a quote, which takes more words.
LONG_TRADE = OwnTrade(
    volume=0, dividend=99.89, fills=(10, 0), cash=9999.89, shares=100, wealth=9999.89
)


class TradingConversation(Conversation):
    layouts = ("full", "brief")
    extra_answer_tokens = 25  # about one order

    @classmethod
    def template_names(cls, layout: Layout, economy: Economy, wording: int = 1) -> list[str]:
        return ["correction", *(_template_name(role, layout) for role in ROLES)]

    @classmethod
    def treatment_template(cls, name: str) -> str:
        return f"{name}-trading" if name in REWORDED_TREATMENTS else name

    def template_for(self, role: str, economy: Economy) -> str:
        return _template_name(role, self.layout)

    def check(self, settings: PromptSettings) -> None:
        super().check(settings)
        # `history` is empty after period 1 too, for as long as nobody sends an order.
        last_view = as_trader(self.longest_observation(settings))
        self._question(replace(last_view, unpriced_periods=settings.periods - 1), {})

    def _reply_shape(self, seen: Observation) -> ReplyShape:
        return trading_shape(seen.inbox.voice)

    def _game_variables(self, seen: Observation) -> dict[str, Any]:
        economy = as_trading(seen.economy)
        return {
            "economy": economy.name,
            "dividends": list(economy.dividends),
            "max_orders": MAX_ORDERS,
        }

    def _question(self, seen: Observation, replies_to_quote: dict[int, str]) -> str:
        view = as_trader(seen)
        cash, shares = view.holding
        rows = [_history_row(view, period) for period in range(1, seen.period)]

        # A quote from before the market's first order is the fundamental, and is kept from view.
        unpriced_count = view.unpriced_periods
        history = rows[unpriced_count:]
        unpriced = [row | {"price": None} for row in rows[:unpriced_count]]

        affordable = None  # there is no price yet
        if history:
            affordable = money.to_cents(cash) // money.to_cents(view.prices[-1])
        return self._render(
            "question",
            seen,
            period=seen.period,
            history=history,
            unpriced=unpriced,
            memory=self.memory,
            cash=cash,
            shares=shares,
            affordable=affordable,
        )

    def _invent_last_observation(self, settings: PromptSettings, seat: int) -> Observation:
        finished_periods = settings.periods - 1
        voice = settings.voice(seat)
        own_trade = LONG_TRADE._replace(cash=LONG_TRADE.cash - seat / 100)
        return TraderView(
            period=settings.periods,
            periods=settings.periods,
            economy=settings.base_economy,
            prices=(LONG_PRICE,) * finished_periods,
            forecasts=(LONG_PRICE - seat / 100,) * finished_periods,
            replies=(longest_addition_to_reply(voice, seat),) * finished_periods,
            news=settings.news_for(seat, settings.periods),
            inboxes=fullest_inboxes(voice, len(settings.talking_seats), settings.periods, seat),
            opening=as_trading(settings.base_economy).opening_holding(seat),
            orders=(USUAL_ORDERS,) * finished_periods,
            trades=(own_trade,) * finished_periods,
        )

    @classmethod
    def with_result_guessed(cls, seen: Observation) -> Observation:
        view = as_trader(seen)
        no_trade = OwnTrade(0, 0.0, (), *view.holding, wealth=0.0)
        # The price is not 0, since the cash is divided by it.
        return replace(
            view,
            prices=(*view.prices, 0.01),
            orders=(*view.orders, ()),
            trades=(*view.trades, no_trade),
        )


def _template_name(role: str, layout: Layout) -> str:
    return f"{role}-trading-brief" if layout == "brief" else f"{role}-trading"


def _history_row(view: TraderView, period: int) -> dict[str, Any]:
    """Return what the seat knows of a finished period."""
    orders = view.orders[period - 1]
    trade = view.trades[period - 1]
    forecast = view.forecasts[period - 1]
    traded = shares_traded(orders, trade.fills)
    return {
        "period": period,
        "price": view.prices[period - 1],
        "volume": trade.volume,
        "dividend": trade.dividend,
        # A rule or a function that held the seat before may have made no forecast.
        "forecast": None if math.isnan(forecast) else forecast,
        "orders": orders_in_words(orders),
        "bought": traded.bought,
        "sold": traded.sold,
    }
