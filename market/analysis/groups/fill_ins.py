"""Says how many of the people's answers were fill-ins, for a note, a caption or the methods."""

from collections.abc import Iterable

from market.analysis.measures.series import Series

FILL_IN_LEGEND = (
    "A fill-in takes the place of a person who did not answer in time. It moves the price, earns "
    "nothing, and is in no measure of forecasts."
)


def fill_ins_in_words(runs: Iterable[Series]) -> str:
    """Return a sentence such as "Fill-ins were 3 of the people's 200 answers.", or "" for none."""
    fill_ins = 0
    answers = 0
    for series in runs:
        for span in series.spans:
            fill_ins += series.fill_ins(span)
            if span.occupant.is_person or series.fill_ins(span):
                answers += sum(period >= series.since for period in span.periods)
    if not fill_ins:
        return ""
    return f"Fill-ins were {fill_ins:,} of the people's {answers:,} answers."


def fill_in_note(runs: Iterable[Series]) -> str:
    """Count the fill-ins and say what they are. The result is empty if there were none."""
    count = fill_ins_in_words(runs)
    return f"{count} {FILL_IN_LEGEND}" if count else ""
