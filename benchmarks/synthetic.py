"""Plays markets whose models cost nothing, so that only the console and the engine are measured.

`python -m benchmarks.synthetic storm` opens the console on six seats that think without end.
`python -m benchmarks.synthetic PERIODS` plays a market of instant replies.
"""

import asyncio
import itertools
import json
import sys
import time
from collections.abc import Sequence

from backends.home import runs_dir
from backends.pool import ModelPool
from backends.protocol import (
    Booking,
    ChatModel,
    Completion,
    Delta,
    Identity,
    Report,
    Request,
    Tariff,
)
from market.play.run import Run
from market.settings.plan import build_plan
from spirits_tui.cli.play import open_console

WORDS_A_SECOND = 200
SENTENCE = "So the price rose again, and the last change was larger than the one before it."


class InstantModel:
    """A model that answers at once, with a forecast below 90 that the request's seed decides."""

    tariff = Tariff()

    def __init__(self) -> None:
        self.identity: Identity = {}

    async def complete(self, request: Request, report: Report) -> Completion:
        assert request.shape
        forecasts = dict.fromkeys(request.shape.number_keys, request.seed % 9000 / 100)
        text = json.dumps({"justification": SENTENCE} | forecasts)
        return Completion(text=text, model="instant")


class EndlessModel(InstantModel):
    """A model that streams its thinking, a word at a time, and never answers."""

    async def complete(self, request: Request, report: Report) -> Completion:
        started = time.perf_counter()
        for count, word in enumerate(itertools.cycle(SENTENCE.split())):
            report(Delta("thinking", f"{word} "))
            # Each word is due at a fixed time, so that a slow console cannot lower the rate.
            due = started + count / WORDS_A_SECOND
            await asyncio.sleep(due - time.perf_counter())
        raise AssertionError("the words never run out")


class SyntheticPool(ModelPool):
    """A pool that gives every seat a model of one type, whatever model the seat names."""

    def __init__(self, model_type: type[InstantModel]) -> None:
        super().__init__()
        self._model_type = model_type

    async def open(self, bookings: Sequence[Booking], lane: int | None = None) -> list[ChatModel]:
        return [self._model_type() for _ in bookings]


def _new_run(periods: int) -> Run:
    return Run.new(build_plan({"seats": "gguf:synthetic.gguf", "periods": periods}), runs_dir())


def main(mode: str) -> None:
    if mode == "storm":
        open_console(SyntheticPool(EndlessModel), _new_run(periods=50))
    else:
        run = _new_run(periods=int(mode))
        asyncio.run(run.play_through(SyntheticPool(InstantModel)))


if __name__ == "__main__":
    main(sys.argv[1])
