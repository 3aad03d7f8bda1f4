"""The moments that traders bring about: the widest gap above the fundamental, and its closing."""

from market.analysis.story.trading.facts import fall_after, widest_gap
from market.analysis.story.words import Moment
from market.record.state import RunState


def moments(state: RunState, cleared: int) -> list[Moment]:
    """A peak is known once another period has followed it."""
    peak = widest_gap(state, cleared, above=True)
    if not peak or peak.period >= cleared:
        return []
    words = f"furthest above value: {peak.price:.2f} for a share worth {peak.fundamental:.2f}."
    known = [Moment(peak.period, "peak", words)]
    fall = fall_after(state, cleared, peak)
    if fall:
        words = f"back down to {fall.price:.2f} for a share worth {fall.fundamental:.2f}."
        known.append(Moment(fall.period, "fall", words))
    return known
