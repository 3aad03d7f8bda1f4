"""Studies whose markets share a model, and markets with more seats than sequences."""

import asyncio

import pytest

from backends.local import fit, sequences
from backends.local.worker import pace
from backends.model_spec import ModelSpec
from backends.pool import ModelPool
from backends.protocol import Booking, Message, Request, Sharing
from market.play.run import Run
from tests.support.command import spirits
from tests.support.gguf_files import listed_random_model
from tests.support.scripted import finish, play
from tests.support.studies import runs_in, study_file

GB = 1_000_000_000
ANY_NUMBER = {"layout": "brief", "cap": 1e12, "attempts": 30, "max_tokens": 300}
"""Under which random weights make a market."""


@pytest.fixture(autouse=True)
def no_gpu(home, monkeypatch):
    monkeypatch.setenv("SPIRITS_GPU", "off")


def texts(state):
    return [answer.text for seat in state.seats.values() for answer in seat.answers]


def studied(folder, groups, *flags):
    top = "\n".join(f"{key} = {value!r}" for key, value in ANY_NUMBER.items())
    path = study_file(folder, groups, f"repeats = 2\nperiods = 2\n{top}")
    out = folder / "-".join(("runs", *map(str, flags)))
    spirits("study", path, "--out", out, *flags)
    return runs_in(out)


def ask(model, seat, tokens=8):
    messages = (Message(role="user", content=f"Seat {seat}, say something."),)
    spec = ModelSpec(model=model, max_tokens=tokens, grammar=False)
    return Booking(spec, messages, 0, lambda update: None)


async def answer(model, booking):
    return await model.complete(Request(messages=booking.longest, seed=1), booking.report)


def footprint(seats, gpu=None):
    sizes = fit.ModelSizes(weights=9 * GB, token=100_000)
    facts = fit.ModelFacts(sizes=sizes, gpu=gpu)
    return fit.Footprint(name="m", facts=facts, seats=(seats,), sequences=seats, context=2000)


def test_markets_at_once_on_a_cpu_get_the_text_and_the_record_that_they_would_alone(
    home, tmp_path, monkeypatch
):
    model = listed_random_model(home, "dense")
    groups = {"three": f"3x{model}", "two": f"2x{model},rule:naive"}
    alone = studied(tmp_path, groups, "--jobs", 1)
    lanes = set()
    real_open = ModelPool.open
    monkeypatch.setattr(
        ModelPool, "open", lambda *arguments: lanes.add(arguments[2]) or real_open(*arguments)
    )
    together = studied(tmp_path, groups, "--jobs", 3, "--exact")
    assert lanes == {0, 1, 2} and len(together) == 4
    for name, state in together.items():
        assert state.finished and texts(state) == texts(alone[name])
        assert state.seats[1].identity == alone[name].seats[1].identity


def test_a_text_that_depends_on_its_neighbours_says_so_and_exact_mode_has_none(home, tmp_path):
    groups = {"a": f"2x{listed_random_model(home, 'hybrid')}"}
    for flags, marked in [((), True), (("--exact",), None)]:
        runs = studied(tmp_path, groups, "--jobs", 2, *flags)
        assert len(runs) == 2
        for state in runs.values():
            identity = state.seats[1].identity
            assert state.finished and identity.get("depends_on_neighbours") is marked
            assert identity["sequences"] == (4 if marked else 2)


async def test_a_market_moves_on_while_another_writes_and_a_long_request_is_not_starved(home):
    model = listed_random_model(home, "window")
    quick, slow = ask(model, 0), ask(model, 1, tokens=40)
    async with ModelPool() as pool:
        assert await pool.share([[quick], [slow]], Sharing(3, False, False)) == 3
        [first], [second], [third] = [
            await pool.open([each], lane) for lane, each in enumerate([quick, slow, slow])
        ]
        writing = asyncio.create_task(answer(second, slow))
        await answer(first, quick)
        assert not writing.done()
        await writing

        async def for_ever(seat, booking):
            while True:
                await answer(seat, booking)

        busy = [asyncio.create_task(for_ever(*each)) for each in [(first, quick), (second, slow)]]
        long = ask(model, "long " * 200)
        reply = await asyncio.wait_for(answer(third, long), 60)
        for task in busy:
            task.cancel()
    assert reply.usage.prompt > 1000


