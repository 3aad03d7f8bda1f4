"""`spirits study`."""

import shlex
import sys
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from backends.catalogue import resolve
from backends.pool import ModelPool
from backends.remote.prices import tariff_for
from market.cost import describe_bill, require_prices
from market.errors import InputError, MarketStopped
from market.plan import build_plan, preset_names
from market.state import Bill
from market.study.crew import Crew
from market.study.design import SHIPPED, Amendments, load_study
from market.study.ledger import Ledger, Slot
from market.text import counted, inert
from spirits_tui.advice import command
from spirits_tui.cli.common import (
    Assignments,
    Download,
    DryRun,
    Headless,
    Instructions,
    Layout,
    LowMemory,
    has_terminal,
    overrides,
    run_until_signal,
)
from spirits_tui.cli.data import print_table
from spirits_tui.cli.play import open_console
from spirits_tui.outlook import study_outlook
from spirits_tui.readiness import market_readiness, retirements
from spirits_tui.speech import say
from spirits_tui.studying import Studying

if TYPE_CHECKING:
    from textual.screen import Screen

NO_CLUSTER = 'A cluster needs the `cluster` extra. In the project\'s folder run `pip install ".[cluster]"`.'
Style = Literal["table", "markdown", "latex"]


def study(
    name: Annotated[str | None, typer.Argument(metavar="STUDY", help="A study file, or a shipped study.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder for its run files.")] = None,
    swap: Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help="Another model; OLD may be all.")] = None,
    seats: Annotated[list[str] | None, typer.Option(help="A group in place of the study's. Repeatable.")] = None,
    group: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this group. Repeatable.")] = None,
    repeats: Annotated[int | None, typer.Option(help="Runs of each group.")] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of the first repeat.")] = None,
    periods: Annotated[int | None, typer.Option(help="50 unless the study says otherwise.")] = None,
    layout: Layout = None,
    instructions: Instructions = None,
    budget: Annotated[float | None, typer.Option(metavar="USD", help="For all the runs in the folder.")] = None,
    assignments: Assignments = None,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="Runs at once, here or on each worker.")] = 1,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    dry_run: DryRun = False,
    style: Annotated[Style, typer.Option("--format", help="How to print the tables.")] = "table",
    headless: Headless = False,
    download: Download = False,
    low_memory: LowMemory = False,
) -> None:
    """Run groups, repeats and sweeps. The same command again carries on. Alone, lists the shipped studies."""
    if name is None:
        if out or seats or swap or group or repeats or assignments or budget or scheduler or dry_run:
            raise InputError("Name a study first: a study file, or one that `spirits study` lists.")
        return _list_shipped()
    from market.study.results import check_outline

    flags = {"repeats": repeats, "seed": seed, "periods": periods, "layout": layout, "instructions": instructions}
    settings = overrides(assignments, **flags, budget=budget, low_memory=low_memory or None)
    design = load_study(name, Amendments(settings, seats or (), swap or (), group or ()))
    check_outline(design.outline)
    for model in design.models:
        resolve(model)
    if out is None and not dry_run:
        raise InputError(f"A study needs a folder for its runs. Add --out DIR, as in --out {Path(name).stem}-runs.")
    ledger = Ledger(design, out.expanduser() if out else Path())
    if out:
        ledger.survey()
    for stray in ledger.strays:
        say(f"Warning: {stray} is not a run file, and is skipped.")
    if dry_run:
        return _describe(ledger)

    named = [*(seats or ()), *(each.partition("=")[2] for each in swap or ())]  # which is consent to fetch them
    consented = [model for each in named for model in build_plan({"seats": each}).settings.models]
    crew = _hire(ledger, design.models if download else consented, jobs, scheduler)
    with ledger.locked():
        _play(Studying(ledger, crew), style, in_console=has_terminal() and not headless)
    return None


def _list_shipped() -> None:
    for name in preset_names(SHIPPED):
        shipped = load_study(name)
        print(f"{name}  ({counted(shipped.runs, 'run')})\n  {shipped.outline.about}")


