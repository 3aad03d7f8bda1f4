"""Checks that a run in a study's folder was played with the settings that the study has now.

Otherwise, editing a study file and running it again would mix two treatments in one group.
Operational settings, such as timeouts, rate limits and prices, may differ, since they cannot change
an answer.
"""

from collections.abc import Sequence
from pathlib import Path

from market.errors import InputError
from market.prompts.templates import Templates, strip_space_after_tags
from market.record.entries import RunStarted
from market.record.runfile import read_run
from market.seats.kinds.model import SETTINGS_WITHOUT_EFFECT
from market.seats.kinds.python import with_imports_pinned
from market.seats.loader import changed_values, with_values
from market.settings.differences import describe_change
from market.settings.market import MarketSettings
from market.study.definition import Cell, Study
from market.study.forks import Branch


def matching_cell(study: Study, path: Path, header: RunStarted) -> Cell:
    """Return the cell to which the run at `path` belongs, or raise `InputError` if it fits none."""
    not_of_this_study = "is not a run of this study's groups and sweep"
    repeat_label = header.labels.get("repeat", "")
    if not repeat_label.isdecimal():
        raise _mismatch(path, not_of_this_study)
    repeat = int(repeat_label)

    cells = (*study.cells, *study.unselected_cells)
    parent_ids = {cell.branch.parent.id for cell in cells if cell.branch}
    if parent_ids and header.parent and header.parent.id not in parent_ids:
        raise _mismatch(path, f"was forked from another run ({header.parent.id})")

    cell = _cell_with_labels(cells, repeat, header.labels)
    if cell is None or cell.run_id(repeat) != path.stem:
        raise _mismatch(path, not_of_this_study)
    if cell.branch and not _has_same_history(header, cell.branch):
        raise _mismatch(path, "was forked from a run with other prices")

    planned = cell.plan_for(repeat).settings
    played = _first_own_settings(path, header, cell)
    changes = _describe_changes(played or planned, planned)
    if changes:
        raise _mismatch(path, f"was run with other settings (the study now has {changes})")

    # A fork takes its prompts from its parent, so the study file cannot change them.
    uses_study_prompts = not cell.branch and header.settings.models
    if uses_study_prompts and not _has_same_prompts(header, cell.plan.templates):
        raise _mismatch(path, "was run with other prompts")
    return cell


def with_operational_settings(settings: MarketSettings, source: MarketSettings) -> MarketSettings:
    """Return `settings` with the timeouts, rate limits and prices that `source` gives its seats.

    A seat that has another model in `source` stays as it is.
    """
    seats = []
    for seat, source_seat in zip(settings.seats, source.seats, strict=True):
        if seat.model == source_seat.model:
            changes = changed_values(seat, source_seat)
            seat = with_values(
                seat, {key: changes[key] for key in SETTINGS_WITHOUT_EFFECT & changes.keys()}
            )
        seats.append(seat)
    return settings.model_copy(update={"seats": tuple(seats)})


def _mismatch(path: Path, difference: str) -> InputError:
    return InputError(
        f"{path} {difference}. A study's folder cannot mix runs with different settings: undo the "
        "change, or choose a new --out."
    )


def _cell_with_labels(cells: Sequence[Cell], repeat: int, labels: dict[str, str]) -> Cell | None:
    for cell in cells:
        if cell.labels(repeat) == labels:
            return cell
    return None


def _has_same_history(header: RunStarted, branch: Branch) -> bool:
    """Return whether the run's parent had the prices before the fork that the study's has."""
    if not header.parent:
        return False
    shared_periods = branch.period - 1
    return list(header.parent.prices[:shared_periods]) == branch.parent.prices[:shared_periods]


def _first_own_settings(path: Path, header: RunStarted, cell: Cell) -> MarketSettings | None:
    """Return the settings with which the study began the run, or `None` if they cannot be read."""
    if not cell.branch:
        return header.settings
    # A fork's header has its parent's settings. Its own come later in the file.
    try:
        return read_run(path).settings_in(cell.first_period)
    except InputError:
        return None


def _has_same_prompts(header: RunStarted, current: Templates) -> bool:
    """Return whether the templates that the run uses equal the current ones, once tidied."""
    used_names = header.settings.wording
    recorded = header.templates.only(used_names)
    tidied_texts = {name: strip_space_after_tags(text) for name, text in recorded.texts.items()}
    return recorded.model_copy(update={"texts": tidied_texts}) == current.only(used_names)


def _describe_changes(played: MarketSettings, planned: MarketSettings) -> str:
    """Describe how the planned settings differ from those played, in ways that matter, or ""."""
    if played.lineup != planned.lineup:
        return planned.lineup
    if played.seats != planned.seats:
        # An older file's hash of a Python seat may not cover the files that the seat imports.
        played = played.model_copy(update={"seats": tuple(map(with_imports_pinned, played.seats))})
    played = with_operational_settings(played, planned)
    # A run's own budget means nothing in a study, which has one for all.
    played = played.model_copy(update={"budget": planned.budget})
    return describe_change(played, planned)
