"""What a shared page of any game shows in each period: the commentary, and each seat's words."""

import math
from collections.abc import Mapping
from typing import Any

from backends.thinking import split_thinking, strip_marks
from market.analysis.story.explanation import explain
from market.analysis.story.headlines import compare_with_fundamental
from market.analysis.story.moments import informative_name
from market.record.live import SeatView
from market.record.marks import Mark
from market.record.seat_state import SeatState
from market.record.spans import Occupant
from market.record.state import RunState
from market.record.tool_uses import ToolUse
from market.seats.base import titled
from market.seats.tools.names import CALCULATOR

Fields = dict[str, Any]
"""An object for the page's script. See share.js for how each field is shown."""

FAR_NOTE = "The stand-in had seen nothing like this situation."


def commentary(state: RunState, period: int) -> Fields:
    return {
        "price": f"{state.prices[period - 1]:.2f}",
        "target": state.settings.base_economy.target(period),
        "explanation": explain(state, period)[0],
        "valuation": compare_with_fundamental(state, period),
    }


def pane(state: RunState, number: int, period: int, note_by_mark: Mapping[Mark, str]) -> Fields:
    """Return what the seat wrote in `period`, and what became of its answer."""
    seat = state.seats[number]
    if period > len(seat.answers):  # outside data may lack the last forecasts
        return {}
    answer = seat.answers[period - 1]
    attempts = seat.attempts.get(period, [])

    notes = []
    for attempt in attempts:
        if attempt.problem:
            notes.append(f"Attempt {attempt.number} failed because {attempt.problem}.")
    if answer.mark:
        notes.append(note_by_mark[answer.mark])
    if answer.far:
        notes.append(FAR_NOTE)
    said = state.talk.said(period, number)
    if said.remark:
        notes.append(said.remark)

    # The opening period may ask for two forecasts.
    targets = state.settings.base_economy.periods_asked(period)
    forecasts = []
    for forecast, target in zip(answer.forecasts, targets, strict=False):
        if not math.isnan(forecast):
            forecasts.append((f"{forecast:.2f}", target))

    view = SeatView.answered(seat, period)
    thinking = ""
    if attempts:
        # Some servers send the thinking inside the answer.
        thinking = strip_marks(view.thinking + split_thinking(view.answer).thinking)
    return {
        "holder": _holder(seat, answer.occupant),
        "badge": "fill-in" if answer.mark == "filled" else answer.mark,
        "said": forecasts,
        "words": answer.justification.strip(),
        "calls": [_call_in_words(use) for use in seat.tools.in_period(period)],
        "message": said.message,
        "ownNotes": said.notes,
        "notes": notes,
        "thinking": thinking,
        "unseen": view.unseen_thinking,
    }


def _call_in_words(use: ToolUse) -> str:
    """Describe a call. The error of a user's function is left out, as it may name their files."""
    if use.result and use.result.failed and use.call.tool != CALCULATOR:
        return f"{use.call.tool}({use.call.input}) failed"
    return use.in_words


def _holder(seat: SeatState, occupant: Occupant) -> str:
    """Name who answered. A server may answer with another model than the one that was asked for."""
    is_remote = "server" in seat.identity and not occupant.model_file_sha256
    if is_remote and occupant.answered_by:
        return titled(occupant.label, occupant.answered_by)
    return informative_name(occupant.title)


def without_blanks(fields: Fields) -> Fields:
    """Leave out what is empty or false, to keep the file small."""
    return {key: value for key, value in fields.items() if value}
