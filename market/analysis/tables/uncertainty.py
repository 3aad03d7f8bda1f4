"""The tables that say how far to trust the means."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from market.analysis.formats.table import Table
from market.analysis.groups.grouping import Group, undecided_note
from market.analysis.groups.statistics import known, mean
from market.analysis.inference.intervals import humps_of, mean_interval
from market.analysis.measures import learning
from market.analysis.measures.bias import Errors
from market.analysis.measures.bubbles import FEW_GROWTH_RATES
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import TABLE_2, Row, share_biased
from market.analysis.measures.unknowns import UNBOUNDED, Reason
from market.text import some_of

BIAS_ERRORS_COMPARED: tuple[Errors, ...] = ("robust", "classic", "hac")
EVIDENCE = (
    *("group", "bubbles", "never_halved", "half_life", "half_life_censored"),
    *("speculative", "speculative_undecided", "few_growth_rates"),
)


def intervals(groups: Sequence[Group]) -> Table:
    rows = []
    procedures = []
    for group in groups:
        for measure in TABLE_2 + (() if group.is_papers_kind else learning.MEASURES):
            readings = group.readings(measure)
            if not readings.is_measurable:
                continue
            bounds, procedure = mean_interval(readings, measure, humps_of(measure, group.every_run))
            plain = mean_interval(readings, measure)
            students = plain.bounds if plain.procedure is Procedure.STUDENT else UNBOUNDED
            procedures += [procedure, plain.procedure]
            row = {
                "group": group.name,
                "measure": measure,
                "runs": len(readings.values),
                "undecided": len(readings.undecided),
                "mean": readings.mean,
                "method": procedure.label if procedure else "none",
            }
            rows.append(row | bounds.as_columns() | students.as_columns("t_"))
    counts = ("runs", "undecided") if any(row["undecided"] for row in rows) else ("runs",)
    legend = (
        "Low and high hold however any undecided runs turn out. T_low and t_high are Student's "
        "plain interval. A dash is an end that the runs do not give."
    )
    return Table(
        "Intervals on the means",
        ("group", "measure", *counts, "mean", "low", "high", "method", "t_low", "t_high"),
        rows,
        undecided_note(groups),
        ("undecided",),
        legend,
        tuple(filter(None, procedures)),
    )


def evidence(groups: Sequence[Group]) -> Table:
    rows = [
        {key: group.summary[key] for key in EVIDENCE} | _growth_rates(group) | _bias_by_test(group)
        for group in groups
    ]
    legend = (
        "HALF leaves out the bubbles that never halved. Half_life_censored is Kaplan and Meier's "
        "mean, which counts them for as long as they were watched, and so errs low. SPEC is the "
        "share of bubbles shown to be speculative. It is undecided for one that may have grown "
        f"too fast but has {FEW_GROWTH_RATES} growth rates or fewer, as when a rise slows early. "
        "Untested are those with under 2, and growth_rates is the median number. The last columns "
        "are BIAS under three tests."
    )
    columns = tuple(rows[0]) if rows else ()
    procedures = (Procedure.BIAS_ROBUST, Procedure.BIAS_CLASSIC, Procedure.BIAS_HAC)
    note = undecided_note(groups, ["bubble"])
    return Table("What HALF, SPEC and BIAS rest on", columns, rows, note, (), legend, procedures)


def _growth_rates(group: Group) -> Row:
    counts = known(group.measures_of(series)["growth_rates"] for series in group.every_run)
    untested = len([count for count in counts if count < 2])
    return {
        "untested": None if group.summary["bubbles"] is None else untested,
        "growth_rates": median(counts) if counts else None,
    }


def _bias_by_test(group: Group) -> Row:
    row = {}
    for errors in BIAS_ERRORS_COMPARED:
        test = replace(group.bias, errors=errors)
        row[f"bias_{errors}"] = mean(
            share_biased(*series.counted[:2], series.settings.base_economy.horizon, test)
            for series in group.runs
        )
    return row


def shape_note(groups: Sequence[Group]) -> str:
    """For the foot of Table 2: the bubbles that leave HALF or SPEC undecided."""
    unhalved = []
    untold = []
    for group in groups:
        summary = group.summary
        if summary["never_halved"]:
            unhalved.append(
                f"{group.name} ({summary['never_halved']} of {summary['bubbles']}; with them, at "
                f"least {summary['half_life_censored']:.2f} by Kaplan and Meier)"
            )
        speculative = group.readings("speculative")
        if count := speculative.count(Reason.FEW_GROWTH_RATES):
            untold.append(
                f"{group.name} ({count} of {summary['bubbles']}; up to "
                f"{speculative.bounds.high:.2f})"
            )
    sentences = ["Bubble shape and SPEC are means over bubble runs only."]
    if unhalved:
        sentences.append(f"HALF leaves out the bubbles that never halved: {some_of(unhalved)}.")
    if untold:
        sentences.append(
            "SPEC is the share shown to be speculative, and some bubbles are undecided, with "
            f"{FEW_GROWTH_RATES} growth rates or fewer: {some_of(untold)}."
        )
    if unhalved or untold:
        sentences.append("`spirits analyse --table evidence` has every group's counts.")
    return " ".join(sentences)
