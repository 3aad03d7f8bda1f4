"""`spirits study`, which plays many markets and prints their tables."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from market.errors import InputError, MarketStopped
from market.play.cost import describe_bill
from market.record.bill import Bill
from market.settings.plan import preset_names
from market.study.design import SHIPPED, load_study
from market.study.executor import Jobs
from market.study.folder import Slot, StudyFolder
from market.text import counted, without_controls
from spirits_tui.cli.advice import program_name
from spirits_tui.cli.common import (
    Assignments,
    Download,
    DryRun,
    Headless,
    Instructions,
    Layout,
    LowMemory,
    Trust,
    overrides,
    run_until_signal,
)
from spirits_tui.cli.output import print_table, say
from spirits_tui.cli.play import open_console, opens_console
from spirits_tui.runtime import studies
from spirits_tui.runtime.code_and_hosts import describe_code_and_hosts
from spirits_tui.runtime.consent import ConsentRequest
from spirits_tui.runtime.estimates import flex_saving, study_estimates
from spirits_tui.runtime.readiness import market_readiness, retirements
from spirits_tui.runtime.study_progress import StudyProgress

if TYPE_CHECKING:
    from textual.screen import Screen

# A study prints several tables with text between them, so CSV and JSON are not offered.
StudyStyle = Literal["table", "markdown", "latex", "journal"]

StudyName = Annotated[
    str | None,
    typer.Argument(metavar="STUDY", help="A study file, or the name of a built-in study."),
]
RunsFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder to save the study's runs in.")
]
Swaps = Annotated[
    list[str] | None,
    typer.Option(
        metavar="OLD=NEW",
        help="Replace one of the study's models with another, or every model with all=NEW. "
        "Repeatable.",
    ),
]
Lineups = Annotated[
    list[str] | None,
    typer.Option(
        help="Play these seats, such as 6xrule:trend, instead of the study's groups. Repeat it "
        "for more groups."
    ),
]
ChosenGroups = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Play only this group. Repeatable.")
]
Repeats = Annotated[int | None, typer.Option(help="How many runs of each group to play.")]
FirstSeed = Annotated[
    int | None,
    typer.Option(help="The random seed of each group's first run. Later runs count up from it."),
]
Periods = Annotated[
    int | None,
    typer.Option(
        help="How many periods a run has. By default the study's own, or 50 (30 in trading)."
    ),
]
Budget = Annotated[
    float | None,
    typer.Option(
        metavar="USD", help="Stop at this cost in US dollars, for all the runs in the folder."
    ),
]
JobCount = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=64,
        help="How many runs to play at once, on this machine or on each worker of a cluster. By "
        "default 1, or with local models as many as is fastest.",
    ),
]
Exact = Annotated[
    bool,
    typer.Option(
        "--exact",
        help="Make a local model write exactly what it would if each run were played alone. This "
        "can be slower.",
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Play on the Dask cluster that has this scheduler."),
]
Format = Annotated[StudyStyle, typer.Option("--format", help="How to print the tables.")]
Rehearse = Annotated[
    bool,
    typer.Option(
        "--rehearse",
        help="Replace the models with stand-ins, which imitate their recorded forecasts at no "
        "cost.",
    ),
]


def study(
    name: StudyName = None,
    out: RunsFolder = None,
    swap: Swaps = None,
    seats: Lineups = None,
    group: ChosenGroups = None,
    repeats: Repeats = None,
    seed: FirstSeed = None,
    periods: Periods = None,
    layout: Layout = None,
    instructions: Instructions = None,
    budget: Budget = None,
    assignments: Assignments = None,
    jobs: JobCount = None,
    exact: Exact = False,
    scheduler: Scheduler = None,
    dry_run: DryRun = False,
    style: Format = "table",
    headless: Headless = False,
    download: Download = False,
    low_memory: LowMemory = False,
    rehearse: Rehearse = False,
    trust: Trust = None,
) -> None:
    """Play a study of many markets, and print its tables.

    A study repeats each of its groups of markets, perhaps over a range of settings. If it stops,
    run the same command again to carry on. With no STUDY, this lists the built-in studies.
    """
    if name is None:
        if any([out, seats, swap, group, repeats, assignments, budget, scheduler, dry_run]):
            raise InputError("Name a study first: a study file, or one that `spirits study` lists.")
        _list_shipped_studies()
        return

    settings = overrides(
        assignments,
        repeats=repeats,
        seed=seed,
        periods=periods,
        layout=layout,
        instructions=instructions,
        budget=budget,
        low_memory=low_memory or None,
    )
    changes = studies.amendments(
        settings, seats or (), swap or (), group or (), trust or (), rehearse=rehearse
    )
    folder = studies.open_folder(name, changes, out, lambda text: say(f"Warning: {text}"))
    if out is None and not dry_run:
        raise InputError(
            "A study needs a folder for its runs. Add --out DIR, as in --out "
            f"{Path(name).stem}-runs."
        )
    for sentence in describe_code_and_hosts(folder.unfinished_markets):
        say(sentence)
    if dry_run:
        _print_dry_run(folder)
        return

    in_console = opens_console(headless)

    def user_agrees(request: ConsentRequest) -> bool:
        # A headless command never prompts, so there a key needs `--trust`.
        return in_console and typer.confirm(f"{request.text} Send it?", err=True)

    executor = studies.executor_for(
        folder, changes, Jobs(jobs, exact), scheduler, download=download, user_agrees=user_agrees
    )
    with folder.locked():
        _play(StudyProgress(folder, executor), style, in_console=in_console)


def _list_shipped_studies() -> None:
    for name in preset_names(SHIPPED):
        shipped = load_study(name)
        print(f"{name}  ({counted(shipped.runs, 'run')})\n  {shipped.outline.about}")


def _print_dry_run(folder: StudyFolder) -> None:
    """Print the study's groups, whether their models are ready, and what is left to do."""
    # Imported late to keep start-up fast.
    from market.analysis.formats.table import Table

    rows = []
    retirement_notices = []
    for cell in folder.study.cells:
        settings = cell.plan.settings
        state = market_readiness(settings).words
        rows.append(
            {"group": cell.name, "seats": settings.lineup, "runs": cell.repeats, "state": state}
        )
        retirement_notices += retirements(settings)
    print_table(Table(without_controls(folder.study.outline.name), tuple(rows[0]), rows))

    estimates = study_estimates(folder)
    saving = flex_saving(folder)
    if saving:
        estimates["flex"] = saving
    print()
    for heading, words in estimates.items():
        print(f"{heading:<6} {words}")
    for notice in dict.fromkeys(retirement_notices):
        say(notice)


