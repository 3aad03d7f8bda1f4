"""Tells apart the people who held one seat in turn, so that a stand-in imitates only one."""

from collections import defaultdict

from market.analysis.measures.series import Series
from market.fitting.learn import has_enough_answers, training_runs_from
from market.record.spans import Span


def people_in_seat(series: Series, seat: int) -> list[tuple[Span, ...]]:
    """Return the spans of each person who held the seat, in the order in which they came.

    A latecomer has a label of their own. One person has several spans if their settings changed.
    """
    spans_by_label = defaultdict(list)
    for span in series.spans:
        if span.seat == seat and span.occupant.is_person:
            spans_by_label[span.occupant.label].append(span)
    return [tuple(spans) for spans in spans_by_label.values()]


def person_to_imitate(series: Series, seat: int, first_period: int) -> tuple[Span, ...] | None:
    """Return the spans of the person who held the seat longest from `first_period` on.

    Only people with enough forecasts to learn from count, and the result is `None` if there are
    none. Of two who held it equally long, it is the later.
    """

    def periods_held(person: tuple[Span, ...]) -> int:
        return sum(period >= first_period for span in person for period in span.periods)

    candidates = []
    for person in people_in_seat(series, seat):
        if has_enough_answers(training_runs_from([series], is_chosen=person.__contains__)):
            candidates.append(person)
    return max(reversed(candidates), key=periods_held, default=None)
