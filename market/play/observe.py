"""A seat's view of a run."""

from market.prompts.observation import Observation
from market.record.state import RunState


def observe(state: RunState, number: int) -> Observation:
    seat = state.seats[number]
    settings = state.settings
    past = len(state.prices)
    replies = [answer.text for answer in seat.answers[:past]]
    knows_cap = seat.found_cap is not None
    if settings.takeover == "fresh":
        hidden = min(seat.predecessors_answers, past)
        replies[:hidden] = [None] * hidden
        knows_cap = seat.occupant_found_cap
    return Observation(
        period=state.period,
        periods=settings.periods,
        economy=settings.base_economy,
        prices=tuple(state.prices),
        forecasts=tuple(seat.forecasts[: settings.base_economy.target(past)]) if past else (),
        earnings=tuple(seat.earnings),
        replies=tuple(replies),
        cap=settings.cap if knows_cap else None,
        news=settings.news_for(number, state.period),
    )
