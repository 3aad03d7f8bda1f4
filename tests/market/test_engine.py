import asyncio
import itertools
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backends.protocol import BackendError, Completion
from market.errors import MarketStopped
from market.games.forecasting.economy import PAPER_ECONOMY
from market.play.run import Run
from market.play.seeds import call_seed
from market.record.runfile import read_run
from tests.support.scripted import Scripted, answer, by_seed, finish, new_run, play


def test_the_equations():
    assert PAPER_ECONOMY.price([60] * 6) == 60
    assert PAPER_ECONOMY.price([1000] * 6) == 955.24
    assert [round(PAPER_ECONOMY.payoff(error)) for error in (0, 0.15, -3, 6.95, 7, 500)] == [
        1300,
        1299,
        1061,
        19,
        0,
        0,
    ]


def test_call_seeds_are_distinct_and_fit_31_bits():
    seeds = [
        call_seed(*key) for key in itertools.product((0, 2**62), range(1, 7), range(1, 51), (1, 2))
    ]
    assert len(set(seeds)) == len(seeds)
    assert all(0 <= seed < 2**31 for seed in seeds)


@settings(max_examples=30)
@given(
    st.integers(0, 2**32),
    st.integers(1, 12),
    st.integers(1, 6),
    st.floats(0.01, 0.5),
    st.floats(0.5, 20),
)
def test_every_period_obeys_the_equations(seed, seats, periods, interest, dividend):
    with tempfile.TemporaryDirectory() as folder:
        market = {"seed": seed, "periods": periods, "interest": interest, "dividend": dividend}
        state = read_run(asyncio.run(play(Path(folder), seats=f"{seats}xm", **market)).path)
    assert len(state.prices) == periods
    for index, price in enumerate(state.prices):
        mean = sum(seat.forecasts[index + 1] for seat in state.seats.values()) / seats
        assert (
            price
            == round(price, 2)
            == pytest.approx((mean + dividend) / (1 + interest), abs=0.00501)
        )
        for seat in state.seats.values():
            assert len(seat.forecasts) == periods + 1
            assert seat.earnings[index] == pytest.approx(
                max(1300 - 1300 / 49 * (price - seat.forecasts[index]) ** 2, 0)
            )


async def test_all_seats_are_asked_at_once(tmp_path):
    everyone = asyncio.Barrier(6)

    async def script(seat, request):
        await everyone.wait()
        return answer(request)

    assert (await play(tmp_path, Scripted(script))).state.prices == [60] * 4


async def test_only_the_seat_that_exceeds_the_cap_learns_of_it(tmp_path):
    def script(seat, request):
        told = "1000" in request.messages[0].content.splitlines()[-1]
        return answer(request, 60 if seat > 1 else 1000 if told else 1000.01)

    provider = Scripted(script)
    state = (await play(tmp_path, provider, layout="compact")).state
    assert [attempt.outcome for attempt in state.seats[1].attempts[1]] == ["over-cap", "accepted"]
    assert state.seats[1].forecasts == [1000] * 5
    assert len(provider.requests[1]) == 5
    assert [seat.found_cap for seat in state.seats.values()] == [1, None, None, None, None, None]
    assert not any(
        "1000" in message.content
        for request in provider.requests[2]
        for message in request.messages
    )


async def test_a_seat_that_stays_above_the_cap_is_recorded_as_capped(tmp_path):
    text = '{"prediction_1": 70, "prediction_2": 5000}'
    run = await play(tmp_path, Scripted(lambda seat, request: text), seats="1xm", periods=1)
    seat = read_run(run.path).seats[1]
    assert (seat.forecasts, seat.answers[0].mark, len(seat.attempts[1])) == (
        [70, 1000],
        "capped",
        5,
    )


@pytest.mark.parametrize(
    ("ending", "outcome"), [("length", "cut-off"), ("refusal", "refused"), ("blocked", "blocked")]
)
async def test_a_bad_ending_is_rejected_even_with_a_whole_object(tmp_path, ending, outcome):
    endings = iter([ending, "stop"])
    provider = Scripted(
        lambda seat, request: Completion(text=answer(request), finish=next(endings), model="m")
    )
    state = (await play(tmp_path, provider, seats="1xm", periods=1)).state
    first, second = state.seats[1].attempts[1]
    assert (first.outcome, first.forecasts, second.outcome) == (outcome, (), "accepted")
    assert first.problem in second.messages[-1].content
    assert first.seed != second.seed


async def test_a_stuck_seat_stops_the_market_and_a_resume_asks_only_that_seat(tmp_path):
    run = new_run(tmp_path, periods=1)
    with pytest.raises(MarketStopped, match=r"Seat 3: No usable answer in 5 attempts.*negative"):
        await finish(run, Scripted(lambda seat, request: answer(request, -1 if seat == 3 else 0)))
    provider = Scripted()
    state = (await finish(Run.resume(run.path), provider)).state
    assert list(provider.requests) == [3]
    assert [attempt.number for attempt in state.seats[3].attempts[1]] == [1, 2, 3, 4, 5, 6]
    assert state.seats[1].forecasts == [0, 0]


async def test_a_backend_fault_does_not_use_up_an_attempt(tmp_path):
    def broken(seat, request):
        if seat == 2:
            raise BackendError("It broke.")
        return by_seed(seat, request)

    run = new_run(tmp_path)
    with pytest.raises(MarketStopped, match="Seat 2: It broke"):
        await finish(run, Scripted(broken))
    assert (await finish(Run.resume(run.path))).state.prices == (await play(tmp_path)).state.prices


async def test_repeating_is_opt_in_and_marked(tmp_path):
    provider = Scripted(
        lambda seat, request: answer(request, 55) if len(request.shape.number_keys) == 2 else "Hm."
    )
    run = await play(tmp_path, provider, seats="1xm", periods=2, on_failure="repeat")
    seat = read_run(run.path).seats[1]
    assert (seat.forecasts, [seat_answer.mark for seat_answer in seat.answers]) == (
        [55, 55, 55],
        [None, "repeated"],
    )


async def test_there_is_nothing_to_repeat_in_period_one(tmp_path):
    with pytest.raises(MarketStopped):
        await play(tmp_path, Scripted(lambda seat, request: "Hm."), on_failure="repeat")


async def test_each_call_gets_the_seed_that_released_runs_had(tmp_path):
    def script(seat, request):
        return "No." if len(provider.requests[seat]) == 1 else answer(request)

    provider = Scripted(script)
    await play(tmp_path, provider, seats="2xqwen3-14b", periods=2)
    assert [request.seed for request in provider.requests[1]] == [
        1730459611,
        1736910355,
        1752425997,
    ]
    assert provider.requests[2][0].seed == 775803578
