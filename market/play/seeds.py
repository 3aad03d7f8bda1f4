"""Derives each call's seed from the run's seed.

Released runs can be repeated only while this formula stays exactly as it is.
"""

import hashlib


def call_seed(run_seed: int, seat: int, period: int, attempt: int) -> int:
    """Return the seed of one attempt. It has 31 bits, since some providers accept no more."""
    digest = hashlib.sha256(f"{run_seed}/{seat}/{period}/{attempt}".encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1
