"""The periods whose justifications are labelled: the paper's, or those that a user names."""

import sys

from market.bubble import first_bubble
from market.data.importing.options import PERIOD_RANGE
from market.errors import InputError
from market.record.state import RunState
from market.text import abridged

CUTOFF_PERIOD = 12
"""The paper labels no justification from this period on."""
EVERY_PERIOD = range(1, sys.maxsize)


def parse_periods(text: str) -> range | None:
    """Return the periods that a user names, or `None` for those that the paper labels."""
    word = text.strip().lower()
    if word == "paper":
        return None
    if word == "all":
        return EVERY_PERIOD
    match = PERIOD_RANGE.fullmatch(word) or PERIOD_RANGE.fullmatch(f"{word}-{word}")
    if match:
        stop = int(match["last"]) + 1 if match["last"] else EVERY_PERIOD.stop
        periods = range(max(int(match["first"]), 1), stop)
        if periods:
            return periods
    raise InputError(
        f"'{abridged(text)}' names no periods. Write all, paper, one period, or the first and the "
        "last, as in 10-20 or 10-."
    )


def periods_in_words(periods: range | None) -> str:
    """Return a sentence on which periods were labelled."""
    if periods is None:
        return f"Labels stop before the first bubble's peak or period {CUTOFF_PERIOD}."
    if periods == EVERY_PERIOD:
        return "Labels cover all periods."
    last = "the last" if periods.stop == EVERY_PERIOD.stop else periods[-1]
    return f"Labels cover the periods from {periods.start} to {last}."


def papers_periods(state: RunState) -> range:
    """Return the periods before the first bubble's peak or period 12, as in the paper's B.4.1."""
    bubble = first_bubble(state.prices, state.settings.fundamentals)
    return range(1, min(bubble.peak, CUTOFF_PERIOD) if bubble else CUTOFF_PERIOD)
