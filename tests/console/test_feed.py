"""Messages in the console: the feed, and a person who talks."""

import pytest

from spirits_tui.runtime.playback import Replay
from tests.support.console import console, screen_text, see, until
from tests.support.scripted import Scripted, answer, new_run, play
from tests.support.talk import chatty, heard, period_of, with_texts


def wordy(seat, request):
    words = f"Voice {seat} in {period_of(request)} [bold]x[/] \x1b[31m" + " and so on" * 8
    return with_texts(answer(request), message=words)


async def test_the_feed_follows_the_cursor_scrolls_and_gives_way_to_the_panes(tmp_path):
    run = await play(tmp_path, Scripted(wordy), talk="all", periods=5)
    app = console()
    async with app.run_test(size=(80, 24)) as pilot:
        app.open(Replay(run.state, run.path, pace=0, paused=True))
        assert "Voice" not in await see(pilot, "Price")
        await pilot.press("n", "n", "n")
        text = await see(pilot, "Seat 1 Voice 1 in 3 (bold)x(/)", "↓ more")
        assert "in 4" not in text and "Voice 6 in 3" not in text
        await pilot.press(*["down"] * 5)
        await see(pilot, "Voice 6 in 3", "Voice 1 in 2")
        app.screen.action_scroll_feed(99)
        assert "Voice 5" not in await see(pilot, "Period 1 ↑", "Voice 6 in 1")
        await pilot.press("left")
        assert "in 3" not in await see(pilot, "Seat 1 Voice 1 in 2", "Seat 3 Voice 3 in 2")
        await pilot.press("u")
        await until(pilot, lambda: "Messages" not in screen_text(app))
        await see(pilot, "Because.")


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
async def test_a_person_reads_and_posts_and_keeps_a_message_after_the_cap(tmp_path, size):
    provider = Scripted(chatty)
    run = new_run(tmp_path, seats="2xqwen3-14b,human", talk="all", cap=200)
    async with console(run, provider, paused=False).run_test(size=size) as pilot:
        await see(pilot, "Your forecast of period 1:", "you are seat 3")
        await pilot.press("tab", *"Hold on", "enter", *"60", "enter", *"250", "enter")
        assert "m1.1" not in await see(pilot, "above 200 is not accepted", "Hold on")
        await pilot.press(*"60", "enter", *"61", "enter")
        text = await see(pilot, "Seat 1 m1.1", "Seat 2 m2.1", "Your forecast of period 3:")
        assert "Hold on" not in text and "m1.2" not in text and "qwen" not in text
    assert heard(provider.requests[1][1]) == {2: "m2.1", 3: "Hold on"}
