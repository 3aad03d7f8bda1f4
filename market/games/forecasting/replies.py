"""The written form of a forecast: `{"prediction": 61.5}`, or two numbered ones in period 1."""

import reprlib
from collections.abc import Mapping
from typing import Any

from backends.protocol import ReplyShape
from market.games.base import Decision, Replies
from market.games.moves import Move
from market.prompts.observation import Observation
from market.prompts.reader import FORECAST_KEY, is_price, read_reply, reply_shape
from market.prompts.reply_json import Unreadable


class ForecastReplies(Replies):
    keys = (FORECAST_KEY,)

    def shape(self, seen: Observation) -> ReplyShape:
        return reply_shape(seen.forecasts_due, seen.inbox.voice)

    def read(self, text: str, seen: Observation) -> Decision:
        forecasts, justification = read_reply(text, self.shape(seen).number_keys, seen.inbox.voice)
        return Decision(Move(forecasts), justification)

    def read_returned(self, values: Mapping[Any, Any], seen: Observation) -> Move:
        given = values[FORECAST_KEY]
        due = seen.forecasts_due
        # When two forecasts are due, the function may return a pair, or one number for both.
        forecasts = [given] * due
        if due > 1 and isinstance(given, tuple | list):
            forecasts = list(given)
        if len(forecasts) != due or not all(is_price(forecast) for forecast in forecasts):
            raise Unreadable(
                f"it returned {reprlib.repr(given)}, but a forecast must be a finite number of "
                "zero or more"
            )
        return Move(tuple(float(forecast) for forecast in forecasts))

    def write(self, move: Move) -> dict[str, Any]:
        keys = reply_shape(len(move.forecasts)).number_keys
        return dict(zip(keys, move.forecasts, strict=True))

    def read_back(self, values: Mapping[str, Any], seen: Observation) -> Move:
        forecasts = [values.get(key) for key in self.shape(seen).number_keys]
        if not all(is_price(forecast) for forecast in forecasts):
            raise Unreadable("the reply does not hold the forecasts that were due")
        return Move(tuple(float(values[key]) for key in self.shape(seen).number_keys))
