"""The rules of the trading game: which orders are taken, and what a silent seat does."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import MappingProxyType
from typing import Any

from market.economy import Economy
from market.games.base import Game, History, Verdict
from market.games.moves import Clearing, Move
from market.games.trading import money
from market.games.trading.economy import TradingEconomy, as_trading
from market.games.trading.fields import TradingFields
from market.games.trading.orders import UnclearOrder, order_from, problem_with
from market.games.trading.prompts import TradingConversation
from market.games.trading.replies import TradingReplies
from market.games.trading.rules import TradingRule
from market.games.trading.settlement import holding_before, periods_before_first_order, settle
from market.games.trading.view import TraderView
from market.prompts.observation import Observation

FILL_IN_RULE = "If you do not answer in time, you send no orders, and keep your cash and shares."
"""The rule of `Trading.fill_in`, in the words that participants are told."""


class Trading(Game):
    name = "trading"
    replies = TradingReplies()
    conversation = TradingConversation
    rule = TradingRule

    # The design of Henning et al. (2025). Its interest of 5% is that setting's usual default.
    defaults = MappingProxyType(
        {
            "periods": 30,
            "layout": "full",
            "cash": 100.0,
            "shares": 4,
            "dividends": (0.4, 1.0),
            "buyback": 14.0,
        }
    )
    own_keys = tuple(TradingFields.model_fields)
    # `periods` is among them, since it says how many dividends a share has still to pay.
    economy_keys = (*own_keys, "interest", "periods")
    seats_left_out = MappingProxyType(
        {
            "standin": "a stand-in learns from forecasts alone, so it cannot trade. Give the seat "
            "to a model, a rule or a Python function."
        }
    )
    seat_keys_left_out = ("sees", "history", "signal_sd", "wording")

    def checked(self, values: Mapping[str, Any], given: set[str]) -> dict[str, Any]:
        for key in self.own_keys:
            if values[key] is None:
                raise ValueError(f"{key} needs a value. Give one, or leave the setting out.")
        if values["on_failure"] != "stop":
            raise ValueError(
                "The trading game cannot repeat a seat's orders, which it may no longer be able "
                "to honour. Remove on_failure, and raise attempts if seats fail."
            )
        if not any(_as_tuple(values["shares"])[: len(values["seats"])]):
            raise ValueError("No seat has a share, so nothing could be traded. Raise shares.")
        return {}

    def economy(self, **values: Any) -> Economy:
        return _build_economy(**values)

    def check_course(self, course: Sequence[Economy], seat_count: int) -> None:
        """Refuse a market whose money could grow so large that cents would be lost."""
        holdings = [as_trading(course[0]).opening_holding(seat + 1) for seat in range(seat_count)]
        all_cash = sum(holding.cash for holding in holdings)
        all_shares = sum(holding.shares for holding in holdings)
        for period, economy in enumerate(map(as_trading, course), 1):
            all_cash = all_cash * (1 + economy.interest) + all_shares * max(economy.dividends)
            if all_cash > money.MAX_AMOUNT:
                raise ValueError(
                    f"By period {period} the seats' cash could pass a trillion, which is the most "
                    "that is kept to the cent. Lower periods, interest, cash or dividends."
                )

    def observe(self, seen: Observation, history: History, seat: int) -> Observation:
        own_history = history.seats[seat]
        # The seat may have answered the current period already, and that answer is left out.
        earlier_answers = own_history.answers[: len(history.prices)]
        return TraderView.of(
            seen,
            opening=holding_before(history, seat, 1),
            orders=tuple(answer.orders for answer in earlier_answers),
            trades=tuple(own_history.trades),
            unpriced_periods=periods_before_first_order(history),
        )

    def judge(self, move: Move, history: History, seat: int, *, may_clip: bool) -> Verdict:
        # No cap holds a forecast back here, and the square of an absurd one would be infinite.
        if any(forecast > money.MAX_AMOUNT for forecast in move.forecasts):
            return Verdict(move, "unreadable", "its forecast was above a trillion")
        problem = _problem_with(move, history, seat)  # not even a rule's orders are ever clipped
        return Verdict(move, "bad-orders", problem) if problem else Verdict(move)

    def fill_in(self, seen: Observation, cap: float) -> Move:
        return Move()

    def flaw_in_record(self, move: Move, history: History, seat: int) -> str:
        if len(move.forecasts) > 1:
            return "has the wrong number of forecasts"
        return "has orders that the market refuses" if _problem_with(move, history, seat) else ""

    def clear(self, history: History, noise: float) -> Clearing:
        return settle(history)


def _problem_with(move: Move, history: History, seat: int) -> str:
    try:
        for order in move.orders:
            order_from(order.side, order.quantity, order.limit)
    except UnclearOrder as error:
        return str(error)
    return problem_with(move.orders, holding_before(history, seat, history.period))


# Cached because a market's economy is read for every seat in every period.
@lru_cache(maxsize=256)
def _build_economy(cash: Any, shares: Any, **other_terms: Any) -> TradingEconomy:
    return TradingEconomy.of(cash=_as_tuple(cash), shares=_as_tuple(shares), **other_terms)


def _as_tuple(values: Any) -> tuple[Any, ...]:
    return values if isinstance(values, tuple) else (values,)
