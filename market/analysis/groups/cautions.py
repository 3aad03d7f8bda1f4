"""The warnings that a reader needs before taking a group's means at face value."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from market.analysis.groups.fill_ins import fill_ins_in_words
from market.analysis.groups.trading_cautions import quote_caution
from market.analysis.measures.rows import MARKS, Row
from market.analysis.measures.series import Series
from market.record.spans import Occupant
from market.settings.differences import SEAT_TREATMENTS
from market.text import comparable, counted, seats_in_words, some_of

# Columns of outside data that name a run or report its result. They differ between runs without
# being treatments.
IDENTIFIER_COLUMN = re.compile(
    r"(^|[\W_])(id|code|label|seed|draws|date|time|timestamp|file|filename|repeat|run|session"
    r"|market|experiment|comments?|notes?|participant|subject)\d*$"
    r"|^participant\."
    r"|id_in_"
    r"|^(model_)?group$"
    r"|^(run|session|market)id$"
)
OUTCOME_COLUMN = re.compile(
    r"(peak|min|max|mean|final|last)_?price|(^|[\W_])(iqr|std|earnings|payoff)$|profit$"
)
# A column with up to this many values may be a treatment, however few runs there are.
FEW_DISTINCT_VALUES = 5
# Stand-ins get a warning once this share of their answers is far from all that they have seen.
FAR_SHARE_WARNING = 0.1


def cautions(
    name: str, runs: Sequence[Series], left_out: Sequence[Series], summary: Row
) -> list[str]:
    """Return the warnings about the group called `name`, each of which begins with that name.

    `runs`, `left_out` and `summary` are the group's attributes of those names.
    """
    warnings = []
    if summary["unfinished"]:
        unfinished = counted(summary["unfinished"], "unfinished run")
        if left_out:
            treated = "counted only where the outcome is already decided"
        else:
            treated = "averaged over the periods played so far"
        warnings.append(f"{name}: {unfinished}, {treated}.")
    warnings += _about_forecasts(name, runs, left_out, summary)
    quotes = quote_caution(runs)
    if quotes:
        warnings.append(f"{name}: {quotes}")
    warnings += _about_pooling(name, runs, summary)
    warnings += [f"{name}: {sentence}" for sentence in unhonoured_settings(runs)]
    return warnings


def _about_forecasts(
    name: str, runs: Sequence[Series], left_out: Sequence[Series], summary: Row
) -> list[str]:
    """Warn of forecasts that were substituted, far-fetched, missed or of a doubtful period."""
    warnings = []
    marks: Counter[str] = Counter()
    for series in (*runs, *left_out):
        marks.update(series.marks)
    del marks["filled"]  # these get a sentence of their own, since no measure counts them
    mark_counts = [f"{marks[mark]:,} {mark}" for mark in MARKS if marks[mark]]
    if mark_counts:
        warnings.append(
            f"{name}: some forecasts are not the seats' own ({', '.join(mark_counts)})."
        )
    fill_ins = fill_ins_in_words((*runs, *left_out))
    if fill_ins:
        warnings.append(f"{name}: some people did not answer in time. {fill_ins}")
    if summary.get("far", 0) >= FAR_SHARE_WARNING:
        warnings.append(
            f"{name}: its stand-ins made {summary['far']:.0%} of their forecasts far from anything "
            "that they had seen, so real seats may well do otherwise."
        )
    if summary["missed"]:
        warnings.append(
            f"{name}: {counted(summary['missed'], 'forecast')} missed. Measures of forecasts use "
            "the others."
        )
    if any(series.horizon_in_doubt for series in runs):
        warnings.append(
            f"{name}: its prices follow the forecasts of their own period, so no rules are fitted. "
            "If the seats forecast one period ahead, give --economy or --horizon 1. If a row holds "
            "the forecast of the next period, give --forecasts-for next."
        )
    return warnings


def _about_pooling(name: str, runs: Sequence[Series], summary: Row) -> list[str]:
    """Warn of runs that are not independent observations of one treatment."""
    warnings = []
    differing = differing_settings(runs)
    if differing:
        warnings.append(
            f"{name} pools runs that differ in {', '.join(differing)}. "
            f"Try --by group,{differing[0]}."
        )
    if summary["copies"]:
        warnings.append(
            f"{name}: left out {counted(summary['copies'], 'run')} with the same random draws, "
            "forecasts and prices as another. A copy is not a new observation. To get more runs, "
            "use other seeds, or give the rules some noise."
        )
    identical = _identical_outside_runs(runs)
    if identical:
        warnings.append(
            f"{name}: runs {some_of(identical)} are identical to others. All count; if they are "
            "copies, remove them."
        )
    forks = sum(series.measures_inherited_periods for series in runs)
    if forks:
        warnings.append(
            f"{name} holds {counted(forks, 'fork')}, whose early periods repeat another run's."
        )
    return warnings


def unhonoured_settings(runs: Sequence[Series]) -> list[str]:
    """Return a sentence for each way in which a model was not run as its settings asked."""
    occupants: list[Occupant] = []
    for series in runs:
        occupants += [span.occupant for span in series.spans]

    sentences = []
    for occupant in dict.fromkeys(occupants):
        for key, substitute in occupant.unsent:
            sentences.append(_unsent_setting_in_words(occupant, key, substitute))

    runs_with_thinking = [series for series in runs if series.thought_with_reasoning_off]
    if runs_with_thinking:
        seats: set[int] = set()
        for series in runs_with_thinking:
            seats.update(series.thought_with_reasoning_off)
        sentences.append(
            f"With reasoning off, {seats_in_words(sorted(seats))} still thought, in "
            f"{counted(len(runs_with_thinking), 'run')}."
        )
    return list(dict.fromkeys(sentences))


def _unsent_setting_in_words(occupant: Occupant, key: str, substitute: str) -> str:
    """Say what became of a setting that took no effect. `substitute` is empty if none was sent."""
    settings = dict(occupant.settings)
    asked = f"{key}={settings[key]}" if key in settings else key
    if key in occupant.ignored:
        return f"{occupant.short_name} was sent {asked}, which was {occupant.fate(key)}."
    if substitute:
        return f"{occupant.short_name} was sent {key}={substitute}, not {asked}."
    return f"{occupant.short_name} was not sent {asked}."


def differing_first_periods(runs: Iterable[Series]) -> list[str]:
    """Return a sentence if some runs are measured from later than others, as forks can be."""
    first_periods = sorted({series.since for series in runs})
    if len(first_periods) < 2:
        return []
    listed = ", ".join(map(str, first_periods))
    return [f"The runs are measured from different periods ({listed}), so not like for like."]


def differing_settings(runs: Sequence[Series]) -> list[str]:
    """Return the settings, and the columns of outside data, that are not the same in all runs."""
    # Dictionaries serve here as sets that keep their order.
    settings: dict[str, None] = {}
    columns: dict[str, None] = {}
    for series in runs:
        settings |= dict.fromkeys(series.treatment)
        columns |= dict.fromkeys(series.data_columns)

    differing = []
    for key in settings:
        values = {series.treatment.get(key) for series in runs}
        if len(values) > 1:
            differing.append(key)
    for key in columns:
        if key not in differing and _is_a_treatment_that_differs(key, runs):
            differing.append(key)
    return differing


def _is_a_treatment_that_differs(column: str, runs: Sequence[Series]) -> bool:
    """Guess whether a column of outside data is a treatment with more than one value."""
    values = [comparable(series.labels[column]) for series in runs if column in series.labels]
    distinct = len(set(values))
    if distinct < 2 or IDENTIFIER_COLUMN.search(column) or OUTCOME_COLUMN.search(column):
        return False
    if column in SEAT_TREATMENTS:
        return True
    # A column with a new value in most of many runs is more likely a name or a result.
    return distinct <= max(FEW_DISTINCT_VALUES, len(values) // 2)


def _identical_outside_runs(runs: Sequence[Series]) -> list[str]:
    """Return the ids of the runs without known seeds that repeat an earlier run exactly.

    Without their seeds they cannot be shown to be copies, so they are only warned of.
    """
    outcomes_seen = set()
    repeats = []
    for series in runs:
        if series.draws or not series.prices.size:
            continue
        # Runs with flat prices are alike without being copies.
        if np.ptp(series.prices) > 0:
            if series.outcome in outcomes_seen:
                repeats.append(series.run)
            outcomes_seen.add(series.outcome)
    return repeats
