"""`ImportOptions`: what the user can say about outside data that the file itself does not."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from market.errors import InputError
from market.games.forecasting.economy import ECONOMIES, EconomyName
from market.numbers import Decimal

if TYPE_CHECKING:
    import pandas as pd

DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".xlsx", ".xls", ".ods", ".dta", ".mat")
# Such as `4-53`, `4:53` or `4..53`. The last period may be left out.
PERIOD_RANGE = re.compile(r"\s*(?P<first>[0-9]{1,9})\s*(?:-|–|:|\.\.)\s*(?P<last>[0-9]{0,9})\s*")

Warn = Callable[[str], None]
ForecastsFor = Literal["same", "next"]


@dataclass(frozen=True, eq=False)
class NamedDataFrame:
    """Outside data in a pandas DataFrame, which is read as if it were a file called `stem`."""

    stem: str
    table: "pd.DataFrame"

    def __str__(self) -> str:
        return self.stem


Source = Path | NamedDataFrame


@dataclass(frozen=True)
class ImportOptions:
    """The flags for reading outside data, which docs/data-files.md describes."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """From a role, such as `price`, to the heading of its column."""
    decimal: Decimal | None = None
    interest: float | None = None
    dividend: float | None = None
    fundamental: float | None = None
    economy: EconomyName | None = None
    horizon: int | None = None
    slope: float | None = None
    price_noise: float | None = None
    prices_only: bool = False
    forecasts_for: ForecastsFor = "same"
    """Whether a row's forecast is of the row's own period, or of the next."""
    missing: Sequence[str] = ()
    """What the file writes for a missed forecast, besides a blank."""
    encoding: str | None = None
    labels: Path | None = None
    """A table of labels, with a row for each run."""
    periods: str | None = None
    """The periods to read, such as `4-53` or `4-`."""

    @property
    def period_range(self) -> tuple[float, float]:
        """The first and the last period to read. An open end is infinite."""
        if self.periods is None:
            return -math.inf, math.inf
        match = PERIOD_RANGE.fullmatch(str(self.periods))
        if not match:
            raise InputError(
                f"periods = {self.periods}: it should be the first and the last, as in 4-53, or "
                "only the first, as in 4-."
            )
        return float(match["first"]), float(match["last"] or math.inf)

    def __post_init__(self) -> None:
        first, last = self.period_range
        if last < first:
            raise InputError(f"periods = {self.periods}: the first should come before the last.")
        for name in ("interest", "dividend", "fundamental"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} = {value}: it should be a number greater than 0.")
        if self.economy not in (None, *ECONOMIES):
            raise InputError(f"economy = {self.economy}: it should be {' or '.join(ECONOMIES)}.")
        if self.forecasts_for not in get_args(ForecastsFor):
            raise InputError(f"forecasts_for = {self.forecasts_for}: it should be same or next.")
        try:
            # A trial decoding also refuses the codecs that are not for text, such as `hex`.
            b"text".decode(self.encoding or "utf-8", "replace")
        except (LookupError, ValueError) as error:
            raise InputError(
                f"There is no encoding '{self.encoding}'. Try cp1250, shift-jis or mac-roman."
            ) from error
