"""The tables that say how far to trust the means."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from market.analysis.formats.table import Table
from market.analysis.groups.group import Group, undecided_note
from market.analysis.groups.statistics import mean
from market.analysis.inference.intervals import Interval, mean_interval, modes_of
from market.analysis.measures import learning
from market.analysis.measures.bias import PROCEDURES, Errors
from market.analysis.measures.bubbles import FEW_GROWTH_RATES, MIN_GROWTH_RATES
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import TABLE_2, Row, share_biased
from market.analysis.measures.unknowns import UNBOUNDED, Reason
from market.text import some_of

BIAS_ERRORS_COMPARED: tuple[Errors, ...] = ("robust", "classic", "hac")
# The columns that the table `evidence` takes from a group's summary.
SUMMARY_EVIDENCE = (
    "group",
    "bubbles",
    "never_halved",
    "half_life",
    "half_life_censored",
    "speculative",
    "speculative_undecided",
    "few_growth_rates",
)


def intervals(groups: Sequence[Group], chosen: Sequence[str] = ()) -> Table:
    """Return a 95% interval for each group's mean of the `chosen` measures, or those of Table 2."""
    rows = []
    procedures = []
    for group in groups:
        measures = TABLE_2 if group.is_papers_kind else TABLE_2 + learning.MEASURES
        for measure in chosen or measures:
            if group.readings(measure).is_measurable:
                row, row_procedures = _interval_row(group, measure)
                rows.append(row)
                procedures += row_procedures

    columns = ["group", "measure", "runs"]
    if any(row["undecided"] for row in rows):
        columns.append("undecided")
    columns += ["mean", "low", "high", "method", "t_low", "t_high"]
    legend = (
        "Low and high hold however any undecided runs turn out. T_low and t_high are Student's "
        "plain interval. A dash means that the runs give no bound on that side."
    )
    return Table(
        "Intervals on the means",
        tuple(columns),
        rows,
        note=undecided_note(groups),
        details=("undecided",),
        legend=legend,
        procedures=tuple(procedures),
    )


def interval_of(group: Group, measure: str) -> Interval:
    """Return the 95% interval for the group's mean of a measure."""
    return mean_interval(group.readings(measure), measure, modes_of(measure, group.every_run))


def _interval_row(group: Group, measure: str) -> tuple[Row, list[Procedure]]:
    """Return the row of one measure, and the procedures behind it."""
    readings = group.readings(measure)
    interval = interval_of(group, measure)
    # Student's plain interval stands beside it, because that is the one that readers expect.
    plain = mean_interval(readings, measure)
    student_bounds = plain.bounds if plain.procedure is Procedure.STUDENT else UNBOUNDED
    row = {
        "group": group.name,
        "measure": measure,
        "runs": len(readings.values),
        "undecided": len(readings.undecided),
        "mean": readings.mean,
        "method": interval.procedure.label if interval.procedure else "none",
        **interval.bounds.as_columns(),
        **student_bounds.as_columns("t_"),
    }
    return row, [procedure for procedure in (interval.procedure, plain.procedure) if procedure]


def evidence(groups: Sequence[Group]) -> Table:
    """Return the counts behind each group's HALF and SPEC, and its BIAS under three tests."""
    rows = []
    for group in groups:
        row = {column: group.summary[column] for column in SUMMARY_EVIDENCE}
        rows.append(row | _growth_rate_columns(group) | _bias_columns(group))
    legend = (
        "HALF leaves out the bubbles that never halved. Half_life_censored is Kaplan and Meier's "
        "mean, which counts them for as long as they were watched, and so errs low. SPEC is the "
        "share of bubbles shown to be speculative. It is undecided for one that may have grown "
        f"too fast but has {FEW_GROWTH_RATES} growth rates or fewer, as when a rise slows early. "
        "Untested counts the bubbles with fewer than 2, and growth_rates is the median number. The "
        "last columns are BIAS under three tests."
    )
    return Table(
        "What HALF, SPEC and BIAS rest on",
        tuple(rows[0]) if rows else (),
        rows,
        note=undecided_note(groups, ["bubble"]),
        legend=legend,
        procedures=tuple(PROCEDURES[errors] for errors in BIAS_ERRORS_COMPARED),
    )


def _growth_rate_columns(group: Group) -> Row:
    """Return how many bubbles have too few growth rates for any test, and the median number."""
    rate_counts = group.growth_rate_counts()
    untested = sum(count < MIN_GROWTH_RATES for count in rate_counts)
    return {
        "untested": None if group.summary["bubbles"] is None else untested,
        "growth_rates": median(rate_counts) if rate_counts else None,
    }


def _bias_columns(group: Group) -> Row:
    """Return the group's mean share of biased seats under each model of the errors."""
    row = {}
    for errors in BIAS_ERRORS_COMPARED:
        test = replace(group.bias, errors=errors)
        shares = []
        for series in group.runs:
            prices, forecasts, _ = series.counted
            horizon = series.settings.base_economy.horizon
            shares.append(share_biased(prices, forecasts, horizon, test))
        row[f"bias_{errors}"] = mean(shares)
    return row


def shape_note(groups: Sequence[Group]) -> str:
    """Say, for the note of Table 2, which groups have bubbles that leave HALF or SPEC undecided."""
    never_halved = []
    too_few_rates = []
    for group in groups:
        summary = group.summary
        if summary["never_halved"]:
            never_halved.append(
                f"{group.name} ({summary['never_halved']} of {summary['bubbles']}; with them, at "
                f"least {summary['half_life_censored']:.2f} by Kaplan and Meier)"
            )
        speculative = group.readings("speculative")
        undecided_count = speculative.count(Reason.FEW_GROWTH_RATES)
        if undecided_count:
            too_few_rates.append(
                f"{group.name} ({undecided_count} of {summary['bubbles']}; up to "
                f"{speculative.bounds.high:.2f})"
            )

    sentences = ["Bubble shape and SPEC are means over bubble runs only."]
    if never_halved:
        sentences.append(f"HALF leaves out the bubbles that never halved: {some_of(never_halved)}.")
    if too_few_rates:
        sentences.append(
            "SPEC is the share shown to be speculative, and some bubbles are undecided, with "
            f"{FEW_GROWTH_RATES} growth rates or fewer: {some_of(too_few_rates)}."
        )
    if never_halved or too_few_rates:
        sentences.append("`spirits analyse --table evidence` has every group's counts.")
    return " ".join(sentences)
