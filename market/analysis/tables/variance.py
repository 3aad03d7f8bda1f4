"""The table of how much of a measure's variance is due to one setting, such as the wording."""

import itertools
from collections.abc import Hashable, Sequence

import numpy as np

from market.analysis.formats.table import Table, join_sentences
from market.analysis.groups.cautions import differing_first_periods
from market.analysis.groups.group import Group, measure_names, runs_of
from market.analysis.groups.same_treatment import why_one_treatment
from market.analysis.groups.slices import (
    NothingSwept,
    Slice,
    seed_of,
    shared_label,
    slices_along,
    varying_swept_labels,
)
from market.analysis.groups.statistics import holm
from market.analysis.inference.intervals import EQUALITY_TOLERANCE
from market.analysis.inference.variance_share import MIN_RUNS_FOR_INTERVAL, variance_share
from market.analysis.measures.by_game import leading_measures
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import ALL_MEASURES, YES_OR_NO, Row
from market.analysis.measures.unknowns import Undecided
from market.analysis.tables.along import POOLED_SEEDS, reasons_for_nulls, with_caveats
from market.errors import InputError, suggest
from market.text import counted

WORDING = "wording"
# Without `--measure`, these stand in for a headline measure of the game that no run has.
SPARE_MEASURES = ("iqr", "std")
COLUMNS = ("group", "setting", "measure", "values", "runs", "share", "low", "high", "p", "p_holm")
LEGEND = (
    "Share is the part of the variance between runs that is due to the setting, with each of its "
    "values counted equally. It is about these values, and no others. What chance alone would add "
    "is taken off, so more runs do not shrink it, and it can fall below 0. Its interval needs "
    f"{MIN_RUNS_FOR_INTERVAL} runs at each value. A large p does not show that the setting makes "
    "no difference: high says how much it could make."
)


def variance(groups: Sequence[Group], against: str | None, measures: Sequence[str]) -> Table:
    """Return the share of variance that is due to `against`, for each slice and each measure.

    Without `against` it is the wording if that varies, and otherwise each swept setting.
    """
    for measure in measures:
        if measure not in ALL_MEASURES:
            raise InputError(
                f"A run has no measure '{measure}'. {suggest(measure, measure_names(groups))}"
            )
    if not measures:
        defaults = (*leading_measures(runs_of(groups)).headlines, *SPARE_MEASURES)
        known = [name for name in defaults if any(group.values(name) for group in groups)]
        measures = (known or defaults)[:2]

    rows = []
    slices = []
    for label in _choose_labels(groups, against):
        for piece in slices_along(groups, [label]):
            slices.append(piece)
            rows += [_row(piece, label, measure) for measure in dict.fromkeys(measures)]

    tested = [row for row in rows if row["p"] is not None]
    for row, corrected in zip(tested, holm([row["p"] for row in tested]), strict=True):
        row["p_holm"] = corrected
    legend = f"{LEGEND} p_holm is corrected for {counted(len(tested), 'test')} by Holm's method."
    settings = " and ".join(dict.fromkeys(row["setting"] for row in rows))
    title = f"Share of the variance that is due to {settings}"
    procedures = (Procedure.VARIANCE_SHARE, Procedure.PERMUTATION)
    details = ("undecided", "why_none")
    sentences = [reasons_for_nulls(rows)]
    for piece in slices:
        sentences += differing_first_periods(piece.whole.runs)
    note = join_sentences(dict.fromkeys(sentences))
    table = Table(title, COLUMNS, rows, note, details, legend, procedures)
    return with_caveats(table, slices, groups)


def wording_labels(groups: Sequence[Group]) -> list[str]:
    """Return the swept labels that vary the wording, of all seats or, as `1.wording`, of some."""
    return [label for label in varying_swept_labels(groups) if label.rpartition(".")[2] == WORDING]


def _choose_labels(groups: Sequence[Group], against: str | None) -> list[str]:
    if against:
        return [shared_label(groups, against)]
    labels = wording_labels(groups) or varying_swept_labels(groups)
    if labels:
        return labels
    if any(len(piece.cells) > 1 for piece in slices_along(groups, [WORDING])):
        return [WORDING]
    raise NothingSwept(
        "These runs differ neither in their wording nor in a swept setting. Sweep one in a study, "
        "as in wording = [1, 2, 3], or name a setting or a column of the data with --against."
    )


def _row(piece: Slice, label: str, measure: str) -> Row:
    cells = [_values_by_seed(cell, measure) for cell in piece.cells.values()]
    undecided_count = len(piece.whole.readings(measure).undecided)
    row: Row = dict.fromkeys(COLUMNS) | {
        "group": piece.whole.name,
        "setting": label,
        "measure": measure,
        "values": len(cells),
        "runs": sum(map(len, cells)),
        "undecided": undecided_count,
        "why_none": _why_no_share(piece, cells),
    }
    if row["why_none"]:
        return row

    has_both_kinds = len(piece.whole.kinds_of_run()) > 1
    result = variance_share(cells, has_humps=measure in YES_OR_NO or has_both_kinds)
    row["share"] = result.share
    if undecided_count:
        # Runs may fail because of a bubble, and more often at one value than at another.
        row["why_none"] = "the share is that of the decided runs, and has no interval or test"
        return row
    return row | result.interval.as_columns() | {"p": result.p}


def _values_by_seed(cell: Group, measure: str) -> dict[Hashable, float]:
    values: dict[Hashable, float] = {}
    for series in cell.every_run:
        value = cell.measures_of(series).get(measure)
        if value is not None and not isinstance(value, Undecided):
            # A model that ignores its seed can give two different runs with one seed.
            seed = seed_of(series)
            values[series if seed in values else seed] = float(value)
    return values


def _why_no_share(piece: Slice, cells: Sequence[dict[Hashable, float]]) -> str | None:
    if len(cells) < 2:
        return "the setting has only one value"
    if piece.pools_seeds:
        return POOLED_SEEDS
    if _took_no_effect(piece):
        return "the setting did not reach the seats or changed no forecast, so nothing is tested"
    if min(map(len, cells)) < 2:
        return "some value has fewer than two runs that decide the measure"
    if (
        np.ptp([*itertools.chain.from_iterable(cell.values() for cell in cells)])
        < EQUALITY_TOLERANCE
    ):
        return "the measure is the same in every run, so there is no variance to share out"
    return None


def _took_no_effect(piece: Slice) -> bool:
    """Return whether the cells are one treatment, as when stand-ins, which read nothing, play."""
    first, *others = piece.cells.values()
    if all(why_one_treatment(first.runs, other.runs) for other in others):
        return True
    first_observations = {series.observation for series in first.runs}
    if not first_observations:
        return False
    return all(
        {series.observation for series in other.runs} == first_observations for other in others
    )
