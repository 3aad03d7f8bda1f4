"""How a fork differs from its parent, over the periods that both have played."""

from market.analysis.story.narrator import narrator_of
from market.record.state import RunState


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
    if state.prices[:periods] == list(parent.prices[:periods]):
        return f"Up to period {periods}, the fork's prices are its parent's."
    return narrator_of(state).against_parent(state, parent, periods, len(state.prices[:cleared]))


def fork_and_parent_earnings(state: RunState) -> dict[int, tuple[float, float]]:
    """Return each seat's score in the fork and in its parent, over the periods that both have.

    The result is empty if there are none, or if the run file lacks the parent's earnings.
    """
    parent = state.header.parent
    periods = shared_periods(state)
    if not parent or not parent.earnings or not periods:
        return {}
    narrator = narrator_of(state)
    scores = {}
    for number in state.seats:
        in_fork = narrator.score(state, number, periods)
        scores[number] = (in_fork, narrator.score_in_parent(parent, number, periods))
    return scores
