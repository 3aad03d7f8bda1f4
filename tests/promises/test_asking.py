"""A seat that is asked or redrawn has exactly the context that it had then, and nothing later.

The models here number their replies and keep what they were sent. That log, and not the run file,
is what a question's context is compared with. A feature that changes a run under way joins in as
one more entry of `CHANGES`.
"""

import asyncio
import random
import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import pytest

from backends.protocol import BackendError, Completion, Message, Request, Tariff
from market.asking.moment import moment_of
from market.asking.redraw import Redraws
from market.asking.talk import Talk
from market.errors import MarketStopped
from market.play.run import Run
from market.record.runfile import read_run
from market.seats.kinds.model import ModelSettings
from market.settings.changes import apply_assignments, apply_seat_changes
from tests.support.arithmetic import check_traders_working, check_working
from tests.support.scripted import answer, new_run
from tests.support.talk import with_texts, with_texts_asked_for
from tests.support.varied_trading import orders_by_luck

PERIODS = 8
STEPS = 12
CHANGES = [
    # A change of seats, and a change of the market.
    ({}, {"interest": 0.1}),
    ({}, {"dividend": 6}),
    ({}, {"news": "NEWS-OF-{period}"}),
    ({}, {"cap": 70}),
    ({}, {"layout": "compact"}),
    ({}, {"layout": "paper"}),
    ({}, {"takeover": "fresh"}),
    ({}, {"seed": 77}),
    ({"1": "rule:adaptive"}, {}),
    ({"1": "qwen3-4b"}, {}),
    ({"1.label": "mine"}, {}),
    ({"2": "qwen3-8b"}, {}),
    ({"2.temperature": 0.3}, {}),
    ({"2.memory": 0}, {}),
    ({"all.talk": "all", "2.notes": True}, {}),
    ({"2.sees": "forecasts,fundamental", "2.signal_sd": 5}, {}),
    ({"2.history": 1, "2.layout": "paper"}, {}),
    ({"2.instruction": "PERSONA-OF-{period}"}, {}),
    ({"3": "qwen3-8b"}, {}),
    ({"3": "rule:fundamental"}, {}),
]
TRADING_CHANGES = [
    ({}, {"interest": 0.1}),
    ({}, {"interest": 0}),
    ({}, {"dividends": [0, 3]}),
    ({}, {"news": "NEWS-OF-{period}"}),
    ({}, {"layout": "full"}),
    ({}, {"takeover": "fresh"}),
    ({}, {"seed": 77}),
    ({"1": "rule:zero-intelligence"}, {}),
    ({"2": "qwen3-8b"}, {}),
    ({"all.talk": "all", "2.notes": True}, {}),
    ({"2.instruction": "PERSONA-OF-{period}"}, {}),
    ({"3": "qwen3-8b"}, {}),
    ({"3": "rule:fundamental"}, {}),
]


class GameCase(NamedTuple):
    market: dict
    changes: list
    lineages: int
    never_met: set


GAMES = {
    "forecasting": GameCase(
        {"seats": "2xqwen3-14b,rule:switching", "price_noise": 1}, CHANGES, 12, {"refused orders"}
    ),
    "trading": GameCase(
        {"seats": "2xqwen3-14b,rule:trend", "game": "trading", "cash": 40},
        TRADING_CHANGES,
        8,
        {"a cap notice", "a capped answer"},
    ),
}


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


class Call(NamedTuple):
    spec: ModelSettings
    request: Request
    reply: str


class LoggingModels:
    """Models whose reply number N says REPLY-N. With `mishaps`, some of their calls go wrong."""

    def __init__(self, rng, mishaps, game):
        self.game = game
        self.rng = rng
        self.mishaps = mishaps
        self.calls = []

    async def open(self, bookings):
        return [LoggingModel(self, booking.spec) for booking in bookings]


class LoggingModel:
    tariff = Tariff()

    def __init__(self, provider, spec):
        self.provider = provider
        self.spec = spec
        self.identity = {"source": spec.model}

    async def complete(self, request, report):
        provider = self.provider
        name = f"REPLY-{len(provider.calls)}"
        kinds = ["good", "too high", "unreadable", "failure"]
        [kind] = provider.rng.choices(kinds, [12, 3, 2, 2]) if provider.mishaps else ["good"]
        if kind == "failure":
            raise BackendError("The model is away.")
        reply = name
        if request.shape and kind != "unreadable":
            forecast = 5000 if kind == "too high" else provider.rng.randint(40, 69)
            reply = with_texts_asked_for(request, answer(request, forecast, name))
            if provider.game == "trading":
                reply = with_texts(reply, orders=orders_by_luck(provider.rng, kind == "too high"))
        provider.calls.append(Call(self.spec, request, reply))
        return Completion(text=f"<think>PRIVATE</think>{reply}", model=self.spec.model)


