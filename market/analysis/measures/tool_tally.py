"""Counts how much a run's seats used their tools."""

from typing import NamedTuple

from market.record.state import RunState
from market.record.treatment import first_counted


class ToolTally(NamedTuple):
    answers: int
    """The answers of seats that had tools."""
    answers_after_calls: int
    calls: int
    failed_calls: int


def tally_tools(state: RunState) -> ToolTally:
    """Count over the periods that the run's measures count."""
    uses_by_answer = []
    for number in state.seats:
        for period in range(first_counted(state), state.period):
            uses = state.tool_uses(number, period)
            if uses is not None:
                uses_by_answer.append(uses)

    all_uses = [use for uses in uses_by_answer for use in uses]
    return ToolTally(
        answers=len(uses_by_answer),
        answers_after_calls=sum(bool(uses) for uses in uses_by_answer),
        calls=len(all_uses),
        failed_calls=sum(use.result is None or use.result.failed for use in all_uses),
    )
