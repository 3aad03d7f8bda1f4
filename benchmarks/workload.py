"""One made-up market history, so that every contender gets the same prompts."""

import json
import math
import random

from backends.protocol import Request
from market.observation import Observation
from market.prompts.conversation import Conversation
from market.prompts.templates import load_templates
from market.reader import reply_shape
from market.settings import Layout

MODEL = "smollm2-135m"
SEATS = 6
REPLY_TOKENS = 64
UNREACHABLE_CHARS = 600
"""A justification must be this long, so no reply can end before its token limit."""


def _price(period: int) -> float:
    return round(75 + 20 * math.sin(period / 4), 2)


def _forecast(seat: int, period: int) -> float:
    return round(_price(period) + random.Random(f"{seat} {period}").gauss(0, 3), 2)


def _reply(seat: int, period: int) -> str:
    """About as long as the replies that are timed."""
    forecast = _forecast(seat, period + 1)
    reasons = (
        f"I expect about {forecast}. The price has moved steadily over the last few periods, and my own errors were "
        "small, so I carry the recent change forward while allowing for the dividend and the bank's rate."
    )
    return json.dumps({"justification": reasons, "prediction": forecast})


def requests(layout: Layout, period: int) -> list[Request]:
    conversation = Conversation(load_templates(), layout, memory=2)
    shape = reply_shape(period).model_copy(update={"min_text_chars": UNREACHABLE_CHARS})
    past = range(1, period)
    views = [
        Observation(
            period=period,
            periods=50,
            interest=0.05,
            dividend=3,
            prices=tuple(_price(each) for each in past),
            forecasts=tuple(_forecast(seat, each) for each in range(1, period + 1)),
            earnings=tuple(900.0 + seat + each for each in past),
            replies=tuple(_reply(seat, each) for each in past),
        )
        for seat in range(SEATS)
    ]
    return [Request(messages=conversation.messages(seen), seed=seat, shape=shape) for seat, seen in enumerate(views)]
