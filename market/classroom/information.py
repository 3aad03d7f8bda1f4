"""Gives a person in a class what their seat `sees`, and its signals, in the models' own words."""

from market.classroom.views import InformationView
from market.play.observe import observe
from market.play.seating import conversation_for
from market.record.state import RunState
from market.seats.knowledge import access_of
from market.text import without_controls


def information_view(state: RunState, seat: int) -> InformationView | None:
    if not access_of(state.settings.seat(seat)):
        return None
    conversation = conversation_for(state.settings, state.header.templates, seat)
    seen = observe(state, seat)
    return InformationView(
        latest=_lines(conversation.information(seen, latest_only=True)),
        whole=_lines(conversation.information(seen)),
    )


def _lines(text: str) -> list[str]:
    return [line for line in without_controls(text).splitlines() if line.strip()]
