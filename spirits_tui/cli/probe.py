"""`spirits probe`, which asks models questions outside a market."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from market.errors import InputError
from spirits_tui.cli import table_options
from spirits_tui.cli.common import Assignments, DryRun, Instructions, Layout, overrides
from spirits_tui.cli.inputs import DecimalMark, Inputs
from spirits_tui.cli.interviews import Budget, RepliesFolder, Seed, conduct
from spirits_tui.cli.output import print_table, say
from spirits_tui.cli.reasons import reasons
from spirits_tui.runtime.probes.plans import MAX_REPEATS, journal_folder

Repeats = Annotated[
    int, typer.Option(min=1, max=MAX_REPEATS, help="How often each question is asked.")
]
Models = Annotated[
    list[str], typer.Argument(help="The models to ask, named as in `spirits run --seats`.")
]
Scores = Annotated[
    Path | None,
    typer.Option(
        metavar="CSV",
        help="A table of benchmark scores, with a `model` column and a column for each benchmark. "
        "It adds each model's capability.",
    ),
]
CapabilityFigure = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Draw the counterpart of the paper's Figure 4 in this .pdf, .svg or .png file. It "
        "needs --scores.",
    ),
]
BubbleRuns = Annotated[
    list[Path] | None,
    typer.Option(
        "--runs",
        metavar="PATH",
        help="Runs of these models, to add how often each one's markets bubble. Repeatable.",
    ),
]
OptionalModels = Annotated[
    list[str] | None,
    typer.Argument(help="The models to ask. Name none to search only the runs of --runs."),
]
SearchedRuns = Annotated[
    list[Path] | None,
    typer.Option(
        "--runs",
        metavar="PATH",
        help="Runs whose justifications are searched for the keywords of the paper's Table 9. "
        "Repeatable.",
    ),
]
LeakageTable = Annotated[
    Literal["main", "answers", "keywords"],
    typer.Option(help="What to print: the verdicts, the models' answers, or the keywords found."),
]
MatchCase = Annotated[
    bool, typer.Option("--match-case", help="Count a keyword only if its capitals match too.")
]

app = typer.Typer(
    no_args_is_help=True,
    help="Ask models questions outside a market.\n\nEvery reply is kept, so running the same "
    "command again asks only what is still unanswered.",
)


@app.command()
def aggressiveness(
    models: Models,
    scores: Scores = None,
    figure: CapabilityFigure = None,
    runs: BubbleRuns = None,
    repeats: Repeats = 5,
    seed: Seed = 1,
    layout: Layout = None,
    instructions: Instructions = None,
    budget: Budget = None,
    assignments: Assignments = None,
    out: RepliesFolder = None,
    dry_run: DryRun = False,
    style: table_options.Format = "table",
    as_json: table_options.Json = False,
    decimal: DecimalMark = None,
) -> None:
    """Measure how far models extrapolate a rising price.

    Each model sees the six prices of the paper's Table 7, and is asked for a forecast, as in its
    appendix B.3.
    """
    # Imported late to keep start-up fast.
    from spirits_tui.runtime.probes.aggressiveness import prepare, save_figure

    settings = overrides(
        assignments, seed=seed, layout=layout, instructions=instructions, budget=budget
    )
    probe = prepare(
        models,
        settings,
        journal_folder(out),
        repeats=repeats,
        scores=scores,
        decimal=decimal,
        runs=Inputs(runs).states() if runs else None,
        figure=figure,
    )
    table = conduct(probe, dry_run)["main"]
    print_table(table, "json" if as_json else style)
    if figure:
        save_figure(table, figure)
        say(f"The figure is in {figure.expanduser()}")
    elif scores:
        say("--figure FILE draws the counterpart of the paper's Figure 4.")


@app.command()
def leakage(
    models: OptionalModels = None,
    runs: SearchedRuns = None,
    table: LeakageTable = "main",
    match_case: MatchCase = False,
    repeats: Repeats = 5,
    seed: Seed = 1,
    instructions: Instructions = None,
    budget: Budget = None,
    assignments: Assignments = None,
    out: RepliesFolder = None,
    dry_run: DryRun = False,
    style: table_options.Format = "table",
    as_json: table_options.Json = False,
) -> None:
    """Check whether models know the original experiment.

    Each model sees the instructions, and is asked which experiment they are from and how it turned
    out. That is Hommes et al. (2008). This follows the paper's appendix B.9 and Table 3.
    """
    # Imported late to keep start-up fast.
    from spirits_tui.runtime.probes.leakage import NOTHING_NAMED, prepare

    if table == "keywords" and not runs:
        raise InputError(NOTHING_NAMED)
    probe = prepare(
        models or [],
        overrides(assignments, seed=seed, instructions=instructions, budget=budget),
        journal_folder(out),
        repeats=repeats,
        runs=Inputs(runs).states() if runs else None,
        match_case=match_case,
        warn=lambda text: say(f"Warning: {text}"),
    )
    print_table(conduct(probe, dry_run)[table], "json" if as_json else style)


app.command()(reasons)
