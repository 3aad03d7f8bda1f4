"""A group's name, which is kept in parts so that nothing has to read them out of its words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from market.analysis.measures.series import Series
from market.text import composed

NO_VALUE = "(none)"


@dataclass(frozen=True)
class GroupName:
    """The parts of a name such as `trend, memory=4, from period 9: seat 1 rule:naive`."""

    lead: str
    """The bare value of the first label, or the user's own words."""
    values: tuple[tuple[str, str], ...] = ()
    """The later labels, each with its value."""
    changes: str = ""
    suffix: str = ""
    """What follows with no comma, such as ` (stand-ins)`."""

    @classmethod
    def of(cls, series: Series, keys: Sequence[str] = ("group",)) -> Self:
        """Return the name of a run's group, when runs are grouped by the labels `keys`.

        The label `group` brings the run's point in a sweep and its changes with it.
        """
        values = {key: composed(series.labels.get(key) or NO_VALUE) for key in keys}
        exported_point: list[tuple[str, str]] = []
        changes = ""
        if "group" in keys:
            for key, value in series.swept.items():
                values.setdefault(key, value)
            changes = series.changes
            if series.imported:
                exported_point, changes = _read_variant(series)
        (_, lead), *later_values = values.items()
        return cls(lead, (*later_values, *exported_point), changes)

    def in_words(self) -> str:
        parts = [self.lead, *(f"{label}={value}" for label, value in self.values), self.changes]
        return (", ".join(part for part in parts if part) + self.suffix).removeprefix(" ")

    def without(self, series: Series, labels: Sequence[str]) -> Self:
        """Return the name without the values that one of its runs has of these labels."""
        lead = self.lead
        for label in set(labels) - dict(self.values).keys():
            value = composed(series.labels[label])
            if lead in (value, f"{label}={value}"):
                lead = ""
        values = tuple((label, value) for label, value in self.values if label not in labels)
        return replace(self, lead=lead, values=values)


def _read_variant(series: Series) -> tuple[list[tuple[str, str]], str]:
    """Return the point in a sweep and the changes, which an export has in one column of text."""
    point: list[tuple[str, str]] = []
    unread = f"{series.changes}, "
    while True:
        label = unread.partition("=")[0]
        value = series.labels.get(label)
        written = f"{label}={value}, "
        if value is None or not unread.startswith(written):
            return point, unread.removesuffix(", ")
        point.append((label, value))
        unread = unread.removeprefix(written)
