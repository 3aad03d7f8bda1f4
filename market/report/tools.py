"""The sentences of the methods section about tools."""

from collections.abc import Sequence

from market.analysis.measures.series import Series
from market.prompts.tool_turns import MAX_CALLS
from market.text import counted


def tool_sentences(runs: Sequence[Series]) -> list[str]:
    """Say how tools were offered and how much they were used, if any seat had some."""
    tallies = [series.tool_tally for series in runs]
    answers = sum(tally.answers for tally in tallies)
    if not answers:
        return []
    calls = sum(tally.calls for tally in tallies)
    failed_calls = sum(tally.failed_calls for tally in tallies)
    answers_after_calls = sum(tally.answers_after_calls for tally in tallies)
    return [
        f"A seat with tools could reply with a call, up to {MAX_CALLS} times a period, and was "
        "shown each result before it answered. Calls used up no attempts, and were not shown in "
        "later periods.",
        f"Such seats called a tool before {answers_after_calls:,} of their "
        f"{counted(answers, 'answer')}, with {counted(calls, 'call')} in all, of which "
        f"{failed_calls:,} failed.",
    ]
