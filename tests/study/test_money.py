"""A study's budget and its server's rate limit, with many runs at once."""

import json
import threading
import time

import pytest

from backends.pool import ModelPool
from market.play.cost import dollars
from market.study.design import load_study
from market.study.folder import StudyFolder
from market.study.runner import MAX_CONSECUTIVE_FAILURES, Runner
from spirits_tui.runtime.executors.this_machine import ThisMachine
from tests.support.provider import Raw, error, sse
from tests.support.studies import study_file

SEATS = "6xopenai:m"
PRICES = "input_price = 1\noutput_price = 10\nlayout = 'brief'"


async def play_study(tmp_path, top_settings, jobs, seats=SEATS):
    path = study_file(tmp_path, {"a": seats}, f"{top_settings}\n{PRICES}")
    study_folder = StudyFolder(load_study(str(path)), tmp_path / "out")
    study_folder.survey()
    async with ThisMachine(ModelPool(), jobs) as executor:
        runner = Runner(study_folder, executor)
        await runner.play()
    return runner


def bill_replies(provider, tokens, text=lambda call: call.answer):
    """Give reply n `tokens(n)` output tokens. Return a list that collects each reply's cost."""
    charged = []

    def script(call):
        usage = {
            "prompt_tokens": len(json.dumps(call.body)) // 4,
            "completion_tokens": tokens(len(charged)),
        }
        charged.append((usage["prompt_tokens"] + 10 * usage["completion_tokens"]) / 1e6)
        return Raw(
            sse(
                [
                    {
                        "choices": [{"delta": {"content": text(call)}, "finish_reason": "stop"}],
                        "usage": usage,
                    }
                ]
            )
        )

    provider.script = script
    return charged


@pytest.mark.parametrize("jobs", [1, 50])
@pytest.mark.parametrize(
    "tokens",
    [lambda call: 5000, lambda call: 100 if call < 30 else 8000],
    ids=["long", "short and then long"],
)
async def test_a_budget_holds_and_what_was_spent_is_what_is_said(provider, tmp_path, jobs, tokens):
    charged = bill_replies(provider, tokens)
    runner = await play_study(tmp_path, "repeats = 50\nperiods = 4\nbudget = 2", jobs)
    assert 1.4 < sum(charged) <= 2.2
    assert runner.halted.startswith(f"{dollars(sum(charged))} of the $2.00 budget")


async def test_replies_that_are_paid_for_and_useless_stay_within_the_budget(provider, tmp_path):
    charged = bill_replies(provider, lambda call: 8000, lambda call: "No idea.")
    await play_study(tmp_path, "repeats = 50\nattempts = 50\nbudget = 1", 50)
    assert 0.8 < sum(charged) <= 1.1


async def test_the_money_ends_in_finished_runs_however_many_play_at_once(provider, tmp_path):
    bill_replies(provider, lambda call: 500)
    counts = []
    for jobs in (1, 50):
        folder = tmp_path / str(jobs)
        folder.mkdir()
        runner = await play_study(folder, "repeats = 50\nperiods = 5\nbudget = 1", jobs)
        counts.append(runner.study_folder.counts)
    assert counts[0]["finished"] == counts[1]["finished"] >= 5
    assert counts[1]["waiting"] >= 49 - counts[1]["finished"]


@pytest.mark.parametrize("line", [0, 9], ids=["header", "reply"])
async def test_a_damaged_run_still_counts_against_the_budget(provider, tmp_path, line):
    charged = bill_replies(provider, lambda call: 800)
    top_settings = "repeats = 9\nperiods = 2\nmax_tokens = 1000\nbudget = "
    await play_study(tmp_path, f"{top_settings}0.1", 1)
    path = tmp_path / "out" / "a-000.jsonl"
    lines = path.read_text().splitlines()
    lines[line] = lines[line][:100]
    path.write_text("\n".join(lines))
    runner = await play_study(tmp_path, f"{top_settings}0.2", 1)
    assert 0.15 < sum(charged) <= 0.2
    assert runner.study_folder.bill.dollars == pytest.approx(sum(charged), abs=0.01)


@pytest.mark.parametrize("jobs", [1, 50])
async def test_a_seat_that_can_never_answer_does_not_make_the_others_pay_in_every_run(
    provider, tmp_path, jobs
):
    provider.script = lambda call: 404 if call.model == "gone" else None
    runner = await play_study(tmp_path, "repeats = 50", jobs, "5xopenai:m,openai:gone")
    assert len(provider.calls) == 6 * MAX_CONSECUTIVE_FAILURES and len(runner.skipped) == 1


@pytest.mark.parametrize("headers", [None, {"Retry-After": "0.2"}])
async def test_a_rate_limit_is_found_and_every_run_finishes(provider, tmp_path, headers):
    lock = threading.Lock()
    recent = []

    def ten_in_a_fifth_of_a_second(call):
        with lock:
            recent[:] = [then for then in recent if then > time.monotonic() - 0.2]
            if len(recent) >= 10:
                return error(429, headers=headers)
            return recent.append(time.monotonic())

    provider.script = ten_in_a_fifth_of_a_second
    runner = await play_study(tmp_path, "repeats = 20\nperiods = 2\nretries = 12", 20)
    assert runner.study_folder.counts == {"finished": 20}


async def test_a_limit_that_never_lifts_ends_the_runs(provider, tmp_path):
    provider.script = lambda call: 429
    runner = await play_study(tmp_path, "repeats = 2\nretries = 2", 2)
    assert all("No seat got through" in slot.reason for slot in runner.study_folder.slots)
