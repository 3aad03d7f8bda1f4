"""Reads the forecast and the orders out of a model's reply.

`prompts/reader.py` reads the forecast, and the orders are read as strictly. Asking again costs one
call, while a misread order would trade. With a clear forecast beside each of these:

    "orders": []                                                   holds
    "Orders": [{"side": "Buy", "quantity": "2", "limit": 14.2}]    buy 2 at 14.20
    "orders": null, or no such key                                 refused: it may not mean to hold
    "orders": [{"side": "buy", "quantity": 2, "price": 14.2}]      refused: no "limit"
    "orders": [], "action": "buy"                                  refused: another key trades
    "orders": []} Sorry, I will sell after all.                    refused: the prose takes it back

The words of a justification never count against the orders, just as they never count against a
forecast. A model may well write "buy" there and then sell.
"""

import re
from typing import Any

from backends.protocol import ItemField, ItemList, ReplyShape
from market.games.base import Decision
from market.games.moves import Move, Order
from market.games.trading import order_doubt
from market.games.trading.orders import MAX_ORDERS, SIDES, UnclearOrder, order_from
from market.prompts.reader import (
    FORECAST_KEY,
    JUSTIFICATION_KEYS,
    is_quoted_number,
    read_split_reply,
    reply_shape,
    without_talk,
)
from market.prompts.reply_json import (
    LIST_ADVICE,
    JsonObject,
    SplitReply,
    Unreadable,
    normalise_key,
    split_reply,
    values_under,
    without_keys,
)
from market.prompts.talk import Voice

ORDERS_KEY = "orders"
ORDER_LIST = ItemList(
    key=ORDERS_KEY,
    fields=(
        ItemField(key="side", kind="choice", choices=SIDES),
        ItemField(key="quantity", kind="whole number"),
        ItemField(key="limit", kind="two decimals"),
    ),
)
ORDER_KEYS = tuple(field.key for field in ORDER_LIST.fields)

HOW_TO_HOLD = f'to hold, give "{ORDERS_KEY}": []'
ORDER_FORM = 'an order is an object with just the keys "side", "quantity" and "limit"'
DOUBT_ADVICE = "give the JSON object alone, with just the keys that are asked for"

# Orders in something that is nearly JSON: `{'orders': [` or `{side: "buy"`.
_MALFORMED_ORDERS = re.compile(
    r"""\b(?:orders?|side|quantity|limit)\\?["'”’]\s*:|[{,]\s*(?:orders?|side)\s*:""", re.I
)


def trading_shape(voice: Voice) -> ReplyShape:
    return reply_shape(1, voice).model_copy(update={"item_list": ORDER_LIST})


def read_trading_reply(text: str, voice: Voice) -> Decision:
    """Return the forecast, the orders and the justification.

    Raises `Unreadable` unless the reply gives one clear answer. Whether the seat can afford its
    orders is for the game to judge.
    """
    reply = without_talk(split_reply(text, LIST_ADVICE), voice)
    # The orders are taken out, so that no limit or quantity passes for a second forecast.
    rest = without_keys(reply, [ORDERS_KEY])
    orders = _the_one_list(reply)

    if _MALFORMED_ORDERS.search("".join(reply.prose)):
        raise Unreadable("it held more than one answer")
    if any(order_doubt.another_key_trades(json_object, orders) for json_object in rest.objects):
        raise Unreadable(f'it gave an order outside "{ORDERS_KEY}" ({DOUBT_ADVICE})')
    if order_doubt.takes_back(_prose_after_orders(reply), orders):
        raise Unreadable(f"it left doubt about its orders ({DOUBT_ADVICE})")

    rest = rest._replace(
        prose=[order_doubt.without_restatements(prose, orders) for prose in rest.prose]
    )
    forecasts, justification = read_split_reply(rest, (FORECAST_KEY,))
    return Decision(Move(forecasts, orders), justification)


def _the_one_list(reply: SplitReply) -> tuple[Order, ...]:
    """Return the orders. A model may repeat its answer, as long as they are the same each time."""
    lists: set[tuple[Order, ...]] = set()
    for json_object in reply.objects:
        written_lists = values_under(json_object, ORDERS_KEY)
        # Orders and a forecast in separate objects may be parts of different answers.
        if bool(written_lists) != bool(values_under(json_object, FORECAST_KEY)):
            raise _missing(FORECAST_KEY if written_lists else ORDERS_KEY)
        lists.update(map(_read_list, written_lists))
    if not lists:
        raise _missing(ORDERS_KEY)
    if len(lists) > 1:
        raise Unreadable(f'it gave more than one list of "{ORDERS_KEY}"')
    return lists.pop()


def _missing(key: str) -> Unreadable:
    if key == ORDERS_KEY:
        return Unreadable(f'its answer had no "{key}" key ({HOW_TO_HOLD})')
    return Unreadable(f'its answer had no "{key}" key')


def _read_list(written: Any) -> tuple[Order, ...]:
    # A `JsonObject` is a list too, of its pairs.
    if not isinstance(written, list) or isinstance(written, JsonObject):
        raise Unreadable(f'"{ORDERS_KEY}" was not a list in square brackets ({HOW_TO_HOLD})')
    if len(written) > MAX_ORDERS:
        raise Unreadable(f"it had {len(written)} orders, and the most is {MAX_ORDERS}")
    return tuple(map(_read_order, written))


def _read_order(written: Any) -> Order:
    """Read one order. It may give a reason, but no other key: `"type"` may change its meaning."""
    if not isinstance(written, JsonObject):
        raise Unreadable(f"an order was not a JSON object ({ORDER_FORM})")
    keys = []
    for key, value in written:
        is_reason = normalise_key(key) in JUSTIFICATION_KEYS and isinstance(value, str)
        if not is_reason:
            keys.append(normalise_key(key))
    for key in ORDER_KEYS:
        if keys.count(key) > 1:
            raise Unreadable(f'an order gave "{key}" more than once (give each order on its own)')
        if key not in keys:
            raise Unreadable(f'an order had no "{key}" ({ORDER_FORM}; {HOW_TO_HOLD})')
    if len(keys) > len(ORDER_KEYS):
        raise Unreadable(f"an order had a key that was not asked for ({ORDER_FORM})")

    side, quantity, limit = (_unquoted(values_under(written, key)[0]) for key in ORDER_KEYS)
    if isinstance(limit, str) and re.search(r"\d", limit):
        # "$14.20" is a price within the range, so the usual reason would not help.
        raise Unreadable("an order's limit was not one plain number (give no unit or words)")
    try:
        return order_from(side, quantity, limit)
    except UnclearOrder as error:
        # A model that wants to hold often writes "side": "hold", or a quantity of 0.
        may_mean_to_hold = not quantity or str(side).strip().lower() not in SIDES
        raise Unreadable(f"{error} ({HOW_TO_HOLD})" if may_mean_to_hold else str(error)) from None


def _unquoted(value: Any) -> Any:
    return float(value) if is_quoted_number(value) else value


def _prose_after_orders(reply: SplitReply) -> str:
    last_index = max(
        index
        for index, json_object in enumerate(reply.objects)
        if values_under(json_object, ORDERS_KEY)
    )
    return "\n".join([*reply.prose[last_index + 1 :], reply.afterthought])
