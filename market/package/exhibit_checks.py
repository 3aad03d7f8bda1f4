"""Finds the mistakes in declared exhibits that can be found before any run is played."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from market.analysis.formats.columns import with_columns
from market.analysis.formats.display import HEADINGS
from market.analysis.formats.table import Table
from market.analysis.groups.labels import known_label
from market.analysis.measures.rows import ALL_MEASURES, ALL_SEAT_MEASURES, YES_OR_NO
from market.analysis.measures.series import Series
from market.analysis.tables.by_name import SWEEP_TABLES, TABLE_NAMES
from market.analysis.tables.observations import require_measure
from market.data.importing import authors
from market.errors import InputError, suggest
from market.files import absolute
from market.package.exhibits import ExhibitMaker, figure_options
from market.record.state import fold
from market.report.gallery import ALL_KINDS
from market.study.definition import Study
from market.study.exhibit import Exhibit
from market.study.folder import Slot
from market.study.outline_checks import group_of_each_game, require_table

Locate = Callable[[Path], Path]

PHASE_MEASURES = ("entropy", "rd_sd")
"""What a phase figure can draw besides the measures of a run."""
LABELS_FROM_REPLIES = ("served_by", "fingerprint", "takeover")
"""A run has these labels only once it has been played."""
COLUMNS_FROM_RESULTS = ("far", "fill_ins", "undecided", "p_holm")
"""A table has these columns only if its runs call for them."""


def check_names(exhibits: Mapping[str, Exhibit]) -> None:
    """Raise `InputError` if an exhibit names an unknown table, figure or measure."""
    for name, exhibit in exhibits.items():
        try:
            _check_names_in(exhibit)
        except InputError as error:
            raise InputError(f"exhibit {name}: {error}") from error


def check_study_exhibits(study: Study, locate: Locate, *, has_own_groups: bool) -> None:
    """Also check the exhibits' labels, groups and columns, against runs that have not begun.

    `has_own_groups` is false if the command line has replaced or renamed the file's groups.
    """
    check_names(study.exhibits)
    cells = (*study.cells, *study.unselected_cells)
    maker = ExhibitMaker([Series.of(fold(Slot(cell, 0).opening())) for cell in cells])
    for name, exhibit in study.exhibits.items():
        try:
            for label in exhibit.labels:
                if label not in LABELS_FROM_REPLIES:
                    known_label(label, maker.runs)
            if exhibit.table:
                require_table(exhibit.table, group_of_each_game(study))
            for target in exhibit.target:
                if target != authors.NAME:
                    find_target(target, Path(study.origin.file).parent, locate)
            if has_own_groups and _depends_on_design_alone(exhibit, maker):
                for group in maker.groups(exhibit):
                    for measure in exhibit.compare:
                        require_measure(group, measure, exhibit.seat)
                _check_columns(exhibit, maker)
        except InputError as error:
            raise InputError(f"exhibit {name}: {error}") from error


def find_target(name: str, folder: Path, locate: Locate) -> Path:
    """Return the runs that an exhibit's `target` names, from `folder` or by their name."""
    path = Path(absolute(name, folder))
    if not path.exists():
        path = locate(Path(name))
    if not path.exists():
        raise InputError(f"there is no target '{name}'. Check the path.")
    return path


def _depends_on_design_alone(exhibit: Exhibit, maker: ExhibitMaker) -> bool:
    """Return whether the exhibit's groups have their final names before the runs are played.

    The value of a setting can gain a remark, as in `0.5 (not sent)`, and a model's exact version is
    known only from its replies.
    """
    written = " ".join([*exhibit.where, *exhibit.group, *exhibit.name])
    has_remark = any(word in written for word in ("sent", "ignored", "taken as"))
    design_labels = {"group", "base_group", *maker.runs[0].swept}
    return not has_remark and design_labels.issuperset(exhibit.labels)


def _check_names_in(exhibit: Exhibit) -> None:
    if exhibit.table:
        _require_among("table", [exhibit.table], TABLE_NAMES)
        if (exhibit.against or exhibit.measure) and exhibit.table not in SWEEP_TABLES:
            raise InputError(f"against and measure are for {' and '.join(SWEEP_TABLES)}.")
        if (exhibit.target or exhibit.target_group) and exhibit.table != "distance":
            raise InputError("target and target_group are for the table distance.")
        if exhibit.target_group and not exhibit.target:
            raise InputError("target_group chooses among the groups of target. Add that too.")
        measures = YES_OR_NO if exhibit.table == "tipping" else ALL_MEASURES
        _require_among("measure", exhibit.measure, measures)
    elif exhibit.figure:
        _require_among("figure", [exhibit.figure], ALL_KINDS)
        options = figure_options(exhibit)  # raises for a bad width
        if options.has_outcome_options and exhibit.figure not in ("outcome", "phase"):
            raise InputError("measure, against and human are for the figures outcome and phase.")
        if exhibit.period and exhibit.figure != "curves":
            raise InputError("period is for the figure curves.")
        extra_measures = PHASE_MEASURES if exhibit.figure == "phase" else ()
        _require_among("measure", exhibit.measure, (*ALL_MEASURES, *extra_measures))
    else:
        _require_among(
            "measure", exhibit.compare, ALL_SEAT_MEASURES if exhibit.seat else ALL_MEASURES
        )
        if exhibit.equivalent and exhibit.alternative != "two-sided":
            raise InputError("equivalent tests in both directions. Leave out alternative.")


def _require_among(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"there is no {kind} '{name}'. {suggest(name, known)}")


def _check_columns(exhibit: Exhibit, maker: ExhibitMaker) -> None:
    """Refuse a column that neither the table of unplayed runs has, nor any results could add."""
    if not exhibit.columns:
        return
    table: Table | None = None
    with suppress(InputError):  # some tables cannot be made without results
        table = maker.table(exhibit.model_copy(update={"columns": (), "target": ()}))
    if table is None or not table.rows:
        return
    summary = maker.groups(exhibit)[0].summary
    possible = (*table.details, *summary, *HEADINGS, *COLUMNS_FROM_RESULTS)
    try:
        with_columns(table, exhibit.columns)
    except InputError as error:
        try:
            with_columns(replace(table, details=possible), exhibit.columns)
        except InputError:
            raise error from None
