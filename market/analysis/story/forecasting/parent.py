"""How a fork of a forecasting run differs from its parent."""

from statistics import fmean

from market.analysis.story.facts import bubbles_in, is_bubble_ruled_out
from market.record.entries import Parent
from market.record.state import RunState
from market.text import counted


def against_parent(state: RunState, parent: Parent, periods: int, cleared: int) -> str:
    fork_prices = state.prices[:periods]
    parent_prices = list(parent.prices[:periods])

    # The parent's own events give its fundamental. Older run files do not record its settings.
    if parent.stages:
        parent_settings = parent.stages[0].settings
    else:
        parent_settings = state.settings_in(parent.period - 1)
    parent_settings = parent_settings.model_copy(update={"periods": len(parent.prices)})

    fork_since = fork_prices[parent.period - 1 :]
    parent_since = parent_prices[parent.period - 1 :]
    if not parent_settings.base_economy.can_bubble:
        means = f"{fmean(fork_since):.2f}, and its parent's {fmean(parent_since):.2f}"
        return f"From the fork to period {periods}, its mean price is {means}."

    peaks = f"Peak since the fork {max(fork_since):.2f}, parent's {max(parent_since):.2f}."
    if is_bubble_ruled_out(state):
        return f"The cap keeps a bubble out of the fork's reach. {peaks}"
    bubbles = _bubble_counts_in_words(
        in_fork=len(bubbles_in(fork_prices, state.settings)),
        in_parent=len(bubbles_in(parent_prices, parent_settings)),
    )
    if cleared > periods:
        return f"{bubbles} by period {periods}, where its parent ends. {peaks}"
    return f"{bubbles} by period {periods}. {peaks}"


def _bubble_counts_in_words(in_fork: int, in_parent: int) -> str:
    if in_fork == in_parent == 0:
        return "Neither has a bubble"
    if in_fork == in_parent:
        return f"Both have {counted(in_fork, 'bubble')}"
    if in_fork > in_parent:
        return f"The fork added {counted(in_fork - in_parent, 'bubble')}"
    removed = f"The fork removed {counted(in_parent - in_fork, 'bubble')}"
    return f"{removed} of {in_parent}" if in_fork else removed


def points_in_parent(parent: Parent, number: int, periods: int) -> float:
    return sum(parent.earnings[number - 1][:periods])
