"""Reads or plays the runs whose prices the launcher's previews chart."""

from functools import cache, lru_cache
from pathlib import Path

from rich.text import Text

from market.analysis.story.headlines import quoted_periods
from market.play.what_if import plays_instantly, simulate
from market.record.recordings import recordings
from market.record.runfile import read_run
from market.record.state import RunState
from market.settings.plan import Plan
from spirits_tui.runtime.playback import replay_of
from widgets.preview import PreviewContent


@cache
def read_recording(name: str) -> RunState:
    return replay_of(recordings()[name]).state


@lru_cache(maxsize=2)
def read_run_cached(path: Path, _size: int) -> RunState:
    """Read a run file. The size is only a cache key, so that a file that grew is read again."""
    return read_run(path)


def run_preview(title: str, text: Text, state: RunState) -> PreviewContent:
    fundamentals = state.settings.fundamentals
    return PreviewContent(title, text, state.prices, fundamentals, quoted_periods(state))


def plan_preview(title: str, text: Text, plan: Plan) -> PreviewContent:
    """Return a preview with the prices that the market will have, if it plays instantly."""
    if plays_instantly(plan.settings):
        return run_preview(title, text, simulate(plan))
    return PreviewContent(title, text)
