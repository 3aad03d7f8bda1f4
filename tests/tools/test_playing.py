"""Markets whose models call the calculator."""

import asyncio
import csv
import json
from pathlib import Path

import pytest

from backends.pool import ModelPool
from backends.protocol import Completion, Tariff, Usage
from market.analysis.measures.series import Series
from market.asking.moment import moment_of
from market.asking.redraw import Redraws
from market.errors import InputError, MarketStopped
from market.play.cost import estimate_cost
from market.play.run import Run
from market.play.seating import booking_for
from market.record.lines import LineWriter
from market.record.runfile import read_run
from market.record.treatment import changes_in_words, treatment_of
from market.report.tools import tool_sentences
from market.settings.changes import apply_assignments, apply_seat_changes
from market.settings.plan import build_plan
from market.study.damaged import bill_of_damaged_run
from tests.support.command import spirits
from tests.support.remote import CLAUDE, GEMINI, OPENAI
from tests.support.scripted import Scripted, answer, finish, new_run, play
from tests.support.tiny_family import TINY
from tests.support.tool_users import calculating, call, in_turn, results_in

ONE = {"seats": "1xqwen3-14b", "tools": "calculator", "periods": 1}
MIXED = {"seats": "2xqwen3-14b,rule:naive", "tools": "calculator", "periods": 3}
SAMPLE = Path(__file__).parents[1] / "fixtures/additions/tools.jsonl"


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


def replies_on_file(path):
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    replies = [line for line in lines if line.get("messages")]
    return sorted(
        (line["period"], line["seat"], line["seed"], line["messages"]) for line in replies
    )


@pytest.mark.parametrize("layout", ["paper", "compact", "brief"])
@pytest.mark.parametrize(("economy", "memory"), [("asset", 2), ("negative", 0)])
async def test_a_seat_forecasts_from_its_results_and_uses_no_attempt(
    tmp_path, layout, economy, memory
):
    provider = Scripted(calculating)
    market = MIXED | {"layout": layout, "economy": economy, "memory": memory, "attempts": 1}
    state = read_run((await play(tmp_path, provider, **market)).path)

    for period in (1, 2, 3):
        first, second = state.tool_uses(1, period)
        assert second.call.input == f"{first.result.text} * 1.1"
        [attempt] = state.seats[1].attempts[period]
        assert attempt.number == 1 and attempt.forecasts[-1] == float(second.result.text)
    assert state.tool_uses(3, 1) is None
    seeds = [request.seed for request in provider.requests[1]]
    assert len(set(seeds)) == 9
    assert not results_in(provider.requests[1][-3]), "a period starts with no calls"


async def test_the_limit_holds_over_attempts_and_the_caps_notice_keeps_the_results(tmp_path):
    replies = ["No.", call("1"), 5000, call("2"), call("1/0"), call("4"), 61]
    provider = Scripted(in_turn(*replies))
    state = (await play(tmp_path, provider, **ONE)).state
    outcomes = [attempt.outcome for attempt in state.seats[1].attempts[1]]
    assert outcomes == ["unreadable", "over-cap", "unreadable", "accepted"]
    assert "no calls are left" in state.seats[1].attempts[1][2].problem

    requests = provider.requests[1]
    assert [bool(request.shape.tools) for request in requests] == [True] * 5 + [False] * 2
    corrected = ["could not be used" in request.messages[-1].content for request in requests]
    assert corrected == [False, True, False, False, False, False, True]
    assert requests[-1].messages[0].content.endswith("1000 or less.")
    assert requests[3].messages[-1].content.endswith("1000 or less.")
    assert results_in(requests[-1]) == ["1", "2", "it divides by zero"]
    assert len({request.seed for request in requests}) == 7


async def test_a_call_with_a_forecast_in_it_sets_no_price(tmp_path):
    both = '{"tool": "calculator", "input": "9", "prediction_1": 0, "prediction_2": 0}'
    state = (await play(tmp_path, Scripted(in_turn(both, 61)), **ONE)).state
    assert state.seats[1].forecasts == [61, 61] and state.tool_uses(1, 1) == ()


async def test_a_run_that_is_cut_anywhere_asks_only_what_is_not_on_file(tmp_path):
    whole = (await play(tmp_path, Scripted(calculating), **MIXED | {"periods": 2})).path
    lines = whole.read_bytes().splitlines(True)
    for count in range(1, len(lines)):
        cut = tmp_path / f"cut-{count}.jsonl"
        cut.write_bytes(b"".join(lines[:count]))
        on_file = len(replies_on_file(cut))
        cut.write_bytes(cut.read_bytes() + lines[count][:30])
        provider = Scripted(calculating)
        await finish(Run.resume(cut), provider)
        assert replies_on_file(cut) == replies_on_file(whole)
        assert on_file + sum(map(len, provider.requests.values())) == 12


