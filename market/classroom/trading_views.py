"""What a browser is sent in a class that trades, beyond the fields in `views.py`.

None of it has a seat's `earnings` or `wealth`, since the first of each goes by the fundamental.
"""

from typing import Any
from weakref import WeakKeyDictionary

from market.classroom.class_game import Standpoint
from market.classroom.history import History
from market.classroom.usual_range import usual_range
from market.classroom.views import Facts, ParticipantView, View
from market.games.moves import Side
from market.games.trading import money
from market.games.trading.economy import as_trading
from market.games.trading.settlement import holding_before
from market.record.state import RunState


class TradingFacts(Facts):
    max_orders: int
    """The most orders that one answer may have."""
    max_limit: int


class OwnOrder(View):
    side: Side
    quantity: int
    limit: float
    filled: int | None
    """How many shares it bought or sold. It is null until the period has its price."""


class Settlement(View):
    """What a period came to for one person."""

    interest: float
    dividends: float
    """What all their shares paid."""
    cash: float
    """After trading, interest and dividends. The buy-back at the end is not in it."""
    shares: int


class Turn(View):
    """A person's own part in one period."""

    missed: bool
    """No answer came from them in time, so they held."""
    forecast: float | None
    orders: list[OwnOrder]
    settlement: Settlement | None
    """It is null until the period has its price."""


class TradingView(ParticipantView):
    cash: float | None
    """What they can spend now. It is null, like `shares`, until their group starts."""
    shares: int | None
    volumes: list[int]
    """As long as `prices`: the shares that changed hands. With none, the price is only a quote."""
    dividends: list[float]
    """As long as `prices`: what each share paid."""
    turns: list[Turn | None]
    """By period, with the open one once it is answered. Null where the seat was not theirs."""
    buyback: float | None
    """What each share was bought back for. It is null unless the last period has been played."""
    usual_range: tuple[float, float] | None
    """The page asks before it sends a forecast outside this range. Null before any price."""


_settled_turns: WeakKeyDictionary[History, list[Turn | None]] = WeakKeyDictionary()
"""A period that has its price never changes, so each person's turn in it is built only once."""


def trading_view(common: dict[str, Any], standpoint: Standpoint) -> TradingView:
    state = standpoint.state
    cash = shares = buyback = None
    trades = state.trades if state else []
    if state:
        cash, shares = holding_before(state, standpoint.person.seat, len(trades) + 1)
    if state and state.finished:
        buyback = as_trading(state.settings.economy_in(len(trades))).buyback
    return TradingView(
        **common,
        cash=cash,
        shares=shares,
        volumes=[trade.volume for trade in trades],
        dividends=[trade.dividend for trade in trades],
        turns=_turns(state, standpoint) if state else [],
        buyback=buyback,
        usual_range=usual_range(common["prices"]),
    )


def _turns(state: RunState, standpoint: Standpoint) -> list[Turn | None]:
    seat, history = standpoint.person.seat, standpoint.history
    settled = _settled_turns.setdefault(history, [])
    for period in range(len(settled) + 1, len(state.trades) + 1):
        settled.append(_turn(state, seat, history, period))

    if standpoint.is_unsaved:
        return settled
    open_turn = _turn(state, seat, history, len(settled) + 1)
    return [*settled, open_turn] if open_turn else settled


def _turn(state: RunState, seat: int, history: History, period: int) -> Turn | None:
    if period not in history.answered and period not in history.missed:
        return None
    seat_state = state.seats[seat]
    move = seat_state.answers[period - 1].move
    is_settled = period <= len(seat_state.trades)

    orders = []
    for index, order in enumerate(move.orders):
        filled = seat_state.trades[period - 1].fills[index] if is_settled else None
        orders.append(OwnOrder(**order.model_dump(), filled=filled))
    return Turn(
        missed=period in history.missed,
        forecast=move.forecasts[0] if move.forecasts else None,
        orders=orders,
        settlement=_settlement(state, seat, period) if is_settled else None,
    )


def _settlement(state: RunState, seat: int, period: int) -> Settlement:
    before = holding_before(state, seat, period)
    after = state.seats[seat].trades[period - 1]
    spent = (after.shares - before.shares) * money.to_cents(state.prices[period - 1])
    dividends = after.shares * money.to_cents(after.dividend)
    interest = money.to_cents(after.cash) - (money.to_cents(before.cash) - spent) - dividends
    return Settlement(
        interest=money.from_cents(interest),
        dividends=money.from_cents(dividends),
        cash=after.cash,
        shares=after.shares,
    )
