"""The limits on what a browser or a program may send. docs/hosting.md states them.

A whole class may come from one address, behind a proxy or NAT. So a request with a valid token
counts against that token alone, and the allowance of an address is one that a class fits in.
"""

import time
from collections import OrderedDict
from collections.abc import Hashable

from market.classroom.refusals import Refusal

MAX_MESSAGE_BYTES = 4096
MAX_CONNECTIONS = 8000
MAX_SOCKETS_PER_TOKEN = 8
SECONDS_TO_SPEAK = 15.0
"""A connection has this long to send a whole request, or a socket its token."""

TOKEN_BURST = 500
TOKEN_PER_SECOND = 100
ADDRESS_BURST = 3000
ADDRESS_PER_SECOND = 200
SHARE_OF_A_FILE = 0.05
"""A page has many files, and they are cheap to send, so each counts as this much of a request."""
MAX_CALLERS_REMEMBERED = 10_000


class RateLimit:
    """A token bucket for each caller: `burst` requests at once, and then `per_second`."""

    def __init__(self, burst: float, per_second: float) -> None:
        self._burst = burst
        self._per_second = per_second
        self._allowance_and_time: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()

    def count(self, caller: Hashable, requests: float = 1.0) -> None:
        """Count a request, or raise `Refusal` if the caller has used up their allowance."""
        now = time.monotonic()
        allowance, then = self._allowance_and_time.get(caller, (self._burst, now))
        allowance = min(allowance + (now - then) * self._per_second, self._burst)
        if allowance < requests:
            raise Refusal(
                "too-fast",
                f"That is more than the limit of {self._per_second:g} requests a second. Wait a "
                "moment, and try again.",
            )
        self._allowance_and_time[caller] = (allowance - requests, now)
        self._allowance_and_time.move_to_end(caller)
        if len(self._allowance_and_time) > MAX_CALLERS_REMEMBERED:
            self._allowance_and_time.popitem(last=False)


def too_large() -> Refusal:
    return Refusal("too-large", f"A message may have at most {MAX_MESSAGE_BYTES:,} bytes.")
