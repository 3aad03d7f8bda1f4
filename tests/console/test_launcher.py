"""From the first screen to everything that it offers."""

import os
from contextlib import closing
from pathlib import Path

import pandas as pd

from market.play.run import Run
from market.settings.plan import load_plan, preset_names
from spirits_tui.console.screens.launcher.line_ups import (
    LINE_UPS,
    LIVE_BUBBLE,
    TRADING_LINE_UPS,
)
from spirits_tui.runtime.datasets import locate
from tests.analysis.support import serve_authors
from tests.support.console import choose, console, see, until
from tests.support.provider import Handler, Raw
from tests.support.scripted import play

SIZE = (120, 35)


async def test_an_unfinished_run_comes_first_and_the_games_others_stay_hidden(home):
    path = (await play(home / "runs", seats="rule:naive")).path
    path.write_text("".join(path.read_text().splitlines(True)[:10]))
    async with console().run_test(size=(80, 24)) as pilot:
        await see(pilot, "CONTINUE", "1 of 4", "It stopped after", "More line-ups")
        await choose(pilot, "Take a seat", "right")
        assert "rule:trend" not in await see(pilot, "You and 5 others")
        await choose(pilot, "6 x rule:naive")
        await see(pilot, "period 1/4", "paused")


async def test_the_papers_runs_are_fetched_on_request_and_named(monkeypatch):
    group = "5Qwen-Qwen3-14B_and_1gpt-5-mini"
    rows = [(7, group, "1.0", 1, step, 0, 60.0, 60.0) for step in range(4)]
    columns = "run_id model_group temperature seed time_step agent_id predicted_price actual_price"
    runs = pd.DataFrame(rows, columns=columns.split())
    labels = runs.iloc[:1, :4].assign(filename="res_seed_1.pkl")
    with serve_authors(monkeypatch, runs, labels) as server:
        async with console().run_test(size=SIZE) as pilot:
            await choose(pilot, "The paper's runs")
            await see(pilot, "Download the paper's runs?")
            assert not server.requests
            await pilot.press("y")
            await see(pilot, "1 of 1 line-up", "5 x Qwen3-14B + GPT-5 Mini")
            await pilot.press("enter")
            await see(pilot, "1 of 1 run", "no bubble")
            await pilot.press("enter")
            text = await see(pilot, "Earnings, period", "5 x Qwen3-14B + GPT-5 Mini")
    assert "agent_id" not in text and "seed" not in text


async def test_a_study_starts_here_and_ends_in_its_results(home, monkeypatch):
    from market.study.design import Amendments, load_study

    short = Amendments({"repeats": 2, "periods": 20})
    monkeypatch.setattr(
        "spirits_tui.console.screens.launcher.menu.load_study", lambda name: load_study(name, short)
    )
    async with console().run_test(size=(120, 60), notifications=True) as pilot:
        await choose(pilot, "Run a study")
        await choose(pilot, "table-2", "right")
        await pilot.press("escape")
        await see(pilot, "EXPERIMENT")
        await choose(pilot, "Run a study")
        await choose(pilot, "fundamentalists")
        await see(pilot, "Results", "Mean price", "a bubble in", "Table 2")
        await pilot.press("h")
        await see(pilot, "Save the report")
        await pilot.press("enter")
        await see(pilot, "Saved as")
        assert "<h2>Methods</h2>" in (home / "runs/fundamentalists/report.html").read_text()
        await pilot.press("escape", "escape")
        await see(pilot, "Past runs", "WATCH")
    assert len(list((home / "runs/fundamentalists").glob("*.jsonl"))) == 12


async def test_an_edited_line_up_is_checked_saved_and_listed(home):
    async with console().run_test(size=SIZE) as pilot:
        await choose(pilot, "Six rules blow a bubble", "e")
        assert "temp" not in await see(pilot, "noise", "gain")
        await pilot.press(*"qwen3-4")
        await see(pilot, "Did you mean", "cannot play")
        await pilot.press("b")
        await see(pilot, "temp", "download 2.5 GB")
        await pilot.press(
            "tab", *"0,5", "ctrl+t", "ctrl+t", "ctrl+n", "f2", *"mine", "enter", "escape"
        )
        await choose(pilot, "More line-ups")
        await see(pilot, "YOURS", "mine")
    settings = load_plan(home / "markets" / "mine.toml").settings
    assert settings.lineup == "qwen3-4b + 4 x rule:trend"
    assert (settings.seat(1).temperature, settings.seat(2).noise) == (0.5, 2)


