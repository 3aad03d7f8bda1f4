"""Makes a branch of a run. Every fork, what-if and arm of a study begins with `branch_off`."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from market import __version__
from market.errors import InputError
from market.prompts.templates import load_templates
from market.record.events import (
    Attempt,
    Imported,
    ImportedSeat,
    ModelReady,
    Parent,
    PeriodCleared,
    Recorded,
    RunStarted,
    SettingsChanged,
    SourceKept,
    Stage,
    Substitution,
)
from market.record.far_prefix import with_far_in_front
from market.record.runfile import RunReader
from market.record.stages import stages_from
from market.record.state import RunState
from market.settings.market import MarketSettings

Recast = Callable[[MarketSettings], MarketSettings]


def branch_off(
    parent: RunState,
    at: int,
    run_id: str,
    *,
    file: Path | None = None,
    later_changes: bool = True,
    recast: Recast | None = None,
) -> list[Recorded]:
    """The events with which a branch begins. Played on unchanged, it does what its parent did.

    With the parent's run `file`, it keeps all that was said before period `at`, and without it
    only the prices and forecasts. With `later_changes` it takes over the shocks, news and changes
    that the parent got from then on. `recast` puts others, such as stand-ins, into the seats from
    period `at`, and into those of the later changes too.
    """
    last = min(parent.period, parent.settings.periods)
    if not 1 <= at <= last:
        raise InputError(f"This run can be forked at periods 1 to {last}, not at {at}.")
    stages = stages_from(parent, at)
    history = _history_on_file(file, at) if file else _history_in_memory(parent, at)
    earlier_changes = [event for event in history if isinstance(event, SettingsChanged)]
    settings = earlier_changes[-1].settings if earlier_changes else parent.header.settings

    opening = stages[0].settings
    if not later_changes:
        opening = opening.model_copy(update={"events": parent.settings_in(at).events})
    changes = []
    if opening != settings:
        changes.append(SettingsChanged(period=at, settings=opening, inherited=True))
    if recast:
        stages = recast_stages(stages, recast)
        if recast(opening) != opening:
            changes.append(SettingsChanged(period=at, settings=recast(opening)))
    header = _header(parent, at, run_id, stages, later_changes)
    return [header, *history, *changes]


def recast_stages(stages: Sequence[Stage], recast: Recast) -> tuple[Stage, ...]:
    return tuple(stage.model_copy(update={"settings": recast(stage.settings)}) for stage in stages)


def _history_on_file(file: Path, at: int) -> list[Recorded]:
    reader = RunReader(file)
    kept: list[Recorded] = []
    for event in reader.events():
        match event:
            case Imported():
                kept += history_before(reader.state, min(at, len(event.prices) + 1))
            case Attempt() | Substitution() | PeriodCleared() | SettingsChanged():
                if event.period < at:
                    kept.append(event)
            case ModelReady() | SourceKept():
                if reader.state.period <= at:
                    kept.append(event)
    return kept


def _history_in_memory(parent: RunState, at: int) -> list[Recorded]:
    """The economy of earlier periods cannot change, so their events must come before them."""
    events = parent.settings_in(at - 1).events
    history: list[Recorded] = []
    if events != parent.header.settings.events:
        settings = parent.header.settings.model_copy(update={"events": events})
        history.append(SettingsChanged(period=1, settings=settings, inherited=True))
    return [*history, *history_before(parent, at)]


def history_before(state: RunState, at: int) -> list[Imported]:
    """The prices and forecasts alone, without what was written."""
    if not state.seats or state.horizon_in_doubt:
        raise InputError(
            f"Run {state.id} cannot go on without its forecasts and their horizon. Check that "
            "`spirits analyse` reads them without a warning."
        )
    if not state.fundamental_known:
        raise InputError(
            f"Run {state.id} cannot go on, since its fundamental is not known. Give it, as in "
            'fork = { run = "lab.csv", at = [6], fundamental = 14 }.'
        )
    if at == 1:
        return []
    known = state.settings.base_economy.target(at - 1)
    seats = []
    for number, seat in state.seats.items():
        forecasts = [None if math.isnan(each) else each for each in seat.forecasts[:known]]
        if len(forecasts) < known or None in forecasts[-2:]:
            raise InputError(
                f"Seat {number} missed a forecast just before period {at}, and none is made up. "
                "Fork at another period."
            )
        answers = [seat.answer_for(period) for period in range(1, known + 1)]
        seats.append(
            ImportedSeat(
                forecasts=tuple(forecasts),
                justifications=tuple(
                    with_far_in_front(answer.far, answer.justification) for answer in answers
                ),
                marks=tuple(answer.mark for answer in answers),
            )
        )
    prices = tuple(state.prices[: at - 1])
    return [Imported(source=state.group, prices=prices, seats=tuple(seats), continued=True)]


def _header(
    state: RunState, at: int, new_id: str, stages: tuple[Stage, ...], followed: bool
) -> RunStarted:
    labels = {key: value for key, value in state.header.labels.items() if key != "at"}
    earnings = tuple(tuple(seat.earnings) for seat in state.seats.values())
    changes = {
        "id": new_id,
        "created": datetime.now(UTC),
        "version": __version__,
        "labels": labels
        | {"group": f"{state.group.removesuffix(' fork')} fork", "parent": state.id},
        "parent": Parent(
            id=state.id,
            period=at,
            prices=tuple(state.prices),
            earnings=() if math.isnan(sum(map(sum, earnings))) else earnings,
            stages=stages,
            followed=followed,
        ),
    }
    if state.imported:  # outside data come with no prompts
        changes["templates"] = load_templates()
    return state.header.model_copy(update=changes)
