"""Decides how many KV-cache sequences a large market gets, and how many markets fit at once.

Normally each seat has a sequence of its own. A market with too many seats for that gets fewer, and
its seats take turns at them.
"""

import math
from collections.abc import Sequence

from backends.local.fit import Footprint, MemoryLimits, bytes_needed

MAX_SEQUENCES = 254
"""llama.cpp allows 256, and a pooled cache keeps two for itself."""
SMALL_MARKET_SEATS = 12
"""Up to this many seats of a model take turns only if the user asks: it may change their text."""


def limit_sequences_to_fit(footprints: Sequence[Footprint], room: MemoryLimits) -> list[Footprint]:
    """Return the footprints with each large market cut down to as many sequences as fit in memory.

    If even one sequence does not fit, the result has one, and the caller finds that it is too big.
    """
    for max_sequences in range(MAX_SEQUENCES, 0, -1):
        narrowed = [_with_at_most(max_sequences, footprint) for footprint in footprints]
        # The first few sequences may use all the memory. More only add speed, and leave a margin.
        memory_limit = room.spare if max_sequences > SMALL_MARKET_SEATS else room.whole
        if bytes_needed(narrowed) <= memory_limit:
            break
    return narrowed


def _with_at_most(max_sequences: int, footprint: Footprint) -> Footprint:
    """Return the footprint with the fewest sequences that need no more turns than `max_sequences`.

    For example, 300 seats need two turns with 254 sequences. They also need two with 150, which is
    no slower and takes less memory.
    """
    seats = footprint.sequences
    if seats <= SMALL_MARKET_SEATS:
        return footprint
    turns = math.ceil(seats / max_sequences)
    return footprint.model_copy(update={"sequences": math.ceil(seats / turns)})


def covering_all(footprints: Sequence[Footprint]) -> Footprint:
    """Merge one model's footprints in several markets into one that has room for any of them."""
    seat_counts: set[int] = set()
    for footprint in footprints:
        seat_counts.update(footprint.seats)
    return footprints[0].model_copy(
        update={
            "seats": tuple(sorted(seat_counts)),
            "sequences": max(footprint.sequences for footprint in footprints),
            "context": max(footprint.context for footprint in footprints),
            "common": min(footprint.common for footprint in footprints),
        }
    )


def markets_that_fit(footprints: Sequence[Footprint], room: MemoryLimits, max_markets: int) -> int:
    """Return how many markets with these models fit in memory at once, up to `max_markets`.

    The result is at least 1. If even one market does not fit, opening it will say so.
    """
    for footprint in footprints:
        max_markets = min(max_markets, MAX_SEQUENCES // footprint.sequences)
    for markets in range(max_markets, 1, -1):
        widened = [footprint.for_markets(markets) for footprint in footprints]
        if bytes_needed(widened) <= room.spare:
            return markets
    return 1
