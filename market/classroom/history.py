"""One person's part of a seat's history. A seat can pass from one person to another."""

import math
from typing import Self

from market.record.entries import Attempt
from market.record.seat_state import SeatState


class History:
    """What a person forecast, missed and earned. Item k of each list is about period k + 1.

    A run only grows, so `update` reads just what is new. That keeps a class's views cheap.
    """

    def __init__(self, first_period: int, earlier_attempts: int = 0) -> None:
        self.first_period = first_period
        """The first period in which the seat's answer was theirs to give."""
        self.last_period: int | None = None
        """The last such period, once someone else has taken the seat."""
        self.answered: set[int] = set()
        """The periods in which they gave the seat's answer."""
        self.missed: set[int] = set()
        """The periods in which it was filled in for them."""
        self.misses_in_a_row = 0
        self.forecasts: list[float | None] = []
        self.fill_ins: list[float | None] = []
        self.points: list[float | None] = []
        """It has `None` where the forecast was not their own."""
        self.total_points = 0.0
        self._earlier_attempts = earlier_attempts
        self._answers_read = 0

    def covers(self, period: int) -> bool:
        if self.last_period is not None and period > self.last_period:
            return False
        return period >= self.first_period

    def attempts_in(self, seat: SeatState, period: int) -> list[Attempt]:
        """Return the attempts that this person made in a period."""
        if not self.covers(period):
            return []
        skipped = self._earlier_attempts if period == self.first_period else 0
        attempts = seat.attempts.get(period, [])[skipped:]
        return [attempt for attempt in attempts if attempt.reply.model == "human"]

    def update(self, seat: SeatState) -> Self:
        """Catch up with the seat, and return this history."""
        for answer in seat.answers[self._answers_read :]:
            self._answers_read = period = self._answers_read + 1
            blanks = (None,) * len(answer.forecasts)
            if not self.covers(period) or answer.model != "human":
                self.forecasts += blanks
                self.fill_ins += blanks
            elif answer.mark == "filled":
                self.missed.add(period)
                self.misses_in_a_row += 1
                self.forecasts += blanks
                self.fill_ins += answer.forecasts
            else:
                self.answered.add(period)
                self.misses_in_a_row = 0
                self.forecasts += answer.forecasts
                self.fill_ins += blanks

        for index in range(len(self.points), len(seat.earnings)):
            self.points.append(None if self.forecasts[index] is None else seat.earnings[index])
            self.total_points = math.fsum(filter(None, self.points))
        return self
