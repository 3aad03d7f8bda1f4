"""What `spirits fit` does: choose whose forecasts to learn, learn them, and test the result."""

from collections.abc import Callable, Sequence

from market.analysis.formats.table import Table
from market.analysis.groups.group import Group
from market.analysis.measures.series import Series
from market.errors import InputError, suggest
from market.fitting.check import left_out_table
from market.fitting.learn import (
    MAX_ANSWERS,
    TrainingRun,
    learn,
    sample_within_limit,
    training_runs_from,
)
from market.games.forecasting.economy import as_forecasting
from market.record.spans import Span
from market.seats.stand_in.file import StandIn
from market.text import counted, one_line, some_of

MAX_SUGGESTED_NAMES = 30
MAX_NAMES_IN_TITLE = 3
CHOOSE_FORECASTING = "Name runs of that game, or choose them with --where game=forecasting."


def fit_stand_in(
    groups: Sequence[Group], model: str | None, seats: Sequence[int], warn: Callable[[str], None]
) -> tuple[StandIn, Table]:
    """Learn a stand-in from the runs of `groups`. Return it with the table of its tests.

    `model`, which is an occupant's name or label, and `seats` choose whose forecasts are learned.
    Without either, everybody's are.
    """
    runs: list[Series] = []
    for group in groups:
        for series in group.every_run:
            as_forecasting(series.settings.base_economy, "A stand-in", CHOOSE_FORECASTING)
        runs += group.runs
    _check_choice(runs, model, seats)

    def is_chosen(span: Span) -> bool:
        if model and not _is_among(model, _names_of(span)):
            return False
        return not seats or span.seat in seats

    available_runs = training_runs_from(runs, is_chosen)
    training_runs = sample_within_limit(available_runs)
    if len(training_runs) < len(available_runs):
        warn(
            f"A stand-in holds about {MAX_ANSWERS:,} forecasts, so it learns from a seeded "
            f"sample: {counted(len(training_runs), 'run')} of {len(available_runs):,}."
        )

    imitated = _who_is_imitated(groups, training_runs, is_chosen)
    if len(imitated) > 1:
        warn(
            f"One stand-in blends {some_of(imitated)}. To learn one of them, choose with --where, "
            "--model or --seat."
        )
    stand_in = learn(training_runs, name=one_line(some_of(imitated, MAX_NAMES_IN_TITLE)))
    return stand_in, left_out_table(training_runs, stand_in)


def _check_choice(runs: Sequence[Series], model: str | None, seats: Sequence[int]) -> None:
    """Raise `InputError` if no run has the chosen model, or one of the chosen seats."""
    names = []
    seat_numbers = set()
    for series in runs:
        for span in series.spans:
            names += _names_of(span)
            seat_numbers.add(span.seat)
    names = list(dict.fromkeys(names))

    # Data without any seats get a better message later, about their lack of forecasts.
    if model and seat_numbers and not _is_among(model, names):
        raise InputError(
            f"No seat was taken by '{model}'. {suggest(model, names[:MAX_SUGGESTED_NAMES])} To "
            "choose runs by a column of the data, use --where."
        )
    unknown_seats = set(seats) - seat_numbers
    if unknown_seats:
        raise InputError(f"No run has a seat {min(unknown_seats)}. Seats count from 1.")


def _names_of(span: Span) -> list[str]:
    """Return the names by which `--model` can choose a span."""
    occupant = span.occupant
    return [name for name in (occupant.short_name, occupant.model, occupant.label) if name]


def _is_among(name: str, names: Sequence[str]) -> bool:
    return name.lower() in map(str.lower, names)


def _who_is_imitated(
    groups: Sequence[Group], training_runs: Sequence[TrainingRun], is_chosen: Callable[[Span], bool]
) -> list[str]:
    """Return the distinct names of those whose forecasts are learned."""
    learned_series = {run.series for run in training_runs}
    names = []
    for group in groups:
        for series in group.runs:
            if series not in learned_series:
                continue
            # Outside data get a `settings` label only if they say who made each forecast.
            names_its_models = not series.imported or "settings" in series.labels
            for span in series.spans:
                if is_chosen(span):
                    names.append(span.occupant.title if names_its_models else group.name)
    return list(dict.fromkeys(names))
