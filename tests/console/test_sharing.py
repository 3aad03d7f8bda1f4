"""The key that saves a run as a web page."""

from tests.support.console import console, see, until
from tests.support.scripted import new_run
from tests.support.shared_page import data_in


async def test_h_saves_the_run_so_far_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = new_run(tmp_path / "runs", seats="3xrule:trend")
    async with console(run).run_test(size=(120, 50), notifications=True) as pilot:
        await see(pilot, "paused")
        await pilot.press("question_mark")
        await see(pilot, "one HTML file")
        await pilot.press("escape", "n")
        await see(pilot, "Earnings, period 1")
        await pilot.press("h")
        await see(pilot, "Share this run")
        await pilot.press("enter")
        await see(pilot, "Saved as")
        first_page = (tmp_path / "replay.html").read_text()
        assert data_in(first_page)["chart"]["prices"] == run.state.prices[:1]

        await pilot.press("space")
        await see(pilot, "What happened")
        await pilot.press("escape", "h")
        await see(pilot, "Share this run")
        await pilot.press("enter")
        await see(pilot, "overwritten")
        await pilot.press("ctrl+e", "ctrl+u", *"whole", "enter")
        await until(pilot, (tmp_path / "whole.html").exists)
    assert (tmp_path / "replay.html").read_text() == first_page
    assert len(data_in((tmp_path / "whole.html").read_text())["periods"]) == 4