async def test_each_step_is_on_disk_before_the_next_request(tmp_path, monkeypatch):
    def script(seat, request):
        on_disk = read_run(run.path).seats[1].tools.turns(1)
        assert [turn.result for turn in on_disk] == results_in(request)
        return calculating(seat, request)

    run = new_run(tmp_path, **ONE)
    await finish(run, Scripted(script))

    def full_disk(*arguments, **options):
        raise OSError(28, "No space left on device")

    def filling_the_disk(seat, request):
        monkeypatch.setattr(LineWriter, "flush", full_disk)
        return call("1")

    provider = Scripted(filling_the_disk)
    with pytest.raises(MarketStopped, match="Free some space"):
        await play(tmp_path, provider, **ONE)
    assert len(provider.requests[1]) == 1


async def test_calls_are_billed_once_and_estimated(tmp_path):
    def paid(seat, request):
        text = calculating(seat, request)
        return Completion(text=text, model="script", usage=Usage(prompt=10, output=1), cost=0.25)

    parent = await play(tmp_path, Scripted(paid), **ONE | {"periods": 3})
    assert read_run(parent.path).bill.dollars == bill_of_damaged_run(parent.path, 1).dollars == 2.25
    fork = await finish(Run.fork(parent.path, 3, tmp_path), Scripted(paid))
    assert fork.state.bill.dollars == 0.75 and len(fork.state.tool_uses(1, 1)) == 2

    plans = [build_plan(ONE | {"tools": tools, "periods": 9}) for tools in ("none", "calculator")]
    tariffs = {1: Tariff(input=1e-6, output=1e-5)}
    plain, with_tools = (estimate_cost(plan.settings, plan.templates, tariffs) for plan in plans)
    assert with_tools.low > plain.low and with_tools.high > 4 * plain.high
    booking = booking_for(plans[1].settings, plans[1].templates, 1, print)
    assert sum('"input": "123' in message.content for message in booking.longest) == 3


async def test_a_fork_gives_tools_or_takes_them_and_says_so(tmp_path):
    parent = await play(tmp_path, Scripted(calculating), **MIXED)
    fork = Run.fork(parent.path, 2, tmp_path)
    fork.change(apply_seat_changes(fork.state.settings, {"1.tools": "none"}))
    provider = Scripted(calculating)
    state = (await finish(fork, provider)).state
    assert "seat 1 tools=none" in changes_in_words(state)
    assert "tool" not in str(provider.requests[1][0].messages)
    assert treatment_of(state)["tools"].startswith("calculator, calculator, none; seat 1: none")

    again = Run.fork(fork.path, 3, tmp_path)
    again.change(apply_assignments(again.state.settings, {"tools": '["calculator"]'}, 3))
    assert len((await finish(again, Scripted(calculating))).state.tool_uses(1, 3)) == 2


async def test_a_model_that_takes_over_in_mid_period_starts_with_no_calls(tmp_path):
    path = (await play(tmp_path, Scripted(calculating), **ONE)).path
    lines = path.read_text().splitlines(True)
    path.write_text("".join(lines[:-3]))  # which ends with the second call
    run = Run.resume(path)
    run.change(apply_seat_changes(run.state.settings, {"1": "qwen3-4b"}))
    provider = Scripted(calculating)
    await finish(run, provider)
    assert [len(results_in(request)) for request in provider.requests[1]] == [0, 1, 2]
    assert len(read_run(path).tool_uses(1, 1)) == 4


def test_a_seat_that_cannot_use_tools_is_refused_and_so_is_a_probe():
    with pytest.raises(InputError, match="cannot use tools"):
        build_plan({"seats": "rule:naive", "tools": "calculator"})
    with pytest.raises(InputError, match="cannot use tools"):
        apply_seat_changes(build_plan(MIXED).settings, {"3.tools": "calculator"})
    with pytest.raises(InputError, match="Did you mean"):
        build_plan(ONE | {"tools": "calculater"})
    probe = ["probe", "aggressiveness", "qwen3-14b", "--set", "tools=calculator"]
    assert "runs no tools" in spirits(*probe, status=2).stderr