async def test_seats_are_picked_from_a_disk_and_from_a_server(other_server, tmp_path, monkeypatch):
    listing = Raw({"data": [{"id": "llama[b]:3"}]})
    monkeypatch.setattr(Handler, "do_GET", lambda self: self.send(listing), raising=False)
    (tmp_path / "work").mkdir()
    (tmp_path / "work/mine.gguf").write_bytes(b"GGUF")
    monkeypatch.chdir(tmp_path / "work")
    async with console().run_test(size=SIZE) as pilot:
        await choose(pilot, "Build a line-up")
        await see(pilot, "Line-up", "rule:anchor")
        editor = pilot.app.screen
        await pilot.press("ctrl+l")
        await see(pilot, "Who takes the seat?")
        await pilot.press("enter")
        await see(pilot, "mine.gguf")
        await pilot.press("down", "enter")
        await until(pilot, lambda: editor._checked_plan().settings.seat(1).short_name == "mine")
        await pilot.press("ctrl+l")
        await see(pilot, "Who takes the seat?")
        await pilot.press("down", "enter")
        await see(pilot, "Address")
        await pilot.press(*f"{other_server.url}/v1", "enter")
        await see(pilot, "llama[b]:3")
        await pilot.press("enter")
        await see(pilot, "openai:llama[b]:3")
        await pilot.press("f3", "end", "4")
        seats = editor._checked_plan().settings.seats
    assert {seat.base_url for seat in seats} == {f"{other_server.url}/v1"} and len({*seats}) == 2


async def test_the_editor_explains_rules_and_sets_the_economy_and_one_instruction():
    async with console().run_test(size=SIZE) as pilot:
        await choose(pilot, "Build a line-up")
        await see(pilot, "Seat 1: Always forecasts the fundamental.")
        editor = pilot.app.screen
        await pilot.press("down")
        await see(pilot, "Seat 2: Forecasts the last price.")
        await pilot.press(*"qwen3-4b")
        await see(pilot, "instruction")
        await pilot.click("#instruction Input")
        await pilot.press(*"Be bold.", "up", "up")
        await see(pilot, "Seat 1: Always")
        editor.query_one("#economy-row Input").value = "0,02"
        settings = editor._checked_plan().settings
        assert (settings.interest, settings.seat(2).instruction) == (0.02, "Be bold.")
        editor.query_one("#economy-row Select").value = "negative"
        await see(pilot, "fundamental 60")
        assert editor._checked_plan().settings.economy == "negative"


def test_every_preset_is_listed_under_a_title():
    listed = {preset for titles in LINE_UPS.values() for preset in titles}
    listed |= {name for titles in TRADING_LINE_UPS.values() for name in titles}
    assert listed | {LIVE_BUBBLE, "bubble", "take-a-seat"} == set(preset_names())


async def test_continue_finds_an_unfinished_run_behind_many_later_ones(home):
    path = (await play(home / "runs", seats="rule:naive")).path
    path.write_text("".join(path.read_text().splitlines(True)[:10]))
    os.utime(path, (0, 0))
    for _ in range(5):
        await play(home / "runs", seats="rule:trend")
    async with console().run_test(size=SIZE) as pilot:
        await see(pilot, "6 x rule:naive", "1 of 4")


async def test_a_past_run_is_named_and_deleted(home):
    run = await play(home / "runs", seats="rule:naive")
    content = run.path.read_bytes()
    named = home / "runs/first try.jsonl"
    async with console().run_test(size=SIZE) as pilot:
        await choose(pilot, "Past runs")
        await see(pilot, "1 of 1 run")
        await pilot.press("n")
        await see(pilot, "Name this run")
        await pilot.press(*"first try", "enter")
        await see(pilot, "first try", "1 of 1 run")
        assert named.read_bytes() == content
        assert locate(Path("first try")) == locate(Path(run.state.id)) == named
        with closing(Run.resume(named)):
            await pilot.press("d")
            await see(pilot, "Delete this run?")
            await pilot.press("y")
            await see(pilot, "Another process is using it")
        await pilot.press("escape", "d")
        await see(pilot, "Delete this run?")
        await pilot.press("y")
        await see(pilot, "None yet.")
    assert not named.exists()
