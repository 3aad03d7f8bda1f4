"""Builds the observation from which a seat answers."""

from market.play.inform import information_for
from market.prompts.observation import Observation
from market.record.state import RunState
from market.seats.talking import voice_of


def observe(state: RunState, number: int) -> Observation:
    """Return seat `number`'s view of the run at the start of the current period.

    It has the prices and the seat's own history, and of other seats only what its settings allow.
    """
    seat = state.seats[number]
    settings = state.settings
    cleared_periods = len(state.prices)

    # The seat may have answered the current period already, and that answer is left out.
    replies = [answer.text for answer in seat.answers[:cleared_periods]]
    forecast_count = settings.base_economy.target(cleared_periods) if cleared_periods else 0

    filled_in: set[int] = set()
    for period in seat.absences:
        if period <= cleared_periods:
            filled_in.update(settings.base_economy.periods_asked(period))

    knows_cap = seat.found_cap is not None
    hidden_count = 0
    if settings.takeover == "fresh":
        # A model that took over sees the seat's numbers, but not its predecessors' words.
        hidden_count = min(seat.answers_before_takeover, cleared_periods)
        replies[:hidden_count] = [None] * hidden_count
        knows_cap = seat.occupant_found_cap

    seen = Observation(
        period=state.period,
        periods=settings.periods,
        economy=settings.base_economy,
        prices=tuple(state.prices),
        forecasts=tuple(seat.forecasts[:forecast_count]),
        earnings=tuple(seat.earnings),
        replies=tuple(replies),
        cap=settings.cap if knows_cap else None,
        information=information_for(state, number, state.period),
        news=settings.news_for(number, state.period),
        inboxes=state.talk.inboxes(
            state.period, number, voice_of(settings.seat(number)), hidden_count
        ),
        filled_in=frozenset(filled_in),
    )
    return state.game.observe(seen, state, number)
