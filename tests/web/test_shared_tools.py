"""Calls to tools on a shared page, in a real browser."""

import pytest
from playwright.async_api import expect

from spirits_tui.web.share.page import replay_page
from tests.support.scripted import Scripted, play
from tests.support.tool_users import call, in_turn

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_a_pane_shows_its_calls_as_text(open_page, tmp_path):
    provider = Scripted(in_turn(call("60 * 1.05"), call("<img src=x>")))
    run = await play(tmp_path, provider, seats="qwen3-14b,rule:naive", tools="calculator")
    path = tmp_path / "replay.html"
    path.write_text(replay_page(run.state), "utf-8")
    page = await open_page(f"{path.as_uri()}#1")

    calls = page.locator(".pane .calls:visible")
    await expect(calls).to_have_count(1)
    await expect(calls).to_contain_text("calculator(60 * 1.05) = 63")
    await expect(calls).to_contain_text("calculator(<img src=x>) failed")
