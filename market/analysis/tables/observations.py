"""What a test between groups counts as observations: one value of a measure for each run."""

from collections.abc import Sequence

from market.analysis.groups.group import Group, measure_names
from market.analysis.groups.undecided_text import why_no_value
from market.analysis.measures.by_game import GAME_MEASURES
from market.analysis.measures.rows import (
    ALL_MEASURES,
    ALL_SEAT_MEASURES,
    SEAT_MEASURES,
    possible_values,
)
from market.analysis.measures.rule_fit import WEIGHTS
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import Readings, Reason, Undecided
from market.errors import InputError, suggest


def require_measure(group: Group, measure: str, seat: int | None) -> None:
    """Raise `InputError` unless a run of the group's game, or a seat in one, has this measure."""
    game = GAME_MEASURES[group.game]
    whose = "run" if seat is None else "seat"
    if seat is None:
        in_any_game: Sequence[str] = ALL_MEASURES
        in_this_game = measure_names([group])
    else:
        in_any_game = ALL_SEAT_MEASURES
        unfitted = () if game.fits_rules else WEIGHTS
        in_this_game = [name for name in SEAT_MEASURES if name not in unfitted]
        in_this_game += game.own_of_seat
    in_this_game = [name for name in in_this_game if name not in game.not_applicable]
    if measure not in in_any_game:
        raise InputError(f"A {whose} has no measure '{measure}'. {suggest(measure, in_this_game)}")
    if measure not in in_this_game:
        raise InputError(
            f"{group.name} played the {group.game} game, in which a {whose} has no {measure}. "
            f"Choose from {', '.join(in_this_game)}."
        )


def observations(group: Group, measure: str, seat: int | None) -> Readings:
    """Return a measure of the group's runs, or of one seat in them.

    Raises `InputError` if there is no such measure, or if no run has decided it.
    """
    require_measure(group, measure, seat)
    readings = group.readings(measure) if seat is None else _seat_readings(group, measure, seat)

    if not readings.values:
        of_seat = "" if seat is None else f" for seat {seat}"
        raise InputError(
            f"No run of {group.name} has a value of {measure}{of_seat}. {why_no_value([readings])}"
        )
    return readings


def _seat_readings(group: Group, measure: str, seat: int) -> Readings:
    return Readings.of(seat_results(group, measure, seat).values())


def seat_results(group: Group, measure: str, seat: int) -> dict[Series, float | Undecided | None]:
    """Return a measure of the seat's last occupant in each run."""
    # In this order, a later occupant's value replaces an earlier one's.
    by_last_period = sorted(group.span_rows, key=lambda measured: measured.span.stretches[-1].stop)
    value_by_run: dict[Series, float | Undecided | None] = {}
    for series, span, row in by_last_period:
        if span.seat == seat:
            value_by_run[series] = row[measure]

    undecided_runs = group.left_out
    if measure in GAME_MEASURES[group.game].known_at_the_end:
        undecided_runs = [series for series in group.every_run if not series.finished]
    for series in undecided_runs:
        if seat <= len(series.settings.seats):
            value_by_run[series] = Undecided(Reason.UNFINISHED, possible_values(measure))
    return value_by_run
