"""Makes the table of `spirits compare`, which tests either for a difference or for its absence."""

from collections.abc import Sequence

from market.analysis.formats.table import Table
from market.analysis.groups.group import Group, runs_of
from market.analysis.inference.two_groups import Alternative
from market.analysis.measures.by_game import leading_measures
from market.analysis.tables.alike import alike_table
from market.analysis.tables.compare import compare_with_first
from market.errors import InputError


def compare_groups(
    groups: Sequence[Group],
    measures: Sequence[str],
    alternative: Alternative,
    seat: int | None,
    named: bool,
    *,
    equivalent: float | None = None,
) -> Table:
    """Test each later group against the first: that they differ, or are within `equivalent`.

    Without `measures`, the runs' game chooses them.
    """
    if not measures:
        game = leading_measures(runs_of(groups))
        measures = [game.compared_for_seat] if seat else game.compared
    if equivalent is None:
        return compare_with_first(groups, measures, alternative, seat, named)
    if alternative != "two-sided":
        raise InputError("--equivalent tests in both directions. Leave out --alternative.")
    return alike_table(groups, measures, equivalent, seat, named)
