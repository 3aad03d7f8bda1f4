"""The flex tier of OpenAI and Google: half the price, for calls that can wait.

A flex call may stand in a queue for many minutes, and may be turned away for lack of capacity,
which is not billed. The model is the same, so the tier is no part of a seat's treatment.
"""

import re
import time
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from backends.protocol import Unhonoured
from backends.remote.failure import CallFailed
from backends.remote.wire import Draft

FLEX = "flex"
PRICE_FACTOR = 0.5
QUEUE_SECONDS = 900.0
"""How much longer than usual a flex call may take to begin. Both providers advise 15 minutes."""
PATIENCE_SECONDS = 3600.0
"""How long a seat goes on asking for one reply while the tier has no capacity."""
OUT_OF_PATIENCE = (
    "That has gone on for an hour. Carry on later, or at the full price with "
    "--set service_tier=standard."
)

_NO_CAPACITY = re.compile(r"resource[ _]unavailable|\bflex|capacity", re.I)


def is_sent(sent: Mapping[str, Any]) -> bool:
    return sent.get("service_tier") == FLEX


def was_turned_away(failure: CallFailed, draft: Draft) -> bool:
    """Return whether a flex call found no capacity. One that had begun may have been billed."""
    if failure.cause or draft.usage or draft.length:
        return False
    if failure.status == HTTPStatus.SERVICE_UNAVAILABLE:  # Google's way to say it
        return True
    # OpenAI uses the status of a rate limit, or an error inside the stream.
    has_fitting_status = failure.status is None or failure.is_rate_limit
    return has_fitting_status and bool(_NO_CAPACITY.search(f"{failure.code} {failure}"))


def served_in_another_tier(sent: Mapping[str, Any], named_tier: str) -> list[Unhonoured]:
    """Return a record if flex was asked for, and the reply names another tier."""
    if not is_sent(sent) or named_tier.lower() in ("", FLEX):
        return []
    return [Unhonoured(setting="service_tier", asked=FLEX, used=named_tier, ignored=True)]


class CapacityWait:
    """Counts how often, and for how long, one request has been turned away."""

    def __init__(self) -> None:
        self.refusals = 0
        self._first_refusal_time = 0.0

    def record_refusal(self) -> None:
        if not self.refusals:
            self._first_refusal_time = time.monotonic()
        self.refusals += 1

    @property
    def is_over(self) -> bool:
        return time.monotonic() - self._first_refusal_time >= PATIENCE_SECONDS
