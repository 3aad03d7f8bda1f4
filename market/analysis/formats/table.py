"""A table of results, before it is written in any format."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import Row


@dataclass(frozen=True)
class Table:
    """Rows of values, with the columns to show and the text that goes under them."""

    title: str
    columns: tuple[str, ...]
    """The columns that every format shows."""
    rows: list[Row]
    """A row may also have `NAME_range`, the `Bounds` that people are shown in place of `NAME`."""
    note: str = ""
    """What a reader must know about these very rows."""
    details: tuple[str, ...] = ()
    """More columns, which only JSON and CSV have."""
    legend: str = ""
    """How to read the columns, whatever the rows hold."""
    procedures: tuple[Procedure, ...] = ()
    """The tests and intervals behind its numbers. The footnote states what each assumes."""

    @property
    def all_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.columns + self.details))

    @property
    def footnote(self) -> str:
        """All the text under the table: the note, the legend and each procedure's assumption."""
        assumptions = dict.fromkeys(procedure.assumption for procedure in self.procedures)
        return join_sentences([self.note, self.legend, *assumptions])

    def with_note(self, sentences: str) -> Self:
        """Return a copy with these sentences added to its note."""
        return replace(self, note=f"{self.note} {sentences}".strip())

    def with_details(self, values: Iterable[Mapping[str, object]]) -> Self:
        """Return a copy with more detail columns, given a mapping of their values for each row.

        A swept setting can have the name of a column, such as `periods`. It then gets `swept_` in
        front.
        """
        extras_by_row = list(values)
        existing_columns = self.all_columns
        column_by_key = {}
        for extras in extras_by_row:
            for key in extras:
                column_by_key[key] = f"swept_{key}" if key in existing_columns else key

        rows = []
        for row, extras in zip(self.rows, extras_by_row, strict=True):
            rows.append(row | {column: extras.get(key) for key, column in column_by_key.items()})
        return replace(self, rows=rows, details=(*self.details, *column_by_key.values()))


def join_sentences(sentences: Iterable[str]) -> str:
    """Join sentences into one paragraph, skipping any that is empty."""
    return " ".join(sentence for sentence in sentences if sentence)
