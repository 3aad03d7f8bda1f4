"""Several people in a market, the fill-in for one who is absent, and when an answer is safe."""

import asyncio
import errno
import json
import os
import signal
import sys
import threading
from pathlib import Path

import pytest

from market.errors import InputError, MarketStopped
from market.fitting.rehearsal import StandInAssigner
from market.play.observe import observe
from market.play.run import Run
from market.record.entries import Attempt, PeriodCleared
from market.record.runfile import read_run
from market.seats.base import Absent
from market.settings.plan import load_plan
from tests.support.people import people, play_class
from tests.support.scripted import Scripted


async def seated(folder, person, seats="2xhuman,rule:naive"):
    run = Run.new(load_plan(None, {"seats": seats, "periods": 3}), folder)
    await run.take_seats(Scripted(), person)
    return run


async def test_each_person_answers_for_their_own_seat(tmp_path):
    run = await play_class(tmp_path, person=people(lambda seat, seen: 50.0 + seat), periods=2)
    state = read_run(run.path)
    assert [state.seats[seat].forecasts for seat in (1, 2, 3)] == [[51] * 3, [52] * 3, [53] * 3]


@pytest.mark.parametrize(("horizon", "filled_in"), [(1, {1, 4}), (2, {1, 2, 5})])
async def test_a_fill_in_is_public_and_earns_nothing(tmp_path, horizon, filled_in):
    person = people(lambda seat, seen: 50.0, absent={(2, 1), (2, 4)})
    run = await play_class(tmp_path, person=person, horizon=horizon, fundamental=52, periods=6)
    state = read_run(run.path)
    seat = state.seats[2]
    assert [answer.mark for answer in seat.answers] == ["filled", None, None, "filled", None, None]
    assert seat.answers[0].forecasts == (50.0,) * horizon
    assert seat.answers[3].forecasts == (state.prices[2],)
    assert not seat.attempts.get(4)
    assert {period for period, points in enumerate(seat.earnings, 1) if not points} == filled_in
    assert observe(state, 2).filled_in == filled_in


async def test_a_person_who_leaves_after_finding_the_cap_is_filled_in_and_not_capped(tmp_path):
    async def person(seat, seen):
        if seen.cap:
            return Absent()
        return (5000.0,) * seen.forecasts_due

    seat = (await play_class(tmp_path, "human,rule:naive", person, periods=1)).state.seats[1]
    assert [attempt.outcome for attempt in seat.attempts[1]] == ["over-cap"]
    assert (seat.answers[0].mark, seat.forecasts) == ("filled", [50, 50])


async def test_a_fill_in_keeps_to_the_cap(tmp_path):
    run = await play_class(tmp_path, "human,rule:naive", people(absent={(1, 1)}), cap=30, periods=1)
    assert run.state.seats[1].forecasts == [30, 30]


async def test_several_people_need_a_host(tmp_path):
    with pytest.raises(InputError, match="spirits host"):
        await seated(tmp_path, None)
    assert not list(tmp_path.iterdir())


async def test_listeners_hear_of_an_answer_only_after_the_disk_has_it(tmp_path, monkeypatch):
    run = await seated(tmp_path, people())
    loop = asyncio.get_running_loop()
    is_waiting, may_finish = asyncio.Event(), threading.Event()

    def slow_disk(descriptor):
        loop.call_soon_threadsafe(is_waiting.set)
        may_finish.wait()

    monkeypatch.setattr(os, "fsync", slow_disk)
    heard = []
    run.listeners.append(heard.append)
    step = asyncio.create_task(run.step())
    await is_waiting.wait()  # so the loop runs on while the disk is busy
    heard_meanwhile = [update.seat for update in heard if isinstance(update, Attempt)]
    may_finish.set()
    await step
    run.close()
    assert heard_meanwhile == [3]
    assert [update.seat for update in heard if isinstance(update, Attempt)] == [3, 1, 2]
    assert isinstance(heard[-1], PeriodCleared)


@pytest.mark.parametrize("failing_call", ["fsync", "write"])
async def test_an_answer_is_not_announced_while_the_disk_fails(tmp_path, monkeypatch, failing_call):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    run = await seated(tmp_path, people(), seats="2xhuman")
    heard = []
    run.listeners.append(heard.append)
    with monkeypatch.context() as patch, pytest.raises(MarketStopped, match="No space"):
        patch.setattr(os, failing_call, fail)
        await run.step()
    assert not any(isinstance(update, Attempt | PeriodCleared) for update in heard)

    await run.step()
    run.close()
    assert [update.seat for update in heard if isinstance(update, Attempt)] == [1, 2]
    assert len(read_run(run.path).prices) == 1


