"""What the user can say about outside data that the file does not."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from market.numbers import Decimal

DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".xlsx", ".xls", ".ods")


@dataclass(frozen=True)
class ImportOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """From a role, such as `price`, to the heading of its column."""
    decimal: Decimal | None = None
    interest: float = 0.05
    dividend: float = 3.0
