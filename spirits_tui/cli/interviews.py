"""What `probe` and `classify` share: asking models questions outside a market, with progress.

An `Interview` is one model's list of questions. Its replies are kept in a journal file, so a
command that is run again asks only what has not been answered.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from backends.catalogue import resolve
from backends.home import probes_dir
from backends.pool import ModelPool
from backends.protocol import Fault, Update
from backends.remote.prices import tariff_for
from market.errors import InputError, MarketStopped
from market.play.cost import describe_bill, describe_cost
from market.play.meter import Meter
from market.probes.interview import Interview, meter_for
from market.prompts.templates import PROBES, Templates, load_templates
from market.record.bill import Bill
from market.settings.plan import Plan, build_plan
from market.text import counted
from spirits_tui.cli.common import run_until_signal
from spirits_tui.cli.output import say
from spirits_tui.runtime.consent import Consent
from spirits_tui.runtime.notices import about_reply

if TYPE_CHECKING:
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


def plans_for(names: Sequence[str], settings: Mapping[str, Any]) -> list[Plan]:
    """Return the plan of a one-seat market for each distinct model in `names`.

    No such market is played. The plan only carries the model's sampling, prompts and seed. A name
    may list several models with commas.
    """
    models = []
    for name in names:
        for part in name.split(","):
            model = part.strip()
            if model and model not in models:
                models.append(model)

    plans = [build_plan({"seats": [{"model": model, "count": 1}]}, settings) for model in models]
    for plan in plans:
        seat = plan.settings.seat(1)
        if not plan.settings.model_seats:
            raise InputError(
                f"{seat.model} is not a language model, so it cannot be asked. `spirits models` "
                "lists those that can."
            )
        if not plan.settings.base_economy.is_papers_kind or plan.settings.events:
            raise InputError(
                "Probes ask only about the paper's market. Leave out the settings that change "
                "the economy or add events."
            )
        resolve(seat.model)  # raises for an unknown name
    return plans


def probe_templates(plan: Plan) -> Templates:
    """Return the wording of the questions: the user's if they set `templates`, or else ours."""
    folder = plan.paths.get("templates")
    return load_templates(Path(folder) if folder else None, kind=PROBES)


def journal_folder(folder: Path | None) -> Path:
    """Return the folder that the user named for the replies, or else the default one."""
    return folder.expanduser() if folder else probes_dir()


def conduct(interviews: Sequence[Interview], dry_run: bool) -> None:
    """Ask the questions that have no answer yet, and say where the replies are.

    A dry run only prints how many there are and what they would cost, and then ends the command.
    """
    if dry_run:
        for interview in interviews:
            print(_describe_pending(interview))
        raise typer.Exit

    for interview in interviews:
        say(_describe_pending(interview))
    unfinished = [interview for interview in interviews if interview.pending]
    if unfinished:
        try:
            # The meter is made from all the interviews, so that their earlier costs count too.
            run_until_signal(_ask_all(unfinished, meter_for(interviews)))
        except MarketStopped as error:
            raise MarketStopped(
                f"{error} The replies so far are kept: the same command carries on."
            ) from error
        finally:
            bill = sum((interview.bill for interview in unfinished), Bill())
            if bill != Bill():
                say(f"Used {describe_bill(bill)}.")

    for interview in interviews:
        for notice in _notices_about_replies(interview):
            say(notice)
        say(f"Every reply is in {interview.journal.path}")


def _describe_pending(interview: Interview) -> str:
    """Return how many of an interview's questions are left to ask, and their likely cost."""
    questions = counted(len(interview.pending), "question")
    text = f"{interview.seat.short_name}: {questions} to ask, of {len(interview.queries):,}"
    if interview.pending:
        text += f"; expected cost: {interview.estimate(tariff_for(interview.seat))}"
    return text


def _notices_about_replies(interview: Interview) -> list[str]:
    """Return the distinct notices about an interview's replies, such as an ignored setting."""
    notices = []
    for query in interview.queries:
        for exchange in interview.attempts(query):
            notices += about_reply(interview.seat, exchange.reply)
    return list(dict.fromkeys(notices))


async def _ask_all(interviews: Sequence[Interview], meter: Meter) -> None:
    """Conduct the interviews one after another, and show their progress."""
    # Imported late to keep start-up fast.
    from spirits_tui.cli.progress import progress_display

    seats = [interview.seat for interview in interviews]
    async with Consent.to_typed_seats(seats, download=True).give(ModelPool()) as pool:
        # A missing key for the last model should show before the first is paid for.
        pool.check(seats)
        with progress_display() as display:
            for interview in interviews:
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
