"""Makes a stand-in from recorded runs.

A stand-in is a nearest-neighbour model, so learning mostly means choosing the forecasts that it
keeps. The one number that is fitted here is its `reach`: how far a situation may be from the
nearest one on record before the stand-in calls its forecast far.
"""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from market.analysis.measures.series import Series
from market.errors import InputError
from market.games.forecasting.economy import EconomyName, as_forecasting
from market.record.spans import Span
from market.seats.stand_in.analogues import Analogues
from market.seats.stand_in.file import RecordedRun, StandIn, Track, is_known
from market.seats.stand_in.situations import Examples
from market.text import some_of

MIN_ANSWERS = 10
MAX_ANSWERS = 30_000
"""Each new forecast is compared with every stored answer, so more would make a stand-in slow."""
MAX_FOLDS = 5
MAX_TESTED_PER_FOLD = 500
MIN_REACH = 0.75
REACH_QUANTILE = 0.99


class TrainingRun(NamedTuple):
    """A recorded run, and the part of it that the stand-in keeps."""

    series: Series
    kept: RecordedRun

    @property
    def answer_count(self) -> int:
        return sum(len(track.periods) for track in self.kept.seats)


def training_runs_from(
    runs: Sequence[Series], is_chosen: Callable[[Span], bool]
) -> list[TrainingRun]:
    """Take the usable forecasts of the chosen spans. A run that has none is left out."""
    _check_learnable(runs)
    training_runs = []
    for series in runs:
        tracks = []
        for span in series.spans:
            track = _track_of(series, span) if is_chosen(span) else None
            if track:
                tracks.append(track)
        if tracks:
            kept = RecordedRun(
                run=series.run,
                fundamental=series.settings.base_economy.fundamental,
                cap=series.settings.cap,
                prices=tuple(series.prices.tolist()),
                seats=tuple(tracks),
            )
            training_runs.append(TrainingRun(series, kept))
    return training_runs


def _check_learnable(runs: Sequence[Series]) -> None:
    """Raise `InputError` if imported data leave open their horizon or their fundamental."""
    if any(series.horizon_in_doubt for series in runs):
        raise InputError(
            "In these data each price follows the forecasts of its own period, so it is not clear "
            "which period a forecast is for. If the seats forecast one period ahead, give "
            "--economy or --horizon 1. If a row holds the forecast of the next period, give "
            "--forecasts-for next."
        )
    run_ids = [run.run for run in runs if run.has_forecasts and not run.fundamental_known]
    if run_ids:
        raise InputError(
            "A stand-in learns prices relative to the fundamental, which is not known in run "
            f"{some_of(run_ids)}. Give it with --fundamental."
        )


def _track_of(series: Series, span: Span) -> Track | None:
    """Return a seat's forecasts with the periods of `span` to learn from, or `None` if none."""
    column = span.seat - 1
    values = series.forecasts[:, column]
    # A capped or clipped forecast still shows what the seat wanted, and the market took it. A
    # repeated one shows nothing.
    is_at_a_limit = (values >= series.settings.cap) | (values <= 0)
    is_usable = series.own[:, column] | is_at_a_limit
    forecasts = tuple(None if math.isnan(value) else round(value, 4) for value in values.tolist())
    unseen_count = _forecasts_before_arrival(series, span)
    forecasts = (None,) * unseen_count + forecasts[unseen_count:]

    periods = []
    for period in span.periods:
        if period < series.since:
            continue  # a study's forks all share these periods with their parent
        target_index = period + span.horizon - 2  # of the forecast that was made in `period`
        has_numbers = is_known(forecasts, period, span.horizon, series.prices.size)
        if has_numbers and is_usable[target_index]:
            periods.append(period)
    if not periods:
        return None
    return Track(forecasts=forecasts, periods=tuple(periods))


def _forecasts_before_arrival(series: Series, span: Span) -> int:
    """Return how many forecasts a seat had when the person of `span` took it from another person.

    A latecomer is not shown those, so they are no part of what the latecomer reacted to.
    """
    people = [
        other for other in series.spans if other.seat == span.seat and other.occupant.is_person
    ]
    if not span.occupant.is_person or span.occupant.label == people[0].occupant.label:
        return 0
    arrival = min(
        other.periods[0] for other in people if other.occupant.label == span.occupant.label
    )
    return arrival + span.horizon - 2


