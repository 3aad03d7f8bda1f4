"""Decides how long a group waits for each of its people."""

import math
import time
from collections.abc import Collection, Iterable

MISSES_UNTIL_AWAY = 2
"""After this many fill-ins in a row, a person is away."""
SECONDS_FOR_THE_AWAY = 5.0


class Deadlines:
    """The deadlines of one group's open period, on a clock that the host can stop."""

    def __init__(self, timeout: float) -> None:
        """`timeout` is the seconds for one forecast, or 0 for no deadline."""
        self._timeout = timeout or math.inf
        self._allowance = self._timeout
        self._opened_at = 0.0
        self._deadline_by_seat: dict[int, float] = {}
        self._stopped_at: float | None = None
        self._seconds_stopped = 0.0

    @property
    def exist(self) -> bool:
        return self._timeout < math.inf

    @property
    def is_running(self) -> bool:
        return self._stopped_at is None

    def run(self, should_run: bool) -> None:
        """Start or stop the clock."""
        if should_run and self._stopped_at is not None:
            self._seconds_stopped += time.monotonic() - self._stopped_at
            self._stopped_at = None
        elif not should_run and self._stopped_at is None:
            self._stopped_at = time.monotonic()

    def open(self, seats: Iterable[int], forecasts_due: int) -> None:
        """Start a period, in which each of these seats has its full time."""
        self._allowance = self._timeout * forecasts_due
        self._opened_at = self._now()
        self._deadline_by_seat = dict.fromkeys(seats, self._opened_at + self._allowance)

    def restart(self, seat: int) -> None:
        """Give a seat its full time from now, since a person has just taken it."""
        self._deadline_by_seat[seat] = self._now() + self._allowance

    def extend(self, seats: Collection[int], seconds: float) -> None:
        for seat in seats:
            self._deadline_by_seat[seat] += seconds

    def seconds_left(self, seat: int, *, briefly: bool = False) -> float:
        """Return the seat's time left, which may be infinite. `briefly` is for someone away."""
        deadline = self._deadline_by_seat[seat]
        if briefly and self.exist:
            deadline = min(deadline, self._opened_at + SECONDS_FOR_THE_AWAY)
        return max(deadline - self._now(), 0.0)

    def _now(self) -> float:
        moment = time.monotonic() if self._stopped_at is None else self._stopped_at
        return moment - self._seconds_stopped
