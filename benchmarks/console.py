"""The console in a real terminal: how soon it starts and answers, and what it costs."""

import random
import statistics
import sys

from benchmarks.process import SPIRITS, measure
from benchmarks.report import verdict
from benchmarks.terminal import Terminal

BARE_APP = """
from textual.app import App
from textual.widgets import Static
class Bare(App):
    def compose(self): yield Static("Price")
Bare().run()
"""
LOCAL_RUN = SPIRITS, "run", "plumbing", "--seed", 1, "--periods", 4
TRIES = 15
KEY_PRESSES = 100


def _seconds_until(text: str, *command: object) -> float:
    with Terminal(*command) as terminal:
        return terminal.wait_for(text)


async def first_frame() -> None:
    commands = (sys.executable, "-c", BARE_APP), (SPIRITS, "run", "bubble", "--step")
    tries = [[_seconds_until("Price", *command) for command in commands] for _ in range(TRIES)]
    bare, ours = map(statistics.median, zip(*tries, strict=True))
    print(f"  a bare Textual app {bare:.2f} s, the market screen {ours:.2f} s")
    verdict("first frame against a bare Textual app", ours / bare, "x", at_most=2.5)


async def streaming() -> None:
    """The key is `l`, which redraws the chart."""
    with Terminal(sys.executable, "-m", "benchmarks.synthetic", "storm") as terminal:
        terminal.wait_for("thinking")
        terminal.watch(5)
        busy = terminal.watch(10)
        delays = []
        pauses = random.Random(1)
        for _ in range(KEY_PRESSES):
            terminal.press("l")
            delays.append(terminal.wait_for("log scale"))
            terminal.watch(0.13)
            terminal.press("l")
            # So that keys fall anywhere between two frames.
            terminal.watch(pauses.uniform(0.1, 0.2))
    with Terminal(SPIRITS, "run", "bubble", "--step") as terminal:
        terminal.wait_for("paused")
        terminal.watch(2)
        idle = terminal.watch(10)
    print(f"  keys while six panes stream, median {statistics.median(delays) * 1000:.0f} ms")
    verdict(
        "keys while six panes stream, 95th percentile",
        statistics.quantiles(delays, n=20)[-1] * 1000,
        " ms",
        at_most=50,
    )
    verdict("its share of a core", busy * 100, "%", at_most=25)
    verdict("and when paused", idle * 100, "%", at_most=3)


async def attached() -> None:
    tries = [
        (measure(*LOCAL_RUN).seconds, _seconds_until("What happened", *LOCAL_RUN)) for _ in range(3)
    ]
    headless, watched = map(statistics.median, zip(*tries, strict=True))
    print(f"  headless {headless:.1f} s, in the console {watched:.1f} s")
    verdict("a local run in the console against headless", watched / headless, "x", at_most=1.1)