class Lineage:
    """Plays, changes, crashes and forks a run, in an order that its seed decides."""

    def __init__(self, seed, folder, game):
        self.changes = GAMES[game].changes
        self.rng = random.Random(seed)
        self.folder = folder
        self.models = LoggingModels(self.rng, mishaps=True, game=game)
        self.run = new_run(
            folder,
            periods=PERIODS,
            seed=seed,
            layout="brief",
            attempts=2,
            noise=2,
            **GAMES[game].market,
        )
        self.paths = [self.run.path]

    async def live(self):
        await self.play()
        for _ in range(STEPS):
            await self.rng.choice([self.change, self.change, self.crash, self.fork, self.play])()
            await self.play()
        self.run.close()

    async def play(self):
        """Play a period. It may stop part way, so that the next change comes in mid-period."""
        if not self.run.state.finished:
            await self.run.take_seats(self.models)
            with suppress(MarketStopped):
                await self.run.step()

    async def change(self):
        state = self.run.state
        period = state.open_period
        if period > PERIODS:
            return
        filled_in = []
        for change in self.rng.choice(self.changes):
            filled_in.append({key: _with_period(change[key], state, key) for key in change})
        seat_changes, assignments = filled_in
        changed = apply_seat_changes(state.settings, seat_changes)
        self.run.change(apply_assignments(changed, assignments, period))

    async def crash(self):
        self.run.close()
        with self.run.path.open("ab") as file:
            file.write(b'{"event":"att')
        self.run = Run.resume(self.run.path)

    async def fork(self):
        parent = self.run
        if parent.state.prices:
            parent.close()
            period = self.rng.randint(1, len(parent.state.prices))
            later_changes = self.rng.random() < 0.5
            self.run = Run.fork(parent.path, period, self.folder, later_changes=later_changes)
            self.paths.append(self.run.path)
            await self.change()


def _with_period(value, state, key):
    """Put into a text the first period in which a seat may see it."""
    period = state.open_period if key == "news" else state.period
    return value.format(period=period) if isinstance(value, str) else value


async def check_model(state, seat, period, market_calls, folder):
    moment = moment_of(state, seat, period)
    last_attempt = state.seats[seat].attempts[period][-1]
    number = int(re.search(r"REPLY-(\d+)", last_attempt.reply.text)[1])
    then = market_calls[number]
    models = LoggingModels(random.Random(0), mishaps=False, game=state.settings.game)

    talk = Talk(moment, folder, verbatim=True)
    await talk.ask("Why?", models, print)
    await talk.ask("And then?", models, print)
    [draw] = await Redraws(moment, folder).draw(1, models, print)
    first, second, redrawn = models.calls

    assert first.request.messages == (
        *then.request.messages,
        Message(role="assistant", content=then.reply),
        Message(role="user", content="Why?"),
    )
    assert second.request.messages == (
        *first.request.messages,
        Message(role="assistant", content=first.reply),
        Message(role="user", content="And then?"),
    )
    assert redrawn.request.messages == then.request.messages
    assert redrawn.request.shape == then.request.shape
    assert redrawn.request.seed == draw.seed != then.request.seed
    assert first.spec == second.spec == redrawn.spec == then.spec

    context = " ".join(message.content for message in first.request.messages)
    assert "PRIVATE" not in context
    assert max(map(int, re.findall(r"REPLY-(\d+)", context))) == number
    assert all(int(first_seen) <= period for first_seen in re.findall(r"-OF-(\d+)", context))
    return context


async def check_lineage(seed, folder, game, met):
    lineage = Lineage(seed, folder, game)
    await lineage.live()
    for path in lineage.paths:
        content = path.read_bytes()
        state = read_run(path)
        for seat, seat_state in state.seats.items():
            for period in range(1, len(seat_state.answers) + 1):
                moment = moment_of(state, seat, period)
                if moment.price is not None:
                    again = moment.rerun.clear_with(moment.answer.move)
                    assert again.price == state.prices[period - 1]
                    assert again.trade == (state.trades[period - 1] if state.trades else None)
                journals = folder / f"{path.stem}-{seat}-{period}"
                if not moment.has_model:
                    turn = await Talk(moment, journals).ask("How?", None, print)
                    if game == "trading":
                        check_traders_working(turn.answer, moment.answer)
                    else:
                        check_working(turn.answer, moment.forecast)
                    met["a rule"] += 1
                    continue
                context = await check_model(state, seat, period, lineage.models.calls, journals)
                met["news"] += "NEWS-OF" in context
                met["a persona"] += "PERSONA-OF" in context
                met["a retry"] += len(moment.attempts) > 1
                met["refused orders"] += moment.attempts[0].outcome == "bad-orders"
                met["a cap notice"] += (seat_state.found_cap or PERIODS) < period
                met["a capped answer"] += moment.answer.mark == "capped"
                met["a seat changed since"] += moment.settings != state.settings.seat(seat)
                met["a seat changed later in the period"] += moment.settings != state.settings_in(
                    period
                ).seat(seat)
                met["an inherited answer"] += bool(
                    state.header.parent and period < state.header.parent.period
                )
        assert path.read_bytes() == content


@pytest.mark.parametrize("game", GAMES)
def test_the_context_is_what_was_sent_and_holds_nothing_later(game, tmp_path):
    met = Counter()
    for seed in range(GAMES[game].lineages):
        asyncio.run(check_lineage(seed, tmp_path / str(seed), game, met))
    never_met = {case for case, count in met.items() if not count}
    # With any other case missing, the runs were too tame to tell.
    assert len(met) == 10 and never_met == GAMES[game].never_met, met
