"""`spirits probe`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from backends.catalogue import resolve
from market.errors import InputError, suggest
from market.files import refuse_existing, write_new
from market.probes.interview import Interview
from market.seats.kinds.model import ModelSettings
from market.text import name_key
from spirits_tui.cli import data
from spirits_tui.cli.asking import Budget, Seed, conduct, journal_folder, plans_for, wording_for
from spirits_tui.cli.common import Assignments, DryRun, Instructions, Layout, overrides
from spirits_tui.cli.stderr import say

FIGURE_KINDS = (".pdf", ".svg", ".png")
NOT_THE_ORIGINAL = (
    "Warning: these instructions are a reconstruction, so a model that knows the original "
    "wording may not recognise them. Put the wording of Hommes et al. (2008) in a file, and add "
    "--instructions FILE."
)

Repeats = Annotated[int, typer.Option(min=1, max=1000, help="Times that each question is asked.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where replies are kept, if not in your folder.")
]
RunPaths = Annotated[
    list[Path] | None,
    typer.Option("--runs", metavar="PATH", help="Runs of these models. Repeatable."),
]

app = typer.Typer(
    no_args_is_help=True, help="Question models outside a market. The same command carries on."
)


def _names(seat: ModelSettings) -> list[str]:
    """What a user's files may call this model."""
    entry = resolve(seat.model)
    return [
        name_key(name)
        for name in (seat.short_name, seat.model, entry.name, entry.paper_name)
        if name
    ]


@app.command()
def aggressiveness(
    models: Annotated[list[str], typer.Argument(help="Models, as --seats takes them.")],
    scores: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Benchmark scores, one row a model.")
    ] = None,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Figure 4, as .pdf, .svg or .png.")
    ] = None,
    runs: RunPaths = None,
    repeats: Repeats = 5,
    seed: Seed = 1,
    layout: Layout = None,
    instructions: Instructions = None,
    budget: Budget = None,
    assignments: Assignments = None,
    out: Out = None,
    dry_run: DryRun = False,
    style: data.Format = "table",
    as_json: data.Json = False,
    decimal: data.DecimalMark = None,
) -> None:
    """B.3: how far each model extrapolates the prices of Table 7."""
    from market.probes import aggressiveness as probe
    from market.probes.capability import capability_index

    plans = plans_for(
        models,
        overrides(assignments, seed=seed, layout=layout, instructions=instructions, budget=budget),
    )
    seats = [plan.settings.model_seats[1] for plan in plans]
    if figure:
        refuse_existing(figure := figure.expanduser())
        if not scores or figure.suffix.lower() not in FIGURE_KINDS:
            raise InputError(
                "Figure 4 needs --scores CSV, and a file name that ends in .pdf, .svg or .png."
            )
    capability = {}
    if scores:
        index = capability_index(scores.expanduser(), decimal)
        capability = {seat.model: _look_up(seat, index) for seat in seats}
        for seat in (seat for seat in seats if capability[seat.model] is None):
            hint = suggest(name_key(seat.short_name), index)
            raise InputError(f"{scores} has no row for {seat.short_name}. {hint}")
    shares = _bubble_shares(runs) if runs else None
    folder = journal_folder(out)
    interviews = [
        Interview(plan, probe.queries(plan, repeats), folder, "aggressiveness") for plan in plans
    ]
    conduct(interviews, dry_run)
    bubbles = {} if shares is None else {seat.model: _look_up(seat, shares) for seat in seats}
    table = probe.table(interviews, capability, bubbles)
    data.print_table(table, "json" if as_json else style)
    if figure:
        from market.report.drawing import saved
        from market.report.probe_figures import capability_figure

        write_new(figure, saved(capability_figure(table), figure.suffix.lower()[1:]))
        say(f"The figure is in {figure}")
    elif scores:
        say("--figure FILE draws the counterpart of Figure 4.")


def _look_up(seat: ModelSettings, values: dict[str, float]) -> float | None:
    return next((values[name] for name in _names(seat) if name in values), None)


def _bubble_shares(paths: list[Path]) -> dict[str, float]:
    """Over each model's single-model markets that decide it. Outside data goes by its group."""
    from market.analysis.measures.rows import has_a_bubble

    found = defaultdict(list)
    for state in data.Inputs(paths).states():
        labels = (
            {state.group} if state.imported else {seat.short_name for seat in state.settings.seats}
        )
        bubble = has_a_bubble(state)
        if bubble is not None and len(labels) == 1:
            found[name_key(labels.pop())].append(bubble)
    return {name: sum(own) / len(own) for name, own in found.items()}


@app.command()
def leakage(
    models: Annotated[
        list[str] | None, typer.Argument(help="Models to ask. With none, only runs are searched.")
    ] = None,
    runs: RunPaths = None,
    table: Annotated[
        Literal["main", "answers", "keywords"], typer.Option(help="What to print.")
    ] = "main",
    match_case: Annotated[
        bool, typer.Option("--match-case", help="Keywords must have Table 9's capitals.")
    ] = False,
    repeats: Repeats = 5,
    seed: Seed = 1,
    instructions: Instructions = None,
    budget: Budget = None,
    assignments: Assignments = None,
    out: Out = None,
    dry_run: DryRun = False,
    style: data.Format = "table",
    as_json: data.Json = False,
) -> None:
    """B.9 and Table 3: whether each model knows the 2008 experiment."""
    from market.probes import keywords
    from market.probes import leakage as probe

    if not (models or runs) or (table == "keywords" and not runs):
        raise InputError(
            "Name models to ask, or runs to search for keywords with --runs PATH, or both."
        )
    plans = plans_for(
        models or [], overrides(assignments, seed=seed, instructions=instructions, budget=budget)
    )
    hits = keywords.search(data.Inputs(runs).states(), match_case) if runs else {}
    if runs and not hits:
        raise InputError(
            "These runs hold no justifications to search. Name run files, or an export."
        )
    if any(not plan.templates.instructions for plan in plans):
        say(NOT_THE_ORIGINAL)
    folder = journal_folder(out)
    interviews = [
        Interview(plan, probe.queries(plan, wording_for(plan), repeats), folder, "leakage")
        for plan in plans
    ]
    conduct(interviews, dry_run)
    tables = {"main": probe.table(interviews, hits), "answers": probe.answers(interviews)}
    data.print_table(tables.get(table) or keywords.table(hits), "json" if as_json else style)
