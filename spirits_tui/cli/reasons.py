"""`spirits probe reasons`, which tests whether justifications bear on their numbers."""

from typing import Annotated, Literal

import typer

from market.errors import InputError
from spirits_tui.cli import table_options
from spirits_tui.cli.common import Download, DryRun, overrides
from spirits_tui.cli.inputs import Inputs, Paths
from spirits_tui.cli.interviews import Budget, RepliesFolder, Seed, Yes, conduct
from spirits_tui.cli.output import print_table, print_tables
from spirits_tui.runtime.probes.plans import USUAL_REWRITES, journal_folder

Judge = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL",
        help="A model to read which direction each justification states. Without one, a rule "
        "reads those that say it in plain English.",
    ),
]
Sample = Annotated[
    int | None,
    typer.Option(help="Read the direction of only this many answers of each model, at random."),
]
Rewrites = Annotated[
    int,
    typer.Option(
        help="How many answers of each local model get their number written again. 0 skips that."
    ),
]
ReasonsTable = Annotated[
    Literal["main", "agreement", "rewriting", "answers"],
    typer.Option(help="What to print: both tests, one of them, or each answer with its results."),
]
JudgeSettings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="A setting of the judge, as in reasoning=low. Repeatable.",
    ),
]


def reasons(
    paths: Paths,
    judge: Judge = None,
    sample: Sample = None,
    rewrites: Rewrites = USUAL_REWRITES,
    table: ReasonsTable = "main",
    seed: Seed = 1,
    budget: Budget = None,
    yes: Yes = False,
    download: Download = False,
    assignments: JudgeSettings = None,
    out: RepliesFolder = None,
    dry_run: DryRun = False,
    style: table_options.Format = "table",
    as_json: table_options.Json = False,
) -> None:
    """Test whether the seats' justifications bear on their numbers.

    One test compares the direction that a justification states with its forecast. In the other, a
    local model writes the number again after its own justification, after none, and after one from
    another period.
    """
    # Imported late to keep start-up fast.
    from spirits_tui.runtime.probes.reasons import prepare

    style = "json" if as_json else style
    if style == "csv" and table == "main":
        raise InputError("A CSV file holds one table. Add --table agreement, rewriting or answers.")
    probe = prepare(
        Inputs(paths).states(),
        journal_folder(out),
        # No model is asked for a test that is not printed.
        judge=None if table == "rewriting" else judge,
        judge_settings={} if table == "rewriting" else overrides(assignments),
        sample=sample,
        rewrites=0 if table == "agreement" else rewrites,
        seed=seed,
        budget=budget,
        download=download,
    )
    tables = conduct(probe, dry_run, yes)
    if table == "main":
        print_tables({name: tables[name] for name in ("agreement", "rewriting")}, style)
    else:
        print_table(tables[table], style)
