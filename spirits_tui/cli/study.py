"""`spirits study`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from market.errors import InputError, MarketStopped
from market.play.cost import describe_bill
from market.record.state import Bill
from market.settings.plan import preset_names
from market.study.design import SHIPPED, load_study
from market.study.executor import Jobs
from market.study.folder import Slot, StudyFolder
from market.text import counted, inert
from spirits_tui.cli.advice import command
from spirits_tui.cli.common import (
    Assignments,
    Download,
    DryRun,
    Headless,
    Instructions,
    Layout,
    LowMemory,
    Trust,
    has_terminal,
    overrides,
    run_until_signal,
)
from spirits_tui.cli.data import print_table
from spirits_tui.cli.play import open_console
from spirits_tui.cli.stderr import say
from spirits_tui.runtime import studies
from spirits_tui.runtime.estimates import study_estimates
from spirits_tui.runtime.reach import describe_reach
from spirits_tui.runtime.readiness import market_readiness, retirements
from spirits_tui.runtime.study_progress import StudyProgress

if TYPE_CHECKING:
    from textual.screen import Screen

Style = Literal["table", "markdown", "latex", "journal"]


def study(
    name: Annotated[
        str | None, typer.Argument(metavar="STUDY", help="A study file, or a shipped study.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for its run files.")
    ] = None,
    swap: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Another model; OLD may be all.")
    ] = None,
    seats: Annotated[
        list[str] | None, typer.Option(help="A group in place of the study's. Repeatable.")
    ] = None,
    group: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this group. Repeatable.")
    ] = None,
    repeats: Annotated[int | None, typer.Option(help="Runs of each group.")] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of the first repeat.")] = None,
    periods: Annotated[int | None, typer.Option(help="50 unless the study says otherwise.")] = None,
    layout: Layout = None,
    instructions: Instructions = None,
    budget: Annotated[
        float | None, typer.Option(metavar="USD", help="For all the runs in the folder.")
    ] = None,
    assignments: Assignments = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=64,
            help="Runs at once, here or on each worker. By default 1, or with local models as "
            "many as is fastest.",
        ),
    ] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Give each run the very text that it would get alone.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    dry_run: DryRun = False,
    style: Annotated[Style, typer.Option("--format", help="How to print the tables.")] = "table",
    headless: Headless = False,
    download: Download = False,
    low_memory: LowMemory = False,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Play it with stand-ins in place of its models.")
    ] = False,
    trust: Trust = None,
) -> None:
    """Run groups, repeats and sweeps.

    The same command again carries on. Alone, lists the shipped studies.
    """
    if name is None:
        if (
            out
            or seats
            or swap
            or group
            or repeats
            or assignments
            or budget
            or scheduler
            or dry_run
        ):
            raise InputError("Name a study first: a study file, or one that `spirits study` lists.")
        return _list_shipped()
    flags = {
        "repeats": repeats,
        "seed": seed,
        "periods": periods,
        "layout": layout,
        "instructions": instructions,
    }
    settings = overrides(assignments, **flags, budget=budget, low_memory=low_memory or None)
    changes = studies.amendments(
        settings, seats or (), swap or (), group or (), trust or (), rehearse=rehearse
    )
    study_folder = studies.open_folder(name, changes, out, lambda text: say(f"Warning: {text}"))
    if out is None and not dry_run:
        raise InputError(
            "A study needs a folder for its runs. Add --out DIR, as in --out "
            f"{Path(name).stem}-runs."
        )
    for sentence in describe_reach(study_folder.unfinished_markets):
        say(sentence)
    if dry_run:
        return _describe(study_folder)
    in_console = has_terminal() and not headless
    executor = studies.executor_for(
        study_folder,
        changes,
        Jobs(jobs, exact),
        scheduler,
        download=download,
        agrees=lambda request: in_console and typer.confirm(f"{request.text} Send it?", err=True),
    )
    with study_folder.locked():
        _play(StudyProgress(study_folder, executor), style, in_console=in_console)
    return None


def _list_shipped() -> None:
    for name in preset_names(SHIPPED):
        shipped = load_study(name)
        print(f"{name}  ({counted(shipped.runs, 'run')})\n  {shipped.outline.about}")


def _describe(study_folder: StudyFolder) -> None:
    from market.analysis.formats.table import Table

    rows = [
        {"group": cell.name, "seats": (own := cell.plan.settings).lineup, "runs": cell.repeats}
        | {"state": market_readiness(own).words}
        for cell in study_folder.study.cells
    ]
    print_table(Table(inert(study_folder.study.outline.name), tuple(rows[0]), rows))
    print(
        "", *(f"{key:<6} {value}" for key, value in study_estimates(study_folder).items()), sep="\n"
    )
    for notice in dict.fromkeys(
        each for cell in study_folder.study.cells for each in retirements(cell.plan.settings)
    ):
        say(notice)


def _play(study_progress: StudyProgress, style: Style, *, in_console: bool) -> None:
    def screen() -> "Screen[None]":
        from spirits_tui.console.screens.study.screen import StudyScreen

        return StudyScreen(study_progress)

    again = f"To carry on, and to retry what failed:\n  {command()} {shlex.join(sys.argv[1:])}"
    try:
        if in_console:
            open_console(opening=screen)
        else:
            run_until_signal(_play_headless(study_progress))
    except (KeyboardInterrupt, typer.Exit):
        say(f"Interrupted at {study_progress.progress()}. {again}")
        raise
    _print_results(study_progress, style)
    study_folder = study_progress.study_folder
    if study_folder.counts["finished"] < len(study_folder.slots):
        raise MarketStopped(
            f"The study stopped at {study_progress.progress()}. {study_progress.halted or again}"
        )
    say(
        f"The runs are in {study_folder.root}. For figures: {command()} report "
        f"{shlex.quote(str(study_folder.root))}"
    )


async def _play_headless(study_progress: StudyProgress) -> None:
    from spirits_tui.cli.headless import meter

    def ended(slot: Slot) -> None:
        if slot.status == "failed":
            say(f"{slot.id} failed in period {len(slot.prices) + 1}. {slot.reason}")

    outlook = study_estimates(study_progress.study_folder)
    say(
        f"{study_progress.study_folder.study.outline.name}: "
        + "; ".join(f"{key} {value}" for key, value in outlook.items())
    )
    with meter() as progress:
        await progress.follow(
            study_progress.play(say, on_end=ended),
            lambda: progress.show(
                study_progress.progress(), study_progress.share, ", ".join(study_progress.details())
            ),
        )


def _print_results(study_progress: StudyProgress, style: Style) -> None:
    study_folder = study_progress.study_folder
    results = study_progress.results
    print_table(results.outcomes, style)
    for line in results.failures:
        print(f"\n{inert(line)}")
    for table in results.findings:
        print()
        print_table(table, style)
    for warning in results.warnings:
        say(f"Warning: {warning}")
    if results.chart:
        say(f"The fan chart is {results.chart}")
    if study_folder.bill != Bill():
        say(f"Used {describe_bill(study_folder.bill)}.")
