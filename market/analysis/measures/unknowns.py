"""What a measure returns when a run does not settle it, and how groups of runs count that.

A measure of a run is a number, `None` where it does not apply (a calm run has no peak), or
`Undecided` where it applies and cannot be known. Every mean, interval and test starts from
`Readings`, which keeps the three apart. Only `with_nulls` drops the difference, for output.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, Self


class Reason(Enum):
    """Why a run leaves a measure undecided. `groups/undecided_text.py` puts each into words."""

    UNFINISHED = auto()
    NOT_HALVED = auto()
    FEW_GROWTH_RATES = auto()
    OUT_OF_REACH = auto()  # the cap keeps the price under a bubble's threshold
    NO_FUNDAMENTAL = auto()
    TOO_SHORT = auto()
    NO_ORDERS = auto()  # no trader sent one, so nobody set the prices


# The reasons for which a run says nothing at all about a measure.
UNMEASURABLE = (Reason.OUT_OF_REACH, Reason.NO_FUNDAMENTAL, Reason.TOO_SHORT, Reason.NO_ORDERS)


class Bounds(NamedTuple):
    """The lowest and the highest that a value can be. Either end may be infinite."""

    low: float
    high: float

    def as_columns(self, prefix: str = "") -> dict[str, float | None]:
        """Return the ends as the columns `low` and `high`, with `None` for an infinite end."""
        columns = {}
        for end, value in (("low", self.low), ("high", self.high)):
            columns[prefix + end] = float(value) if math.isfinite(value) else None
        return columns


UNBOUNDED = Bounds(-math.inf, math.inf)
SHARE = Bounds(0.0, 1.0)


@dataclass(frozen=True, slots=True)
class Undecided:
    """The value of a measure that applies to a run, but that the run does not settle."""

    reason: Reason
    bounds: Bounds = SHARE
    """The lowest and highest values that the measure could have."""
    by_convention: float | None = None
    """What the paper's Table 2 counts such a run as, if it counts it."""

    def __bool__(self) -> bool:
        # Raising keeps a careless `if verdict:` from taking "undecided" for a yes.
        raise TypeError("An undecided measure is neither true nor false.")


Verdict = bool | Undecided


def with_nulls(measures: Mapping[str, Any]) -> dict[str, Any]:
    """Return the measures as a table shows them, with `None` for each that is undecided."""
    row = dict(measures)
    for name, value in measures.items():
        if isinstance(value, Undecided):
            row[name] = None
    return row


@dataclass(frozen=True)
class Readings:
    """One measure over some runs, without the runs to which it does not apply."""

    values: list[float]
    """The values of the runs that decide the measure."""
    undecided: list[Undecided]

    @classmethod
    def of(cls, results: Iterable[float | Undecided | None]) -> Self:
        """Sort each run's result into decided and undecided, and drop each `None`."""
        values = []
        undecided = []
        for result in results:
            if isinstance(result, Undecided):
                undecided.append(result)
            elif result is not None:
                values.append(float(result))
        return cls(values, undecided)

    @property
    def counted(self) -> list[float]:
        """The decided values, and those that the paper's convention gives to undecided runs."""
        conventional = [run.by_convention for run in self.undecided]
        return self.values + [value for value in conventional if value is not None]

    @property
    def mean(self) -> float | None:
        """The mean of the `counted` values, or `None` if no run is decided."""
        if not self.values:
            return None
        return sum(self.counted) / len(self.counted)

    @property
    def lowest(self) -> list[float]:
        """A value for every run, with each undecided one as low as it could be."""
        return self.values + [run.bounds.low for run in self.undecided]

    @property
    def highest(self) -> list[float]:
        """A value for every run, with each undecided one as high as it could be."""
        return self.values + [run.bounds.high for run in self.undecided]

    @property
    def run_count(self) -> int:
        """The number of runs, decided or not."""
        return len(self.values) + len(self.undecided)

    @property
    def is_measurable(self) -> bool:
        """Whether any run says anything about the measure."""
        return bool(self.values) or any(run.reason not in UNMEASURABLE for run in self.undecided)

    @property
    def bounds(self) -> Bounds:
        """Where the mean over all runs lies, however the undecided ones turn out (Manski, 1989)."""
        if not self.is_measurable:
            return UNBOUNDED
        return Bounds(sum(self.lowest) / self.run_count, sum(self.highest) / self.run_count)

    def count(self, reason: Reason) -> int:
        """Return the number of runs that are undecided for this reason."""
        return sum(run.reason is reason for run in self.undecided)
