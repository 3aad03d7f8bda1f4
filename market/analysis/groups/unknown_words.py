"""What is undecided, in words, for a table's note, a figure's caption and a warning."""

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
}
REMEDIES = {
    Reason.UNFINISHED: "Finish the runs, or choose another measure.",
    Reason.OUT_OF_REACH: "Raise the cap, or choose another measure.",
    Reason.NO_FUNDAMENTAL: "Give it with --fundamental, or choose a measure such as iqr.",
}


def measure_in_words(measure: str) -> str:
    words = TERMS[measure].words if measure in TERMS else measure.replace("_", " ")
    return words[0].lower() + words[1:]


def causes(readings: Readings) -> str:
    reasons = dict.fromkeys(run.reason for run in readings.undecided)
    return ", or ".join(CAUSES[reason] for reason in reasons)


def bounds_in_words(bounds: Bounds) -> str:
    """Such as `between 0.10 and 0.70`. Empty if there is no bound."""
    if not math.isfinite(bounds.low):
        return ""
    if not math.isfinite(bounds.high):
        return f"at least {bounds.low:z.2f}"
    return f"between {bounds.low:z.2f} and {bounds.high:z.2f}"


def undecided_in_words(readings_by_measure: Mapping[str, Readings]) -> list[str]:
    """A clause for each measure that some runs leave undecided: how many, why, and its bounds."""
    clauses = []
    said_causes = set()
    for measure, readings in readings_by_measure.items():
        if not readings.undecided:
            continue
        runs = counted(len(readings.lowest), "run")
        clause = (
            f"the {measure_in_words(measure)} is undecided in {len(readings.undecided)} of {runs}"
        )
        if causes(readings) not in said_causes:
            said_causes.add(causes(readings))
            clause += f", as {causes(readings)}"
        if bounds := bounds_in_words(readings.bounds):
            clause += f", and over all of them is {bounds}"
        clauses.append(clause)
    return clauses


def why_no_value(readings: Sequence[Readings]) -> str:
    """What follows an error's first sentence, where no run has a value of a measure."""
    pooled = Readings.of(run for part in readings for run in part.undecided)
    if not pooled.undecided:
        return "Choose another measure."
    remedy = REMEDIES.get(pooled.undecided[0].reason, "Choose another measure.")
    return f"It is undecided, as {causes(pooled)}. {remedy}"
