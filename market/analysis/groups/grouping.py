"""Runs filtered and grouped by their labels, with their measures."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

from market.analysis.groups.cautions import cautions
from market.analysis.groups.ordering import Place, places
from market.analysis.groups.statistics import censored_mean, known
from market.analysis.groups.unknown_words import undecided_in_words
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.bubbles import CATEGORIES, FEW_GROWTH_RATES
from market.analysis.measures.rows import MARKS, MEASURES, Row, measure_run, measure_span
from market.analysis.measures.series import Series, far_share
from market.analysis.measures.unknowns import Readings, Reason, with_nulls
from market.errors import InputError, suggest
from market.record.spans import Occupant, Span, distinctions
from market.text import comparable, composed, label_key

NO_VALUE = "(none)"
HEADLINES = ("bubble", "rd")
"""The measures whose bounds are given wherever no others are asked for."""


@dataclass
class Group:
    name: str
    bias: BiasTest
    includes_unfinished: bool = False
    runs: list[Series] = field(default_factory=list)
    """The finished ones, or all if the user asked to include the unfinished."""
    left_out: list[Series] = field(default_factory=list)
    """The other unfinished ones. Each counts only for the measures that it has decided."""
    copies: dict[Series, Series] = field(default_factory=dict)
    """Each run that only repeats another, with that one."""
    lookalike: str = ""
    """An earlier group whose name is this one's, spelt another way."""

    def rename(self, name: str) -> None:
        if name != self.name:
            self.name = name
            for holds_the_name in ("run_rows", "span_rows", "summary"):
                vars(self).pop(holds_the_name, None)

    @property
    def every_run(self) -> list[Series]:
        """Finished or not, without copies."""
        return self.runs + self.left_out

    @cached_property
    def _measured(self) -> dict[Series, Row]:
        return {}

    def measures_of(self, series: Series) -> Row:
        """The measures of one of its runs, which may be `Undecided`."""
        if series not in self._measured:
            self._measured[series] = measure_run(series, self.bias, so_far=self.includes_unfinished)
        return self._measured[series]

    def readings(self, measure: str) -> Readings:
        """A measure, or a category as a yes or no, over all its runs."""
        if measure not in CATEGORIES:
            return Readings.of(self.measures_of(series)[measure] for series in self.every_run)
        categories = (self.measures_of(series)["category"] for series in self.every_run)
        return Readings.of(
            name == measure if isinstance(name, str) else name for name in categories
        )

    @cached_property
    def run_rows(self) -> list[Row]:
        return [self.row_of(series) for series in self.runs]

    @cached_property
    def span_rows(self) -> list[tuple[Series, Span, Row]]:
        """The measures of each seat's each occupant, in each run."""
        spans = [
            (series, span) for series in self.runs for span in series.spans if series.scored(span)
        ]
        return [
            (
                series,
                span,
                {"run": series.run}
                | self.identify(series, span)
                | measure_span(series, span, self.bias),
            )
            for series, span in spans
        ]

    @cached_property
    def _distinctions(self) -> dict[Occupant, str]:
        return distinctions(span.occupant for series in self.runs for span in series.spans)

    def identify(self, series: Series, span: Span) -> Row:
        occupant = span.occupant
        who = {
            "model": occupant.short_name,
            "label": occupant.label,
            "settings": self._distinctions[occupant],
        }
        periods = span.since(series.since).when
        return {"group": self.name, "seat": span.seat, "periods": periods} | who

    def row_of(self, series: Series) -> Row:
        original = self.copies.get(series)
        names = {"run": series.run, "group": self.name}
        measures = with_nulls(self.measures_of(series))
        return names | measures | {"copy_of": original.run if original else None}

    @cached_property
    def summary(self) -> Row:
        """Each measure's mean, with how many runs leave it undecided and its bounds over all."""
        readings = {name: self.readings(name) for name in (*MEASURES, *CATEGORIES)}
        row: Row = {"group": self.name, "runs": len(self.runs)}
        row |= {name: readings[name].mean for name in readings}
        total = (row["common_error"] or 0) + (row["dispersion_error"] or 0)
        row["common_share"] = row["common_error"] / total if total else None
        row |= self._counts() | self._bubble_evidence()
        if (far := far_share(self.runs)) is not None:
            row["far"] = far
        for name in readings:
            row[f"{name}_undecided"] = len(readings[name].undecided)
            row |= readings[name].bounds.as_columns(f"{name}_")
        return row

    def _counts(self) -> Row:
        row: Row = {"unfinished": len([run for run in self.every_run if not run.finished])}
        marks = [series.marks for series in self.every_run if series.marks is not None]
        are_all_known = len(marks) == len(self.every_run)
        for mark in MARKS:
            row[mark] = sum(counts[mark] for counts in marks) if are_all_known else None
        missed = sum(series.missed for series in self.every_run)
        return row | {"missed": missed, "copies": len(self.copies)}

    def _bubble_evidence(self) -> Row:
        """What HALF and SPEC rest on. The counts are null if no run can show a bubble."""
        half_lives = self.readings("half_life")
        unhalved = [run.bounds for run in half_lives.undecided if run.reason is Reason.NOT_HALVED]
        with_unhalved = censored_mean(half_lives.values, unhalved) if unhalved else half_lives.mean
        growth_rates = known(self.measures_of(run)["growth_rates"] for run in self.every_run)
        bubbles = self.readings("bubble")
        row = {
            "bubbles": bubbles.values.count(1),
            "never_halved": len(unhalved),
            "half_life_censored": with_unhalved,
            "few_growth_rates": len([count for count in growth_rates if count <= FEW_GROWTH_RATES]),
        }
        return row if bubbles.values else dict.fromkeys(row)

    @property
    def swept_values(self) -> Row:
        """Those that all its runs have in common."""
        first, *others = self.every_run
        return {
            key: first.design[key]
            for key in first.swept
            if all(other.design.get(key) == first.design[key] for other in others)
        }

    @property
    def is_papers_kind(self) -> bool:
        return all(series.settings.base_economy.is_papers_kind for series in self.every_run)

    def values(self, measure: str) -> list[float]:
        return self.readings(measure).values

    def undecided_in_words(self, measures: Sequence[str] = HEADLINES) -> str:
        """A sentence on what its runs leave undecided, with the bounds. Empty if nothing is."""
        clauses = undecided_in_words({name: self.readings(name) for name in measures})
        return f"{self.name}: {'; '.join(clauses)}." if clauses else ""

    def warnings(self) -> list[str]:
        found = [
            f"{self.name}{caution}" for caution in cautions(self.runs, self.left_out, self.summary)
        ]
        if undecided := self.undecided_in_words():
            found.append(undecided)
        if self.lookalike:
            found.append(
                f"'{self.name}' and '{self.lookalike}' are kept apart. If they are one, spell "
                "them alike."
            )
        return found


