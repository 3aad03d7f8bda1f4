import pytest

from tests.support.console import console, see
from tests.support.scripted import new_run

LOOKS = pytest.mark.parametrize(("size", "theme"), [((140, 40), "dark"), ((80, 24), "light")], ids=["wide", "narrow"])


@pytest.fixture(autouse=True)
def same_machine_everywhere(monkeypatch):
    monkeypatch.setattr("spirits_tui.readiness.available_ram", lambda: 16e9)
    monkeypatch.setattr("backends.local.build.GPU_LIBRARIES", ())


@pytest.fixture
def shoot(snap_compare):
    def compare(app, size, theme, *steps):
        """Each step is a key to press or, in a list, phrases to wait for."""

        async def drive(pilot):
            pilot.app.theme = f"spirits-{theme}"
            for step in steps:
                await (see(pilot, *step) if isinstance(step, list) else pilot.press(step))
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
def test_help(shoot, bubble, size, theme):
    assert shoot(bubble, size, theme, ["paused"], "?", ["Play exactly one period"])


@LOOKS
def test_launcher(shoot, size, theme):
    assert shoot(console(), size, theme, ["bubble"])
