"""Describes a market before it starts, and asks the user to confirm one that is costly."""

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

START_QUESTION = "Start this market?"
START_CHOICES = (Choice("escape", "Not now"), Choice("y", "Start"))


def facts_text(facts: dict[str, str], colours: Colours) -> Text:
    """Return a line for each fact that has a value, with its name in a muted column."""
    lines = []
    for name, value in facts.items():
        if value:
            lines.append(Text.assemble((f"{name:<8}", colours.muted), value))
    return Text("\n").join(lines)


def describe_estimates(plan: Plan, has_gpu: bool, colours: Colours) -> Text:
    """Return what the market is expected to need, such as memory, time and money."""
    return facts_text(requirements(plan, has_gpu), colours)


def describe_plan(plan: Plan, has_gpu: bool, colours: Colours) -> Text:
    """Return what the market is about, whether its models are ready, and what it needs."""
    settings = plan.settings
    about = Text(one_line(plan.about or settings.lineup))
    if not settings.models:
        return Text("\n\n").join([about, Text("Ready. No download. Free.", colours.good)])

    lines = [about]
    one_seat_per_model = {seat.model: seat for seat in settings.model_seats.values()}
    for seat in one_seat_per_model.values():
        is_ready, status = seat_readiness(seat)
        colour = colours.good if is_ready else colours.warning
        lines.append(Text.assemble(f"{one_line(seat.short_name):<18} ", (status, colour)))
    for notice in retirements(settings):
        lines.append(Text(notice, colours.muted))
    lines.append(describe_estimates(plan, has_gpu, colours))
    return Text("\n").join(lines)


async def user_agrees_to(app: Host, plan: Plan, first_period: int = 1) -> bool:
    """Return whether the market may be played from `first_period`.

    The user is asked only if there is a reason to, such as a cost or a long download.
    """
    reasons = await asyncio.to_thread(reasons_to_confirm, plan, first_period)
    if not reasons:
        return True
    dialog = ChoiceDialog(START_QUESTION, "\n\n".join(reasons), START_CHOICES)
    return await app.push_screen_wait(dialog) == "y"


async def confirm_start(app: Host, plan: Plan) -> None:
    """Start a market, after asking the user if there is a reason to.

    The question also offers the same market with smaller models, where there are any.
    """
    reasons = await asyncio.to_thread(reasons_to_confirm, plan)
    smaller_plan = with_smaller_models(plan)
    if smaller_plan:
        memory = await asyncio.to_thread(memory_needed, plan)
        if not memory.fits:
            reasons.append("It does not fit the memory that is free now.")
    if not reasons:
        app.start_market(plan)
        return

    paragraphs = list(reasons)
    choices = list(START_CHOICES)
    if missing_downloads(plan.settings.models) or smaller_plan:
        paragraphs.append(as_lines(await asyncio.to_thread(requirements, plan)))
    if smaller_plan:
        paragraphs.append(await asyncio.to_thread(describe_smaller, smaller_plan))
        choices.append(Choice("s", "Smaller model"))

    key = await app.push_screen_wait(ChoiceDialog(START_QUESTION, "\n\n".join(paragraphs), choices))
    if key == "y":
        app.start_market(plan)
    elif key == "s" and smaller_plan:
        app.start_market(smaller_plan)
