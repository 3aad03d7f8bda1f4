"""Takes an imported run's labels, by which runs are grouped and filtered, from its own columns."""

import re
from collections.abc import Sequence

from market.data.importing import authors
from market.data.importing.run_rows import RunRows
from market.data.importing.run_warnings import RunWarnings
from market.data.importing.sheet import as_text
from market.record.entries import ImportedSeat
from market.text import label_key, restore_cell

# Columns with these roles become labels too. Those with any other role do not.
LABELLED_ROLES = ("run", "group", "fundamental", "interest", "dividend", "draws", "economy")
# An export's `variant` reads like `K=2, cash=[1, 2], from period 9: seat 1 rule:naive`.
_START_OF_CHANGES = re.compile(r"(?:^|, )from period [0-9]+: ")
_SWEPT_NAME = re.compile(r"(?:^|, )([\w.-]+)=")


def labels_from_columns(
    run: RunRows, seats: Sequence[ImportedSeat], warnings: RunWarnings
) -> dict[str, str]:
    """Return the run's labels: its group, its seats' models, and every constant column."""
    labels = _constant_columns(run) | _occupant_labels(seats) | {"group": run.group}
    if run.layout.is_export:
        labels = _swept_values(labels.get("variant", "")) | labels
    if authors.is_unnamed_treatment(labels):
        labels["variant"] = authors.UNNAMED_TREATMENT
        warnings.add(
            run.name,
            "a seed of -1 marks a prompt treatment in the authors' data, so these runs get rows of "
            "their own. `spirits data fetch authors` names each treatment.",
        )
    return labels


def _swept_values(variant: str) -> dict[str, str]:
    """Return a label for each swept value. Most have no column of their own in an export."""
    point = _START_OF_CHANGES.split(variant, maxsplit=1)[0]
    _, *names_and_values = _SWEPT_NAME.split(point)
    return dict(zip(names_and_values[::2], names_and_values[1::2], strict=True))


def _constant_columns(run: RunRows) -> dict[str, str]:
    """Return a label for each column that has one value throughout the run."""
    layout = run.layout
    excluded: set[int] = set()
    for role, positions in layout.roles.items():
        if role not in LABELLED_ROLES:
            excluded.update(positions)
    if not layout.roles["forecast"]:  # there are no seats, so the model describes the whole run
        excluded.difference_update(layout.roles["model"])

    labels = {}
    for position, heading in enumerate(layout.sheet.headings):
        if position in excluded or not heading:
            continue
        column = layout.sheet.columns[position]
        codes = column.codes[run.rows]
        if (codes == codes[0]).all():
            labels[label_key(heading)] = restore_cell(as_text(column.at(run.rows[0])))
    if not layout.is_export:  # the analysis would take this label for a run's seeds
        labels.pop("draws", None)
    return labels


def _occupant_labels(seats: Sequence[ImportedSeat]) -> dict[str, str]:
    """Return labels for the seats' models and settings, if the data give them.

    With these, the analysis can warn when a group pools runs of different models.
    """
    if not any(seat.occupants for seat in seats):
        return {}
    models_by_seat = []
    settings_by_seat = []
    for seat in seats:
        models_by_seat.append([model for model, _ in seat.occupants])
        settings_by_seat.append([settings for _, settings in seat.occupants])
    return {"model": _summarise(models_by_seat), "settings": _summarise(settings_by_seat)}


def _summarise(values_by_seat: list[list[str]]) -> str:
    """Return each seat's history, as in `a then b, a, a`, or just one if all seats share it."""
    histories = [" then ".join(dict.fromkeys(values)) for values in values_by_seat]
    if len(set(histories)) == 1:
        return histories[0]
    return ", ".join(history or "none" for history in histories)
