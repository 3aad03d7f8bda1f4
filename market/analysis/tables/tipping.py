"""The table of where the bubble rate, or another share of runs, crosses a half."""

from collections.abc import Sequence

from market.analysis.formats.table import Table
from market.analysis.groups.group import Group, regroup
from market.analysis.groups.slices import (
    NothingSwept,
    Slice,
    is_number,
    shared_label,
    slices_along,
    values_of,
    varying_swept_labels,
)
from market.analysis.groups.undecided_text import causes
from market.analysis.inference.crossing import MIN_RUNS_FOR_A_TEST, Course, Crossing, find_crossing
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import YES_OR_NO, Row
from market.analysis.measures.series import Series
from market.analysis.tables.along import POOLED_SEEDS, reasons_for_nulls, with_caveats
from market.errors import InputError

COLUMNS = ("group", "setting", "measure", "runs", "course", "tips_at", "low", "high")
LEGEND = (
    "Course says whether the share of runs rises or falls through a half along the setting, or "
    "else why there is no crossing. Tips_at is where straight lines between the shares cross a "
    "half, once they have been made monotone. A dash for low or high means that the runs give no "
    f"bound on that side, which takes at least {MIN_RUNS_FOR_A_TEST} runs at a value."
)


def tipping(groups: Sequence[Group], against: str | None, measures: Sequence[str]) -> Table:
    """Return the crossing of each slice, along `against` or else along every swept number."""
    for measure in measures:
        if measure not in YES_OR_NO:
            raise InputError(
                f"'{measure}' is not a share of runs, so it has no half to cross. Choose one of "
                f"{', '.join(YES_OR_NO)}."
            )
    if not measures:
        can_bubble = any(group.every_run[0].settings.base_economy.can_bubble for group in groups)
        measures = ["bubble" if can_bubble else "converged"]
    rows = []
    slices = []
    for label in _choose_labels(groups, against):
        for piece in slices_along(groups, [label]):
            slices.append(piece)
            for measure in dict.fromkeys(measures):
                rows.append(_row(piece, label, measure))
    details = ("undecided", "tips_at_least", "tips_at_most", "why_none")
    title = "Where the share of runs crosses a half"
    table = Table(title, COLUMNS, rows, "", details, LEGEND, (Procedure.CROSSING,))
    unexplained = [row for row in rows if row["course"] == Course.UNKNOWN]
    return with_caveats(table.with_note(reasons_for_nulls(unexplained)), slices, groups)


def _choose_labels(groups: Sequence[Group], against: str | None) -> list[str]:
    if against:
        label = shared_label(groups, against)
        for value in values_of(groups, label):
            if not is_number(value):
                raise InputError(
                    f"A tipping point lies along numbers, and {label} has the value '{value}'. "
                    "Choose another --against, or leave those runs out with --where."
                )
        return [label]
    labels = [label for label in varying_swept_labels(groups) if is_scale(groups, label)]
    if not labels:
        raise NothingSwept(
            "A tipping point lies along a swept number, and these runs differ in none. Sweep one "
            "in a study, or name a setting or a column of the data with --against."
        )
    return labels


def is_scale(groups: Sequence[Group], label: str) -> bool:
    """Return whether a label's values are amounts. The number of a wording is only its name."""
    is_wording = label.rpartition(".")[2] == "wording"
    return not is_wording and all(map(is_number, values_of(groups, label)))


def crossing_of(piece: Slice, measure: str) -> Crossing:
    """Return where a share crosses a half in a slice along one label, whose values are numbers."""
    if piece.pools_seeds:
        return Crossing(Course.UNKNOWN, why_none=POOLED_SEEDS)
    # Outside data may spell one number in two ways, as 1 and 1.0.
    members: dict[float, list[tuple[Group, Series]]] = {}
    for (value,), cell in piece.cells.items():
        members.setdefault(float(value), []).extend((cell, series) for series in cell.every_run)
    cells = {x: regroup(piece.name, runs).readings(measure) for x, runs in members.items()}

    readings = piece.whole.readings(measure)
    if not readings.values:
        cause = causes(readings) or "it does not apply to them"
        return Crossing(Course.UNKNOWN, why_none=f"no run decides the measure, as {cause}")
    return find_crossing({x: cell for x, cell in cells.items() if cell.is_measurable})


def _row(piece: Slice, label: str, measure: str) -> Row:
    crossing = crossing_of(piece, measure)
    readings = piece.whole.readings(measure)
    least, most = crossing.undecided_bounds or (crossing.value, crossing.value)
    row: Row = {
        "group": piece.whole.name,
        "setting": label,
        "measure": measure,
        "runs": len(readings.values),
        "undecided": len(readings.undecided),
        "course": crossing.course.value,
        "tips_at": crossing.value,
        "tips_at_range": crossing.undecided_bounds,
        "tips_at_least": least,
        "tips_at_most": most,
        "why_none": crossing.why_none or None,
    }
    return row | crossing.interval.as_columns()
