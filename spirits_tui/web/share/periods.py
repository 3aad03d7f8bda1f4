"""What a shared page shows in each period: the commentary, and each seat's numbers and words."""

import math
from statistics import fmean
from typing import Any

from backends.thinking import split_thinking, strip_marks
from market.analysis.story.explanation import explain
from market.analysis.story.headlines import compare_with_fundamental, is_in_bubble
from market.analysis.story.large_markets import colour_numbers, group_seats
from market.analysis.story.ledger import Ledger, footnotes_for, pulls_in_words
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

NOTE_BY_MARK: dict[Mark, str] = {
    "capped": "Its last attempt was above the cap, so the market took the cap.",
    "repeated": "It gave no usable answer, so the market repeated its previous forecast.",
    "clipped": "The market kept its forecast between 0 and the cap.",
    "filled": "The person gave no answer, so the market took a fill-in, which earns nothing.",
}
FAR_NOTE = "The stand-in had seen nothing like this situation."


def periods_of(state: RunState) -> list[Fields]:
    """Describe each period that has a price."""
    ledger = Ledger(state)
    return [_period(state, ledger, period) for period in range(1, len(state.prices) + 1)]


def _period(state: RunState, ledger: Ledger, period: int) -> Fields:
    rows = ledger.rows(period)
    colour_by_seat = colour_numbers(state.settings_in(period))
    seats = []
    for row, pull in zip(rows, pulls_in_words(rows), strict=True):
        cells = {
            "name": row.name,
            "forecast": row.forecast,
            "pull": pull,
            "error": row.error,
            "points": row.points,
            "total": row.total,
            "leads": row.is_leader,
            "colour": colour_by_seat[row.seat],
        }
        seats.append(_without_blanks(cells | _pane(state, row.seat, period)))

    fields = {
        "price": f"{state.prices[period - 1]:.2f}",
        "target": state.settings.base_economy.target(period),
        "inBubble": is_in_bubble(state, period),
        "explanation": explain(state, period)[0],
        "valuation": compare_with_fundamental(state, period),
        "footnotes": footnotes_for(rows),
        "seats": seats,
    }
    if state.settings.is_large:
        fields["kinds"] = _kinds_of_seat(state, ledger, period)
    return _without_blanks(fields)


def _pane(state: RunState, number: int, period: int) -> Fields:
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
        notes.append(NOTE_BY_MARK[answer.mark])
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


def _kinds_of_seat(state: RunState, ledger: Ledger, period: int) -> list[Fields]:
    """Return the averages of each kind of seat, which a large market shows in place of rows."""
    kinds = []
    for group in group_seats(state, period, ledger.totals(period)):
        kinds.append(
            {
                "name": f"{len(group.totals)} × {group.title or 'seats'}",
                "forecast": f"{fmean(group.forecasts):.2f}" if group.forecasts else "-",
                "total": f"{fmean(group.totals):,.0f}",
            }
        )
    return kinds


def _without_blanks(fields: Fields) -> Fields:
    """Leave out what is empty or false, to keep the file small."""
    return {key: value for key, value in fields.items() if value}
