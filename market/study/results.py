"""The tables that a study ends with."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace

from market.analysis.formats.table import Table
from market.analysis.groups.grouping import Group, gather, name_of
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.rows import MEASURES, SEAT_MEASURES
from market.analysis.measures.series import Series
from market.analysis.tables.by_name import TABLES, make_table
from market.analysis.tables.compare import comparison_table, corrected
from market.analysis.tables.effects import NothingToPair, effects
from market.analysis.tables.far import with_far
from market.bubble import has_bubble
from market.errors import InputError, suggest
from market.record.runfile import read_run
from market.record.state import RunState, fold
from market.study.cells import Cell, Outline, Study
from market.study.folder import Slot, StudyFolder


def check_outline(outline: Outline) -> None:
    """Before any run, so that a slip of the pen costs nothing."""
    measures = SEAT_MEASURES if outline.compare_seat else MEASURES
    for kind, names, known in (
        ("table", outline.tables, TABLES),
        ("measure", outline.compare, measures),
    ):
        for name in names:
            if name not in known:
                raise InputError(
                    f"{outline.name}: there is no {kind} '{name}'. {suggest(name, known)}"
                )


def _by_cell(study_folder: StudyFolder) -> dict[Cell, list[Slot]]:
    found = defaultdict(list)
    for slot in study_folder.slots:
        found[slot.cell].append(slot)
    return found


def outcomes(study_folder: StudyFolder) -> Table:
    rows = []
    for cell, slots in _by_cell(study_folder).items():
        counts = Counter(slot.status for slot in slots)
        rows.append(
            {"group": cell.name, "planned": len(slots), "attempted": len(slots) - counts["waiting"]}
            | {"finished": counts["finished"], "failed": counts["failed"]}
            | {"retried": sum(slot.status == "finished" and slot.stops > 0 for slot in slots)}
        )
    note = "Retried runs finished after a failure." if any(row["retried"] for row in rows) else ""
    return Table("Runs", tuple(rows[0]), rows, note)


def failures(study_folder: StudyFolder) -> list[str]:
    """Each reason once, with the runs that it stopped and where their prices stood."""
    by_reason = defaultdict(list)
    for slot in study_folder.slots:
        if slot.status == "failed":
            fundamentals = slot.cell.plan.settings.fundamentals[len(slot.prices) - 1 :]
            high = has_bubble(slot.prices[-1:], fundamentals, periods=1)
            price = (
                f", price {slot.prices[-1]:.2f}{', in a bubble' if high else ''}"
                if slot.prices
                else ""
            )
            by_reason[slot.reason].append(f"{slot.id} (period {len(slot.prices) + 1}{price})")
    return [f"Failed: {', '.join(runs)}\n  {reason}" for reason, runs in by_reason.items()]


def measured_groups(study_folder: StudyFolder) -> list[Group]:
    """The runs of each cell that were begun, in the study's order.

    Runs that were changed under way stand apart.
    """
    groups = []
    for slots in _by_cell(study_folder).values():
        members: dict[str, list[Series]] = defaultdict(list)
        for slot in (slot for slot in slots if slot.status != "waiting"):
            series = Series.of(_state_of(study_folder, slot))
            alike = members[name_of(series)]
            # To save memory.
            if alike and (series.treatment, series.spans) == (alike[0].treatment, alike[0].spans):
                first = alike[0]
                series = replace(
                    series,
                    settings=first.settings,
                    treatment=first.treatment,
                    spans=first.spans,
                    labels=first.labels,
                )
            alike.append(series)
        groups += [gather(name, members[name], BiasTest()) for name in sorted(members, key=len)]
    return groups


def _state_of(study_folder: StudyFolder, slot: Slot) -> RunState:
    """A failed run whose file cannot be read counts as one that has decided nothing."""
    try:
        return read_run(study_folder.path(slot))
    except InputError:
        if slot.status == "finished":
            raise
        return fold(slot.opening())


def findings(study: Study, groups: list[Group]) -> list[Table]:
    """The study's own tables, then each group against the first, corrected as one family.

    In a study of forks, the paired effects take the place of those tests.
    """
    outline = study.outline
    is_paired = study.cells[0].branch and not outline.compare_seat
    tables = []
    for name in outline.tables if groups else ():
        with suppress(NothingToPair):
            if name == "effects" and is_paired and outline.compare:
                tables.append(with_far(effects(groups, outline.compare), groups))
            else:
                tables.append(make_table(name, groups))
    if is_paired:
        return tables
    tests = []
    refusals = []
    for other in groups[1:] if outline.compare else ():
        try:
            test = comparison_table(
                groups[0], other, outline.compare, "two-sided", outline.compare_seat, named=False
            )
            tests.append(replace(test, title=f"{test.title}. A: {groups[0].name}. B: {other.name}"))
        except InputError as error:
            title = f"{groups[0].name} cannot be tested against {other.name}"
            refusals.append(Table(title, ("why",), [{"why": str(error)}]))
    return tables + corrected(tests) + refusals
