"""From runs to a stand-in."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from market.analysis.measures.series import Series
from market.errors import InputError
from market.record.spans import Span
from market.seats.stand_in.analogues import Analogues
from market.seats.stand_in.file import SeenRun, StandIn, Track, is_known
from market.seats.stand_in.situations import Examples
from market.text import some_of

FEWEST_ANSWERS = 10
MOST_ANSWERS = 30_000
"""Each forecast is compared with all of them, so more would make it slow."""
MOST_FOLDS = 5
MOST_CHECKED = 500
"""Answers, in each fold."""
LEAST_REACH = 0.75
NEAR_SHARE = 0.99


class Lesson(NamedTuple):
    """A run, and what is learned from it."""

    series: Series
    seen: SeenRun

    @property
    def answers(self) -> int:
        return sum(len(track.periods) for track in self.seen.seats)


def lessons_in(runs: Sequence[Series], chosen: Callable[[Span], bool]) -> list[Lesson]:
    if any(series.horizon_in_doubt for series in runs):
        raise InputError(
            "The prices follow the forecasts of their own period. If the seats forecast one "
            "period ahead, give --economy or --horizon 1. If a row holds the forecast of the next "
            "period, give --forecasts-for next."
        )
    if unknown := [run.run for run in runs if run.has_forecasts and not run.fundamental_known]:
        raise InputError(
            "A stand-in learns prices relative to the fundamental, which is not known in run "
            f"{some_of(unknown)}. Give it with --fundamental."
        )
    lessons = []
    for series in runs:
        tracks = [_track(series, span) for span in series.spans if chosen(span)]
        if seats := tuple(track for track in tracks if track):
            seen = SeenRun(
                run=series.run,
                fundamental=series.settings.base_economy.fundamental,
                cap=series.settings.cap,
                prices=tuple(series.prices.tolist()),
                seats=seats,
            )
            lessons.append(Lesson(series, seen))
    return lessons


def _track(series: Series, span: Span) -> Track | None:
    """A forecast at the cap is learned from, since the market took it. A repeated one is not."""
    own = series.forecasts[:, span.seat - 1]
    usable = series.own[:, span.seat - 1] | (own >= series.settings.cap) | (own <= 0)
    forecasts = tuple(None if math.isnan(each) else round(each, 4) for each in own.tolist())
    periods = tuple(
        period
        for period in span.periods
        if period >= series.since
        and is_known(forecasts, period, span.horizon, series.prices.size)
        and usable[period + span.horizon - 2]
    )
    return Track(forecasts=forecasts, periods=periods) if periods else None


def within_the_limit(lessons: Sequence[Lesson]) -> list[Lesson]:
    """A seeded sample of the runs, in their order."""
    kept = []
    answers = 0
    for at in random.Random(0).sample(range(len(lessons)), len(lessons)):
        if answers < MOST_ANSWERS:
            kept.append(at)
            answers += lessons[at].answers
    return [lessons[at] for at in sorted(kept)]


def learn(lessons: Sequence[Lesson], name: str) -> StandIn:
    later = [period for each in lessons for track in each.seen.seats for period in track.periods]
    if (answers := len(later) - later.count(1)) < FEWEST_ANSWERS:
        raise InputError(
            f"A stand-in needs {FEWEST_ANSWERS} forecasts after the first period, and these data "
            f"have {answers}. Name more runs, with their forecasts."
        )
    economies = (each.series.settings.base_economy for each in lessons)
    (economy, horizon), *others = kinds = dict.fromkeys(
        (each.name, each.horizon) for each in economies
    )
    if others:
        found = some_of([f"{name} at horizon {horizon}" for name, horizon in kinds])
        raise InputError(
            f"A stand-in learns one economy, and these runs have {found}. Choose with --where "
            f"economy={economy} --where horizon={horizon}."
        )
    return StandIn(
        of=name,
        economy=economy,
        horizon=horizon,
        reach=_reach(lessons, horizon),
        runs=tuple(each.seen for each in lessons),
    )


class Fold(NamedTuple):
    left_out: Sequence[Lesson]
    learned: Analogues
    """From the other runs."""
    asked: Examples
    """From those that were left out."""

    @property
    def checked(self) -> range:
        """Evenly spread places in `asked`."""
        count = len(self.asked)
        return range(0, count, count // MOST_CHECKED + 1)


def folds(lessons: Sequence[Lesson], horizon: int) -> Iterator[Fold]:
    """Whole runs are left out, since the seats of a run share their prices."""
    count = min(len(lessons), MOST_FOLDS)
    for first in range(count):
        left_out = lessons[first::count]
        others = [each.seen for at, each in enumerate(lessons) if at % count != first]
        asked = Examples.of([each.seen for each in left_out], horizon)
        fold = Fold(left_out, Analogues(others, horizon), asked)
        if len(fold.learned.examples) and len(asked):
            yield fold


def _reach(lessons: Sequence[Lesson], horizon: int) -> float:
    """The distance within which nearly all situations of a left-out run have a neighbour."""
    squares = [
        fold.learned.squared_distances(fold.asked.situations[example]).min()
        for fold in folds(lessons, horizon)
        for example in fold.checked
    ]
    usual = math.sqrt(max(np.quantile(squares, NEAR_SHARE), 0)) if squares else 0.0
    return round(max(usual, LEAST_REACH), 2)


def as_file(stand_in: StandIn) -> bytes:
    return stand_in.model_dump_json().encode() + b"\n"
