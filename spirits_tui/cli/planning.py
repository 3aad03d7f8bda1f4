"""The commands for planning a study: `spirits fit` and `spirits power`."""

from pathlib import Path
from typing import Annotated

import typer

from market.files import refuse_if_exists, write_new
from spirits_tui.cli import table_options
from spirits_tui.cli.inputs import Inputs, reads_data
from spirits_tui.cli.output import print_table, say

StandInFile = Annotated[
    Path,
    typer.Option(metavar="FILE", help="The file to write the stand-in to. It must not exist yet."),
]
ModelToLearn = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Learn only from the seats with this model or label."),
]
SeatsToLearn = Annotated[
    list[int] | None,
    typer.Option(min=1, metavar="N", help="Learn only from the seat with this number. Repeatable."),
]
Measures = Annotated[
    list[str] | None,
    typer.Option(
        help="The measure that the study will compare. By default both bubble and rd, the price's "
        "mean relative deviation from the fundamental, or for trading runs rd and rad. Repeatable."
    ),
]
Effect = Annotated[
    float | None,
    typer.Option(help="The difference to detect. By default, that between the pilot's groups."),
]
Power = Annotated[float, typer.Option(help="The chance of detecting it that you want.")]
Level = Annotated[float, typer.Option(help="The significance level of the test.")]


@reads_data
def fit(
    inputs: Inputs,
    out: StandInFile,
    model: ModelToLearn = None,
    seat: SeatsToLearn = None,
    where: table_options.Where = None,
    chosen: table_options.ChosenGroups = None,
    style: table_options.Format = "table",
    as_json: table_options.Json = False,
    include_unfinished: table_options.IncludeUnfinished = False,
) -> None:
    """Learn to imitate how a model or people forecast in runs.

    The result is a stand-in, which takes a seat as standin:FILE and plays at no cost. The table
    shows how well it does on runs that were left out of the fit.
    """
    refuse_if_exists(out.expanduser())
    # Imported late to keep start-up fast.
    from market.fitting.fit import fit_stand_in
    from market.fitting.learn import as_file

    groups = inputs.groups(where=where, include_unfinished=include_unfinished, chosen=chosen)
    stand_in, table = fit_stand_in(groups, model, seat or (), inputs.warn)
    write_new(out.expanduser(), as_file(stand_in))
    print_table(table, "json" if as_json else style)
    say(f"To use it in a market, name a seat standin:{out}")


@reads_data
def power(
    inputs: Inputs,
    chosen: table_options.ChosenGroups = None,
    measure: Measures = None,
    effect: Effect = None,
    power: Power = 0.8,
    level: Level = 0.05,
    alternative: table_options.Alternative = "two-sided",
    by: table_options.By = "group",
    where: table_options.Where = None,
    style: table_options.Format = "table",
    caption: table_options.Caption = None,
    as_json: table_options.Json = False,
) -> None:
    """Estimate how many runs a study needs to detect an effect.

    Give it the runs of a small pilot study, or of `spirits study --rehearse`. It also estimates
    the hours and dollars that the runs will take.
    """
    # Imported late to keep start-up fast.
    from market.analysis.inference.power import Goal
    from spirits_tui.runtime.planning import runs_needed

    goal = Goal(power, level, alternative)
    groups = inputs.groups(by, where, chosen=chosen)
    table = runs_needed(groups, measure or (), effect, goal, in_order=bool(chosen))
    print_table(table, "json" if as_json else style, caption)
