"""An OpenAI model's thinking: summarised through the Responses API, or else said to be unseen."""

import threading

import pytest

from backends.pool import ModelPool
from backends.protocol import BackendError, Completion, Delta, Fault, Usage
from market.analysis.groups.grouping import make_groups
from market.analysis.measures.series import Series
from market.errors import InputError
from market.record.runfile import read_run
from market.record.treatment import variant
from market.report import methods
from market.settings.plan import build_plan
from market.study.design import Amendments
from spirits_tui.runtime.studies import open_folder
from tests.support import PATIENCE
from tests.support.command import spirits
from tests.support.console import console, see
from tests.support.provider import TRANSIENT, Raw, error, sse
from tests.support.remote import ANSWER, GEMINI, OPENAI, complete
from tests.support.scripted import new_run, play
from tests.support.streams import responses_events

COUNTS = {
    "input_tokens": 1000,
    "input_tokens_details": {"cached_tokens": 200, "cache_write_tokens": 300},
    "output_tokens": 90,
    "output_tokens_details": {"reasoning_tokens": 64},
}


async def summarised(updates=None, **settings):
    return await complete(OPENAI, updates, thinking_summary=True, **settings)


def ending_with(**ending):
    events = responses_events("gpt-6-luna", ["First.", "Second."], [ANSWER], usage=COUNTS, **ending)
    return Raw(sse(events))


def without_thoughts(call):
    """Answer as OpenAI's Chat Completions does: it counts the reasoning, but shows none."""
    return Raw(sse(call.events()[1:]))


async def test_summaries_stream_and_nothing_is_stored_or_seeded(provider):
    provider.answer_with(ending_with())
    reply = await summarised(updates := [], reasoning="high", json_schema=True, max_tokens=900)
    assert (reply.thinking, reply.text, reply.dropped) == ("First.\n\nSecond.", ANSWER, ("seed",))
    assert Delta("thinking", "First.") in updates and reply.cost > 0
    assert reply.usage == Usage(prompt=1000, cached=200, cache_written=300, output=90, reasoning=64)

    [call] = provider.calls
    assert call.path == "/v1/responses" and "seed" not in call.body
    assert call.body["reasoning"] == {"effort": "high", "summary": "auto"}
    assert (call.body["store"], call.body["max_output_tokens"]) == (False, 900)
    assert call.body["text"]["format"]["strict"] is True
    assert [message["role"] for message in call.body["input"]] == ["system", "user"]


@pytest.mark.parametrize(
    ("model", "reasoning"),
    [(OPENAI, "off"), ("gpt-4.1", "off"), ("openai:maker/model", "low"), (GEMINI, "low")],
)
async def test_a_seat_that_would_gain_nothing_keeps_its_seed(provider, model, reasoning):
    reply = await complete(model, thinking_summary=True, reasoning=reasoning)
    assert reply.dropped == ("thinking_summary",) and provider.calls[0].seed == 1234


@pytest.mark.parametrize("fault", TRANSIENT, ids=str)
async def test_a_passing_fault_is_retried(provider, fault):
    provider.answer_with(fault)
    reply = await summarised(timeout=1 if fault == "stall" else 300)
    assert (reply.text, reply.thinking, len(provider.calls)) == (ANSWER, "Pondering", 2)


async def test_a_failed_response_is_billed_and_retried(provider):
    failure = {"code": "server_error", "message": "Oops."}
    provider.answer_with(ending_with(status="failed", error=failure))
    reply = await summarised(updates := [])
    assert reply.text == ANSWER
    [fault] = [update for update in updates if isinstance(update, Fault)]
    assert fault.cost > 0 and "Oops" in fault.reason


@pytest.mark.parametrize(
    ("ending", "finish"),
    [
        ({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, "length"),
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "blocked"),
        ({"status": "incomplete", "incomplete_details": {"reason": "steered"}}, "broken"),
        ({"status": "incomplete", "incomplete_details": None}, "broken"),
        ({"status": "failed", "error": {"code": "invalid_prompt", "message": "No."}}, "blocked"),
    ],
)
async def test_an_abnormal_end_is_no_stop(provider, ending, finish):
    provider.answer_with(ending_with(**ending))
    reply = await summarised()
    assert (reply.finish, len(provider.calls)) == (finish, 1) and reply.cost > 0