def make_groups(
    runs: Iterable[Series],
    by: str = "group",
    where: Sequence[str] = (),
    bias: BiasTest | None = None,
    include_unfinished: bool = False,
) -> list[Group]:
    """`by` is one label, or several with commas.

    Under `group`, each point of a sweep and each change is apart.
    """
    chosen = list(runs)
    keys = [_known_label(key, chosen) for key in by.split(",")]
    for condition in where:
        chosen = _filter(chosen, condition)
    members = defaultdict(list)
    for series in chosen:
        members[name_of(series, keys)].append(series)
    groups = [
        gather(name, every, bias or BiasTest(), include_unfinished)
        for name, every in members.items()
    ]
    spellings: dict[object, str] = {}
    for group in groups:
        if (first := spellings.setdefault(comparable(group.name), group.name)) != group.name:
            group.lookalike = first
    return _in_order(groups, places(members, keys))


def gather(
    name: str, members: Iterable[Series], bias: BiasTest, include_unfinished: bool = False
) -> Group:
    """Makes a group. Of runs that are copies of each other, the longest and then oldest counts."""
    group = Group(name, bias, include_unfinished)
    members = list(members)
    originals: dict[object, Series] = {}
    longer_runs: dict[str, list[Series]] = defaultdict(list)
    for series in sorted(members, key=lambda series: (-series.prices.size, series.created)):
        original = originals.get(series.observation)
        if original is None and series.draws and not series.finished:
            original = next(filter(series.is_the_start_of, longer_runs[series.draws]), None)
        if original is None:
            originals[series.observation] = series
            longer_runs[series.draws].append(series)
        else:
            group.copies[series] = original
    for series in members:
        if series not in group.copies:
            counts_in_full = series.finished or include_unfinished
            (group.runs if counts_in_full else group.left_out).append(series)
    return group


def undecided_note(groups: Sequence[Group], measures: Sequence[str] = HEADLINES) -> str:
    """For a table's note or a figure's caption: what is undecided in each group, with bounds."""
    return " ".join(filter(None, (group.undecided_in_words(measures) for group in groups)))


def name_of(series: Series, keys: Sequence[str] = ("group",)) -> str:
    values = {key: composed(series.labels.get(key) or NO_VALUE) for key in keys}
    if "group" in keys:
        values |= {key: value for key, value in series.swept.items() if key not in keys}
    first, *rest = values
    parts = [values[first], *(f"{key}={values[key]}" for key in rest)]
    if "group" in keys and series.changes:
        parts.append(series.changes)
    return ", ".join(parts)


def _in_order(groups: list[Group], place_by_name: Mapping[str, Place]) -> list[Group]:
    """Groups that have a place come first. The rest go by falling `rd`."""

    def position(group: Group) -> tuple[object, ...]:
        place = place_by_name.get(group.name, ())
        rd = group.summary["rd"]
        return not place, place, rd is None, -(rd or 0), group.name

    return sorted(groups, key=position)


def _known_label(written: str, runs: Sequence[Series]) -> str:
    labels = dict.fromkeys(key for series in runs for key in series.labels)
    if label_key(written) not in labels:
        raise InputError(f"The runs have no label '{written}'. {suggest(written, labels)}")
    return label_key(written)


def _filter(runs: list[Series], condition: str) -> list[Series]:
    match = re.fullmatch(r"(.+?)(!?=)(.*)", condition)
    if not match:
        raise InputError(
            f"'{condition}' is not a condition. Write LABEL=VALUE or LABEL!=VALUE; * matches "
            "anything."
        )
    key = _known_label(match[1], runs)
    wanted = composed(match[3].strip())

    def has_it(series: Series) -> bool:
        return _matches(series.labels.get(key, ""), wanted) or (
            key == "group" and _matches(name_of(series), wanted)
        )

    kept = [series for series in runs if has_it(series) == (match[2] == "=")]
    if not kept:
        values = list(dict.fromkeys(series.labels.get(key, "") for series in runs))
        raise InputError(f"No run has {condition}. {suggest(wanted, values[:50])}")
    return kept


def _matches(value: str, wanted: str) -> bool:
    with suppress(ValueError):
        return float(value) == float(wanted)
    return value == wanted or fnmatchcase(composed(value).lower(), wanted.lower())
