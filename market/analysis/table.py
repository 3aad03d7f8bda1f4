"""A table, before it takes a format."""

from dataclasses import dataclass

from market.analysis.measures import Row


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]
    rows: list[Row]
    note: str = ""
    details: tuple[str, ...] = ()
    """More columns, for formats that a program reads."""
    legend: str = ""
    """How to read the columns, where `note` is about these very rows."""

    @property
    def all_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.columns + self.details))

    @property
    def footnote(self) -> str:
        return f"{self.note} {self.legend}".strip()
