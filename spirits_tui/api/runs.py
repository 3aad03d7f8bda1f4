"""Runs in memory, and all that can be made of them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

from market.analysis.formats.table import Table
from market.analysis.formats.writers import render
from market.analysis.groups.grouping import Group, make_groups
from market.analysis.inference.power import Goal
from market.analysis.measures.bias import BiasTest, Errors
from market.analysis.measures.series import Series
from market.analysis.tables.arrange import arrange
from market.analysis.tables.by_name import make_table
from market.analysis.tables.compare import against_the_first, overlaps, pick_groups
from market.data import export
from market.files import refuse_existing, write_new
from market.fitting.fit import fit_stand_in
from market.fitting.learn import as_file
from spirits_tui.api.habits import Names, listed, warn
from spirits_tui.runtime.planning import runs_needed

if TYPE_CHECKING:
    from market.report.drawing import Picture

Sides = Literal["two-sided", "greater", "less"]


class Runs:
    """Runs to analyse. `load_runs` makes it.

    The methods take the options of their commands. A table's `attrs` has its title and note.
    """

    def __init__(self, series: list[Series], rows: list[list[export.Row]]) -> None:
        self._series = series
        self._rows = rows

    def __len__(self) -> int:
        return len(self._series)

    def forecasts(self) -> pd.DataFrame:
        """One row for each forecast: the columns of `spirits export`, and each swept value."""
        rows = [row for own in self._rows for row in own]
        frame = pd.DataFrame(rows, columns=list(export.COLUMNS))
        for key in dict.fromkeys(key for series in self._series for key in series.swept):
            frame[f"swept_{key}" if key in export.COLUMNS else key] = [
                series.design.get(key)
                for series, own in zip(self._series, self._rows, strict=True)
                for _ in own
            ]
        return frame

    def table(
        self,
        name: str = "main",
        *,
        by: str = "group",
        where: Names = (),
        groups: Names = (),
        names: Mapping[str, str] | None = None,
        include_unfinished: bool = False,
        bias_level: float = 0.05,
        bias_errors: Errors = "robust",
        window: int = 10,
    ) -> pd.DataFrame:
        """Any table of `spirits analyse --table`."""
        bias = BiasTest(bias_level, bias_errors)
        chosen = self._groups(by, where, groups, names, include_unfinished, bias)
        return _frame(make_table(name, chosen, window))

    def latex(
        self,
        name: str = "main",
        *,
        caption: str | None = None,
        by: str = "group",
        where: Names = (),
        groups: Names = (),
        names: Mapping[str, str] | None = None,
        include_unfinished: bool = False,
        bias_level: float = 0.05,
        bias_errors: Errors = "robust",
    ) -> str:
        """A table as `--format journal` prints it."""
        bias = BiasTest(bias_level, bias_errors)
        table = make_table(name, self._groups(by, where, groups, names, include_unfinished, bias))
        return render(replace(table, title=caption or table.title), "journal")

    def compare(
        self,
        *groups: str,
        measures: Names = (),
        seat: int | None = None,
        alternative: Sides = "two-sided",
        by: str = "group",
        where: Names = (),
        include_unfinished: bool = False,
        bias_level: float = 0.05,
        bias_errors: Errors = "robust",
    ) -> pd.DataFrame:
        """The tests of `spirits compare`: each later group against the first."""
        bias = BiasTest(bias_level, bias_errors)
        every = self._groups(by, where, (), None, include_unfinished, bias)
        first, *others = pick_groups(every, groups, ordered=alternative != "two-sided")
        measures = listed(measures) or ["earnings" if seat else "rd"]
        table = against_the_first([first, *others], measures, alternative, seat, named=True)
        for caution in dict.fromkeys(
            caution for other in others for caution in overlaps(first, other, seat)
        ):
            warn(caution)
        return _frame(table)

    def power(
        self,
        *groups: str,
        measures: Names = (),
        effect: float | None = None,
        power: float = 0.8,
        level: float = 0.05,
        alternative: Sides = "two-sided",
        by: str = "group",
        where: Names = (),
    ) -> pd.DataFrame:
        """The runs needed to detect an effect, with these as the pilot."""
        goal = Goal(power, level, alternative)
        chosen = self._groups(by, where, groups)
        return _frame(runs_needed(chosen, listed(measures), effect, goal, in_order=bool(groups)))

    def fit(
        self,
        out: str | Path,
        *,
        model: str | None = None,
        seats: int | Iterable[int] = (),
        where: Names = (),
        groups: Names = (),
        include_unfinished: bool = False,
    ) -> pd.DataFrame:
        """Write a stand-in for `standin:FILE`, and return how it does on runs that it left out."""
        refuse_existing(path := Path(out).expanduser())
        chosen = self._groups("group", where, groups, None, include_unfinished)
        stand_in, table = fit_stand_in(chosen, model, list(map(int, listed(seats))), warn)
        write_new(path, as_file(stand_in))
        return _frame(table)

    def figure(
        self,
        kind: str | None = None,
        *,
        width: str | float = 6.5,
        measure: str | None = None,
        against: str | None = None,
        human: bool = False,
        by: str = "group",
        where: Names = (),
        groups: Names = (),
        names: Mapping[str, str] | None = None,
        include_unfinished: bool = False,
        bias_level: float = 0.05,
        bias_errors: Errors = "robust",
    ) -> "Picture":
        """A matplotlib figure, with a `caption`. A bare `width` is in inches."""
        from market.report.drawing import Look, inches
        from market.report.gallery import draw

        look = Look(inches(width), measure, against, human)
        bias = BiasTest(bias_level, bias_errors)
        chosen = self._groups(by, where, groups, names, include_unfinished, bias)
        return draw(kind, chosen, look).figure

    def report(
        self,
        out: str | Path,
        *,
        title: str = "Machine Spirits report",
        by: str = "group",
        where: Names = (),
        groups: Names = (),
        names: Mapping[str, str] | None = None,
        include_unfinished: bool = False,
        bias_level: float = 0.05,
        bias_errors: Errors = "robust",
    ) -> Path:
        """Write the HTML report, without what `spirits classify` has labelled."""
        from market.report.page import build_report

        refuse_existing(path := Path(out).expanduser())
        bias = BiasTest(bias_level, bias_errors)
        chosen = self._groups(by, where, groups, names, include_unfinished, bias)
        cautions = [caution for group in chosen for caution in group.warnings()]
        write_new(path, build_report(chosen, title, cautions, pdf=False)[0].encode())
        return path

    def _groups(
        self,
        by: str,
        where: Names,
        chosen: Names,
        names: Mapping[str, str] | None = None,
        include_unfinished: bool = False,
        bias: BiasTest | None = None,
    ) -> list[Group]:
        every = make_groups(self._series, by, listed(where), bias, include_unfinished)
        groups = arrange(every, listed(chosen), names or {})
        for warning in (warning for group in groups for warning in group.warnings()):
            warn(warning, depth=2)
        return groups


def _frame(table: Table) -> pd.DataFrame:
    frame = pd.DataFrame(table.rows, columns=list(table.all_columns))
    frame.attrs = {"title": table.title, "note": table.footnote}
    return frame
