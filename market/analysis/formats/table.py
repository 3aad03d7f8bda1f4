"""A table, before it takes a format."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import Row


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]
    rows: list[Row]
    """A row may also have `NAME_range`, the `Bounds` that people are shown in place of `NAME`."""
    note: str = ""
    details: tuple[str, ...] = ()
    """More columns, for formats that a program reads."""
    legend: str = ""
    """How to read the columns, where `note` is about these very rows."""
    procedures: tuple[Procedure, ...] = ()
    """The tests and intervals behind its numbers. The footnote states what each assumes."""

    @property
    def all_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.columns + self.details))

    def with_details(self, values: Iterable[Mapping[str, object]]) -> Self:
        """More columns, from a mapping for each row. A name in use gets `swept_` in front."""
        extras = list(values)
        keys = dict.fromkeys(key for extra in extras for key in extra)
        names = {key: f"swept_{key}" if key in self.all_columns else key for key in keys}
        rows = [
            row | {name: extra.get(key) for key, name in names.items()}
            for row, extra in zip(self.rows, extras, strict=True)
        ]
        return replace(self, rows=rows, details=(*self.details, *names.values()))

    @property
    def footnote(self) -> str:
        assumptions = dict.fromkeys(procedure.assumption for procedure in self.procedures)
        return " ".join(filter(None, [self.note, self.legend, *assumptions]))

    def with_note(self, sentences: str) -> Self:
        return replace(self, note=f"{self.note} {sentences}".strip())
