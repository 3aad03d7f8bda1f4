"""Times the call auction, and whole periods of trading, as the number of seats grows."""

import math
import random
import time
import timeit

from backends.home import runs_dir
from benchmarks.report import verdict
from market.games.moves import Order
from market.games.trading.auction import hold_auction
from market.play.run import Run
from market.play.what_if import NoModels
from market.settings.plan import load_plan

FEW_SEATS = 100
MANY_SEATS = 1000
ALLOWANCE = 1.2
"""By how much a ratio may pass that of n log n, since a larger book fits the caches less well."""


async def trading() -> None:
    n_log_n = MANY_SEATS * math.log(MANY_SEATS) / (FEW_SEATS * math.log(FEW_SEATS))
    print(f"  from {FEW_SEATS} to {MANY_SEATS:,} seats, n log n grows {n_log_n:.0f} times")

    few, many = _auction_seconds(FEW_SEATS), _auction_seconds(MANY_SEATS)
    print(f"  an auction: {1000 * few:.2f} ms and {1000 * many:.2f} ms")
    verdict("auction", many / few, "x", at_most=ALLOWANCE * n_log_n)

    few, many = await _period_seconds(FEW_SEATS), await _period_seconds(MANY_SEATS)
    print(f"  a period of rules, with its file: {1000 * few:.0f} ms and {1000 * many:.0f} ms")
    verdict("period", many / few, "x", at_most=ALLOWANCE * n_log_n)


def _auction_seconds(seats: int) -> float:
    """Time a book with a bid and an offer from each seat, nearly all at different limits."""
    rng = random.Random(seats)
    book = []
    for _ in range(seats):
        cents = rng.randrange(2, 1_000_000)
        bid = Order(side="buy", quantity=rng.randint(1, 9), limit=(cents - 1) / 100)
        offer = Order(side="sell", quantity=rng.randint(1, 9), limit=(cents + 1) / 100)
        book.append((bid, offer))
    return min(timeit.repeat(lambda: hold_auction(book, 14, rng), number=1, repeat=30))


async def _period_seconds(seats: int) -> float:
    line_up = f"{seats // 2}xrule:trend,{seats // 2}xrule:zero-intelligence"
    run = Run.new(load_plan("trading", {"seats": line_up, "seed": 1}), runs_dir())
    await run.take_seats(NoModels())
    started = time.perf_counter()
    await run.play()
    seconds = time.perf_counter() - started
    run.close()
    return seconds / run.state.settings.periods
