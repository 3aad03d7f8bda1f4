"""Models that follow a script, for testing the market without a backend."""

import inspect
import json
from collections import defaultdict

from backends.protocol import Completion, Delta, Tariff
from market.play.run import Run
from market.settings.plan import build_plan
from tests.support.traders import affordable_orders


def answer(request, value=60.0, justification="Because."):
    """Return a valid reply's text, with `value` for each forecast that the request asks for.

    A trader sends an order that it can afford, which the request's seed decides.
    """
    reply = {"justification": justification} | dict.fromkeys(request.shape.number_keys, value)
    if request.shape.item_list:
        prompt = "\n".join(message.content for message in request.messages)
        reply["orders"] = affordable_orders(prompt, request.seed)
    return json.dumps(reply)


def by_seed(seat, request):
    """Answer with a forecast from 40 to 80 that the request's seed decides."""
    return answer(request, 40 + request.seed % 4000 / 100)


class Scripted:
    """Takes the place of a `ModelPool`, with models that answer by `script(seat, request)`.

    The script may be async. It returns text or a `Completion`, or raises. `seat` counts only the
    seats that have a model, from 1.
    """

    def __init__(self, script=by_seed):
        self.script = script
        # By seat: every request so far, and the callback through which a test can stream updates.
        self.requests = defaultdict(list)
        self.reports = {}

    async def open(self, bookings):
        return [ScriptedModel(self, seat) for seat in range(1, len(bookings) + 1)]

    async def share(self, markets, sharing):
        return 1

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
        if inspect.isawaitable(reply):
            reply = await reply
        if isinstance(reply, str):
            reply = Completion(text=reply, model="script")
        report(Delta("answer", reply.text))
        return reply


def new_run(folder, seats="6xqwen3-14b", **settings):
    """Return a run that has not begun. Unless told otherwise, it has seed 1 and four periods."""
    return Run.new(build_plan({"seats": seats, "seed": 1, "periods": 4} | settings), folder)


async def play(folder, provider=None, **settings):
    """Play a `new_run` to its end, and return it."""
    return await finish(new_run(folder, **settings), provider)


async def finish(run, provider=None):
    """Play the rest of a run, close it and return it. By default its models answer `by_seed`."""
    try:
        await run.take_seats(provider or Scripted())
        await run.play()
    finally:
        run.close()
    return run
