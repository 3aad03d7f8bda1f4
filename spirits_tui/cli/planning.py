"""The commands for planning a study: `spirits fit` and `spirits power`."""

from pathlib import Path
from typing import Annotated

import typer

from market.files import refuse_existing, write_new
from spirits_tui.cli import data
from spirits_tui.cli.data import print_table
from spirits_tui.cli.stderr import say


@data.reads_data
def fit(
    inputs: data.Inputs,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The stand-in. Never overwritten.")],
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only the seats of this model or label.")
    ] = None,
    seat: Annotated[
        list[int] | None, typer.Option(min=1, metavar="N", help="Only this seat. Repeatable.")
    ] = None,
    where: data.Where = None,
    chosen: data.Chosen = None,
    style: data.Format = "table",
    as_json: data.Json = False,
    include_unfinished: data.Unfinished = False,
) -> None:
    """Learn how a model or people forecast, and test that on runs that were left out."""
    refuse_existing(out.expanduser())
    from market.fitting.fit import fit_stand_in
    from market.fitting.learn import as_file

    groups = inputs.groups(where=where, unfinished=include_unfinished, chosen=chosen)
    stand_in, table = fit_stand_in(groups, model, seat or (), inputs.warn)
    write_new(out.expanduser(), as_file(stand_in))
    print_table(table, "json" if as_json else style)
    say(f"To seat it, write standin:{out}")


@data.reads_data
def power(
    inputs: data.Inputs,
    chosen: data.Chosen = None,
    measure: Annotated[
        list[str] | None, typer.Option(help="bubble and rd, unless given. Repeatable.")
    ] = None,
    effect: Annotated[
        float | None, typer.Option(help="The difference to detect, if not the pilot's own.")
    ] = None,
    power: Annotated[float, typer.Option(help="The chance of detecting it.")] = 0.8,
    level: Annotated[float, typer.Option(help="The level of the test.")] = 0.05,
    alternative: data.Sides = "two-sided",
    by: data.By = "group",
    where: data.Where = None,
    style: data.Format = "table",
    caption: data.Caption = None,
    as_json: data.Json = False,
) -> None:
    """From a pilot or a rehearsal: the runs needed to detect an effect, in hours and dollars."""
    from market.analysis.inference.power import Goal
    from spirits_tui.runtime.planning import runs_needed

    goal = Goal(power, level, alternative)
    groups = inputs.groups(by, where, chosen=chosen)
    table = runs_needed(groups, measure or (), effect, goal, in_order=bool(chosen))
    print_table(table, "json" if as_json else style, caption)
