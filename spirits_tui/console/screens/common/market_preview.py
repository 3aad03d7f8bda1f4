"""What the launcher and the editor say about a market before it starts."""

import asyncio

from rich.text import Text

from market.settings.plan import Plan
from market.text import one_line
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog
from spirits_tui.runtime.consent import reasons_to_confirm
from spirits_tui.runtime.local_estimates import memory_needed
from spirits_tui.runtime.readiness import missing_downloads, retirements, seat_readiness
from spirits_tui.runtime.requirements import (
    as_lines,
    describe_smaller,
    requirements,
    with_smaller_models,
)
from widgets.colours import Colours

QUESTION = "Start this market?"
CHOICES = (Choice("escape", "Not now"), Choice("y", "Start"))


def facts_text(facts: dict[str, str], colours: Colours) -> Text:
    lines = (Text.assemble((f"{key:<8}", colours.muted), value) for key, value in facts.items())
    return Text("\n").join(line for line, value in zip(lines, facts.values(), strict=True) if value)


def describe_estimates(plan: Plan, gpu: bool, colours: Colours) -> Text:
    return facts_text(requirements(plan, gpu), colours)


def describe_plan(plan: Plan, gpu: bool, colours: Colours) -> Text:
    settings = plan.settings
    lines = [Text(one_line(plan.about or settings.lineup))]
    if not settings.models:
        return Text("\n\n").join([*lines, Text("Ready. No download. Free.", colours.good)])
    for seat in {seat.model: seat for seat in settings.model_seats.values()}.values():
        ready, words = seat_readiness(seat)
        state = (words, colours.good if ready else colours.warning)
        lines.append(Text.assemble(f"{one_line(seat.short_name):<18} ", state))
    lines += [Text(notice, colours.muted) for notice in retirements(settings)]
    return Text("\n").join([*lines, describe_estimates(plan, gpu, colours)])


async def agrees_to(app: Host, plan: Plan, first_period: int = 1) -> bool:
    """One key starts a market, unless it costs money or a long download."""
    reasons = await asyncio.to_thread(reasons_to_confirm, plan, first_period)
    dialog = ChoiceDialog(QUESTION, "\n\n".join(reasons), CHOICES)
    return not reasons or await app.push_screen_wait(dialog) == "y"


async def confirm_start(app: Host, plan: Plan) -> None:
    """Start a market, once the user has seen what it needs and any smaller one that would do."""
    reasons = await asyncio.to_thread(reasons_to_confirm, plan)
    smaller = with_smaller_models(plan)
    if smaller and not (await asyncio.to_thread(memory_needed, plan)).fits:
        reasons.append("It does not fit the memory that is free now.")
    if not reasons:
        return app.start_market(plan)
    choices = list(CHOICES)
    if missing_downloads(plan.settings.models) or smaller:
        reasons.append(as_lines(await asyncio.to_thread(requirements, plan)))
    if smaller:
        reasons.append(await asyncio.to_thread(describe_smaller, smaller))
        choices.append(Choice("s", "Smaller model"))
    key = await app.push_screen_wait(ChoiceDialog(QUESTION, "\n\n".join(reasons), choices))
    if key == "y":
        app.start_market(plan)
    elif key == "s" and smaller:
        app.start_market(smaller)
    return None
