"""Each call's seed. Released runs can be repeated only while this stays as it is."""

import hashlib


def call_seed(run_seed: int, seat: int, period: int, attempt: int) -> int:
    """In 0 to 2^31-1, which is all that some providers accept."""
    digest = hashlib.sha256(f"{run_seed}/{seat}/{period}/{attempt}".encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1
