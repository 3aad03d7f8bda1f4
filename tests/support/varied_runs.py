"""Plays seeded families of runs that mix every treatment, change and mishap.

A new seat setting joins as an entry of `MODEL_SETTINGS`, and a new change as one of `CHANGES`.
"""

import asyncio
import json
import random
from contextlib import suppress

from backends.protocol import Completion
from market.errors import InputError, MarketStopped
from market.play.run import Run
from market.seats.base import Absent, WithMessage
from market.settings.changes import apply_assignments, apply_seat_changes
from market.settings.plan import load_plan
from tests.support.scripted import Scripted

PERIODS = 6
OWN_CODE = '''
def forecast(seen, rng):
    return {"prediction": rng.choice([round(rng.uniform(40, 80), 2)] * 6 + [5000]),
            "justification": "Mine.", "message": "Buy. " * rng.choice([1, 200])}

def double(text):
    """Doubles a text."""
    return text * 2
'''
MARKETS = (
    {},
    {"economy": "negative"},
    {"economy": "positive", "horizon": 2},
    {"horizon": 1, "price_noise": 0.5},
    {"events": [{"period": 3, "dividend": 6, "news": "It doubled.", "seats": [1]}]},
    {"takeover": "fresh"},
    {"layout": "compact"},
    {"layout": "paper"},
)
MODEL_SETTINGS = (
    {},
    {"memory": 0},
    {"instruction": "Be bold."},
    {"sees": ["forecasts", "fundamental"]},
    {"history": 2, "signal_sd": 5},
    {"talk": "all", "notes": True},
    {"tools": ["calculator"]},
    {"tools": ["calculator", "python:OWN:double"]},
)
CHANGES = (
    # Of seats, and of the market.
    ({}, {}),
    ({}, {"fundamental": 90}),
    ({}, {"news": "Sell."}),
    ({}, {"cap": 70}),
    ({}, {"layout": "compact"}),
    ({}, {"seed": 77}),
    ({}, {"attempts": 3}),
    ({}, {"on_failure": "repeat"}),
    ({"1": "qwen3-8b"}, {}),
    ({"1": "rule:naive"}, {}),
    ({"3": "qwen3-4b"}, {}),
    ({"4": "qwen3-4b"}, {}),
    ({"2.memory": 1}, {}),
)


def forecasts_by_luck(request, rng, is_too_high):
    forecast = 5000 if is_too_high else round(rng.uniform(40, 80), 2)
    return dict.fromkeys(request.shape.number_keys, forecast)


def unreliable_model(seat, request, move_by_luck=forecasts_by_luck):
    """Answer by the request's seed: mostly well, but also so that it is refused, or not at all."""
    rng = random.Random(request.seed)
    if request.shape.tools and rng.random() < 0.4:
        tool_input = rng.choice(["60 * 1.05", "1 / 0"])
        return json.dumps({"tool": rng.choice(request.shape.tools), "input": tool_input})
    luck = rng.random()
    if luck < 0.1:
        return "I would rather not say."
    reply = {"justification": "Because."} | move_by_luck(request, rng, luck < 0.3)
    reply |= {extra.key: f"Word {request.seed}" for extra in request.shape.extra_texts}
    finish = "length" if luck > 0.95 else "stop"
    return Completion(text=json.dumps(reply), model="script", finish=finish)


class Family:
    """Plays a run, a fork of it and a fork of that in `folder`, with changes and crashes."""

    own_code = OWN_CODE
    markets = MARKETS
    model_settings = MODEL_SETTINGS
    changes = CHANGES
    rules = ("trend", "switching", "fundamental", "adaptive")
    failure_rules = ("stop", "repeat")
    model = staticmethod(unreliable_model)

    def __init__(self, folder, seed):
        self.folder = folder
        self.rng = random.Random(seed)
        self.own_file = folder / "own.py"
        self.own_file.write_text(self.own_code)

        run = self._live(Run.new(self._plan(seed), folder))
        self.paths = [run.path]
        for _ in range(2):
            period = self.rng.randint(1, min(run.state.period, PERIODS))
            run = Run.fork(run.path, period, folder)
            self._change(run)
            run = self._live(run)
            self.paths.append(run.path)

    def _plan(self, seed):
        rng = self.rng
        seats = []
        for _ in range(2):
            settings = json.dumps(rng.choice(self.model_settings)).replace(
                "OWN", str(self.own_file)
            )
            seats.append({"model": "qwen3-14b"} | json.loads(settings))
        rule = rng.choice(self.rules)
        seats.append({"model": f"rule:{rule}", "noise": 2})
        talk = rng.choice([{}, {"talk": "all"}])
        seats.append({"model": "human"} | talk)
        seats.append({"model": f"python:{self.own_file}:forecast"} | talk)
        market = {"seats": seats, "seed": seed, "periods": PERIODS, "layout": "brief"}
        market |= {"attempts": 2, "on_failure": rng.choice(self.failure_rules)}
        return load_plan(None, market | self.markets[seed % len(self.markets)])

    def _live(self, run):
        """Play a run, crash it and resume it with a change. Some are left unfinished."""
        self._play(run, self.rng.randint(1, 3))
        if run.state.period > (run.state.header.parent.period if run.state.header.parent else 1):
            lines = run.path.read_bytes().splitlines(True)
            run.path.write_bytes(b"".join(lines[: -self.rng.randint(1, 4)]))
        run = Run.resume(run.path)
        self._change(run)
        self._play(run, self.rng.choice([1, PERIODS, PERIODS, PERIODS]))
        return run

    def _change(self, run):
        seat_changes, market_changes = self.rng.choice(self.changes)
        state = run.state
        with suppress(InputError):  # such as news for a period after the last
            settings = apply_seat_changes(state.settings, seat_changes)
            run.change(apply_assignments(settings, market_changes, state.open_period))

    def _play(self, run, periods):
        async def play():
            await run.take_seats(Scripted(self.model), self._person)
            last_period = len(run.state.prices) + periods
            while not run.state.finished and len(run.state.prices) < last_period:
                with suppress(MarketStopped):
                    await run.step()

        run.is_taken_over = lambda seat, period: (seat, period) == (4, 4)  # as a class would
        run.trust([str(self.own_file)])
        try:
            asyncio.run(play())
        finally:
            run.close()

    async def _person(self, seat, seen):
        luck = self.rng.random()
        if luck < 0.25:
            return Absent()
        forecasts = (5000.0 if luck < 0.4 else round(100 * luck, 2),) * seen.forecasts_due
        return WithMessage(forecasts, "Hold. " * self.rng.choice([1, 200]))
