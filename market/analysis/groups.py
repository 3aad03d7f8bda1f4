"""Runs filtered and grouped by their labels, with their measures."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

from market.analysis.bias import BiasTest
from market.analysis.bubbles import CATEGORIES
from market.analysis.measures import MARKS, MEASURES, Row, measure_run, measure_seat
from market.analysis.series import Series
from market.analysis.statistics import known, mean
from market.errors import InputError, suggest
from market.text import counted, label_key


@dataclass
class Group:
    name: str
    bias: BiasTest
    runs: list[Series] = field(default_factory=list)
    """Those that count towards the means."""
    left_out: list[Series] = field(default_factory=list)

    @cached_property
    def run_rows(self) -> list[Row]:
        return [self.row_of(series) for series in self.runs]

    @cached_property
    def seat_rows(self) -> list[Row]:
        return [
            {"run": series.run, "group": self.name} | measure_seat(series, seat, self.bias)
            for series in self.runs
            if series.has_forecasts
            for seat in series.settings.seat_numbers
        ]

    def row_of(self, series: Series) -> Row:
        return {"run": series.run, "group": self.name} | measure_run(series, self.bias)

    @cached_property
    def summary(self) -> Row:
        every = self.runs + self.left_out
        row: Row = {"group": self.name, "runs": len(self.runs)}
        row |= {name: mean(run[name] for run in self.run_rows) for name in MEASURES}
        total = (row["common_error"] or 0) + (row["dispersion_error"] or 0)
        row["common_share"] = row["common_error"] / total if total else None
        classified = [run["category"] for run in self.run_rows if run["category"]]
        row |= {name: mean(each == name for each in classified) for name in CATEGORIES}
        row["unfinished"] = sum(not series.finished for series in every)
        return row | {mark: sum(series.marks[mark] for series in every) for mark in MARKS}

    def values(self, measure: str) -> list[float]:
        return known(row[measure] for row in self.run_rows)

    def warnings(self) -> list[str]:
        found, summary = [], self.summary
        if summary["unfinished"]:
            treated = "left out of the means; --include-unfinished counts them" if self.left_out else "in the means"
            found.append(f"{self.name}: {counted(summary['unfinished'], 'unfinished run')}, {treated}.")
        if marked := [f"{summary[mark]:,} {mark}" for mark in MARKS if summary[mark]]:
            found.append(f"{self.name}: some forecasts are not the seats' own ({', '.join(marked)}).")
        if mixed := differing_settings(self.runs):
            found.append(f"{self.name} pools runs that differ in {', '.join(mixed)}. Try --by group,{mixed[0]}.")
        if forks := sum("parent" in series.labels for series in self.runs):
            found.append(f"{self.name} holds {counted(forks, 'fork')}, whose early periods repeat another run's.")
        return found


def differing_settings(runs: Sequence[Series]) -> list[str]:
    keys = dict.fromkeys(key for series in runs for key in series.treatment)
    return [key for key in keys if len({series.treatment.get(key) for series in runs}) > 1]


def make_groups(
    runs: Iterable[Series],
    by: str = "group",
    where: Sequence[str] = (),
    bias: BiasTest | None = None,
    include_unfinished: bool = False,
) -> list[Group]:
    """Groups in the paper's order, by falling `rd`. `by` is one label, or several with commas."""
    chosen = list(runs)
    keys = [_known_label(key, chosen) for key in by.split(",")]
    for condition in where:
        chosen = _filter(chosen, condition)
    members = defaultdict(list)
    for series in chosen:
        values = [series.labels.get(key, "(none)") for key in keys]
        members[", ".join([values[0], *(f"{k}={v}" for k, v in zip(keys[1:], values[1:], strict=True))])].append(series)
    groups = []
    for name, every in members.items():
        groups.append(group := Group(name, bias or BiasTest()))
        for series in every:
            (group.runs if series.finished or include_unfinished else group.left_out).append(series)
    return sorted(groups, key=lambda group: (group.summary["rd"] is None, -(group.summary["rd"] or 0), group.name))


def _known_label(written: str, runs: Sequence[Series]) -> str:
    labels = dict.fromkeys(key for series in runs for key in series.labels)
    if label_key(written) not in labels:
        raise InputError(f"The runs have no label '{written}'. {suggest(written, labels)}")
    return label_key(written)


def _filter(runs: list[Series], condition: str) -> list[Series]:
    match = re.fullmatch(r"(.+?)(!?=)(.*)", condition)
    if not match:
        raise InputError(f"'{condition}' is not a condition. Write LABEL=VALUE or LABEL!=VALUE; * matches anything.")
    key, wanted = _known_label(match[1], runs), match[3].strip()
    kept = [series for series in runs if _matches(series.labels.get(key, ""), wanted) == (match[2] == "=")]
    if not kept:
        values = list(dict.fromkeys(series.labels.get(key, "") for series in runs))
        raise InputError(f"No run has {condition}. {suggest(wanted, values[:50])}")
    return kept


def _matches(value: str, wanted: str) -> bool:
    with suppress(ValueError):
        return float(value) == float(wanted)
    return value == wanted or fnmatchcase(value.lower(), wanted.lower())
