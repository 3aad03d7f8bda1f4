"""Makes the entries with which a fork of a run begins.

Every fork starts with `branch_off`, whether it is the user's, a study's, or a what-if in memory.
A fork at period 5 begins with:

    1. the parent's header, with a new id and a `parent` field
    2. the parent's entries for periods 1 to 4
    3. any change of settings that holds from period 5
"""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from market import __version__
from market.errors import InputError
from market.games.forecasting.economy import as_forecasting
from market.prompts.templates import load_templates
from market.record.entries import (
    Attempt,
    Imported,
    ImportedSeat,
    ModelReady,
    Parent,
    PeriodCleared,
    RunEntry,
    RunStarted,
    SettingsChanged,
    SourceKept,
    Stage,
    Substitution,
    ToolCalled,
    ToolReturned,
)
from market.record.far_prefix import with_far_in_front
from market.record.runfile import RunReader
from market.record.stages import stages_from
from market.record.state import RunState
from market.settings.market import MarketSettings

Recast = Callable[[MarketSettings], MarketSettings]
"""A function that returns the settings with other occupants, such as stand-ins, in some seats."""


def branch_off(
    parent: RunState,
    fork_period: int,
    run_id: str,
    *,
    file: Path | None = None,
    later_changes: bool = True,
    recast: Recast | None = None,
) -> list[RunEntry]:
    """Return the first entries of a fork. Played on unchanged, it does what its parent did.

    - With the parent's run `file`, the fork keeps every prompt and reply before `fork_period`.
      Without it, the fork keeps only prices, forecasts and justifications.
    - With `later_changes`, the fork also gets the shocks, news and changes of settings that the
      parent got from `fork_period` on.
    - `recast` replaces seats from `fork_period` on, in those later changes too.
    """
    latest_possible = min(parent.period, parent.settings.periods)
    if not 1 <= fork_period <= latest_possible:
        raise InputError(
            f"This run can be forked at periods 1 to {latest_possible}, not at {fork_period}."
        )
    stages = stages_from(parent, fork_period)
    if file:
        history = _history_from_file(file, fork_period)
    else:
        history = _history_from_state(parent, fork_period)

    settings_after_history = parent.header.settings
    for entry in history:
        if isinstance(entry, SettingsChanged):
            settings_after_history = entry.settings

    # A stage has all the parent's events, even those that it was given after the fork.
    first_settings = stages[0].settings
    if not later_changes:
        events_known_then = parent.settings_in(fork_period).events
        first_settings = first_settings.model_copy(update={"events": events_known_then})

    # What comes from the parent and what `recast` does are two entries, so that the fork's label
    # can tell them apart.
    changes = []
    if first_settings != settings_after_history:
        changes.append(SettingsChanged(period=fork_period, settings=first_settings, inherited=True))
    if recast:
        stages = recast_stages(stages, recast)
        recast_settings = recast(first_settings)
        if recast_settings != first_settings:
            changes.append(SettingsChanged(period=fork_period, settings=recast_settings))

    header = _fork_header(parent, fork_period, run_id, stages, later_changes)
    return [header, *history, *changes]


def recast_stages(stages: Sequence[Stage], recast: Recast) -> tuple[Stage, ...]:
    return tuple(stage.model_copy(update={"settings": recast(stage.settings)}) for stage in stages)


def _history_from_file(file: Path, fork_period: int) -> list[RunEntry]:
    """Copy the parent's entries before `fork_period`, leaving out faults, stops and resumes."""
    reader = RunReader(file)
    history: list[RunEntry] = []
    for entry in reader.entries():
        match entry:
            case Imported():
                # One entry holds many periods, and the fork may start among them.
                history += _as_imported(reader.state, min(fork_period, len(entry.prices) + 1))
            case (
                Attempt()
                | ToolCalled()
                | ToolReturned()
                | Substitution()
                | PeriodCleared()
                | SettingsChanged()
            ):
                if entry.period < fork_period:
                    history.append(entry)
            case ModelReady() | SourceKept():
                # These name no period, so go by how far the reader has come.
                if reader.state.period <= fork_period:
                    history.append(entry)
    return history


