"""`spirits probe`, which asks models questions outside a market."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from backends.catalogue import resolve
from market.errors import InputError, suggest
from market.files import refuse_if_exists, write_new
from market.numbers import Decimal
from market.probes.interview import Interview
from market.seats.kinds.model import ModelSettings
from market.text import name_key
from spirits_tui.cli import table_options
from spirits_tui.cli.common import Assignments, DryRun, Instructions, Layout, overrides
from spirits_tui.cli.figure import FIGURE_FORMATS, figure_format
from spirits_tui.cli.inputs import DecimalMark, Inputs
from spirits_tui.cli.interviews import (
    Budget,
    Seed,
    conduct,
    journal_folder,
    plans_for,
    probe_templates,
)
from spirits_tui.cli.output import print_table, say

if TYPE_CHECKING:
    from market.analysis.formats.table import Table

RECONSTRUCTED_INSTRUCTIONS_WARNING = (
    "Warning: these instructions are a reconstruction, so a model that knows the original "
    "wording may not recognise them. Put the wording of Hommes et al. (2008) in a file, and add "
    "--instructions FILE."
)

Repeats = Annotated[int, typer.Option(min=1, max=1000, help="How often each question is asked.")]
RepliesFolder = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The folder in which the replies are kept. By default, probes/ in your data folder.",
    ),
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
    from market.probes import aggressiveness as probe

    settings = overrides(
        assignments, seed=seed, layout=layout, instructions=instructions, budget=budget
    )
    plans = plans_for(models, settings)
    seats = [plan.settings.model_seats[1] for plan in plans]

    # Every file is checked or read before any model is asked, so that a mistake costs nothing.
    if figure:
        figure = figure.expanduser()
        refuse_if_exists(figure)
        if not scores or figure_format(figure) not in FIGURE_FORMATS:
            raise InputError(
                "--figure needs --scores CSV, and a file name that ends in .pdf, .svg or .png."
            )
    capabilities = _capabilities(seats, scores, decimal) if scores else {}
    bubble_shares = _bubble_shares(seats, runs) if runs else {}

    folder = journal_folder(out)
    interviews = []
    for plan in plans:
        interviews.append(Interview(plan, probe.queries(plan, repeats), folder, "aggressiveness"))
    conduct(interviews, dry_run)

    table = probe.table(interviews, capabilities, bubble_shares)
    print_table(table, "json" if as_json else style)
    if figure:
        _save_capability_figure(table, figure)
    elif scores:
        say("--figure FILE draws the counterpart of the paper's Figure 4.")


def _value_for(seat: ModelSettings, value_by_name: Mapping[str, float]) -> float | None:
    """Look up a model by each name that a user's file may give it. Keys are from `name_key`."""
    entry = resolve(seat.model)
    for name in (seat.short_name, seat.model, entry.name, entry.paper_name):
        if name and name_key(name) in value_by_name:
            return value_by_name[name_key(name)]
    return None


def _capabilities(
    seats: Sequence[ModelSettings], scores: Path, decimal: Decimal | None
) -> dict[str, float | None]:
    """Return each model's capability index from a file of scores, which must list them all."""
    # Imported late to keep start-up fast.
    from market.probes.capability import capability_index

    index_by_name = capability_index(scores.expanduser(), decimal)
    capabilities = {seat.model: _value_for(seat, index_by_name) for seat in seats}
    for seat in seats:
        if capabilities[seat.model] is None:
            hint = suggest(name_key(seat.short_name), index_by_name)
            raise InputError(f"{scores} has no row for {seat.short_name}. {hint}")
    return capabilities


def _bubble_shares(seats: Sequence[ModelSettings], paths: list[Path]) -> dict[str, float | None]:
    """Return the share of each model's runs that had a bubble, or `None` if it has no runs.

    A run counts only if that model held every seat, and if it is known whether it had a bubble.
    """
    # Imported late to keep start-up fast.
    from market.analysis.measures.rows import run_has_bubble

    verdicts_by_name = defaultdict(list)
    for state in Inputs(paths).states():
        # Data from another experiment may not name their models, so the group's name is used.
        if state.imported:
            names = {state.group}
        else:
            names = {seat.short_name for seat in state.settings.seats}
        had_bubble = run_has_bubble(state)
        if had_bubble is not None and len(names) == 1:
            verdicts_by_name[name_key(names.pop())].append(had_bubble)

    share_by_name = {}
    for name, verdicts in verdicts_by_name.items():
        share_by_name[name] = sum(verdicts) / len(verdicts)
    return {seat.model: _value_for(seat, share_by_name) for seat in seats}


def _save_capability_figure(table: "Table", path: Path) -> None:
    # Imported late, because matplotlib is slow to load.
    from market.report.drawing import figure_bytes
    from market.report.probe_figures import capability_figure

    write_new(path, figure_bytes(capability_figure(table), figure_format(path)))
    say(f"The figure is in {path}")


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
    from market.probes import keywords
    from market.probes import leakage as probe

    needs_runs = not models or table == "keywords"
    if needs_runs and not runs:
        raise InputError(
            "Name models to ask, or runs to search for keywords with --runs PATH, or both."
        )
    settings = overrides(assignments, seed=seed, instructions=instructions, budget=budget)
    plans = plans_for(models or [], settings)

    keyword_hits = keywords.search(Inputs(runs).states(), match_case) if runs else {}
    if runs and not keyword_hits:
        raise InputError(
            "These runs hold no justifications to search. Name run files, or an export."
        )
    if any(not plan.templates.instructions for plan in plans):
        say(RECONSTRUCTED_INSTRUCTIONS_WARNING)

    folder = journal_folder(out)
    interviews = []
    for plan in plans:
        queries = probe.queries(plan, probe_templates(plan), repeats)
        interviews.append(Interview(plan, queries, folder, "leakage"))
    conduct(interviews, dry_run)

    if table == "main":
        result = probe.table(interviews, keyword_hits)
    elif table == "answers":
        result = probe.answers(interviews)
    else:
        result = keywords.table(keyword_hits)
    print_table(result, "json" if as_json else style)
