"""Describes a run for an analysis: its treatment, its name and its seeds.

A run's treatment is everything that can change what its seats answer. Runs may be pooled only if
their treatments are equal, and the texts that are made here are what is compared.
"""

import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from market.record.change_labels import label_changes, takeovers_by_models
from market.record.serving import serving_of
from market.record.spans import occupant_from_settings
from market.record.state import RunState
from market.settings.differences import MARKET_TREATMENTS, SEAT_TREATMENTS, format_value
from market.settings.events import events_in_words
from market.settings.game_checks import keys_of_other_games
from market.text import composed, seats_in_words

REPLY_TREATMENTS = ("not_sent", "backend_chose", "answered_by")
"""The parts of a seat's treatment that are known only once its model has replied."""

NON_SWEEP_LABELS = ("group", "repeat", "parent")
"""The labels that a study gives its runs besides the swept values."""

MAX_SEATS_LISTED = 12
PROMPT_HASH_LENGTH = 8

# Stricter than `int` and `float`, which would also take labels such as `1_000` and `nan`.
INTEGER = re.compile(r"-?[0-9]{1,19}")
DECIMAL = re.compile(r"-?([0-9]*\.)?[0-9]+(e[-+][0-9]{1,2})?")

Design = dict[str, float | str | None]
"""A run's seed, repeat and swept values, by name."""


def treatment_of(state: RunState) -> dict[str, str]:
    """Return each setting as it really was, with any change: `1; seat 2: 0.5 from period 9`."""
    settings = state.header.settings
    treatment = {"periods": str(settings.periods), "seats": str(len(settings.seats))}
    treatment |= {key: format_value(value) for key, value in settings.base_economy.terms.items()}
    treatment["events"] = events_in_words(state.settings.events)
    if state.imported:
        return treatment  # outside data say nothing about the rest

    periods = (1, *_periods_with_changes(state))
    for key in MARKET_TREATMENTS:
        if key in keys_of_other_games(state.game):
            continue
        timeline = {
            period: format_value(getattr(state.settings_in(period), key)) for period in periods
        }
        treatment[key] = _describe_timelines([timeline])

    seat_histories = [_seat_history(state, number) for number in state.seats]
    for key in (*SEAT_TREATMENTS, *REPLY_TREATMENTS):
        timelines = [_timeline_of(key, history) for history in seat_histories]
        treatment[key] = _describe_timelines(timelines)

    treatment["prompts"] = _prompts_hash(state)
    treatment["instructions"] = "user's" if state.header.templates.instructions else "reconstructed"
    seat_change_periods = set(itertools.chain.from_iterable(seat_histories)) - {1}
    treatment["seats_changed_in"] = ", ".join(map(str, sorted(seat_change_periods))) or "none"
    takeovers = takeovers_by_models(state)
    if takeovers:
        treatment["takeover"] = ", ".join(dict.fromkeys(takeovers))
    return treatment | serving_of(state)


def _prompts_hash(state: RunState) -> str:
    """Return a short hash of the templates that the run uses, or `none` if it has no model."""
    if not any(settings.models for settings in state.settings_history):
        return "none"
    templates = state.header.templates.only(state.settings.wording)
    return hashlib.sha256(templates.model_dump_json().encode()).hexdigest()[:PROMPT_HASH_LENGTH]


def _periods_with_changes(state: RunState) -> list[int]:
    return sorted({change.period for change in state.changes})


def _seat_history(state: RunState, number: int) -> dict[int, dict[str, str]]:
    """Return the seat's treatment in period 1, and in each period in which it changed."""
    answers = state.seats[number].answers
    if not answers:
        return {1: occupant_from_settings(state.settings.seat(number)).treatment}
    history = {}
    previous = None
    for period, answer in enumerate(answers, 1):
        # Equal occupants are mostly one object, so `is not` saves comparing their fields.
        if answer.occupant is not previous and answer.occupant != previous:
            history[period] = answer.occupant.treatment
        previous = answer.occupant
    return history


def _timeline_of(key: str, seat_history: Mapping[int, Mapping[str, str]]) -> dict[int, str]:
    return {period: treatment.get(key, "") for period, treatment in seat_history.items()}


def _describe_timelines(timelines: Sequence[Mapping[int, str]]) -> str:
    """Describe one setting over a run, from a timeline for each seat, or one for the market.

    A timeline maps a period to the value from then on. `[{1: "1"}, {1: "1", 9: "0.5"}]` gives
    `1; seat 2: 0.5 from period 9`.
    """
    parts = []
    first_values = [timeline[1] for timeline in timelines]
    if len(set(first_values)) > 1:
        parts.append(_list_in_seat_order(first_values))
    elif first_values[0]:
        parts.append(first_values[0])

    # Seats that got the same value in the same period are named together.
    seats_by_change = defaultdict(list)
    for number, timeline in enumerate(timelines, 1):
        for (_, old_value), (period, value) in itertools.pairwise(timeline.items()):
            if value != old_value:
                seats_by_change[period, value].append(number)
    for (period, value), numbers in sorted(seats_by_change.items()):
        description = f"{value or 'none'} from period {period}"
        if len(numbers) < len(timelines):
            description = f"{seats_in_words(numbers)}: {description}"
        parts.append(description)
    return "; ".join(parts)