def _history_from_state(parent: RunState, fork_period: int) -> list[RunEntry]:
    """Make entries for the periods before `fork_period` from the parent's state alone."""
    history: list[RunEntry] = []
    # The fold refuses an event in a period that is over. So any that the parent was given in
    # mid-run must be entered before the periods are.
    events = parent.settings_in(fork_period - 1).events
    if events != parent.header.settings.events:
        settings = parent.header.settings.model_copy(update={"events": events})
        history.append(SettingsChanged(period=1, settings=settings, inherited=True))
    history += _as_imported(parent, fork_period)
    return history


def _as_imported(state: RunState, fork_period: int) -> list[Imported]:
    """Pack the periods before `fork_period` into one `Imported` entry, or none if there are none.

    Raises `InputError` if the data lack something that the fork needs in order to play on.
    """
    as_forecasting(state.settings.base_economy, "A fork without the run's file")
    if not state.seats or state.horizon_in_doubt:
        raise InputError(
            f"Run {state.id} cannot be forked, since its data have no forecasts, or do not show "
            "which period each forecast is for. Check that `spirits analyse` reads them without a "
            "warning."
        )
    if not state.fundamental_known:
        raise InputError(
            f"Run {state.id} cannot be forked, since its fundamental is not known. Give it, as in "
            'fork = { run = "lab.csv", at = [6], fundamental = 14 }.'
        )
    if fork_period == 1:
        return []
    seats = tuple(_as_imported_seat(state, number, fork_period) for number in state.seats)
    prices = tuple(state.prices[: fork_period - 1])
    return [Imported(source=state.group, prices=prices, seats=seats, continued=True)]


def _as_imported_seat(state: RunState, number: int, fork_period: int) -> ImportedSeat:
    """Return the forecasts that a seat had made before `fork_period`."""
    seat = state.seats[number]
    forecast_count = state.settings.base_economy.target(fork_period - 1)
    forecasts: list[float | None] = []
    for forecast in seat.forecasts[:forecast_count]:
        forecasts.append(None if math.isnan(forecast) else forecast)
    # Earlier gaps do no harm, but the fork's first period builds on the last two forecasts.
    if len(forecasts) < forecast_count or None in forecasts[-2:]:
        raise InputError(
            f"Seat {number} missed a forecast just before period {fork_period}, and a fork needs "
            "it. Fork at another period."
        )

    answers = [seat.answer_for(period) for period in range(1, forecast_count + 1)]
    justifications = [with_far_in_front(answer.far, answer.justification) for answer in answers]
    return ImportedSeat(
        forecasts=tuple(forecasts),
        justifications=tuple(justifications),
        marks=tuple(answer.mark for answer in answers),
    )


def _fork_header(
    parent: RunState, fork_period: int, run_id: str, stages: tuple[Stage, ...], followed: bool
) -> RunStarted:
    """Return the parent's header with the fork's own id, labels and `parent` field."""
    labels = dict(parent.header.labels)
    labels.pop("at", None)  # with this label, the fork could pass for one that a study made
    labels["group"] = f"{parent.group.removesuffix(' fork')} fork"
    labels["parent"] = parent.id

    earnings = tuple(tuple(seat.earnings) for seat in parent.seats.values())
    if math.isnan(sum(map(sum, earnings))):
        earnings = ()  # a missed forecast earns NaN, which cannot be stored

    updates = {
        "id": run_id,
        "created": datetime.now(UTC),
        "version": __version__,
        "labels": labels,
        "parent": Parent(
            id=parent.id,
            period=fork_period,
            prices=tuple(parent.prices),
            earnings=earnings,
            stages=stages,
            followed=followed,
            quotes=tuple(t for t, trade in enumerate(parent.trades, 1) if trade.is_quote),
        ),
    }
    if parent.imported:  # outside data come with no prompts
        updates["templates"] = load_templates()
    return parent.header.model_copy(update=updates)
