"""Driving a key-value cache without the scheduler."""

from backends.local.worker.cache import Claim


def read(cache, sequence, text, steps=8):
    """Returns how many tokens were found in the cache."""
    claim = Claim(sequence, text, steps)
    cache.end(sequence)
    cached = held = cache.begin(claim)
    while held < len(text):
        held = cache.read(claim)
    return cached
