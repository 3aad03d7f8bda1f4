import asyncio
import os
from datetime import datetime

import pytest

from market.play.run import Run
from market.record.recordings import recordings
from market.record.runfile import read_run
from market.settings.plan import load_plan
from spirits_tui.console.screens.editor.screen import EditorScreen
from spirits_tui.runtime.playback import Replay
from tests.support.console import console, see
from tests.support.scripted import new_run, play

LOOKS = pytest.mark.parametrize(
    ("size", "theme"), [((140, 40), "dark"), ((80, 24), "light")], ids=["wide", "narrow"]
)


@pytest.fixture(autouse=True)
def same_machine_everywhere(monkeypatch):
    monkeypatch.setattr("backends.local.machine.available_memory", lambda: 16e9)
    monkeypatch.setattr("backends.catalogue.Entry.retired", False)
    monkeypatch.setattr("backends.local.build.GPU_LIBRARIES", ())


@pytest.fixture
def shoot(snap_compare):
    def compare(app, size, theme, *steps):
        """Each step is a key to press or, in a list, phrases to wait for."""

        async def drive(pilot):
            pilot.app.theme = f"spirits-{theme}"
            for step in steps:
                await (see(pilot, *step) if isinstance(step, list) else pilot.press(step))
            for field in pilot.app.screen.query("Input"):
                field.cursor_blink = False
            for screen in pilot.app.screen_stack:
                getattr(screen, "redraw", lambda: None)()

        return snap_compare(app, terminal_size=size, run_before=drive)

    return compare


@pytest.fixture
def bubble(tmp_path):
    return console(new_run(tmp_path, seats="5xrule:trend,rule:switching", noise=2, periods=50))


FOURTEEN_PERIODS = [*"n" * 14, ["period 14/50", "paused"]]


@LOOKS
def test_market(shoot, bubble, size, theme):
    assert shoot(bubble, size, theme, *FOURTEEN_PERIODS)


@LOOKS
def test_models(shoot, tmp_path, size, theme):
    path = recordings()["smollm3-bubble"].unpack(tmp_path)
    replay = Replay(read_run(path), path, paused=True)
    replay.jump_to(12)
    assert shoot(console(replay), size, theme, ["period 12/50"])


@LOOKS
def test_help(shoot, bubble, size, theme):
    assert shoot(bubble, size, theme, ["paused"], "?", ["Play exactly one period"])


@LOOKS
def test_launcher(shoot, size, theme):
    assert shoot(console(), size, theme, ["Six language models", "fundamental"])


@LOOKS
@pytest.mark.parametrize(
    "steps",
    [
        ["left", "left", "left", "o", ["REWOUND"]],
        ["6", ["Forecast"]],
        ["6", "shift+tab", ["Whole run"]],
        ["/", *"trust", ["13 found"]],
        ["w", ["The rules themselves"], "enter", ["Seats to change"]],
        ["a", ["trend follower"]],
        ["s", ["What happened", "would have"]],
    ],
    ids=["rewound", "inspector", "rule", "search", "fork", "analysis", "summary"],
)
def test_laboratory(shoot, bubble, size, theme, steps):
    assert shoot(bubble, size, theme, *FOURTEEN_PERIODS, *steps)


@LOOKS
def test_editor(shoot, size, theme):
    assert shoot(
        console(),
        size,
        theme,
        ["Six language models"],
        *["down"] * 5,
        ["Ready. No download"],
        "e",
        ["ready", "seconds"],
    )


@LOOKS
def test_human(shoot, tmp_path, size, theme):
    app = console(new_run(tmp_path, seats="human,5xrule:trend", periods=25, layout="compact"))
    steps = [
        step
        for period in range(1, 6)
        for step in ([f"forecast of period {period}"], *f"5{period}", "enter")
    ]
    assert shoot(app, size, theme, *steps, ["forecast of period 6"])


@LOOKS
def test_library(shoot, home, size, theme):
    for day, seats in enumerate(
        ["rule:trend", "rule:adaptive", "5xrule:trend,rule:fundamental"], 1
    ):
        path = asyncio.run(play(home / "runs", seats=seats, periods=50)).path
        os.utime(path, (datetime(2026, 3, day, 12).timestamp(),) * 2)
    assert shoot(console(), size, theme, ["bubble"], "p", ["3 of 3 runs"])


@LOOKS
def test_trader(shoot, tmp_path, size, theme):
    app = console(Run.new(load_plan("trade-a-seat", {"seed": 1}), tmp_path))
    steps = []
    for period, orders in enumerate(["b2@15", "h", "s1@12", "b3@16s1@20"], 1):
        steps += [[f"Period {period}: you have", "you expect"], *"15", "enter", *orders, "enter"]
    assert shoot(app, size, theme, *steps, ["Period 5: you have", "you expect"])


def test_trading_editor(shoot):
    plan = load_plan("trading-ssw", {"seed": 1})
    app = console(lambda: EditorScreen(plan, has_gpu=False))
    assert shoot(app, (80, 24), "light", ["180.00", "seconds"])
