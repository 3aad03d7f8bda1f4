"""A group of runs that share a row of a table, and its measures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from market.analysis.groups.cautions import cautions
from market.analysis.groups.names import GroupName
from market.analysis.groups.statistics import censored_mean, without_nulls
from market.analysis.groups.undecided_text import undecided_clauses
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.bubbles import CATEGORIES, FEW_GROWTH_RATES
from market.analysis.measures.by_game import GAME_MEASURES, games_of, leading_measures
from market.analysis.measures.rows import MARKS, MEASURES, Row, measure_run, measure_span
from market.analysis.measures.series import Series, far_share
from market.analysis.measures.unknowns import Readings, Reason, with_nulls
from market.economy import GameName
from market.record.spans import Occupant, Span, distinctions


class MeasuredSpan(NamedTuple):
    """The measures of one occupant of one seat in one run."""

    series: Series
    span: Span
    row: Row


@dataclass
class Group:
    """Runs that are pooled into one row of a table. Their measures are computed on first use."""

    name: str
    bias: BiasTest
    includes_unfinished: bool = False
    runs: list[Series] = field(default_factory=list)
    """The finished runs, and the unfinished ones too if the user asked to include them."""
    left_out: list[Series] = field(default_factory=list)
    """The other unfinished runs. Each counts only for the measures that it has decided."""
    copies: dict[Series, Series] = field(default_factory=dict)
    """Each run that only repeats another, with the run that it repeats."""
    lookalike: str = ""
    """The name of an earlier group, if it is this group's name spelt another way."""
    name_parts: GroupName | None = None
    """The parts of `name`, if its labels or the user gave it."""
    former_name: GroupName | None = None
    """The name that its labels gave it, if the user has renamed it."""

    @property
    def structured_name(self) -> GroupName:
        return self.name_parts or GroupName(self.name)

    def rename(self, name: GroupName) -> None:
        if name.in_words() == self.name:
            return
        self.former_name = self.former_name or self.structured_name
        self.name_parts = name
        self.name = name.in_words()
        # These cached properties hold the old name.
        for cached in ("run_rows", "span_rows", "summary"):
            vars(self).pop(cached, None)

    @property
    def every_run(self) -> list[Series]:
        """All its runs, finished or not, without the copies."""
        return self.runs + self.left_out

    @property
    def base_name(self) -> str:
        """The name of its runs' group, without their point in a sweep or their changes."""
        return self.every_run[0].labels["base_group"]

    @property
    def game(self) -> GameName:
        """The game of its runs. `make_groups` never pools two."""
        return self.every_run[0].settings.game

    @property
    def game_label(self) -> str:
        """Its game as tables name it, which for outside data with only prices is `unknown`."""
        return self.every_run[0].labels["game"]

    @property
    def has_stand_ins(self) -> bool:
        """Whether stand-ins played. Only they have a share of forecasts that are `far`."""
        return "far" in self.summary

    @property
    def has_fill_ins(self) -> bool:
        return any(series.absences for series in self.every_run)

    @property
    def is_papers_kind(self) -> bool:
        """Whether every run is of the paper's asset market."""
        return all(series.settings.base_economy.is_papers_kind for series in self.every_run)

    @property
    def swept_values(self) -> Row:
        """The swept settings that have one value in all its runs, with those values."""
        first, *others = self.every_run
        common = {}
        for key in first.swept:
            value = first.design[key]
            if all(other.design.get(key) == value for other in others):
                common[key] = value
        return common

    # The measures of its runs

    @cached_property
    def _measures_by_run(self) -> dict[Series, Row]:
        return {}

    def measures_of(self, series: Series) -> Row:
        """Return the measures of one of its runs. Some may be `Undecided`."""
        cache = self._measures_by_run
        if series not in cache:
            cache[series] = measure_run(series, self.bias, so_far=self.includes_unfinished)
        return cache[series]

    def readings(self, measure: str) -> Readings:
        """Return a measure over all its runs. The name of a category counts as a yes or no."""
        if measure not in CATEGORIES:
            return Readings.of(self.measures_of(series).get(measure) for series in self.every_run)
        results = []
        for series in self.every_run:
            category = self.measures_of(series)["category"]
            if isinstance(category, str):
                results.append(category == measure)
            else:
                results.append(category)  # it is undecided, or does not apply
        return Readings.of(results)

    def values(self, measure: str) -> list[float]:
        """Return a measure's value in each run that decides it."""
        return self.readings(measure).values

    def is_wild(self, series: Series) -> bool | None:
        """Return whether one of its runs is of the kind with a bubble, as its game tells them."""
        return GAME_MEASURES[series.settings.game].is_wild(self.measures_of(series))

    def kinds_of_run(self) -> set[bool]:
        """Return the values that `is_wild` has among its runs."""
        return {kind for kind in map(self.is_wild, self.every_run) if kind is not None}

    def growth_rate_counts(self) -> list[float]:
        """Return, for each bubble that was tested for speculation, its number of growth rates."""
        return without_nulls(self.measures_of(series)["growth_rates"] for series in self.every_run)

    def row_of(self, series: Series) -> Row:
        """Return one run's row of a table, with `None` for each undecided measure."""
        original = self.copies.get(series)
        return {
            "run": series.run,
            "group": self.name,
            **with_nulls(self.measures_of(series)),
            "copy_of": original.run if original else None,
        }

    @cached_property
    def run_rows(self) -> list[Row]:
        """The row of each of `runs`."""
        return [self.row_of(series) for series in self.runs]

    # The measures of its seats

    @cached_property
    def span_rows(self) -> list[MeasuredSpan]:
        """The measures of every occupant of every seat, in each of `runs`."""
        measured = []
        for series in self.runs:
            for span in series.spans:
                if not series.scored(span):
                    continue
                row = {"run": series.run} | self.identify(series, span)
                row |= measure_span(series, span, self.bias)
                measured.append(MeasuredSpan(series, span, row))
        return measured

    @cached_property
    def _distinguishing_settings(self) -> dict[Occupant, str]:
        occupants = []
        for series in self.runs:
            occupants += [span.occupant for span in series.spans]
        return distinctions(occupants)

    def identify(self, series: Series, span: Span) -> Row:
        """Return the cells of a row that say who held the span's seat, and when."""
        occupant = span.occupant
        return {
            "group": self.name,
            "seat": span.seat,
            "periods": span.since(series.since).when,
            "model": occupant.short_name,
            "label": occupant.label,
            "settings": self._distinguishing_settings[occupant],
        }

    # The group as a whole

    @cached_property
    def summary(self) -> Row:
        """Each measure's mean, with how many runs leave it undecided and its bounds over all."""
        names = [*measure_names([self]), *CATEGORIES]
        readings_by_measure = {name: self.readings(name) for name in names}
        row: Row = {"group": self.name, "runs": len(self.runs)}
        for name, readings in readings_by_measure.items():
            row[name] = readings.mean

        total_error = (row["common_error"] or 0) + (row["dispersion_error"] or 0)
        row["common_share"] = row["common_error"] / total_error if total_error else None
        row |= self._irregularity_counts()
        row |= self._bubble_evidence()
        far = far_share(self.runs)
        if far is not None:
            row["far"] = far

        for name, readings in readings_by_measure.items():
            row[f"{name}_undecided"] = len(readings.undecided)
            row |= readings.bounds.as_columns(f"{name}_")
        return row

    def _irregularity_counts(self) -> Row:
        """Count the unfinished runs, the substituted and the missed forecasts, and the copies."""
        row: Row = {"unfinished": sum(not series.finished for series in self.every_run)}
        marks = [series.marks for series in self.every_run if series.marks is not None]
        are_all_known = len(marks) == len(self.every_run)
        for mark in MARKS:
            row[mark] = sum(counts[mark] for counts in marks) if are_all_known else None
        row["missed"] = sum(series.missed for series in self.every_run)
        row["copies"] = len(self.copies)
        for game in games_of(self.every_run):
            for name in GAME_MEASURES[game].own_counts:
                row[name] = int(sum(self.values(name)))
        return row

    def _bubble_evidence(self) -> Row:
        """Count what HALF and SPEC rest on. All is `None` if no run decides about a bubble."""
        half_lives = self.readings("half_life")
        unhalved = [run.bounds for run in half_lives.undecided if run.reason is Reason.NOT_HALVED]
        censored_half_life = half_lives.mean
        if unhalved:
            censored_half_life = censored_mean(half_lives.values, unhalved)

        has_bubble = self.values("bubble")
        rate_counts = self.growth_rate_counts()
        row = {
            "bubbles": has_bubble.count(1),
            "never_halved": len(unhalved),
            "half_life_censored": censored_half_life,
            "few_growth_rates": sum(count <= FEW_GROWTH_RATES for count in rate_counts),
        }
        return row if has_bubble else dict.fromkeys(row)

    def undecided_in_words(self, measures: Sequence[str] | None = None) -> str:
        """Say which of the measures, or else of its game's headlines, its runs leave undecided."""
        if measures is None:
            measures = leading_measures(self.every_run).headlines
        clauses = undecided_clauses({name: self.readings(name) for name in measures})
        if not clauses:
            return ""
        return f"{self.name}: {'; '.join(clauses)}."

    def warnings(self) -> list[str]:
        """Return what a reader must know before taking the group's means at face value."""
        warnings = cautions(self.name, self.runs, self.left_out, self.summary)
        undecided = self.undecided_in_words()
        if undecided:
            warnings.append(undecided)
        if self.lookalike:
            warnings.append(
                f"'{self.name}' and '{self.lookalike}' are kept apart. If they are one, spell "
                "them alike."
            )
        return warnings


def runs_of(groups: Iterable[Group]) -> list[Series]:
    """Return the runs of all the groups, finished or not, without the copies."""
    return [series for group in groups for series in group.every_run]


def measure_names(groups: Iterable[Group]) -> list[str]:
    """Return the names of the measures that a run in these groups has a cell for."""
    names = list(MEASURES)
    for game in games_of(runs_of(groups)):
        names += GAME_MEASURES[game].own
    return names


def regroup(name: str, members: Sequence[tuple[Group, Series]]) -> Group:
    """Make a group of runs from other groups, which keep the measures that they have there."""
    first_group, _ = members[0]
    group = Group(name, first_group.bias, first_group.includes_unfinished)
    for source, series in members:
        if series.finished or group.includes_unfinished:
            group.runs.append(series)
        else:
            group.left_out.append(series)
        group._measures_by_run[series] = source.measures_of(series)
    return group


def undecided_note(groups: Sequence[Group], measures: Sequence[str] | None = None) -> str:
    """Say, for a table's note or a figure's caption, what each group leaves undecided."""
    sentences = [group.undecided_in_words(measures) for group in groups]
    return " ".join(sentence for sentence in sentences if sentence)
