"""The trading rules: a fundamentalist, a trend follower and a zero-intelligence trader.

The first two put a value on a share, bid a cent below it for one share, and offer one a cent above
it. So the price settles near the middle one of their values, for as long as cash and shares last.
"""

import math
import random

from market.economy import Economy
from market.games.base import Decision, Rule
from market.games.moves import Move, Order, Side
from market.games.trading import money
from market.games.trading.orders import MAX_LIMIT, Holding, orders_in_words
from market.games.trading.view import TraderView, as_trader
from market.prompts.observation import Observation

DESCRIPTIONS = {
    "rule:fundamental": "Bids just below the fundamental, and offers just above it.",
    "rule:trend": "Bids and offers around the last price plus gain times its last change.",
    "rule:zero-intelligence": "Buys or sells one share, at a random limit up to twice its value.",
}
MAX_LIMIT_IN_CENTS = money.to_cents(MAX_LIMIT)


class TradingRule(Rule):
    descriptions = DESCRIPTIONS

    def decide(self, seen: Observation, economy: Economy, seed: int) -> Decision:
        view = as_trader(seen)
        if self.options.model == "rule:zero-intelligence":
            return _at_random(view, random.Random(seed))

        if self.options.model == "rule:fundamental":
            value = economy.fundamental
            reason = f"The dividends to come and the buy-back make a share worth {value:.2f}."
        else:
            value, reason = self._follow_trend(view, seed)
        if self.options.noise:
            noise = self.noise_for(seed)
            value += noise
            reason += f" Noise adds {noise:.2f}."

        forecast = round(min(max(value, 0.0), MAX_LIMIT), 2)
        orders = _orders_around(forecast, view.holding)
        return Decision(Move((forecast,), orders), f"{reason} So I {orders_in_words(orders)}.")

    def _follow_trend(self, view: TraderView, seed: int) -> tuple[float, str]:
        """Return the price that the trend points to, and the reason."""
        if not view.prices:
            low, high, guess = opening_guess(view, seed)
            return (
                guess,
                f"With no price yet, I draw one from {low:.2f} to {high:.2f}: {guess:.2f}.",
            )
        last = view.prices[-1]
        # A trend in quotes alone could feed on itself without end, since no cash limits it.
        if not view.trades[-1].volume:
            return last, f"Nothing traded, so I see no trend, and go by the quote of {last:.2f}."
        before = view.prices[-2] if len(view.prices) > 1 else last
        gain = self.options.gain
        value = last + gain * (last - before)
        return (
            value,
            f"The trend gives {last:.2f} + {gain:g} x ({last:.2f} - {before:.2f}) = {value:.2f}.",
        )


def opening_guess(view: TraderView, seed: int) -> tuple[float, float, float]:
    """Return the range from which a trend follower draws its first value, and then that value."""
    stated_value = _stated_value(view)
    low, high = 0.5 * stated_value, 1.5 * stated_value
    return low, high, random.Random(seed).uniform(low, high)


def _orders_around(value: float, holding: Holding) -> tuple[Order, ...]:
    """Return a bid and an offer around `value`. A seat that is short of cash bids what it has."""
    orders = []
    bid = min(money.to_cents(value) - 1, money.to_cents(holding.cash))
    if bid >= 1:
        orders.append(_one_share("buy", bid))
    if holding.shares:
        orders.append(_one_share("sell", min(money.to_cents(value) + 1, MAX_LIMIT_IN_CENTS)))
    return tuple(orders)


def _at_random(view: TraderView, rng: random.Random) -> Decision:
    """Decide like the budget-bound traders of Gode and Sunder (1993). It makes no forecast."""
    side: Side = "buy" if rng.random() < 0.5 else "sell"
    highest = min(money.to_cents(2 * _stated_value(view)), MAX_LIMIT_IN_CENTS)
    if side == "buy":
        highest = min(highest, money.to_cents(view.holding.cash))
    elif not view.holding.shares:
        highest = 0
    if not highest:
        return Decision(Move(), f"The coin says {side}, which I cannot. So I hold.")

    orders = (_one_share(side, 1 + math.floor(rng.random() * highest)),)
    return Decision(
        Move(orders=orders),
        f"The coin says {side}, and I draw a limit up to {money.from_cents(highest):.2f}. So I "
        f"{orders_in_words(orders)}.",
    )


def _stated_value(view: TraderView) -> float:
    """Return the fundamental that follows from the instructions, which know of no shock."""
    return view.economy.in_period(view.period).fundamental


def _one_share(side: Side, limit_in_cents: int) -> Order:
    return Order(side=side, quantity=1, limit=money.from_cents(limit_in_cents))
