"""What `spirits fit` does: choose whose forecasts to learn, learn them, and test the result."""

from collections.abc import Callable, Sequence

from market.analysis.formats.table import Table
from market.analysis.groups.grouping import Group
from market.analysis.measures.series import Series
from market.errors import InputError, suggest
from market.fitting.check import left_out_table
from market.fitting.learn import MOST_ANSWERS, learn, lessons_in, within_the_limit
from market.record.spans import Span
from market.seats.stand_in.file import StandIn
from market.text import counted, one_line, some_of


def fit_stand_in(
    groups: Sequence[Group], model: str | None, seats: Sequence[int], warn: Callable[[str], None]
) -> tuple[StandIn, Table]:
    """`model` is an occupant's name or label. Without it or `seats`, every seat is learned."""
    runs = [series for group in groups for series in group.runs]
    spans = [span for series in runs for span in series.spans]
    known = list(dict.fromkeys(name for span in spans for name in _names(span)))
    if model and spans and model.lower() not in map(str.lower, known):
        raise InputError(
            f"No seat was taken by '{model}'. {suggest(model, known[:30])} To choose runs by a "
            "column of the data, use --where."
        )
    if strangers := set(seats) - {span.seat for span in spans}:
        raise InputError(f"No run has a seat {min(strangers)}. Seats count from 1.")

    def is_chosen(span: Span) -> bool:
        is_named = not model or model.lower() in map(str.lower, _names(span))
        return is_named and (not seats or span.seat in seats)

    every = lessons_in(runs, is_chosen)
    lessons = within_the_limit(every)
    if len(lessons) < len(every):
        warn(
            f"A stand-in holds about {MOST_ANSWERS:,} forecasts, so it learns from a seeded "
            f"sample: {counted(len(lessons), 'run')} of {len(every):,}."
        )
    taught = {lesson.series for lesson in lessons}
    who = list(
        dict.fromkeys(
            _who(group, series, span)
            for group in groups
            for series in group.runs
            for span in series.spans
            if series in taught and is_chosen(span)
        )
    )
    if len(who) > 1:
        warn(
            f"One stand-in blends {some_of(who)}. To learn one of them, choose with --where, "
            "--model or --seat."
        )
    stand_in = learn(lessons, one_line(some_of(who, 3)))
    return stand_in, left_out_table(lessons, stand_in)


def _names(span: Span) -> list[str]:
    occupant = span.occupant
    return [name for name in (occupant.short_name, occupant.model, occupant.label) if name]


def _who(group: Group, series: Series, span: Span) -> str:
    """Where data do not name a model, the group does."""
    is_named = not series.imported or "settings" in series.labels
    return span.occupant.title if is_named else group.name
