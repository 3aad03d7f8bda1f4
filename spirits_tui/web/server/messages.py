"""Reads what browsers and programs send, and words what is wrong with it."""

import json
import math
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StrictBool, ValidationError

from market.classroom.refusals import Refusal
from market.errors import InputError
from market.games.moves import Order
from market.games.trading.orders import UnclearOrder, order_from
from market.games.trading.typed import read_limit, read_quantity
from market.numbers import readings
from market.seats.kinds.human import parse_forecast
from market.text import abridged

MessageT = TypeVar("MessageT", bound=BaseModel)

ORDER_FORM = 'An order has "side", "quantity" and "limit", and nothing else.'


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Join(Message):
    name: str
    consent: StrictBool | None = None
    outside_id: str | None = None
    key: str | None = Field(default=None, min_length=16)


class Answer(Message):
    period: int = Field(strict=True)
    forecasts: list[Any]
    orders: Any = None
    """In trading, a list. An empty one holds."""
    message: Any = None
    """For the other seats. It may be anything, since a bad one must not cost the forecast."""

    @property
    def numbers(self) -> tuple[float, ...]:
        return tuple(map(_forecast, self.forecasts))

    @property
    def limit_orders(self) -> tuple[Order, ...] | None:
        if self.orders is None:
            return None
        if not isinstance(self.orders, list):
            raise Refusal("bad-orders", f"Send orders as a list, or [] to hold. {ORDER_FORM}")
        return tuple(_order(sent, number) for number, sent in enumerate(self.orders, 1))


class Greeting(Message):
    """The first message on a socket."""

    token: str


class SocketMessage(Message):
    type: Literal["answer", "ping"]


def parse(kind: type[MessageT], content: str | bytes) -> MessageT:
    """Parse JSON as this kind of message, or raise `Refusal`."""
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        details = error.errors()[0]
        if details["loc"]:
            problem = f"{abridged(str(details['loc'][0]))}: {details['msg']}."
        else:
            problem = "Send a JSON object, in UTF-8."
        raise Refusal("bad-request", problem) from None


def refusal_as_json(refusal: Refusal) -> str:
    return json.dumps({"type": "error", "error": refusal.code, "message": str(refusal)})


def _order(sent: object, number: int) -> Order:
    """Return an order whose quantity and limit were sent as numbers, or as a person typed them."""
    refused = f"No order was taken, because of order {number}"
    if not isinstance(sent, dict) or sent.keys() != Order.model_fields.keys():
        raise Refusal("bad-orders", f"{refused}. {ORDER_FORM}")
    quantity, limit = sent["quantity"], sent["limit"]
    try:
        if isinstance(quantity, str):
            quantity = read_quantity(quantity)
        if isinstance(limit, str):
            limit = read_limit(limit)
        return order_from(sent["side"], quantity, limit)
    except InputError as error:
        raise Refusal("bad-orders", f"{refused}. {error}") from None
    except UnclearOrder as error:
        raise Refusal("bad-orders", f"{refused}: {error}.") from None


def _forecast(value: object) -> float:
    """Return a forecast that was sent as a number, or as a person typed it."""
    if isinstance(value, str):
        try:
            return parse_forecast(value)
        except InputError as error:
            values = set(readings(value).values())
            if len(values) > 1 and min(values) >= 0:
                raise Refusal("ambiguous-forecast", str(error)) from None
            raise Refusal("bad-forecast", str(error)) from None
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e300:
        return math.fabs(value)  # turns -0.0 into 0.0
    raise Refusal("bad-forecast", "A forecast is a price of zero or more, such as 47.5.")