async def test_a_refusal_is_no_stop(provider):
    *opening, end = responses_events("gpt-6-luna", [], [])
    provider.answer_with(
        Raw(sse([*opening, {"type": "response.refusal.delta", "delta": "No."}, end]))
    )
    assert (await summarised()).finish == "refusal"


async def test_an_account_that_may_not_stream_gets_the_whole_reply_at_once(provider):
    output = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "First."}]},
        {"type": "message", "content": [{"type": "output_text", "text": ANSWER}]},
    ]
    provider.answer_with(
        error(400, "You must be verified to stream this model.", param="stream"),
        Raw({"status": "completed", "output": output, "usage": COUNTS}),
    )
    reply = await summarised()
    assert (reply.thinking, reply.text, reply.finish) == ("First.", ANSWER, "stop")


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (
            error(400, "Verify first.", param="reasoning.summary", code="unsupported_value"),
            "thinking_summary=false",
        ),
        (error(404), "serves the Responses API"),
        (Raw(sse([{"type": "error", "code": "insufficient_quota", "message": "No."}])), "credit"),
    ],
)
async def test_a_lasting_error_stops_the_seat_and_changes_no_setting(provider, response, words):
    provider.answer_with(response)
    with pytest.raises(BackendError, match=words):
        await summarised()
    assert len(provider.calls) == 1


async def test_it_is_a_treatment_in_groups_and_in_the_methods(provider, tmp_path):
    async with ModelPool() as pool:
        runs = [
            await play(tmp_path, pool, seats=OPENAI, periods=2, thinking_summary=is_on)
            for is_on in (False, True)
        ]
    plain, with_summary = (Series.of(run.state) for run in runs)
    [pooled] = make_groups([plain, with_summary])
    assert "differ in thinking_summary" in " ".join(pooled.warnings())
    [alone] = make_groups([with_summary])
    paragraph = methods.group_paragraph(alone)
    assert "thinking_summary True" in paragraph and "was not sent seed" in paragraph
    assert "thinking_summary" not in methods.group_paragraph(*make_groups([plain]))


def test_a_forks_label_names_it(provider, tmp_path):
    parent, fork = tmp_path / "parent.jsonl", tmp_path / "fork.jsonl"
    spirits("run", "--seats", f"1x{OPENAI}", "--periods", 2, "--out", parent)
    spirits("fork", parent, "--at", 2, "--set", "thinking_summary=true", "--out", fork)
    assert variant(read_run(fork)) == "from period 2: seat 1 thinking_summary=True"
    assert provider.calls[-1].path == "/v1/responses"


def test_it_can_be_swept_only_where_it_makes_a_difference():
    def open_sweep(seats):
        study = {"seats": seats, "sweep": {"thinking_summary": [False, True]}}
        return open_folder(study, Amendments(), None, print)

    assert len(open_sweep(OPENAI).slots) == 2
    with pytest.raises(InputError, match="one treatment"):
        open_sweep(GEMINI)


def test_the_new_settings_and_fields_are_not_stored_at_their_defaults():
    seat = build_plan({"seats": OPENAI}).settings.seat(1)
    assert not {"thinking_summary", "service_tier"} & {*seat.model_dump(), *seat.treatment}
    assert "thought_unseen" not in Completion(text="", model="m").model_dump()


async def test_hidden_thinking_that_nobody_counted_is_recorded(provider):
    provider.script = lambda call: Raw(sse(call.events()[1:-1]))
    assert (await complete(OPENAI)).thought_unseen
    assert not (await complete(OPENAI, reasoning="off")).thought_unseen
    assert not (await complete("gpt-4.1")).thought_unseen


async def test_the_pane_says_that_a_model_thinks_unseen_and_then_for_how_long(provider, tmp_path):
    may_answer = threading.Event()

    def script(call):
        may_answer.wait(PATIENCE)
        return without_thoughts(call) if call.api == "chat" else None

    provider.script = script
    seats = [{"model": OPENAI}, {"model": OPENAI, "thinking_summary": True}]
    async with console(new_run(tmp_path, seats)).run_test(size=(120, 40)) as pilot:
        await see(pilot, "Press space")
        await pilot.press("n")
        assert (await see(pilot, "Thinking unseen…", "asked")).count("unseen") == 1
        may_answer.set()
        screen = await see(pilot, "Thought unseen for 70 tokens.")
        assert screen.count("unseen") == 1
