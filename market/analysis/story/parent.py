"""How a fork differs from its parent, over the periods that both have."""

from statistics import fmean

from market.analysis.story.facts import bubbles_in, is_bubble_ruled_out
from market.record.state import RunState
from market.text import counted


def shared_periods(state: RunState, cleared: int | None = None) -> int:
    """0 until the fork has played a period that its parent has too."""
    parent = state.header.parent
    both = min(len(state.prices[:cleared]), len(parent.prices)) if parent else 0
    return both if parent and both >= parent.period else 0


def difference(state: RunState, cleared: int | None = None) -> str:
    parent = state.header.parent
    if not parent or not (periods := shared_periods(state, cleared)):
        return ""
    own = state.prices[:periods]
    theirs = list(parent.prices[:periods])
    if own == theirs:
        return f"Up to period {periods}, the fork's prices are its parent's."
    # The parent's own events give its fundamental. A fork of version 0.1 does not record them.
    as_it_was = parent.stages[0].settings if parent.stages else state.settings_in(parent.period - 1)
    as_it_was = as_it_was.model_copy(update={"periods": len(parent.prices)})
    ours = len(bubbles_in(own, state.settings))
    parents = len(bubbles_in(theirs, as_it_was))
    since = slice(parent.period - 1, None)
    if not as_it_was.base_economy.can_bubble:
        means = f"{fmean(own[since]):.2f}, and its parent's {fmean(theirs[since]):.2f}"
        return f"From the fork to period {periods}, its mean price is {means}."
    peaks = f"Peak since the fork {max(own[since]):.2f}, parent's {max(theirs[since]):.2f}."
    if is_bubble_ruled_out(state):
        return f"The cap keeps a bubble out of the fork's reach. {peaks}"
    if ours == parents:
        bubbles = f"Both have {counted(ours, 'bubble')}" if ours else "Neither has a bubble"
    elif ours < parents:
        removed = counted(parents - ours, "bubble")
        bubbles = f"The fork removed {removed}" + (f" of {parents}" if ours else "")
    else:
        bubbles = f"The fork added {counted(ours - parents, 'bubble')}"
    if len(state.prices[:cleared]) > periods:
        return f"{bubbles} by period {periods}, where its parent ends. {peaks}"
    return f"{bubbles} by period {periods}. {peaks}"


def earnings_beside_parents(state: RunState) -> dict[int, tuple[float, float]]:
    """Each seat's points here and in the parent. Empty for a fork of the first release."""
    parent = state.header.parent
    if not parent or not parent.earnings or not (periods := shared_periods(state)):
        return {}
    return {
        number: (seat.total(periods), sum(theirs[:periods]))
        for (number, seat), theirs in zip(state.seats.items(), parent.earnings, strict=True)
    }
