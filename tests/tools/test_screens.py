"""Calls in the console."""

import asyncio

from tests.support.console import console, see
from tests.support.scripted import Scripted, answer, new_run
from tests.support.tool_users import call, results_in


async def test_the_pane_and_the_inspector_show_calls_as_text(tmp_path):
    may_answer = asyncio.Event()

    async def script(seat, request):
        calls = [call("60 * 1.05"), call("[/bold]\x1b[2J")]
        made = len(results_in(request))
        if made < len(calls):
            return calls[made]
        await may_answer.wait()
        return answer(request, 63, "It grows.")

    run = new_run(tmp_path, seats="qwen3-14b,rule:naive", tools="calculator")
    async with console(run, Scripted(script)).run_test(size=(120, 40)) as pilot:
        await see(pilot, "paused")
        await pilot.press("n")
        text = await see(pilot, "» 60 * 1.05 = 63", "» [/bold][2J failed", "2 calls")
        assert "attempt" not in text and "retrying" not in text
        may_answer.set()
        await see(pilot, "» 60 * 1.05 = 63", "It grows.", "63.00 for 2")
        await pilot.press("1")
        await see(pilot, "calculator(60 * 1.05) = 63")
        await pilot.press("tab", "tab")
        await see(pilot, "Tool call 2: calculator", "Attempt 1: accepted")