def sample_within_limit(runs: Sequence[TrainingRun]) -> list[TrainingRun]:
    """Draw whole runs at random until they hold `MAX_ANSWERS`, and return them in their order.

    The seed is fixed, so the same runs always give the same stand-in.
    """
    drawn_indices = []
    answer_count = 0
    for index in random.Random(0).sample(range(len(runs)), len(runs)):
        if answer_count >= MAX_ANSWERS:
            break
        drawn_indices.append(index)
        answer_count += runs[index].answer_count
    return [runs[index] for index in sorted(drawn_indices)]


def learn(runs: Sequence[TrainingRun], name: str) -> StandIn:
    """Make a stand-in from `runs`. `name` says whom it imitates."""
    _check_enough_answers(runs)
    economy, horizon = _common_economy(runs)
    return StandIn(
        of=name,
        economy=economy,
        horizon=horizon,
        reach=_fit_reach(runs, horizon),
        runs=tuple(run.kept for run in runs),
    )


def has_enough_answers(runs: Sequence[TrainingRun]) -> bool:
    return _answers_after_a_price(runs) >= MIN_ANSWERS


def _answers_after_a_price(runs: Sequence[TrainingRun]) -> int:
    # An answer in period 1 was given before any price, so it shows no reaction to one.
    answer_count = 0
    for run in runs:
        for track in run.kept.seats:
            answer_count += len(track.periods) - track.periods.count(1)
    return answer_count


def _check_enough_answers(runs: Sequence[TrainingRun]) -> None:
    answer_count = _answers_after_a_price(runs)
    if answer_count < MIN_ANSWERS:
        raise InputError(
            f"A stand-in needs {MIN_ANSWERS} forecasts after the first period, and these data "
            f"have {answer_count}. Name more runs, with their forecasts."
        )


def _common_economy(runs: Sequence[TrainingRun]) -> tuple[EconomyName, int]:
    """Return the economy and the horizon of the runs, or raise `InputError` if they differ."""
    economies = [as_forecasting(run.series.settings.base_economy, "A stand-in") for run in runs]
    kinds = list(dict.fromkeys((economy.name, economy.horizon) for economy in economies))
    first_name, first_horizon = kinds[0]
    if len(kinds) > 1:
        listed = some_of([f"{name} at horizon {horizon}" for name, horizon in kinds])
        raise InputError(
            f"A stand-in learns one economy, and these runs have {listed}. Choose with --where "
            f"economy={first_name} --where horizon={first_horizon}."
        )
    return first_name, first_horizon


class ValidationFold(NamedTuple):
    """One fold of a cross-validation: some runs left out, and a stand-in of all the others."""

    left_out: Sequence[TrainingRun]
    model: Analogues
    test_examples: Examples
    """The situations and the real answers in the left-out runs."""

    @property
    def tested_indices(self) -> range:
        """Up to `MAX_TESTED_PER_FOLD` evenly spread indices into `test_examples`."""
        count = len(self.test_examples)
        return range(0, count, count // MAX_TESTED_PER_FOLD + 1)


def validation_folds(runs: Sequence[TrainingRun], horizon: int) -> Iterator[ValidationFold]:
    """Yield up to `MAX_FOLDS` folds, skipping any that has nothing to learn from or to test.

    Whole runs are left out, and not single seats, since the seats of a run share their prices.
    """
    fold_count = min(len(runs), MAX_FOLDS)
    for fold_index in range(fold_count):
        left_out = runs[fold_index::fold_count]
        others = [run.kept for index, run in enumerate(runs) if index % fold_count != fold_index]
        test_examples = Examples.of([run.kept for run in left_out], horizon)
        model = Analogues(others, horizon)
        if len(model.examples) and len(test_examples):
            yield ValidationFold(left_out, model, test_examples)


def _fit_reach(runs: Sequence[TrainingRun], horizon: int) -> float:
    """Return the distance within which 99% of left-out situations have a neighbour on record.

    It is never less than `MIN_REACH`.
    """
    squared_distances = []
    for fold in validation_folds(runs, horizon):
        for index in fold.tested_indices:
            situation = fold.test_examples.situations[index]
            squared_distances.append(fold.model.squared_distances(situation).min())
    if not squared_distances:
        return MIN_REACH
    # Rounding errors can make a squared distance slightly negative.
    reach = math.sqrt(max(np.quantile(squared_distances, REACH_QUANTILE), 0))
    return round(max(reach, MIN_REACH), 2)


def as_file(stand_in: StandIn) -> bytes:
    """Return the content of a stand-in's file."""
    return stand_in.model_dump_json().encode() + b"\n"
