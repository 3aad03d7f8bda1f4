"""Reads the forecast and the orders out of a model's reply."""

from backends.protocol import ReplyShape
from market.games.base import Decision
from market.games.moves import Move
from market.games.trading.orders import UnclearOrder, order_from
from market.prompts.reader import read_reply, reply_shape
from market.prompts.reply_json import JsonObject, Unreadable, split_reply, values_under
from market.prompts.talk import Voice

ORDERS_KEY = "orders"
ORDER_KEYS = ("side", "quantity", "limit")


def trading_shape(voice: Voice) -> ReplyShape:
    return reply_shape(1, voice)


def read_trading_reply(text: str, voice: Voice) -> Decision:
    forecasts, justification = read_reply(text, trading_shape(voice).number_keys, voice)
    lists = values_under(split_reply(text).objects[-1], ORDERS_KEY)
    if len(lists) != 1 or type(lists[0]) is not list:
        raise Unreadable(f'"{ORDERS_KEY}" was not one list')
    orders = []
    for written in lists[0]:
        if not isinstance(written, JsonObject):
            raise Unreadable("an order was not a JSON object")
        try:
            orders.append(order_from(*(dict(written).get(key) for key in ORDER_KEYS)))
        except UnclearOrder as error:
            raise Unreadable(str(error)) from None
    return Decision(Move(forecasts, tuple(orders)), justification)
