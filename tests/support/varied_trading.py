"""The families of `varied_runs.py`, in the trading game."""

from functools import partial

from market.games.moves import Move, Order
from market.seats.base import Absent, WithMessage
from tests.support.varied_runs import Family, unreliable_model

OWN_CODE = '''
def forecast(seen, rng):
    limit = round(rng.uniform(10, 18), 2)
    orders = rng.choice([[], [("buy", 1, limit)], [("sell", 1, limit)], [("sell", 999, limit)]])
    if rng.random() < 0.5:
        return orders
    return {"orders": orders, "prediction": limit, "message": "Buy."}

def double(text):
    """Doubles a text."""
    return text * 2
'''
TERMS = (
    {},
    {"cash": [40, 300], "shares": [3, 0, 1], "dividends": [0, 3], "interest": 0, "buyback": 5},
    {"layout": "full", "events": [{"period": 3, "dividends": [2], "news": "It rose."}]},
    {"takeover": "fresh"},
)


def orders_by_luck(rng, are_too_many):
    """Return a bid, an offer, both or neither. With `are_too_many`, no seat could honour them."""
    value = rng.uniform(10, 18)
    bid = {"side": "buy", "quantity": rng.randint(1, 2), "limit": round(value, 2)}
    offer = {"side": "sell", "quantity": 1, "limit": round(value + 1, 2)}
    if are_too_many:
        return [rng.choice([bid, offer]) | {"quantity": 9999}]
    return rng.choice([[], [bid], [offer], [bid, offer]])


def traders_move(request, rng, is_refused):
    return {"prediction": round(rng.uniform(10, 18), 2), "orders": orders_by_luck(rng, is_refused)}


class TradingFamily(Family):
    own_code = OWN_CODE
    markets = tuple({"game": "trading"} | terms for terms in TERMS)
    model_settings = (
        {},
        {"memory": 0},
        {"instruction": "Be bold."},
        {"talk": "all", "notes": True},
        {"tools": ["calculator", "python:OWN:double"]},
    )
    changes = (
        ({}, {}),
        ({}, {"interest": 0.1}),
        ({}, {"buyback": 30}),
        ({}, {"news": "Sell."}),
        ({}, {"layout": "full"}),
        ({}, {"seed": 77}),
        ({}, {"attempts": 3}),
        ({"1": "qwen3-8b"}, {}),
        ({"1": "rule:zero-intelligence"}, {}),
        ({"3": "qwen3-4b"}, {}),
        ({"4": "qwen3-4b"}, {}),
    )
    rules = ("trend", "fundamental")
    failure_rules = ("stop",)
    model = staticmethod(partial(unreliable_model, move_by_luck=traders_move))

    async def _person(self, seat, seen):
        luck = self.rng.random()
        if luck < 0.25:
            return Absent()
        orders = tuple(Order(**order) for order in orders_by_luck(self.rng, luck < 0.4))
        if luck > 0.8:
            return Move(orders=orders)
        return WithMessage((round(20 * luck, 2),), "Hold.", orders)
