"""Hosts a class without the console. Standard output gets its address, and later its folder."""

import asyncio
import math
from contextlib import AsyncExitStack
from pathlib import Path

import typer

from backends.pool import ModelPool
from market.classroom.classroom import Classroom
from market.classroom.group import Group, describe_problem
from market.classroom.shown_prices import price_in_words
from market.classroom.terms import Terms
from market.data.class_files import PEOPLE_LIST
from market.play.cost import describe_cost
from market.settings.plan import Plan
from market.text import counted, some_of
from spirits_tui.cli.common import STOPPED, run_until_signal
from spirits_tui.cli.output import print_result, say
from spirits_tui.cli.progress import progress_display
from spirits_tui.runtime.code_and_hosts import describe_code_and_hosts
from spirits_tui.runtime.estimates import expected_cost
from spirits_tui.runtime.readiness import missing_downloads
from spirits_tui.runtime.requirements import as_lines, requirements
from spirits_tui.web.server.hosting import Hosting
from spirits_tui.web.server.network import Network
from spirits_tui.web.server.serving import host_class

SECONDS_TO_LINGER = 5.0
"""Once nothing is left to play, the command ends after nobody has been there for this long."""
SECONDS_TO_LINGER_FOR_STRAGGLERS = 30.0
"""The same, if someone has not been shown their result."""
SECONDS_TO_LINGER_FOR_A_LINK = 600.0
"""The same, if that result has a completion link, without which they may go unpaid."""
SECONDS_BETWEEN_LOOKS = 0.5


def host_without_console(
    plan: Plan, terms: Terms, folder: Path | None, pool: ModelPool, network: Network, paused: bool
) -> None:
    """Host a class until it is over and everyone has left. A group starts when it is full."""
    if missing_downloads(plan.settings.models):
        say(as_lines(requirements(plan)))
    hostings: list[Hosting] = []

    async def host_and_close_pool() -> None:
        async with pool, AsyncExitStack() as stack:
            with progress_display() as display:
                opening = host_class(
                    plan,
                    terms,
                    folder,
                    pool,
                    network,
                    starts_when_full=True,
                    paused=paused,
                    on_loading=lambda seat, update: display.show_preparation(
                        plan.settings.seat(seat).short_name, update
                    ),
                )
                hosting = await stack.enter_async_context(opening)
            hostings.append(hosting)
            print_result([hosting.join_url, "\n"])
            _introduce(hosting)
            await report_until_deserted(hosting)

    try:
        run_until_signal(host_and_close_pool())
    finally:
        for hosting in hostings:
            say(closing_message(hosting))
    classroom = hostings[0].classroom
    if classroom.people_list.problem or (not classroom.is_ended and _stopped_groups(hostings[0])):
        raise typer.Exit(STOPPED)
    print(classroom.folder)


def closing_message(hosting: Hosting, is_from_command: bool = True) -> str:
    """Say where a class's files are, what it cost, and how to carry on."""
    classroom = hosting.classroom
    if not is_from_command and not classroom.roster.people:
        return "Nobody joined the class."  # so the first screen does not list it
    finished = sum(group.is_finished for group in classroom.groups)
    started = sum(group.run is not None for group in classroom.groups)
    lines = [
        f"{finished} of {counted(started, 'group')} finished. The class is in {classroom.folder}, "
        f"with names and points in {PEOPLE_LIST}."
    ]
    cost = describe_cost(classroom.meter.bill, classroom.budget)
    if cost:
        lines.append(f"Cost: {cost}.")
    if classroom.people_list.problem:
        lines.append(classroom.people_list.problem)
    purpose = "open its debrief again" if classroom.is_over else "carry on"
    if is_from_command:
        lines.append(f"To {purpose}, repeat the command with --out {classroom.folder}")
    else:
        lines.append(f'To {purpose}, choose "Host a class" on the first screen.')
    return "\n".join(lines)


