"""A class that trades: its questions, the orders that it takes, and its pay."""

from collections.abc import Mapping, Sequence
from typing import Any

from market.classroom.class_game import ClassGame, Results, Standpoint, StateOf, check_question
from market.classroom.refusals import Refusal
from market.classroom.roster import Participant
from market.classroom.terms import Terms, exact_amount
from market.classroom.trading_views import TradingFacts, trading_view
from market.classroom.trading_wealth import expected_wealth, final_wealth, stints_of, wealth_of_seat
from market.classroom.views import CheckQuestion, Facts, ParticipantView
from market.games.moves import Move, Order
from market.games.trading.game import FILL_IN_RULE
from market.games.trading.orders import MAX_LIMIT, MAX_ORDERS, orders_in_words
from market.games.trading.settlement import periods_before_first_order
from market.record.state import RunState
from market.settings.market import MarketSettings

# The questions have no prices in them, since any number shown here could pull orders towards it.
TEXTS = {
    "trading-deadline": f"You have {{seconds}} seconds in each period. {FILL_IN_RULE}",
    "check-price": "You buy a share, and the period's price is below your limit. What do you pay?",
    "check-price-limit": "My limit",
    "check-price-market": "The period's price",
    "check-price-last": "The price of the period before",
    "check-price-explanation": "All trade at the period's price. Your limit is the most you pay.",
    "check-order": "Your order finds nobody to trade with. What becomes of it?",
    "check-order-lapses": "It lapses, and costs me nothing",
    "check-order-waits": "It waits for the next period",
    "check-order-forced": "It is carried out at a worse price",
    "check-order-explanation": "An order lasts one period, and never trades beyond its limit.",
    "check-result": "What decides your result?",
    "check-result-forecasts": "How close my forecasts come",
    "check-result-trades": "How many shares I trade",
    "check-result-wealth": "How much money I end with",
    "check-result-explanation": "Only your final wealth counts. Forecasts earn nothing.",
}


class TradingClass(ClassGame):
    texts = TEXTS
    substitutes = ("rule:fundamental", "rule:trend")
    listed_decimals = 2

    def facts(self, settings: MarketSettings, terms: Terms) -> Facts:
        return TradingFacts(
            game=settings.game,
            periods=settings.periods,
            timeout=terms.timeout or None,
            point_decimals=2,
            max_orders=MAX_ORDERS,
            max_limit=MAX_LIMIT,
        )

    def questions(self, settings: MarketSettings, texts: Mapping[str, str]) -> list[CheckQuestion]:
        return [
            check_question(texts, "check-price", ["limit", "market", "last"], "market"),
            check_question(texts, "check-order", ["lapses", "waits", "forced"], "lapses"),
            check_question(texts, "check-result", ["forecasts", "trades", "wealth"], "wealth"),
        ]

    def notes_on_pay(self, settings: MarketSettings, terms: Terms) -> list[str]:
        """Say what the rate comes to, since one that suits forecasting's points is far too low."""
        if not terms.is_paid:
            return []
        wealth = expected_wealth(settings)
        outlook = f"A person who only holds can expect a final wealth of {wealth:.0f}"
        if terms.rate is None:
            return [f"{outlook}. Without --rate it earns nothing, and only the fee is paid."]
        bonus = f"{wealth * exact_amount(terms.rate):.2f} {terms.currency}".strip()
        return [f"{outlook}, for which --rate {terms.rate} pays {bonus}."]

    def move_from(self, forecasts: tuple[float, ...], orders: tuple[Order, ...] | None) -> Move:
        if orders is None:
            raise Refusal("bad-orders", 'This class trades. Send "orders", with [] to hold.')
        return Move(forecasts, orders)

    def require_playable(self, move: Move, state: RunState, seat: int) -> None:
        # The run would refuse these too, but it stops the group after a few such attempts.
        verdict = state.game.judge(move, state, seat, may_clip=False)
        if verdict.problem:
            raise Refusal("bad-orders", f"No order was taken, because {verdict.problem}.")

    def in_words(self, move: Move) -> str:
        forecasts = [f"forecast {forecast:.12g}" for forecast in move.forecasts]
        return f'"{", ".join([*forecasts, orders_in_words(move.orders)])}"'

    def shown_prices(self, state: RunState) -> Sequence[float | None]:
        """Leave out the quotes from before the market's first order, which are the fundamental."""
        hidden_count = periods_before_first_order(state)
        return [None] * hidden_count + state.prices[hidden_count:]

    def participant_view(self, common: dict[str, Any], standpoint: Standpoint) -> ParticipantView:
        return trading_view(common, standpoint)

    def points(self, person: Participant, state_of: StateOf) -> float:
        # A later seat may have lost money, so the whole result goes into the last of their rows.
        if person.has_later_seat:
            return 0.0
        return final_wealth(stints_of(person, state_of))

    def points_of_seat(self, state: RunState, seat: int, model: str) -> float:
        return wealth_of_seat(state, seat) if state.trades else 0.0

    def results(self, states: Mapping[int, RunState], people: Sequence[Participant]) -> Results:
        # Imported late, because it loads numpy and scipy.
        from market.classroom.trading_results import TradingResults

        return TradingResults(states, people)
