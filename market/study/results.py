"""Makes the tables with which a study ends."""

from collections import Counter, defaultdict
from dataclasses import replace

from market.analysis.formats.table import Table
from market.analysis.groups.group import Group
from market.analysis.groups.grouping import make_group
from market.analysis.groups.labels import name_of
from market.analysis.groups.slices import NothingSwept
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.series import Series
from market.analysis.tables.by_name import make_table
from market.analysis.tables.compare import comparison_table, with_holm_correction
from market.analysis.tables.effects import NothingToPair, effects
from market.analysis.tables.far import with_far
from market.analysis.tables.fill_ins import with_fill_ins
from market.analysis.tables.trading.by_name import NotForThisGame
from market.analysis.tables.variance import wording_labels
from market.bubble import has_bubble
from market.errors import InputError
from market.record.runfile import read_run
from market.record.state import RunState, fold
from market.study.definition import TESTS, Cell, Outline, Study
from market.study.folder import Slot, StudyFolder


def _slots_by_cell(study_folder: StudyFolder) -> dict[Cell, list[Slot]]:
    slots_by_cell = defaultdict(list)
    for slot in study_folder.slots:
        slots_by_cell[slot.cell].append(slot)
    return slots_by_cell


def outcomes(study_folder: StudyFolder) -> Table:
    """Return the table of how many runs of each cell were planned, finished, failed and so on."""
    rows = []
    for cell, slots in _slots_by_cell(study_folder).items():
        counts = Counter(slot.status for slot in slots)
        rows.append(
            {
                "group": cell.name,
                "planned": len(slots),
                "attempted": len(slots) - counts["waiting"],
                "finished": counts["finished"],
                "failed": counts["failed"],
                "retried": sum(slot.status == "finished" and slot.stop_count > 0 for slot in slots),
            }
        )
    note = "Retried runs finished after a failure." if any(row["retried"] for row in rows) else ""
    return Table("Runs", tuple(rows[0]), rows, note)


def failures(study_folder: StudyFolder) -> list[str]:
    """Return one message for each reason of failure, with the runs that it stopped."""
    runs_by_reason = defaultdict(list)
    for slot in study_folder.slots:
        if slot.status == "failed":
            runs_by_reason[slot.reason].append(_describe_failed_run(slot))
    return [f"Failed: {', '.join(runs)}\n  {reason}" for reason, runs in runs_by_reason.items()]


def _describe_failed_run(slot: Slot) -> str:
    """Say where a run stopped, as in `a-003 (period 9, price 412.50, in a bubble)`.

    The price matters, since runs that fail mostly in bubbles would bias the results.
    """
    details = [f"period {len(slot.prices) + 1}"]
    if slot.prices:
        kind = "quote" if len(slot.prices) in slot.quotes.periods else "price"
        details.append(f"{kind} {slot.prices[-1]:.2f}")
        fundamentals = slot.cell.plan.settings.fundamentals[len(slot.prices) - 1 :]
        if has_bubble(slot.prices[-1:], fundamentals, periods=1):
            details.append("in a bubble")
    return f"{slot.id} ({', '.join(details)})"


def measured_groups(study_folder: StudyFolder) -> list[Group]:
    """Read and measure the runs that were begun. Return a group for each cell, in order.

    A run that the user changed in mid-run has a longer name, and goes into a group of its own.
    """
    groups = []
    for slots in _slots_by_cell(study_folder).values():
        runs_by_name: dict[str, list[Series]] = defaultdict(list)
        for slot in slots:
            if slot.status == "waiting":
                continue
            series = Series.of(_state_of(study_folder, slot))
            runs = runs_by_name[name_of(series)]
            runs.append(_share_description(series, runs[0]) if runs else series)
        for name in sorted(runs_by_name, key=len):
            groups.append(make_group(runs_by_name[name], ["group"], BiasTest()))
    return groups


def _share_description(series: Series, first: Series) -> Series:
    """Return `series` with the settings and labels of its group's first run, if it is alike.

    One copy for a whole group saves much memory in a large study.
    """
    if (series.treatment, series.spans) != (first.treatment, first.spans):
        return series
    return replace(
        series,
        settings=first.settings,
        treatment=first.treatment,
        spans=first.spans,
        labels=first.labels,
        swept_in_effect=first.swept_in_effect,
    )


def _state_of(study_folder: StudyFolder, slot: Slot) -> RunState:
    """Read a run. An unfinished one whose file cannot be read counts as having played nothing."""
    try:
        return read_run(study_folder.path(slot))
    except InputError:
        if slot.status == "finished":
            raise
        return fold(slot.opening())


def findings(study: Study, groups: list[Group]) -> list[Table]:
    """Return the tables that the study asks for, and its tests between groups.

    In a study of forks, runs with equal seeds form pairs. The `effects` table tests those, and
    takes the place of the tests between groups. A study over wordings also says how much of the
    variance is due to them.
    """
    if not groups:
        return []
    outline = study.outline
    is_paired = study.cells[0].branch is not None and not outline.compare_seat
    tables = []
    names = list(outline.tables)
    if wording_labels(groups) and "variance" not in names:
        names.append("variance")
    if TESTS not in names:
        names.append(TESTS)
    for name in names:
        try:
            if name == TESTS:
                if outline.compare and not is_paired:
                    tables += _tests_against_first_group(outline, groups)
            elif name == "effects" and is_paired and outline.compare:
                table = with_fill_ins(effects(groups, outline.compare), groups)
                tables.append(with_far(table, groups))
            elif name == "variance" and not outline.compare_seat:
                tables.append(make_table(name, groups, measures=outline.compare))
            else:
                tables.append(make_table(name, groups))
        except NothingToPair:
            continue
        except (NothingSwept, NotForThisGame) as error:
            tables.append(Table(f"There is no table '{name}'", ("why",), [{"why": str(error)}]))
    return tables


def _tests_against_first_group(outline: Outline, groups: list[Group]) -> list[Table]:
    """Test each group against the first, with one correction for multiple tests over all of them.

    A pair that cannot be tested gets a table that says why.
    """
    first, *others = groups
    tests = []
    refusals = []
    for other in others:
        try:
            test = comparison_table(
                first, other, outline.compare, "two-sided", outline.compare_seat, named=False
            )
        except InputError as error:
            title = f"{first.name} cannot be tested against {other.name}"
            refusals.append(Table(title, ("why",), [{"why": str(error)}]))
        else:
            tests.append(replace(test, title=f"{test.title}. A: {first.name}. B: {other.name}"))
    return with_holm_correction(tests) + refusals
