"""The meter's rules, case by case. `tests/promises/test_budget.py` tries them together."""

import threading

import pytest

from backends.pool import ModelPool
from backends.protocol import Completion, Tariff
from market.errors import BudgetReached, MarketStopped
from market.play.cost import describe_cost, dollars
from market.play.run import Run
from market.record.runfile import read_run
from market.settings.changes import change_market
from market.settings.plan import build_plan
from spirits_tui.runtime.estimates import expected_cost
from tests.support import PATIENCE
from tests.support.billing import PRICES, Biller
from tests.support.command import spirits, start
from tests.support.provider import Raw, sse
from tests.support.scripted import Scripted, ScriptedModel, by_seed, finish, new_run


def paid_run(folder, seats="6xopenai:m", **settings):
    return new_run(folder, seats, **PRICES | {"layout": "brief"} | settings)


async def play(run):
    async with ModelPool() as pool:
        return await finish(run, pool)


@pytest.mark.parametrize(("seats", "budget", "calls"), [(100, 2, 25), (6, 0.25, 3), (6, 0.05, 0)])
async def test_replies_that_reach_max_tokens_stay_within_the_budget(
    provider, tmp_path, seats, budget, calls
):
    provider.script = biller = Biller(["too long"])
    run = paid_run(tmp_path, f"{seats}xopenai:m", budget=budget)
    with pytest.raises(BudgetReached, match="larger --budget") as stop:
        await play(run)
    assert len(biller.charges) == calls and biller.dollars <= 1.1 * budget
    assert str(stop.value).startswith(f"{dollars(biller.dollars)} of the {dollars(budget)} budget")
    assert read_run(run.path).stopped.reason == str(stop.value)


async def test_a_comfortable_budget_lets_all_seats_be_asked_at_once(provider, tmp_path):
    """Six calls could cost $0.50, and the run's 60 cost about $0.40."""
    all_six = threading.Barrier(6)

    def answer_when_all_are_asked(call):
        all_six.wait(PATIENCE)
        usage = {"prompt_tokens": 1500, "completion_tokens": 500}
        choice = {"delta": {"content": call.answer}, "finish_reason": "stop"}
        return Raw(sse([{"choices": [choice], "usage": usage}]))

    provider.script = answer_when_all_are_asked
    run = await play(paid_run(tmp_path, periods=10, budget=1, retries=0))
    assert run.state.finished and len(provider.calls) == 60


async def test_without_reasoning_an_uncounted_reply_is_bounded_by_its_text(provider, tmp_path):
    provider.script = biller = Biller(["uncounted"])
    run = await play(paid_run(tmp_path, reasoning="off", budget=0.2))
    bill = read_run(run.path).bill
    assert biller.dollars / 2 < bill.dollars < biller.dollars < bill.at_most < 4 * biller.dollars
    assert describe_cost(bill) == f"{dollars(bill.dollars)} to {dollars(bill.at_most)}"


async def test_calls_made_before_a_price_was_given_are_not_free(provider, tmp_path):
    provider.script = biller = Biller(["long"])
    run = new_run(tmp_path, "6xopenai:m", layout="brief")
    async with ModelPool() as pool:
        await run.take_seats(pool)
        await run.step()
    run.close()
    resumed = Run.resume(run.path)
    priced = paid_run(tmp_path).state.settings
    resumed.change(change_market(priced, {"budget": 0.6}))
    with pytest.raises(BudgetReached, match="6 unpriced"):
        await play(resumed)
    assert len(biller.charges) == 7 and biller.dollars <= 0.6


async def test_a_server_that_bills_past_its_ceiling_is_held_to_its_dearest_call(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(ScriptedModel, "tariff", Tariff(0, 1e-6, max_tokens=100))
    costs = [0.7, *[0.0001] * 11]

    def reply(seat, request):
        return Completion(text=by_seed(seat, request), model="m", cost=costs.pop(0))

    with pytest.raises(BudgetReached):
        await finish(new_run(tmp_path, "1xqwen3-14b", budget=1), Scripted(reply))
    assert len(costs) == 11


async def test_a_call_that_our_own_error_ends_is_on_the_bill(provider, tmp_path, monkeypatch):
    monkeypatch.setattr("backends.remote.deadline.Deadline.on_delta", lambda self, delta: 1 / 0)
    run = paid_run(tmp_path, "1xopenai:m")
    with pytest.raises(MarketStopped, match="ZeroDivisionError"):
        await play(run)
    assert read_run(run.path).bill.uncounted_calls == len(provider.calls) == 1


def test_calls_in_flight_when_the_process_is_killed_count_on_resume(provider, tmp_path):
    provider.script = lambda call: "stall"
    path = tmp_path / "run.jsonl"
    prices = [f"--set={key}={value}" for key, value in PRICES.items()]
    market = "--seats", "6xopenai:m", "--layout", "brief", *prices
    with start("run", *market, "--budget", 0.5, "--out", path) as process:
        provider.wait_for_calls(6)
        process.kill()
    assert "6 calls is unknown" in spirits("resume", path, status=3).stderr
    assert len(provider.calls) == 6
    assert [len(seat.faults) for seat in read_run(path).seats.values()] == [1] * 6
    assert not list(tmp_path.glob(".calls*"))


@pytest.mark.parametrize("behaviour", ["short", "uncounted"])
async def test_a_keyless_server_on_this_machine_is_free_before_and_during_a_run(
    other_server, tmp_path, behaviour
):
    other_server.script = Biller([behaviour])
    plan = build_plan(
        {"seats": "1xopenai:m", "base_url": f"{other_server.url}/v1", "periods": 1, "budget": 1}
    )
    assert str(expected_cost(plan)) == "free"
    run = await play(Run.new(plan, tmp_path))
    assert run.state.finished and describe_cost(read_run(run.path).bill) == ""