KILLED_ON_ACKNOWLEDGING = """
import asyncio, os, signal, sys
from pathlib import Path
from market.play.run import Run
from market.record.entries import Attempt
from market.settings.plan import load_plan

async def person(seat, seen):
    if (seat, seen.period) == (2, 3):
        await asyncio.Event().wait()
    return (50.0 + seen.period,) * seen.forecasts_due

def acknowledge(update):
    if isinstance(update, Attempt) and (update.seat, update.period) == (1, 3):
        os.kill(os.getpid(), signal.SIGKILL)

async def main(path):
    run = Run.new(load_plan(None, {"seats": "2xhuman", "periods": 3}), path.parent, path)
    run.listeners.append(acknowledge)
    await run.take_seats(NoModels(), person)
    await run.play()

class NoModels:
    async def open(self, bookings):
        return []

asyncio.run(main(Path(sys.argv[1])))
"""


async def test_an_acknowledged_answer_survives_a_kill_and_is_not_asked_again(tmp_path):
    path = tmp_path / "group.jsonl"
    killed = await asyncio.create_subprocess_exec(
        sys.executable, "-c", KILLED_ON_ACKNOWLEDGING, path
    )
    assert await killed.wait() == -signal.SIGKILL
    asked = []

    def forecast(seat, seen):
        asked.append((seat, seen.period))
        return 70.0

    run = Run.resume(path)
    await run.take_seats(Scripted(), people(forecast))
    await run.play()
    run.close()
    assert asked == [(2, 3)]
    assert [seat.forecasts[-1] for seat in read_run(path).seats.values()] == [53, 70]


def test_a_stored_group_keeps_its_fill_ins():
    state = read_run(Path(__file__).parents[1] / "fixtures" / "additions" / "fill-ins.jsonl")
    assert [seat.absences for seat in state.seats.values()] == [[3], [1], []]
    assert state.seats[2].earnings[:2] == [0, 0]


async def test_an_absent_persons_stand_in_learns_from_the_others(tmp_path):
    absent = {(3, period) for period in range(4, 21)} | {(1, 5)}
    state = (await play_class(tmp_path, person=people(absent=absent), periods=20)).state
    settings = StandInAssigner(tmp_path, state).in_slow_seats(state.settings)
    tracks = [
        json.loads(Path(seat.file).read_text())["runs"][0]["seats"] for seat in settings.seats[:3]
    ]
    assert list(map(len, tracks)) == [1, 1, 3]


async def shared_seat(folder, arrival, periods):
    """Play a group in whose seat 1 someone who says 40 is followed by someone who says 80."""

    def forecast(seat, seen):
        if seat == 2:
            return 60.0
        return 40.0 if seen.period < arrival else 80.0

    run = Run.new(load_plan(None, {"seats": "2xhuman", "periods": periods}), folder)
    run.is_taken_over = lambda seat, period: (seat, period) == (1, arrival)
    await run.take_seats(Scripted(), people(forecast))
    await run.play()
    run.close()
    return run.state


@pytest.mark.parametrize(
    ("arrival", "periods", "first_period", "learned"),
    [
        (25, 40, 1, {40}),
        (25, 40, 20, {80}),
        (15, 40, 1, {80}),
        (37, 40, 38, {40}),  # too little is known of the latecomer
        (8, 14, 1, {40, 60, 80}),  # and here of both, so it learns from all the people
    ],
)
async def test_the_stand_in_of_a_shared_seat_learns_from_one_person(
    tmp_path, arrival, periods, first_period, learned
):
    state = await shared_seat(tmp_path, arrival, periods)
    settings = StandInAssigner(tmp_path, state, first_period).in_slow_seats(state.settings)
    forecasts = set()
    for track in json.loads(Path(settings.seat(1).file).read_text())["runs"][0]["seats"]:
        for period in track["periods"]:
            # An example is an answer, with the two forecasts before it.
            example = set(track["forecasts"][max(period - 2, 0) : period + 1])
            assert len(example) == 1
            forecasts |= example
    assert forecasts == learned
