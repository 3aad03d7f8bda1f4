"""Explaining how one period's price came about."""

from market.analysis.story.narrator import narrator_of
from market.record.state import RunState


def explain(state: RunState, period: int) -> list[str]:
    """Explain a period's price in several ways, from the longest to the shortest.

    The caller shows the first that fits.
    """
    return narrator_of(state).explain(state, period)
