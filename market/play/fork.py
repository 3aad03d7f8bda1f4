"""The events with which a fork begins: its parent's, up to the period at which it branches."""

import math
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
    Substitution,
)
from market.record.runfile import RunReader
from market.record.state import RunState


def inherit(parent: Path, at: int, new_id: str) -> list[Recorded]:
    reader = RunReader(parent)
    kept: list[Recorded] = []
    for event in reader.events():
        if isinstance(event, Imported):
            kept += history_before(reader.state, min(at, len(event.prices) + 1))
        elif isinstance(event, Attempt | Substitution | PeriodCleared):
            if event.period < at:
                kept.append(event)
        elif (
            isinstance(event, ModelReady | SourceKept | SettingsChanged)
            and reader.state.period <= at
        ):
            kept.append(event)
    return [_header(reader.state, at, new_id), *kept]


def inherit_data(state: RunState, at: int, new_id: str) -> list[Recorded]:
    """For a run of outside data, whose seats must all be given to others before it can go on."""
    header = _header(state, at, new_id).model_copy(update={"templates": load_templates()})
    return [header, *history_before(state, at)]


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
                justifications=tuple(answer.justification for answer in answers),
                marks=tuple(answer.mark for answer in answers),
            )
        )
    prices = tuple(state.prices[: at - 1])
    return [Imported(source=state.group, prices=prices, seats=tuple(seats), continued=True)]


def _header(state: RunState, at: int, new_id: str) -> RunStarted:
    if not 1 <= at <= (last := min(state.period, state.settings.periods)):
        raise InputError(f"This run can be forked at periods 1 to {last}, not at {at}.")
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
        ),
    }
    return state.header.model_copy(update=changes)
