"""What a seat is told beyond the usual, or is kept from: its `sees`, `history` and `signal_sd`.

`Access` is what a seat's settings allow. `Information` holds the facts behind it, and its `facts`
picks out the values that templates, people and Python seats are given.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self, get_args

from market.economy import Economy

Fact = Literal["mean_forecast", "forecasts", "seat_count", "equation", "fundamental"]
FACTS: tuple[Fact, ...] = get_args(Fact)
FACTS_BY_PERIOD = ("mean_forecasts", "forecasts", "signals")
"""The values of `Information.facts` that are lists, with a row for each period."""


@dataclass(frozen=True, slots=True)
class Access:
    """How much one seat may know. The default is what a participant in the paper knows."""

    sees: tuple[Fact, ...] = ()
    history: int | None = None
    signal_sd: float | None = None

    def __bool__(self) -> bool:
        """Whether it differs from the default."""
        return bool(self.sees) or self.history is not None or self.signal_sd is not None

    @property
    def sees_other_seats(self) -> bool:
        return "forecasts" in self.sees or "mean_forecast" in self.sees

    @property
    def sees_economy(self) -> bool:
        return "equation" in self.sees or "fundamental" in self.sees

    def first_shown(self, period: int) -> int:
        """Return the earliest period of which the seat is shown anything during `period`."""
        if self.history is None:
            return 1
        return max(1, period - self.history)


FULL_ACCESS = Access(sees=FACTS, history=1, signal_sd=1.0)
"""An access under which every value is defined."""


class Signal(NamedTuple):
    """One private reading of the fundamental, and the standard deviation of its error."""

    period: int
    value: float
    sd: float


class Round(NamedTuple):
    """All seats' forecasts of the price of one period."""

    period: int
    given_in: int
    """The period in which they were given."""
    values: tuple[float | None, ...]
    """By seat. One that imported data lack is `None`, and so is `mean` then."""
    mean: float | None

    @classmethod
    def of(cls, period: int, economy: Economy, forecasts: list[float]) -> Self:
        values = tuple(None if math.isnan(forecast) else forecast for forecast in forecasts)
        mean = None if None in values else math.fsum(forecasts) / len(forecasts)
        return cls(period, max(1, period - economy.horizon + 1), values, mean)


@dataclass(frozen=True, slots=True)
class Information:
    """The facts behind one seat's access, from period 1 to the current one and no further."""

    access: Access = Access()
    seat: int = 0
    seat_count: int = 0
    rounds: tuple[Round, ...] = ()
    opening_economy: Economy | None = None
    """The economy that the instructions describe."""
    economies: tuple[Economy, ...] = ()
    """The economy in force in each period."""
    signals: tuple[Signal, ...] = ()
    hidden_before: int = 1
    """Keeps a remembered question within the present question's short history."""

    def as_remembered_in(self, period: int) -> Self:
        """Return a copy that shows nothing older than the seat may see during `period`."""
        return replace(self, hidden_before=self.access.first_shown(period))

    def first_shown(self, period: int) -> int:
        return max(self.access.first_shown(period), self.hidden_before)

    def standing_facts(self, period: int) -> dict[str, Any]:
        """Return the facts that instructions may use. One that the seat may not know is absent."""
        access = self.access
        facts: dict[str, Any] = {}
        if "seat_count" in access.sees:
            facts["seat_count"] = self.seat_count
        if "fundamental" in access.sees:
            facts["fundamental"] = self.economies[period - 1].fundamental
        if "equation" in access.sees:
            economy = self.economies[period - 1]
            facts["equation"] = economy.price_rule
            facts["price_noise"] = economy.price_noise
        if access.history is not None:
            facts["history_length"] = access.history
        if access.signal_sd is not None:
            facts["signal_sd"] = access.signal_sd
        return facts

    def facts(self, period: int) -> dict[str, Any]:
        """Return all that the seat is told during `period`, as values that JSON can hold."""
        access = self.access
        facts = self.standing_facts(period)
        if access.sees_economy:
            facts["changed_in"] = self._last_visible_change(period)
        rounds = self.rounds_shown(period)
        if "mean_forecast" in access.sees:
            facts["mean_forecasts"] = [{"period": row.period, "mean": row.mean} for row in rounds]
        if "forecasts" in access.sees:
            facts["seat"] = self.seat
            facts["forecasts"] = [{"period": row.period, "seats": row.values} for row in rounds]
        if access.signal_sd is not None:
            signals = self.signals_shown(period)
            facts["signals"] = [signal._asdict() for signal in signals]
            # A remembered question may date from before the seat was given signals.
            has_one_now = bool(signals) and signals[-1].period == period
            facts["signal"] = signals[-1].value if has_one_now else None
        return facts

    def rounds_shown(self, period: int) -> list[Round]:
        # A round sets the price of the period in which it was given, so it is hidden with it.
        first = self.first_shown(period)
        return [row for row in self.rounds if first <= row.given_in < period]

    def signals_shown(self, period: int) -> list[Signal]:
        first = self.first_shown(period)
        return [signal for signal in self.signals if first <= signal.period <= period]

    def _last_visible_change(self, period: int) -> int | None:
        """Return the latest period in which a shock changed what the seat sees of the economy."""
        for later in range(period, 0, -1):
            before = self.economies[later - 2] if later > 1 else self.opening_economy
            after = self.economies[later - 1]
            if before is None or before is after:
                continue
            if "fundamental" in self.access.sees and before.fundamental != after.fundamental:
                return later
            if "equation" in self.access.sees and before.price_rule != after.price_rule:
                return later
        return None


NO_INFORMATION = Information()


def invented_information(
    access: Access, economy: Economy, *, seat: int, seat_count: int, period: int, number: float
) -> Information:
    """Return information of the real size for `period`, in which each figure is near `number`.

    It serves to estimate the length of a prompt, and to try a user's templates.
    """
    if not access:
        return NO_INFORMATION
    rounds = []
    if access.sees_other_seats and period > 1:
        template_row = Round.of(1, economy, [number] * seat_count)
        for given_in in range(1, period):
            for target in economy.periods_asked(given_in):
                rounds.append(template_row._replace(period=target, given_in=given_in))
    signals = []
    if access.signal_sd is not None:
        # Signals are private, so two seats' prompts must not seem to share them.
        value = number - seat / 100
        signals = [Signal(earlier, value, access.signal_sd) for earlier in range(1, period + 1)]
    return Information(
        access,
        seat=seat,
        seat_count=seat_count,
        rounds=tuple(rounds),
        opening_economy=economy,
        economies=(economy,) * period,
        signals=tuple(signals),
    )
