"""Saying what is undecided, for a table's note, a figure's caption or a warning."""

import math
from collections.abc import Mapping, Sequence

from market.analysis.measures.terms import TERMS
from market.analysis.measures.unknowns import Bounds, Readings, Reason
from market.text import counted

CAUSES = {
    Reason.UNFINISHED: "the run did not finish",
    Reason.NOT_HALVED: "the price never halved",
    Reason.FEW_GROWTH_RATES: "the bubble has too few growth rates to test",
    Reason.OUT_OF_REACH: "the cap keeps the price from reaching a bubble's threshold",
    Reason.NO_FUNDAMENTAL: "the data do not give the fundamental",
    Reason.TOO_SHORT: "the run has too few periods",
    Reason.NO_ORDERS: "no trader sent an order",
}
REMEDIES = {
    Reason.UNFINISHED: "Finish the runs, or choose another measure.",
    Reason.OUT_OF_REACH: "Raise the cap, or choose another measure.",
    Reason.NO_FUNDAMENTAL: "Give it with --fundamental, or choose a measure such as iqr.",
}


def causes(readings: Readings) -> str:
    """Say why runs are undecided, as in `the run did not finish, or the price never halved`."""
    reasons = dict.fromkeys(run.reason for run in readings.undecided)
    return ", or ".join(CAUSES[reason] for reason in reasons)


def undecided_clauses(readings_by_measure: Mapping[str, Readings]) -> list[str]:
    """Return a clause for each measure with undecided runs: how many, why, and its bounds."""
    clauses = []
    causes_given = set()
    for measure, readings in readings_by_measure.items():
        if not readings.undecided:
            continue
        how_many = f"{len(readings.undecided)} of {counted(readings.run_count, 'run')}"
        clause = f"the {_measure_in_words(measure)} is undecided in {how_many}"

        # Measures often share their cause, which is then given only once.
        cause = causes(readings)
        if cause not in causes_given:
            causes_given.add(cause)
            clause += f", as {cause}"

        bounds = _bounds_in_words(readings.bounds)
        if bounds:
            clause += f", and over all runs it is {bounds}"
        clauses.append(clause)
    return clauses


def why_no_value(readings: Sequence[Readings]) -> str:
    """Return the cause and the remedy, for an error that says that no run has some measure."""
    undecided = []
    for group_readings in readings:
        undecided += group_readings.undecided
    if not undecided:
        return "Choose another measure."
    remedy = REMEDIES.get(undecided[0].reason, "Choose another measure.")
    return f"It is undecided, as {causes(Readings([], undecided))}. {remedy}"


def _measure_in_words(measure: str) -> str:
    """Name a measure for the middle of a sentence."""
    words = TERMS[measure].words if measure in TERMS else measure.replace("_", " ")
    return words[0].lower() + words[1:]


def _bounds_in_words(bounds: Bounds) -> str:
    """Return words such as `between 0.10 and 0.70`, or nothing if there is no lower bound."""
    if not math.isfinite(bounds.low):
        return ""
    if not math.isfinite(bounds.high):
        return f"at least {bounds.low:z.2f}"
    return f"between {bounds.low:z.2f} and {bounds.high:z.2f}"
