"""Measures the console in a real terminal: how soon it starts and answers keys, and its CPU use."""

import random
import statistics
import sys

from benchmarks.process import SPIRITS, measure
from benchmarks.report import verdict
from benchmarks.terminal import Terminal

BARE_APP_CODE = """
from textual.app import App
from textual.widgets import Static
class Bare(App):
    def compose(self): yield Static("Price")
Bare().run()
"""
BARE_APP = (sys.executable, "-c", BARE_APP_CODE)
PAUSED_MARKET = (SPIRITS, "run", "bubble", "--step")
STREAMING_MARKET = (sys.executable, "-m", "benchmarks.synthetic", "storm")
LOCAL_RUN = (SPIRITS, "run", "plumbing", "--seed", 1, "--periods", 4)
START_UP_TRIES = 15
LOCAL_RUN_TRIES = 3
KEY_PRESSES = 100
LOG_SCALE_KEY = "l"
"""It switches the chart's scale, and so redraws the whole chart."""
CPU_SAMPLE_SECONDS = 10


async def first_frame() -> None:
    """Time the market screen's first frame against that of the smallest Textual app."""
    bare_times = []
    market_times = []
    # The two take turns, so that a slow spell of the machine hits both.
    for _ in range(START_UP_TRIES):
        bare_times.append(_seconds_until("Price", *BARE_APP))
        market_times.append(_seconds_until("Price", *PAUSED_MARKET))
    bare = statistics.median(bare_times)
    market = statistics.median(market_times)
    print(f"  a bare Textual app {bare:.2f} s, the market screen {market:.2f} s")
    verdict("first frame against a bare Textual app", market / bare, "x", at_most=2.5)


async def streaming() -> None:
    """Measure key delay and CPU use while six seats stream text, and CPU use while paused."""
    with Terminal(*STREAMING_MARKET) as terminal:
        terminal.wait_for("thinking")
        terminal.watch(5)  # let start-up finish and the panes fill
        streaming_share = terminal.watch(CPU_SAMPLE_SECONDS)
        delays = _key_delays(terminal)
    with Terminal(*PAUSED_MARKET) as terminal:
        terminal.wait_for("paused")
        terminal.watch(2)  # let start-up finish
        paused_share = terminal.watch(CPU_SAMPLE_SECONDS)

    percentile_95 = statistics.quantiles(delays, n=20)[-1]
    print(f"  keys while six panes stream, median {statistics.median(delays) * 1000:.0f} ms")
    verdict("keys while six panes stream, 95th percentile", percentile_95 * 1000, " ms", at_most=50)
    verdict("share of a core while six panes stream", streaming_share * 100, "%", at_most=25)
    verdict("share of a core while paused", paused_share * 100, "%", at_most=3)


async def attached() -> None:
    """Time a run of a local model in the console against the same run without a screen."""
    headless_times = []
    console_times = []
    for _ in range(LOCAL_RUN_TRIES):
        headless_times.append(measure(*LOCAL_RUN).seconds)
        console_times.append(_seconds_until("What happened", *LOCAL_RUN))
    headless = statistics.median(headless_times)
    in_console = statistics.median(console_times)
    print(f"  headless {headless:.1f} s, in the console {in_console:.1f} s")
    verdict("a local run in the console against headless", in_console / headless, "x", at_most=1.1)


def _seconds_until(text: str, *command: object) -> float:
    """Start a command in a terminal, and return how long it takes to draw `text`."""
    with Terminal(*command) as terminal:
        return terminal.wait_for(text)


def _key_delays(terminal: Terminal) -> list[float]:
    """Switch to the log scale and back many times. Return how long each switch to it took."""
    delays = []
    pauses = random.Random(1)
    for _ in range(KEY_PRESSES):
        terminal.press(LOG_SCALE_KEY)
        delays.append(terminal.wait_for("log scale"))
        terminal.watch(0.13)
        terminal.press(LOG_SCALE_KEY)
        # The pause is random, so that keys fall anywhere between two frames.
        terminal.watch(pauses.uniform(0.1, 0.2))
    return delays
