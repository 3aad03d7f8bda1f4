"""How a fork differs from its parent, over the periods that both have played."""

from statistics import fmean

from market.analysis.story.facts import bubbles_in, is_bubble_ruled_out
from market.record.state import RunState
from market.text import counted


def shared_periods(state: RunState, cleared: int | None = None) -> int:
    """Return the number of periods that both a fork and its parent have played.

    It is 0 for a run that is no fork, and until both have played the period of the fork.
    """
    parent = state.header.parent
    if not parent:
        return 0
    periods = min(len(state.prices[:cleared]), len(parent.prices))
    return periods if periods >= parent.period else 0


def difference_from_parent(state: RunState, cleared: int | None = None) -> str:
    """Say how a fork's prices differ from its parent's, or nothing if they cannot be compared."""
    parent = state.header.parent
    periods = shared_periods(state, cleared)
    if not parent or not periods:
        return ""
    fork_prices = state.prices[:periods]
    parent_prices = list(parent.prices[:periods])
    if fork_prices == parent_prices:
        return f"Up to period {periods}, the fork's prices are its parent's."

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
    if len(state.prices[:cleared]) > periods:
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


def fork_and_parent_earnings(state: RunState) -> dict[int, tuple[float, float]]:
    """Return each seat's points in the fork and in its parent, over the periods that both have.

    The result is empty if there are none, or if the run file lacks the parent's earnings.
    """
    parent = state.header.parent
    periods = shared_periods(state)
    if not parent or not parent.earnings or not periods:
        return {}
    points = {}
    for (number, seat), parent_earnings in zip(state.seats.items(), parent.earnings, strict=True):
        points[number] = (seat.total(periods), sum(parent_earnings[:periods]))
    return points