def _describe(ledger: Ledger) -> None:
    from market.analysis.table import Table

    rows = [
        {"group": cell.name, "seats": (own := cell.plan.settings).lineup, "runs": cell.repeats}
        | {"state": market_readiness(own).words}
        for cell in ledger.study.cells
    ]
    print_table(Table(inert(ledger.study.outline.name), tuple(rows[0]), rows))
    print("", *(f"{key:<6} {value}" for key, value in study_outlook(ledger).items()), sep="\n")
    for notice in dict.fromkeys(each for cell in ledger.study.cells for each in retirements(cell.plan.settings)):
        say(notice)


def _hire(
    ledger: Ledger, may_download: list[str], jobs: int, scheduler: str | None
) -> AbstractAsyncContextManager[Crew]:
    """Whatever would stop every run of a group is an error now, before the first."""
    from spirits_tui.crews.here import ThisMachine

    markets = [cell.plan.settings for cell in dict.fromkeys(s.cell for s in ledger.slots if s.status != "finished")]
    seats = [seat for settings in markets for seat in settings.seats if seat.kind == "model"]
    if scheduler and markets:
        try:
            from spirits_tui.crews.cluster import Cluster
        except ImportError as error:
            raise InputError(NO_CLUSTER) from error
        return Cluster(scheduler, jobs, may_download, [seat.base_url for seat in seats])
    pool = ModelPool(may_download)
    pool.trust(seat.base_url for seat in seats)
    pool.check(seats)
    for settings in markets if ledger.study.outline.budget else ():
        numbered = enumerate(settings.seats, 1)
        require_prices(settings, {number: tariff_for(seat) for number, seat in numbered if seat.kind == "model"})
    return ThisMachine(pool, jobs)


def _play(studying: Studying, style: Style, *, in_console: bool) -> None:
    def screen() -> "Screen[None]":
        from spirits_tui.screens.study import StudyScreen

        return StudyScreen(studying)

    again = f"To carry on, and to retry what failed:\n  {command()} {shlex.join(sys.argv[1:])}"
    try:
        if in_console:
            open_console(opening=screen)
        else:
            run_until_signal(_play_headless(studying))
    except (KeyboardInterrupt, typer.Exit):
        say(f"Interrupted at {studying.progress()}. {again}")
        raise
    _print_results(studying, style)
    ledger = studying.ledger
    if ledger.counts["finished"] < len(ledger.slots):
        raise MarketStopped(f"The study stopped at {studying.progress()}. {studying.halted or again}")
    say(f"The runs are in {ledger.folder}. For figures: {command()} report {shlex.quote(str(ledger.folder))}")


async def _play_headless(studying: Studying) -> None:
    from spirits_tui.headless import meter

    def ended(slot: Slot) -> None:
        if slot.status == "failed":
            say(f"{slot.id} failed in period {len(slot.prices) + 1}. {slot.reason}")

    outlook = study_outlook(studying.ledger)
    say(f"{studying.ledger.study.outline.name}: " + "; ".join(f"{key} {value}" for key, value in outlook.items()))
    with meter() as progress:
        await progress.follow(
            studying.play(say, on_end=ended),
            lambda: progress.show(studying.progress(), studying.share, ", ".join(studying.details())),
        )


def _print_results(studying: Studying, style: Style) -> None:
    from market.study import results

    ledger = studying.ledger
    print_table(results.outcomes(ledger), style)
    for line in results.failures(ledger):
        print(f"\n{inert(line)}")
    groups = results.measured_groups(ledger)
    for table in results.findings(ledger.study.outline, groups):
        print()
        print_table(table, style)
    warnings = [warning for group in groups for warning in group.warnings()]
    for cell in studying.conductor.skipped if studying.conductor else ():
        warnings.append(f"{cell.name} could not clear a period in several runs, so any others were not attempted.")
    if ledger.others:
        warnings.append(f"The folder holds {counted(ledger.others, 'more run')}, which these tables leave out.")
    for warning in warnings:
        say(f"Warning: {warning}")
    if ledger.bill != Bill():
        say(f"Used {describe_bill(ledger.bill)}.")
