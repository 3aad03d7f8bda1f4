"""What a reader must know before taking a group's means at face value."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from market.analysis.measures.rows import MARKS, Row
from market.analysis.measures.series import Series
from market.settings.differences import SEAT_TREATMENTS
from market.text import comparable, counted, seats_in_words, some_of

IDENTIFIER = re.compile(
    r"(^|[\W_])(id|code|label|seed|draws|date|time|timestamp|file|filename|repeat|run|session|market|experiment|"
    r"comments?|notes?|participant|subject)\d*$|^participant\.|id_in_|^(model_)?group$|^(run|session|market)id$"
)
OUTCOME = re.compile(
    r"(peak|min|max|mean|final|last)_?price|(^|[\W_])(iqr|std|earnings|payoff)$|profit$"
)
FEW_RUNS = 5
OFTEN_FAR = 0.1


def cautions(runs: Sequence[Series], left_out: Sequence[Series], summary: Row) -> list[str]:
    """Each goes on from the group's name."""
    found = []
    if summary["unfinished"]:
        treated = "counted only where the outcome is already decided"
        if not left_out:
            treated = "in the averages as far as played"
        found.append(f": {counted(summary['unfinished'], 'unfinished run')}, {treated}.")
    marks = sum((series.marks for series in (*runs, *left_out) if series.marks), Counter[str]())
    if marked := [f"{marks[mark]:,} {mark}" for mark in MARKS if marks[mark]]:
        found.append(f": some forecasts are not the seats' own ({', '.join(marked)}).")
    if summary.get("far", 0) >= OFTEN_FAR:
        found.append(
            f": its stand-ins made {summary['far']:.0%} of their forecasts far from anything that "
            "they had seen, so real seats may well do otherwise."
        )
    if summary["missed"]:
        found.append(
            f": {counted(summary['missed'], 'forecast')} missed. Measures of forecasts use the "
            "others."
        )
    if any(series.horizon_in_doubt for series in runs):
        found.append(
            ": its prices follow the forecasts of their own period, so no rules are fitted. If the "
            "seats forecast one period ahead, give --economy or --horizon 1. If a row holds the "
            "forecast of the next period, give --forecasts-for next."
        )
    if mixed := differing_settings(runs):
        found.append(f" pools runs that differ in {', '.join(mixed)}. Try --by group,{mixed[0]}.")
    if summary["copies"]:
        found.append(
            f": left out {counted(summary['copies'], 'run')} with the same random draws, "
            "forecasts and prices as another. A copy is no new observation. For more, use other "
            "seeds, or give rules some noise."
        )
    if twins := _identical_outside_runs(runs):
        found.append(
            f": runs {some_of(twins)} are identical to others. All count; if they are copies, "
            "remove them."
        )
    if forks := [series for series in runs if "parent" in series.labels and series.since == 1]:
        found.append(
            f" holds {counted(len(forks), 'fork')}, whose early periods repeat another run's."
        )
    return found + [f": {sentence}" for sentence in departures(runs)]


def departures(runs: Sequence[Series]) -> list[str]:
    """Where what a model got or did is not what was set."""
    found = []
    for occupant in dict.fromkeys(span.occupant for series in runs for span in series.spans):
        settings = dict(occupant.settings)
        for key, sent in occupant.unsent:
            asked = f"{key}={settings[key]}" if key in settings else key
            done = f"sent {key}={sent}, not {asked}" if sent else f"not sent {asked}"
            if key in occupant.ignored:
                done = f"sent {asked}, which was {occupant.fate(key)}"
            found.append(f"{occupant.short_name} was {done}.")
    if thinking := [series for series in runs if series.thought_with_reasoning_off]:
        seats = sorted({seat for series in thinking for seat in series.thought_with_reasoning_off})
        found.append(
            f"With reasoning off, {seats_in_words(seats)} still thought, in "
            f"{counted(len(thinking), 'run')}."
        )
    return list(dict.fromkeys(found))


def differing_settings(runs: Sequence[Series]) -> list[str]:
    """The settings, and the columns of outside data, that are not the same in all runs."""
    keys = dict.fromkeys(key for series in runs for key in series.treatment)
    found = [key for key in keys if len({series.treatment.get(key) for series in runs}) > 1]
    stated = dict.fromkeys(key for series in runs for key in series.stated)
    return found + [
        key for key in stated if key not in found and _is_a_treatment_that_differs(key, runs)
    ]


def _is_a_treatment_that_differs(key: str, runs: Sequence[Series]) -> bool:
    """A name, a date or an outcome is no treatment.

    Nor is a column with a new value in most of many runs.
    """
    values = [comparable(series.labels[key]) for series in runs if key in series.labels]
    distinct = len(set(values))
    if distinct < 2 or IDENTIFIER.search(key) or OUTCOME.search(key):
        return False
    return key in SEAT_TREATMENTS or distinct <= max(FEW_RUNS, len(values) // 2)


def _identical_outside_runs(runs: Sequence[Series]) -> list[str]:
    """Outside data do not say where their randomness came from.

    Flat prices are alike without being copies.
    """
    seen = set()
    found = []
    for series in runs:
        if not series.draws and series.prices.size and np.ptp(series.prices) > 0:
            if series.outcome in seen:
                found.append(series.run)
            seen.add(series.outcome)
    return found