def _play(progress: StudyProgress, style: StudyStyle, *, in_console: bool) -> None:
    """Play the study and print its results. Raise `MarketStopped` if any run is unfinished."""

    def study_screen() -> "Screen[None]":
        # Imported late, because Textual is slow to load.
        from spirits_tui.console.screens.study.screen import StudyScreen

        return StudyScreen(progress)

    same_command = f"{program_name()} {shlex.join(sys.argv[1:])}"
    how_to_carry_on = f"To carry on, and to retry what failed:\n  {same_command}"
    try:
        if in_console:
            open_console(opening=study_screen)
        else:
            run_until_signal(_play_without_console(progress))
    except (KeyboardInterrupt, typer.Exit):
        say(f"Interrupted at {progress.progress()}. {how_to_carry_on}")
        raise

    _print_results(progress, style)
    folder = progress.study_folder
    if folder.counts["finished"] < len(folder.slots):
        # Whatever halted the study, such as its budget, would halt the same command again.
        advice = progress.halted or how_to_carry_on
        raise MarketStopped(f"The study stopped at {progress.progress()}. {advice}")
    report_command = f"{program_name()} report {shlex.quote(str(folder.root))}"
    say(f"The runs are in {folder.root}. For figures: {report_command}")


async def _play_without_console(progress: StudyProgress) -> None:
    """Play the study, with its estimates, its progress and its failures on standard error."""
    # Imported late to keep start-up fast.
    from spirits_tui.cli.progress import progress_display

    folder = progress.study_folder
    estimates = [f"{heading} {words}" for heading, words in study_estimates(folder).items()]
    say(f"{folder.study.outline.name}: {'; '.join(estimates)}")

    with progress_display() as display:

        def refresh() -> None:
            display.show(progress.progress(), progress.share, ", ".join(progress.details()))

        await display.follow(progress.play(say, on_end=_say_if_failed), refresh)


def _say_if_failed(slot: Slot) -> None:
    if slot.status == "failed":
        say(f"{slot.id} failed in period {len(slot.prices) + 1}. {slot.reason}")


def _print_results(progress: StudyProgress, style: StudyStyle) -> None:
    """Print the study's tables on standard output, and its warnings and cost on standard error."""
    results = progress.results
    print_table(results.outcomes, style)
    for failure in results.failures:
        print(f"\n{without_controls(failure)}")
    for table in results.findings:
        print()
        print_table(table, style)

    for warning in results.warnings:
        say(f"Warning: {warning}")
    if results.chart:
        say(f"The fan chart is {results.chart}")
    bill = progress.study_folder.bill
    if bill != Bill():
        say(f"Used {describe_bill(bill)}.")
