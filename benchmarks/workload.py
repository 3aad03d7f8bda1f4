"""Gives the benchmarks their prompts, so that our runtime and its peer get the very same work.

Most are those of a recorded run of real models, in any layout. Others are random words.
"""

import os
import random
from functools import cache

from backends.home import recordings_dir
from backends.protocol import Booking, Completion, Request, Update
from market.play.observe import observe
from market.play.seating import booking_for, conversation_for
from market.play.seeds import call_seed
from market.prompts.reader import reply_shape
from market.prompts.templates import Layout
from market.record.recordings import recordings
from market.record.runfile import read_run
from market.record.state import RunState
from market.settings.market import MarketSettings

RECORDING = "six-models"
MODEL = os.environ.get("BENCH_MODEL", "smollm2-1.7b")
TINY_MODEL = "smollm2-135m"
"""The model for benchmarks whose result does not depend on the model."""
SEATS = 6
WORDS = ("price", "rise", "fall", "market", "trend", "value", "high", "low", "next", "last")
"""Common words, each of which is one token for most models."""
FIRST_ATTEMPT = 1


def bookings(layout: Layout, last_period: int) -> list[Booking]:
    """Return a booking of `MODEL` for each recorded seat, with room for prompts up to a period."""
    settings = _settings(layout).model_copy(update={"periods": last_period})
    templates = _recorded_run().header.templates
    return [booking_for(settings, templates, seat, ignore) for seat in settings.seat_numbers]


def requests(layout: Layout, period: int) -> list[Request]:
    """Return what each seat of the recording would have been asked in a period, in this layout."""
    state = _recorded_run()
    settings = _settings(layout)
    shape = reply_shape(settings.base_economy.forecasts_due(period))
    period_requests = []
    for seat in settings.seat_numbers:
        conversation = conversation_for(settings, state.header.templates, seat)
        messages = conversation.messages(observe(state, seat).earlier(period))
        seed = call_seed(settings.seed, seat, period, FIRST_ATTEMPT)
        period_requests.append(Request(messages=messages, seed=seed, shape=shape))
    return period_requests


def random_words(seed: int | str, count: int) -> str:
    """Return so many random words. With the same seed, a longer text begins with a shorter one."""
    return " ".join(random.Random(seed).choices(WORDS, k=count))


def output_tokens(reply: Completion) -> int:
    return reply.usage.output if reply.usage else 0


def ignore(update: Update) -> None:
    """Discard a model's progress and streamed text, which a benchmark does not show."""


@cache
def _recorded_run() -> RunState:
    return read_run(recordings()[RECORDING].unpack(recordings_dir()))


def _settings(layout: Layout) -> MarketSettings:
    """Return the recording's settings, with this layout and with `MODEL` in every seat."""
    settings = _recorded_run().settings
    seats = tuple(seat.model_copy(update={"model": MODEL}) for seat in settings.seats)
    return settings.model_copy(update={"layout": layout, "seats": seats})
