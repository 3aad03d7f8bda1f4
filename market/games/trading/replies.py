"""The written form of a trader's move: `{"prediction": 14.5, "orders": [{"side": "buy", ...}]}`."""

import reprlib
from collections.abc import Mapping
from typing import Any

from backends.protocol import ReplyShape
from market.games.base import Decision, Replies
from market.games.moves import Move, Order
from market.games.trading.orders import UnclearOrder, order_from
from market.games.trading.reply import ORDER_KEYS, ORDERS_KEY, read_trading_reply, trading_shape
from market.prompts.observation import Observation
from market.prompts.reader import FORECAST_KEY, is_price
from market.prompts.reply_json import Unreadable

ORDERS_EXAMPLE = '[("buy", 2, 14.2)]'


class TradingReplies(Replies):
    keys = (ORDERS_KEY, FORECAST_KEY)

    def shape(self, seen: Observation) -> ReplyShape:
        return trading_shape(seen.inbox.voice)

    def read(self, text: str, seen: Observation) -> Decision:
        return read_trading_reply(text, seen.inbox.voice)

    def read_returned(self, values: Mapping[Any, Any], seen: Observation) -> Move:
        given_orders = values.get(ORDERS_KEY)
        if not isinstance(given_orders, list | tuple):
            raise Unreadable(
                f"it returned {reprlib.repr(given_orders)}, but a trader returns a list of orders "
                f"such as {ORDERS_EXAMPLE}, or [] to hold"
            )
        orders = tuple(map(_read_order, given_orders))

        forecast = values.get(FORECAST_KEY)
        if forecast is None:
            return Move(orders=orders)
        if not is_price(forecast):
            raise Unreadable(
                f"its {FORECAST_KEY} was {reprlib.repr(forecast)}, but it must be a finite number "
                "of zero or more"
            )
        return Move((float(forecast),), orders)

    def write(self, move: Move) -> dict[str, Any]:
        written: dict[str, Any] = {FORECAST_KEY: move.forecasts[0]} if move.forecasts else {}
        return written | {ORDERS_KEY: [order.model_dump() for order in move.orders]}

    def read_back(self, values: Mapping[str, Any], seen: Observation) -> Move:
        return self.read_returned(values, seen)


def _read_order(given: object) -> Order:
    """Read `("buy", 2, 14.2)`, or a dict with the keys of a model's order."""
    if isinstance(given, Mapping) and given.keys() == set(ORDER_KEYS):
        parts = [given[key] for key in ORDER_KEYS]
    elif isinstance(given, list | tuple) and len(given) == len(ORDER_KEYS):
        parts = list(given)
    else:
        raise Unreadable(
            f"it returned {reprlib.repr(given)} as an order, but each has a side, a quantity and "
            f"a limit, as in {ORDERS_EXAMPLE}"
        )
    try:
        return order_from(*parts)
    except UnclearOrder as error:
        raise Unreadable(f"it returned {reprlib.repr(given)}, but {error}") from None