async def test_a_hybrid_reuses_prompts_and_plays_alike_straight_stepped_or_resumed(home, tmp_path):
    market = ANY_NUMBER | {"seats": f"3x{listed_random_model(home, 'hybrid')}", "periods": 3}
    async with ModelPool() as pool:
        straight = await play(tmp_path, pool, **market)
    lines = straight.path.read_text().splitlines(True)
    prices = [index for index, line in enumerate(lines) if '"event":"period"' in line]
    for name, end in [("resumed", prices[1] - 1), ("stepped", prices[0] + 1)]:
        (tmp_path / name).write_text("".join(lines[:end]))
    async with ModelPool() as pool:
        resumed = await finish(Run.resume(tmp_path / "resumed"), pool)
        stepped = Run.resume(tmp_path / "stepped")
        await stepped.take_seats(pool)
        while not stepped.state.finished:
            stepped.read_ahead()
            await pool.open([ask("hybrid", 0)], 0)  # a round trip, in which the worker starts on it
            await stepped.step()
        stepped.close()
    assert texts(resumed.state) == texts(stepped.state) == texts(straight.state)
    for seat in straight.state.seats.values():
        usage = seat.attempts[3][0].reply.usage
        assert usage.cached > usage.prompt / 2


async def test_seats_beyond_the_sequences_take_turns_and_write_the_same(home, monkeypatch):
    model = listed_random_model(home, "dense")
    bookings = [ask(model, seat, tokens=3) for seat in range(300)]
    replies = []
    for most in (sequences.MAX_SEQUENCES, 7):
        monkeypatch.setattr(sequences, "MAX_SEQUENCES", most)
        async with ModelPool() as pool:
            seats = await pool.open(bookings)
            answers = await asyncio.gather(*map(answer, seats, bookings))
            replies.append([each.text for each in answers])
    assert replies[0] == replies[1] and len(set(replies[0])) > 1


@pytest.mark.parametrize(
    ("seats", "free", "expected"),
    [
        (1000, 999, 250),
        (300, 999, 150),
        (100, 999, 100),
        (1000, 20, 39),
        (100, 10, 4),
        (12, 10, 12),
    ],
)
def test_a_large_market_gets_the_sequences_that_fit(seats, free, expected):
    room = fit.MemoryLimits(free * GB, fit.SPARE_SHARE * free * GB)
    assert sequences.limit_sequences_to_fit([footprint(seats)], room)[0].sequences == expected


@pytest.mark.parametrize(("free", "expected"), [(8, 1), (24, 9), (80, 42)])
def test_a_gpu_takes_the_markets_that_its_own_memory_holds(free, expected, monkeypatch):
    monkeypatch.setattr("backends.local.machine.available_memory", lambda: 500 * GB)
    market = [footprint(6, fit.Gpu(name="g", free_bytes=free * GB, shares_ram=False))]
    assert sequences.markets_that_fit(market, fit.MemoryLimits.now(market, []), 100) == expected


@pytest.mark.parametrize(("overhead", "expected"), [(0.5, 1), (4, 4), (100, 5)])
def test_a_cpu_takes_more_markets_while_that_is_faster(overhead, expected, monkeypatch):
    monkeypatch.setattr(pace.Context, "__init__", lambda *arguments, **options: None)
    monkeypatch.setattr(pace.Context, "free", lambda context: None)
    monkeypatch.setattr(pace, "step_seconds", lambda context, rows: overhead + rows)
    assert pace.fastest_markets(None, 6, 5) == expected
