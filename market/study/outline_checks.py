"""Checks a study's tables and measures before any run, so that a mistake costs nothing."""

from collections.abc import Collection, Iterable

from market.analysis.groups.group import Group
from market.analysis.groups.grouping import make_group
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.rows import ALL_MEASURES, ALL_SEAT_MEASURES
from market.analysis.measures.series import Series
from market.analysis.tables.by_name import TABLE_NAMES, applies_to
from market.analysis.tables.observations import require_measure
from market.analysis.tables.trading.by_name import refusal
from market.errors import InputError, suggest
from market.record.state import fold
from market.study.definition import TESTS, Study
from market.study.folder import Slot


def check_outline(study: Study) -> None:
    """Raise `InputError` if the study names a table or a measure that its runs cannot give."""
    outline = study.outline
    try:
        measures = ALL_SEAT_MEASURES if outline.compare_seat else ALL_MEASURES
        _check_names("table", outline.tables, (*TABLE_NAMES, TESTS))
        _check_names("measure", outline.compare, measures)
        if TESTS in outline.tables and not outline.compare:
            raise InputError(f'the table {TESTS} needs measures. Add compare = ["rd"].')

        groups = group_of_each_game(study)
        for name in outline.tables:
            require_table(name, groups)
        for group in groups:
            for measure in outline.compare:
                require_measure(group, measure, outline.compare_seat)
    except InputError as error:
        raise InputError(f"{outline.name}: {error}") from error


def group_of_each_game(study: Study) -> list[Group]:
    """Return a group of one unplayed run for each game that the study has."""
    cells = (*study.cells, *study.unselected_cells)
    cell_by_game = {cell.plan.settings.game: cell for cell in cells}
    runs = [Series.of(fold(Slot(cell, 0).opening())) for cell in cell_by_game.values()]
    return [make_group([series], ["group"], BiasTest()) for series in runs]


def require_table(name: str, groups: list[Group]) -> None:
    if not applies_to(name, groups):
        raise refusal(name)


def _check_names(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"there is no {kind} '{name}'. {suggest(name, known)}")