def _list_in_seat_order(values: Sequence[str]) -> str:
    """List each seat's value. In a large market, equal neighbours are counted: `20 x 1, 5 x 0`."""
    if len(values) <= MAX_SEATS_LISTED:
        return ", ".join(value or "none" for value in values)
    stretches = []
    for value, repeats in itertools.groupby(values):
        stretches.append(f"{len(list(repeats))} x {value or 'none'}")
    return ", ".join(stretches)


def swept(state: RunState) -> dict[str, str]:
    """Return the values that a study's sweep gave the run, by setting.

    A value that did not reach a model says so, as in `0.5 (not sent)`.
    """
    labels = state.header.labels
    if state.imported or "repeat" not in labels:
        return {}  # no study made this run
    first_occupants = [seat.answers[0].occupant for seat in state.seats.values() if seat.answers]
    values = {}
    for key, value in labels.items():
        if key not in NON_SWEEP_LABELS:
            # Any caveat sorts after "", so `max` finds one if some seat has one.
            caveat = max((occupant.caveat(key) for occupant in first_occupants), default="")
            values[key] = value + caveat
    return values


def swept_in_effect(state: RunState) -> dict[str, str]:
    """Return what `swept` does, but mark also a value that came in mid-run and reached no model.

    That is so in a study of forks, whose runs begin with their parent's value.
    """
    values = swept(state)
    if not values or not state.changes:
        return values
    occupants = [span.occupant for number in state.seats for span in state.spans(number)]
    for key, value in values.items():
        given_it = [occupant for occupant in occupants if (key, value) in occupant.settings]
        caveats = [occupant.caveat(key) for occupant in given_it]
        if caveats and all(caveats):
            values[key] = value + caveats[0]
    return values


def design_of(state: RunState) -> Design:
    """Return the run's seed, repeat and swept values, as numbers where they are numbers."""
    seed = state.labels.get("seed") if state.imported else str(state.settings.seed)
    texts = {"seed": seed, "repeat": state.labels.get("repeat"), **swept(state)}
    return {key: _number_or_text(text) for key, text in texts.items()}


def _number_or_text(text: str | None) -> float | str | None:
    if not text:
        return None
    if INTEGER.fullmatch(text):
        return int(text)
    if DECIMAL.fullmatch(text):
        return float(text)
    return text


def _study_fork_period(state: RunState) -> int:
    """Return the period at which a study forked this run, or 0 if none did."""
    parent = state.header.parent
    # A study of forks labels each run with the period, as `at`. Other forks have no such label.
    if parent and state.header.labels.get("at") == str(parent.period):
        return parent.period
    return 0


def first_counted(state: RunState) -> int:
    """Return the first period that the run's measures count.

    It is 1, except in a study of forks, whose runs all share the periods before the fork.
    """
    return _study_fork_period(state) or state.imported_first_counted


def changes_in_words(state: RunState) -> str:
    """Describe what was changed in mid-run, and when.

    The change with which a study's fork begins is left out, since the run's group stands for it.
    """
    if state.imported:
        return state.labels.get("variant", "")
    return label_changes(state, after_period=_study_fork_period(state))


def variant(state: RunState) -> str:
    """Describe what sets the run apart within its group: its swept values, and its changes."""
    parts = [f"{key}={value}" for key, value in swept(state).items()]
    changes = changes_in_words(state)
    if changes:
        parts.append(changes)
    return ", ".join(parts)


def full_name(state: RunState) -> str:
    """Return the group and the variant, as in `bubble fork, from period 9: seat 1 rule:naive`."""
    parts = (composed(state.group), variant(state))
    return ", ".join(part for part in parts if part)


def draws(state: RunState) -> str:
    """Describe the seeds that could shape the run, as in `7; 9 from period 5`.

    A later seed counts only if something draws from it. Rules without noise draw nothing after
    their opening guess.
    """
    if state.imported:
        return state.labels.get("draws", "")
    seeds = {1: str(state.settings_in(1).seed)}
    for period in _periods_with_changes(state):
        settings = state.settings_in(period)
        if settings.base_economy.is_random or any(seat.is_random for seat in settings.seats):
            seeds[period] = str(settings.seed)
    return _describe_timelines([seeds])
