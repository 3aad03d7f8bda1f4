"""The market's arithmetic, after Hommes, Sonnemans, Tuinstra and van de Velden (2008)."""

import hashlib
import math
from collections.abc import Sequence

MAX_EARNINGS = 1300
WORST_PAID_ERROR = 7
OPENING_RANGE = (0, 100)


def clearing_price(forecasts: Sequence[float], dividend: float, interest: float) -> float:
    """p(t) = (mean forecast of t+1 + dividend) / (1 + r), to two decimals: the paper's Equation 1."""
    return round((math.fsum(forecasts) / len(forecasts) + dividend) / (1 + interest), 2)


def earnings(error: float) -> float:
    """max(1300 - 1300/49 * error^2, 0): the paper's Equation 2."""
    return max(MAX_EARNINGS - MAX_EARNINGS / WORST_PAID_ERROR**2 * error * error, 0.0)


def call_seed(run_seed: int, seat: int, period: int, attempt: int) -> int:
    """The seed of one call, in 0 to 2^31-1, which is all that some providers accept."""
    digest = hashlib.sha256(f"{run_seed}/{seat}/{period}/{attempt}".encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1
