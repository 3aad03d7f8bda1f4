"""Models that follow a script, for testing the market without a backend."""

import inspect
import json
from collections import defaultdict

from backends.protocol import Completion, Delta, Tariff
from market.play.run import Run
from market.settings.plan import build_plan


def answer(request, value=60.0, justification="Because."):
    return json.dumps(
        {"justification": justification} | dict.fromkeys(request.shape.number_keys, value)
    )


def by_seed(seat, request):
    return answer(request, 40 + request.seed % 4000 / 100)


class Scripted:
    """A provider.

    `script(seat, request)` returns text or a Completion, or raises. Seats count its models from 1.
    """

    def __init__(self, script=by_seed):
        self.script = script
        self.requests = defaultdict(list)
        self.reports = {}

    async def open(self, bookings):
        return [ScriptedModel(self, seat) for seat in range(1, len(bookings) + 1)]

    async def close(self):
        pass


class ScriptedModel:
    tariff = Tariff()

    def __init__(self, provider, seat):
        self.provider = provider
        self.seat = seat
        self.identity = {"source": "script"}

    async def complete(self, request, report):
        self.provider.requests[self.seat].append(request)
        self.provider.reports[self.seat] = report
        reply = self.provider.script(self.seat, request)
        reply = await reply if inspect.isawaitable(reply) else reply
        reply = Completion(text=reply, model="script") if isinstance(reply, str) else reply
        report(Delta("answer", reply.text))
        return reply


def new_run(folder, seats="6xqwen3-14b", **settings):
    return Run.new(build_plan({"seats": seats, "seed": 1, "periods": 4} | settings), folder)


async def play(folder, provider=None, **settings):
    return await finish(new_run(folder, **settings), provider)


async def finish(run, provider=None):
    try:
        await run.take_seats(provider or Scripted())
        await run.play()
    finally:
        run.close()
    return run
