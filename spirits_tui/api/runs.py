"""The `Runs` class, which makes tables, tests, figures and reports from loaded runs."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

from market.analysis.formats.columns import with_columns
from market.analysis.formats.writers import render
from market.analysis.groups.group import Group
from market.analysis.groups.grouping import make_groups
from market.analysis.groups.trading_cautions import games_caution
from market.analysis.inference.power import Goal
from market.analysis.measures.bias import BiasTest, Errors
from market.analysis.tables.arrange import arrange
from market.analysis.tables.by_name import make_table
from market.analysis.tables.comparisons import compare_groups
from market.analysis.tables.overlaps import overlaps
from market.analysis.tables.picking import pick_groups
from market.errors import InputError
from market.files import refuse_if_exists, write_new
from market.fitting.fit import fit_stand_in
from market.fitting.learn import as_file
from spirits_tui.api.arguments import Names, as_strings
from spirits_tui.api.frames import as_frame
from spirits_tui.api.run_data import RunData
from spirits_tui.api.user_warnings import warn
from spirits_tui.runtime.planning import runs_needed

if TYPE_CHECKING:
    from market.report.drawing import StyledFigure

Sides = Literal["two-sided", "greater", "less"]


class Runs(RunData):
    """A set of runs to analyse, as returned by `load_runs`.

    Each method's keywords are the flags of the matching command. Most methods share these:

    - `by` is the label to group runs by, and `where` keeps some runs, as in `"temperature=1"`.
    - `groups` keeps some groups, in that order, and `names` renames groups, from old to new.
    - `include_unfinished` also averages unfinished runs, as far as they were played.
    - `bias_level` and `bias_errors` are the significance level and the standard errors of the
      test for biased forecasts.

    Tables are DataFrames, with their title and note in `attrs`.
    """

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
        columns: Names = (),
        against: str | None = None,
        measures: Names = (),
        target: "Runs | None" = None,
        target_groups: Names = (),
    ) -> pd.DataFrame:
        """Return the table that `spirits analyse --table NAME` prints.

        `window` is the number of periods in each fit of the `rolling` table. `against` and
        `measures` are for `tipping` and `variance`, and `target`, from `load_runs`, for `distance`.
        """
        bias = BiasTest(bias_level, bias_errors)
        chosen = self._groups(by, where, groups, names, include_unfinished, bias)
        targets = _target_groups(target, target_groups, include_unfinished)
        table = make_table(
            name, chosen, window, against=against, measures=as_strings(measures), targets=targets
        )
        return as_frame(with_columns(table, as_strings(columns)))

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
        columns: Names = (),
        against: str | None = None,
        measures: Names = (),
        target: "Runs | None" = None,
        target_groups: Names = (),
    ) -> str:
        """Return a table as LaTeX for a paper, as `spirits analyse --format journal` prints it."""
        bias = BiasTest(bias_level, bias_errors)
        chosen = self._groups(by, where, groups, names, include_unfinished, bias)
        targets = _target_groups(target, target_groups, include_unfinished)
        table = make_table(
            name, chosen, against=against, measures=as_strings(measures), targets=targets
        )
        table = with_columns(table, as_strings(columns))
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
        equivalent: float | None = None,
        columns: Names = (),
    ) -> pd.DataFrame:
        """Test each later group against the first, as `spirits compare` does.

        With `seat`, that seat is compared across the groups, instead of the whole market. With
        `equivalent`, the test is that the means differ by less than that margin.
        """
        bias = BiasTest(bias_level, bias_errors)
        all_groups = self._groups(by, where, (), None, include_unfinished, bias)
        first, *others = pick_groups(all_groups, groups, ordered=alternative != "two-sided")
        table = compare_groups(
            [first, *others],
            as_strings(measures),
            alternative,
            seat,
            named=True,
            equivalent=equivalent,
        )
        table = with_columns(table, as_strings(columns))

        cautions = []
        for other in others:
            cautions += overlaps(first, other, seat)
            cautions.append(games_caution(first.every_run + other.every_run))
        for caution in dict.fromkeys(filter(None, cautions)):
            warn(caution)
        return as_frame(table)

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
        """Return how many runs a study needs to detect an effect, with these runs as its pilot.

        Without an `effect`, it is the difference between the pilot's groups.
        """
        goal = Goal(power, level, alternative)
        chosen = self._groups(by, where, groups)
        table = runs_needed(chosen, as_strings(measures), effect, goal, in_order=bool(groups))
        return as_frame(table)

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
        """Fit a stand-in, which imitates the forecasts in these runs, and write it to `out`.

        It can then take a seat as `standin:FILE`. The table that is returned shows how well it
        does on runs that were left out of the fit.
        """
        path = Path(out).expanduser()
        refuse_if_exists(path)
        chosen = self._groups("group", where, groups, None, include_unfinished)
        seat_numbers = [int(number) for number in as_strings(seats)]
        stand_in, table = fit_stand_in(chosen, model, seat_numbers, warn)
        write_new(path, as_file(stand_in))
        return as_frame(table)

    def figure(
        self,
        kind: str | None = None,
        *,
        width: str | float = 6.5,
        measure: str | None = None,
        against: Names | None = None,
        human: bool = False,
        x_label: str | None = None,
        y_label: str | None = None,
        period: int | None = None,
        by: str = "group",
        where: Names = (),
        groups: Names = (),
        names: Mapping[str, str] | None = None,
        include_unfinished: bool = False,
        bias_level: float = 0.05,
        bias_errors: Errors = "robust",
    ) -> "StyledFigure":
        """Return the figure of `spirits figure`, as a matplotlib figure with a `caption`.

        `width` is a number of inches, or has a unit, as in `"8.5cm"`. A phase figure is `against`
        two labels, as in `"k,j"` or `["k", "j"]`. `period` is for `curves`.
        """
        # Imported late, because matplotlib is slow to load.
        from market.report.drawing import FigureOptions, width_in_inches
        from market.report.gallery import draw

        labels = None if against is None else ",".join(as_strings(against))
        look = FigureOptions(
            width_in_inches(width), measure, labels, human, x_label, y_label, period
        )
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
        """Write the HTML report of `spirits report` to `out`, and return its path.

        Unlike the command, it leaves out the seats' justifications and the labels that
        `spirits classify` gave them.
        """
        # Imported late, because matplotlib is slow to load.
        from market.report.page import build_report

        path = Path(out).expanduser()
        refuse_if_exists(path)
        bias = BiasTest(bias_level, bias_errors)
        chosen = self._groups(by, where, groups, names, include_unfinished, bias)
        page, _ = build_report(chosen, title, _warnings_of(chosen), pdf=False)
        write_new(path, page.encode())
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
        """Filter, group and rename the runs as the keywords say, and give the groups' warnings."""
        all_groups = make_groups(self._series, by, as_strings(where), bias, include_unfinished)
        groups = arrange(all_groups, as_strings(chosen), names or {})
        for warning in _warnings_of(groups):
            warn(warning, depth=2)
        return groups


def _target_groups(target: Runs | None, chosen: Names, include_unfinished: bool) -> list[Group]:
    """Return the groups to which a distance is measured. With none, it is to the paper's people."""
    if target is None:
        if as_strings(chosen):
            raise InputError("target_groups chooses among the groups of target. Give that too.")
        return []
    if not isinstance(target, Runs):
        raise InputError("target must be a Runs. Read it first, as in target=api.load_runs(PATH).")
    return target._groups("group", (), chosen, None, include_unfinished)


def _warnings_of(groups: Iterable[Group]) -> list[str]:
    warnings: list[str] = []
    for group in groups:
        warnings.extend(group.warnings())
    return warnings