@pytest.mark.parametrize("name", ["tools", "toolresult"])
def test_a_template_that_leaves_the_tools_out_is_refused(tmp_path, name):
    (tmp_path / f"{name}.jinja").write_text("Go on.")
    with pytest.raises(InputError, match=f"{name}.jinja leaves out"):
        build_plan(ONE | {"templates": str(tmp_path)})


def test_exports_and_methods_count_the_calls(tmp_path):
    run = asyncio.run(play(tmp_path, Scripted(calculating), **MIXED))
    export = tmp_path / "export.csv"
    spirits("export", run.path, "--out", export)
    rows = list(csv.DictReader(export.read_text().splitlines()))
    assert [row["tool_calls"] for row in rows if row["seat"] == "1"] == ["", "2", "2", "2"]
    assert {(row["tool_calls"], row["settings"]) for row in rows if row["seat"] == "3"} == {
        ("", "")
    }
    assert "tool_calls" not in spirits("analyse", export).stderr
    assert "6 of their 6 answers, with 12 calls" in tool_sentences([Series.of(run.state)])[1]


async def test_a_draw_keeps_the_results_and_runs_no_tool(tmp_path):
    state = (await play(tmp_path, Scripted(calculating), **ONE | {"periods": 2})).state
    moment = moment_of(state, 1, 2)
    assert "2 calls" in moment.caveats[0]
    provider = Scripted(in_turn('{"tool": "calculator", "input": "1", "prediction": 0}'))
    [draw] = await Redraws(moment, tmp_path).draw(1, provider, lambda update: None)
    assert draw.forecast is None and len(results_in(provider.requests[1][0])) == 2


async def test_a_draw_above_the_cap_is_told_of_it_as_the_engine_would_tell_it(tmp_path):
    capped = Scripted(in_turn(call("5000"), 5000))
    await play(tmp_path, capped, **ONE)
    state = (await play(tmp_path, Scripted(in_turn(call("5000"))), **ONE)).state
    drawing = Scripted(in_turn(5000))
    await Redraws(moment_of(state, 1, 1), tmp_path).draw(1, drawing, lambda update: None)
    assert drawing.requests[1][-1].messages == capped.requests[1][-1].messages


async def test_tools_go_together_with_talk_and_information(tmp_path):
    def script(seat, request):
        if not results_in(request):
            return call("6 * 7")
        assert '"message", "notes"' in request.messages[-1].content
        texts = {"tool": None, "input": None, "message": "I made it 42.", "notes": None}
        return json.dumps(json.loads(answer(request)) | texts)

    provider = Scripted(script)
    await play(tmp_path, provider, **MIXED, talk="all", notes=True, history=1, sees=["equation"])
    assert "I made it 42." in provider.requests[2][-1].messages[-3].content


@pytest.mark.parametrize("model", [OPENAI, GEMINI, CLAUDE])
async def test_a_providers_schema_is_one_object_with_every_key(tmp_path, provider, model):
    async with ModelPool() as pool:
        market = ONE | {"seats": f"1x{model}", "json_schema": True}
        state = (await play(tmp_path, pool, **market)).state
    assert state.tool_uses(1, 1) and state.bill.priced_calls == len(provider.calls)

    def schemas_in(value):
        if isinstance(value, dict) and "required" in value:
            yield value
        elif isinstance(value, dict):
            for item in value.values():
                yield from schemas_in(item)

    [schema] = schemas_in(provider.calls[0].body)
    assert schema["type"] == "object" and "anyOf" not in schema
    assert schema["required"] == ["tool", "input", "justification", "prediction_1", "prediction_2"]
    assert all({"type": "null"} in key["anyOf"] for key in schema["properties"].values())


async def test_a_local_model_writes_only_calls_and_answers(tmp_path, tiny_model):
    market = {"seats": f"3x{TINY}", "layout": "brief", "reasoning": "off", "cap": 1e12}
    async with ModelPool() as pool:
        state = (await play(tmp_path, pool, **MIXED | market)).state
    counts = [len(state.tool_uses(seat, period)) for seat in (1, 2, 3) for period in (1, 2, 3)]
    assert 0 < max(counts) <= 3
    for seat in state.seats.values():
        assert not any("tool" in attempt.problem for attempt in seat.attempts[1])


async def test_the_sample_opens_and_carries_on(tmp_path):
    cut = tmp_path / "cut.jsonl"
    cut.write_text("".join(SAMPLE.read_text().splitlines(True)[:-6]))
    run = await finish(Run.resume(cut), Scripted(calculating))
    assert run.state.prices == read_run(SAMPLE).prices
    assert len(read_run(SAMPLE).tool_uses(1, 2)) == 2
