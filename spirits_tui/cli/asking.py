"""What `probe` and `classify` share: named models, and their interviews with progress."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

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
from market.record.state import Bill
from market.settings.plan import Plan, build_plan
from market.text import counted
from spirits_tui.cli.common import run_until_signal
from spirits_tui.cli.stderr import say
from spirits_tui.runtime.consent import Consent
from spirits_tui.runtime.notices import about_reply

Seed = Annotated[int, typer.Option(min=0, help="Another seed asks everything anew.")]
Budget = Annotated[
    float | None, typer.Option(metavar="USD", help="For all the models, earlier replies included.")
]


def plans_for(names: Sequence[str], settings: Mapping[str, Any]) -> list[Plan]:
    """A market of one seat for each model. It carries the sampling, the prompts and the seed."""
    models = dict.fromkeys(
        model.strip() for name in names for model in name.split(",") if model.strip()
    )
    plans = [build_plan({"seats": [{"model": model, "count": 1}]}, settings) for model in models]
    for plan in plans:
        seat = plan.settings.seat(1)
        if not plan.settings.model_seats:
            raise InputError(
                f"{seat.model} is no language model, so it cannot be asked. See `spirits models`."
            )
        if not plan.settings.base_economy.is_papers_kind or plan.settings.events:
            raise InputError(
                "Probes ask about the paper's market. Leave out its economy and events."
            )
        resolve(seat.model)
    return plans


def wording_for(plan: Plan) -> Templates:
    return load_templates(
        Path(folder) if (folder := plan.paths.get("templates")) else None, kind=PROBES
    )


def journal_folder(given: Path | None) -> Path:
    return given.expanduser() if given else probes_dir()


def conduct(interviews: Sequence[Interview], dry_run: bool) -> None:
    """Ask what is still open. A dry run says what that is, and ends the command."""
    for interview in interviews:
        questions = (
            f"{counted(len(interview.pending), 'question')} to ask, of {len(interview.queries):,}"
        )
        cost = (
            f"; expected cost: {interview.estimate(tariff_for(interview.seat))}"
            if interview.pending
            else ""
        )
        (print if dry_run else say)(f"{interview.seat.short_name}: {questions}{cost}")
    if dry_run:
        raise typer.Exit
    if unsettled := [interview for interview in interviews if interview.pending]:
        try:
            run_until_signal(_conduct(unsettled, meter_for(interviews)))
        except MarketStopped as error:
            raise MarketStopped(
                f"{error} The replies so far are kept: the same command carries on."
            ) from error
        finally:
            if (bill := sum((interview.bill for interview in unsettled), Bill())) != Bill():
                say(f"Used {describe_bill(bill)}.")
    for interview in interviews:
        replies = [each.reply for query in interview.queries for each in interview.attempts(query)]
        for notice in dict.fromkeys(
            notice for reply in replies for notice in about_reply(interview.seat, reply)
        ):
            say(notice)
        say(f"Every reply is in {interview.journal.path}")


async def _conduct(interviews: Sequence[Interview], meter: Meter) -> None:
    from spirits_tui.cli import headless

    seats = [interview.seat for interview in interviews]
    async with Consent.to_own(seats, download=True).give(ModelPool()) as pool:
        pool.check(seats)
        with headless.meter() as progress:
            for interview in interviews:

                def report(update: Update, name: str = interview.seat.short_name) -> None:
                    progress.preparation(name, update)
                    if isinstance(update, Fault) and update.retry_in:
                        say(f"{name}: {update.reason}; again in {update.retry_in:.0f} s")

                def show(own: Interview = interview) -> None:
                    if own.settled:
                        heading = f"{own.seat.short_name} {own.settled:,}/{len(own.queries):,}"
                        progress.show(
                            heading, own.settled / len(own.queries), describe_cost(own.bill)
                        )

                await progress.follow(interview.conduct(pool, meter, report), show)