def _introduce(hosting: Hosting) -> None:
    classroom = hosting.classroom
    settings = classroom.header.settings
    groups = "groups as needed"
    if classroom.terms.groups != "auto":
        groups = counted(classroom.terms.groups, "group")
    say(f"{settings.lineup}: {groups}, {settings.periods} periods, seed {settings.seed}")
    if not classroom.is_new:
        say(f"The class in {classroom.folder} carries on.")
    if not classroom.is_over:
        for sentence in describe_code_and_hosts([settings]):
            say(sentence)
        for note in hosting.opening_notes:
            say(note)
        cost = expected_cost(classroom.header.plan)
        if cost.high or cost.unpriced_seats:
            say(f"Expected cost of each group: {cost}.")
    if hosting.network.is_this_computer_only:
        say("Only this computer can join. For phones, add --lan.")
    say(f"The host's page, to keep to yourself: {hosting.host_url}")
    say(f"The projector's page: {hosting.projector_url}")


async def report_until_deserted(hosting: Hosting) -> None:
    """Say what happens in the class, until nothing is left to play and nobody is there."""
    classroom = hosting.classroom
    hosting.on_notice = say
    # Someone who opens a class that is over needs time to open its pages.
    was_over_already = classroom.is_over
    said: set[str] = set()
    periods_reported = 0

    while hosting.presence.seconds_deserted <= _seconds_to_linger(hosting, was_over_already):
        await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
        # One line for all groups keeps a large class's output short.
        states = [group.state for group in classroom.groups if group.state and not group.problem]
        periods_played = min((len(state.prices) for state in states), default=0)
        if periods_played and periods_played != periods_reported:
            periods_reported = periods_played
            prices = _prices_in_words(hosting, periods_played)
            heading = f"period {periods_played}/{classroom.header.settings.periods}"
            say(f"{heading}  price {prices}{_fill_ins_in_words(classroom)}")

        news = _state_of_affairs(hosting)
        for sentence in news:
            if sentence not in said:
                say(sentence)
        said = set(news)


def _prices_in_words(hosting: Hosting, period: int) -> str:
    prices = []
    for group, view in zip(hosting.classroom.groups, hosting.host_view().groups, strict=True):
        if group.state and not group.problem:
            prices.append(price_in_words(view, period))
    return some_of(prices, 8)


def _state_of_affairs(hosting: Hosting) -> list[str]:
    """Return what is worth saying once. Names stay out of it, since it often ends up in a log."""
    classroom = hosting.classroom
    sentences = hosting.warnings()
    seated = sum(not person.is_removed for person in classroom.roster.people)
    if seated:
        places = sum(len(group.settings.human_seats) for group in classroom.groups)
        sentences.append(f"{seated} of {counted(places, 'seat')} for people taken")
    for group in classroom.groups:
        if group.problem:
            sentences.append(f"Group {group.number} has stopped. {describe_problem(group.problem)}")
        elif group.is_finished:
            sentences.append(f"group {group.number} has finished")
    return sentences


def _fill_ins_in_words(classroom: Classroom) -> str:
    count = 0
    for group in classroom.groups:
        for seat in group.state.seats.values() if group.state else ():
            count += sum(answer.mark == "filled" for answer in seat.answers)
    return f" ({counted(count, 'fill-in')} so far)" if count else ""


def _stopped_groups(hosting: Hosting) -> list[Group]:
    return [group for group in hosting.classroom.groups if group.problem]


def _seconds_to_linger(hosting: Hosting, was_over_already: bool) -> float:
    """Return for how long the class must be deserted before the command ends."""
    classroom = hosting.classroom
    if not classroom.is_over:
        is_stuck = all(group.is_finished or group.problem for group in classroom.groups)
        if is_stuck and not classroom.has_free_seat:
            return SECONDS_TO_LINGER_FOR_STRAGGLERS
        return math.inf

    seated = {person for person in classroom.roster.people if not person.is_removed}
    if seated <= hosting.presence.have_seen_the_end and not was_over_already:
        return SECONDS_TO_LINGER
    if classroom.terms.completion_url:
        return SECONDS_TO_LINGER_FOR_A_LINK
    return SECONDS_TO_LINGER_FOR_STRAGGLERS
