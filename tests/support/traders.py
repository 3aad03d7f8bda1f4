"""Orders for fake models, which know of their seat only what its prompt says."""

import random
import re

HOLDING = re.compile(r"You have ([\d.]+) in cash and (\d+|no) share")


def affordable_orders(prompt, seed):
    """Return an order for one share near 14, or none if the seat cannot honour the one drawn."""
    holdings = HOLDING.findall(prompt)
    if not holdings:  # the user's own templates need not say
        return []
    cash, shares = holdings[-1]
    rng = random.Random(seed)
    side = rng.choice(["buy", "sell"])
    limit = rng.randint(1200, 1600) / 100
    can_honour = float(cash) >= limit if side == "buy" else shares != "no"
    return [{"side": side, "quantity": 1, "limit": limit}] if can_honour else []
