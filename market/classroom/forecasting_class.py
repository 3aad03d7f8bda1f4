"""A class that forecasts: its questions, what it takes as an answer, and its points."""

from collections.abc import Mapping, Sequence
from typing import Any

from market.classroom.class_game import ClassGame, Results, Standpoint, StateOf, check_question
from market.classroom.forecasting_views import ForecastingFacts, forecasting_view
from market.classroom.refusals import Refusal
from market.classroom.revealed import points_of_holder
from market.classroom.roster import Participant
from market.classroom.terms import Terms
from market.classroom.views import CheckQuestion, Facts, ParticipantView
from market.games.forecasting.economy import as_forecasting
from market.games.forecasting.fill_in import FILL_IN_RULE
from market.games.moves import Move, Order
from market.record.state import RunState
from market.settings.market import MarketSettings

TEXTS = {
    "deadline": f"You have {{seconds}} seconds for each forecast. {FILL_IN_RULE}",
    "check-period": "The last price you know is that of period 7. Which price do you forecast?",
    "check-period-7": "That of period 7",
    "check-period-8": "That of period 8",
    "check-period-9": "That of period 9",
    "check-period-explanation": "You forecast the price of period {period}.",
    "check-points": "What earns you the most points?",
    "check-points-high": "A high price",
    "check-points-close": "A forecast that is close to the price",
    "check-points-fast": "A quick answer",
    "check-points-explanation": "Only accuracy counts. An error of {error} or more earns nothing.",
}


class ForecastingClass(ClassGame):
    texts = TEXTS
    substitutes = ("rule:naive", "rule:trend")
    listed_decimals = 6

    def facts(self, settings: MarketSettings, terms: Terms) -> Facts:
        economy = as_forecasting(settings.base_economy)
        interest = economy.public_facts.get("interest")
        return ForecastingFacts(
            game=settings.game,
            periods=settings.periods,
            timeout=terms.timeout or None,
            point_decimals=0,
            economy=economy.name,
            horizon=economy.horizon,
            interest_percent=None if interest is None else round(interest * 100, 10),
            dividend=economy.public_facts.get("dividend"),
            best_points=economy.best_payoff,
            worst_paid_error=economy.worst_paid_error,
            opening_range=economy.opening_range,
        )

    def questions(self, settings: MarketSettings, texts: Mapping[str, str]) -> list[CheckQuestion]:
        economy = as_forecasting(settings.base_economy)
        target = str(7 + economy.horizon)
        error = economy.worst_paid_error
        return [
            check_question(texts, "check-period", ["7", "8", "9"], target, period=target),
            check_question(texts, "check-points", ["high", "close", "fast"], "close", error=error),
        ]

    def move_from(self, forecasts: tuple[float, ...], orders: tuple[Order, ...] | None) -> Move:
        if orders:
            raise Refusal("bad-orders", "This class only forecasts. Leave the orders out.")
        return Move(forecasts)

    def in_words(self, move: Move) -> str:
        return " and ".join(f"{forecast:.12g}" for forecast in move.forecasts)

    def participant_view(self, common: dict[str, Any], standpoint: Standpoint) -> ParticipantView:
        return forecasting_view(common, standpoint)

    def points(self, person: Participant, state_of: StateOf) -> float:
        state = state_of(person.group)
        return person.history.update(state.seats[person.seat]).total_points if state else 0.0

    def points_of_seat(self, state: RunState, seat: int, model: str) -> float:
        if model == "human":
            return state.seats[seat].total()
        return points_of_holder(state.seats[seat], model)

    def results(self, states: Mapping[int, RunState], people: Sequence[Participant]) -> Results:
        # Imported late, because it loads numpy and scipy.
        from market.classroom.forecasting_results import ForecastingResults

        return ForecastingResults(states, people)
