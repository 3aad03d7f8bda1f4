"""What `probe` and `classify` share: asking models questions outside a market, with progress.

An `Interview` is one model's list of questions. Its replies are kept in a journal file, so a
command that is run again asks only what has not been answered.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from backends.pool import ModelPool
from backends.protocol import Fault, Update
from market.errors import InputError
from market.play.cost import describe_bill, describe_cost
from market.play.meter import Meter
from market.probes.interview import Interview
from market.record.bill import Bill
from market.text import without_controls
from spirits_tui.cli.common import has_terminal, run_until_signal
from spirits_tui.cli.output import say
from spirits_tui.runtime.probes.probe import Probe

if TYPE_CHECKING:
    from market.analysis.formats.table import Table
    from spirits_tui.cli.progress import ProgressDisplay

Seed = Annotated[
    int, typer.Option(min=0, help="The random seed. With another, every question is asked again.")
]
Budget = Annotated[
    float | None,
    typer.Option(
        metavar="USD",
        help="Stop at this cost in US dollars, for all the models together. What the same "
        "questions cost earlier counts too.",
    ),
]
Yes = Annotated[bool, typer.Option("--yes", help="Agree to the expected cost of a paid judge.")]
RepliesFolder = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The folder in which the replies are kept. By default, probes/ in your data folder.",
    ),
]


def conduct(probe: Probe, dry_run: bool, yes: bool = False) -> "dict[str, Table]":
    """Ask the questions that have no answer yet, say where the replies are, and return the tables.

    A dry run only prints how many there are and what they would cost, and then ends the command.
    """
    if dry_run:
        for line in probe.describe_pending() or ["No model has to be asked."]:
            print(without_controls(line))
        raise typer.Exit

    for line in probe.describe_pending():
        say(line)
    _agree_to_cost(probe, yes)
    try:
        # A model that the user types may be downloaded.
        run_until_signal(probe.ask(download=True, conduct=_conduct_with_progress))
    finally:
        if probe.bill != Bill():
            say(f"Used {describe_bill(probe.bill)}.")

    for notice in probe.notices():
        say(notice)
    for interview in probe.interviews:
        say(f"Every reply is in {interview.journal.path}")
    return probe.tables()


def _agree_to_cost(probe: Probe, yes: bool) -> None:
    """Return once the user has agreed to what the probe will cost, or else raise `InputError`."""
    quote = probe.quote()
    if not quote:
        return
    if yes:
        say(quote.text)
    elif not has_terminal():
        raise quote.error_for_command()
    elif not typer.confirm(f"{without_controls(quote.text)} Go ahead?", err=True):
        raise InputError("Nothing was asked, since you did not agree to the cost.")
    probe.accept(quote)


async def _conduct_with_progress(interview: Interview, pool: ModelPool, meter: Meter) -> None:
    # Imported late to keep start-up fast.
    from spirits_tui.cli.progress import progress_display

    with progress_display() as display:
        report = partial(_show_update, display, interview.seat.short_name)
        refresh = partial(_show_answered, display, interview)
        await display.follow(interview.conduct(pool, meter, report), refresh)


def _show_update(display: "ProgressDisplay", model_name: str, update: Update) -> None:
    """Show that a model is being prepared, or that a failed call will be retried."""
    display.show_preparation(model_name, update)
    if isinstance(update, Fault) and update.retry_in:
        say(f"{model_name}: {update.reason}; again in {update.retry_in:.0f} s")


def _show_answered(display: "ProgressDisplay", interview: Interview) -> None:
    """Show how many questions are done. Until one is, the model's preparation stays on show."""
    if interview.settled:
        total = len(interview.queries)
        heading = f"{interview.seat.short_name} {interview.settled:,}/{total:,}"
        display.show(heading, interview.settled / total, describe_cost(interview.bill))
