"""What two groups have in common, which a test between them assumes that they do not."""

from market.analysis.groups.cautions import differing_first_periods
from market.analysis.groups.group import Group
from market.text import counted


def overlaps(first: Group, second: Group, seat: int | None) -> list[str]:
    """Return a sentence for each reason why two groups may not be independent, or like for like."""
    sentences = []
    first_observations = {series.observation for series in first.runs}
    second_observations = {series.observation for series in second.runs}
    shared = first_observations & second_observations
    if shared:
        sentences.append(
            f"The groups have {counted(len(shared), 'run')} in common, so they are not "
            "independent samples."
        )
    elif share_early_periods(first, second):
        sentences.append(
            "The groups share early periods through forks, so they are not independent samples."
        )

    for series in first.runs + second.runs:
        occupants = sum(span.seat == seat for span in series.spans)
        if occupants > 1:
            sentences.append(
                f"Where seat {seat} was changed during a run, only its last occupant's periods are "
                "measured."
            )
            break
    return sentences + differing_first_periods(first.runs + second.runs)


def share_early_periods(first: Group, second: Group) -> bool:
    """Return whether forks bring the same periods into the measures of both groups."""
    return _inherits_periods_from(first, second) or _inherits_periods_from(second, first)


def _inherits_periods_from(group: Group, other: Group) -> bool:
    """Return whether a fork in `group` has its parent, or a fork of that parent, in `other`."""
    other_ids = {series.run for series in other.runs}
    return bool(_parent_ids(group) & (other_ids | _parent_ids(other)))


def _parent_ids(group: Group) -> set[str]:
    """Return the parents of those of the group's forks whose inherited periods are measured."""
    return {series.labels["parent"] for series in group.runs if series.measures_inherited_periods}
