"""The dialog that says what happened in a run, and offers what to do next."""

import asyncio

from market.analysis.story.facts import bubbles_of
from market.analysis.story.parent import fork_and_parent_earnings, shared_periods
from market.analysis.story.summary import occupants_in_words, ranking, summarise
from market.play.what_if import has_cures
from market.record.state import RunState
from market.settings.changes import change_market
from market.settings.market import MAX_SEATS_SHOWN_SINGLY
from market.settings.plan import Plan
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog
from spirits_tui.console.screens.common.market_preview import confirm_start
from spirits_tui.runtime.playback import Playback

ACTIONS_BY_KEY = {"a": "analyse", "f": "fork", "m": "leave", "b": "twin", "g": "go_live"}


async def show_summary(app: Host, playback: Playback, can_fork: bool) -> str | None:
    """Show the summary, and return the action of the market screen that the user chose, if any."""
    state = playback.state
    dialog = await _summary_dialog(playback, can_fork)
    key = await app.push_screen_wait(dialog)
    if key == "r":
        next_round = change_market(state.settings, {"seed": state.settings.seed + 1})
        await confirm_start(app, Plan(next_round, state.header.templates))
        return None
    if key == "w":
        # The summary describes the first bubble, so that is the one to search.
        return f"what_if({bubbles_of(state)[0].top})"
    return ACTIONS_BY_KEY.get(key)


async def _summary_dialog(playback: Playback, can_fork: bool) -> ChoiceDialog:
    """Return a dialog that tells the run's story, and suggests the next step that suits it."""
    state = playback.state
    human_seat = _users_seat(state)
    title = "What happened"
    story = summarise(state)
    choices = [Choice("escape", "Look around"), Choice("a", "Analysis")]

    if human_seat and state.finished:
        title, result = await asyncio.to_thread(_participants_result, state, human_seat)
        paragraphs = [result, _ranking_table(state), story]
        choices.insert(1, Choice("r", "Another round"))
    else:
        paragraphs = [story, _points_beside_parent(state)]
        if state.seats and has_cures(state.settings) and bubbles_of(state):
            paragraphs.append("What would have stopped it? Press w to find out, at no cost.")
            choices.insert(1, Choice("w", "What if"))
        elif can_fork:
            choices.insert(1, Choice("f", "Fork"))

    recording = playback.recording
    if recording:
        paragraphs.insert(1, recording.description)
        if recording.twin and recording.preset:
            # Only two of the other buttons stay, since the row must fit 80 columns.
            choices = [*choices[:2], Choice("b", "Twin"), Choice("g", "Go live")]
    choices.append(Choice("m", "Markets"))

    text = "\n\n".join(paragraph for paragraph in paragraphs if paragraph)
    dialog = ChoiceDialog(title, text, choices)
    if not human_seat:
        dialog.add_class("-under-chart")
    return dialog


def _users_seat(state: RunState) -> int | None:
    """Return the seat of the person at the keyboard. In a class's group, none is theirs."""
    return None if "class" in state.labels else state.settings.human_seat


def _points_beside_parent(state: RunState) -> str:
    """Return a table of each seat's points in a fork and in its parent. Other runs have none."""
    points_by_seat = fork_and_parent_earnings(state)
    if not points_by_seat:
        return ""
    lines = [f"seat    points    parent     change, up to period {shared_periods(state)}"]
    for seat in list(points_by_seat)[:MAX_SEATS_SHOWN_SINGLY]:
        points, parents_points = points_by_seat[seat]
        change = points - parents_points
        lines.append(f"{seat:>4}  {points:>8,.0f}  {parents_points:>8,.0f}  {change:>+z9,.0f}")
    return "\n".join(lines)


def _ranking_table(state: RunState) -> str:
    """Return a line for each of the best seats, and for the user's wherever it came."""
    lines = []
    for place, (seat, points) in enumerate(ranking(state), 1):
        if place <= MAX_SEATS_SHOWN_SINGLY or seat == _users_seat(state):
            holder = occupants_in_words(state, seat).replace("human", "you")
            lines.append(f"{place:>2}. {points:>7,.0f}  seat {seat} ({holder})")
    return "\n".join(lines)


def _participants_result(state: RunState, seat: int) -> tuple[str, str]:
    """Return a title and a paragraph that tell the user how they did in `seat`."""
    points = state.seats[seat].total()
    higher_totals = [total for _, total in ranking(state) if total > points]
    if higher_totals:
        title = f"You came {len(higher_totals) + 1} of {len(state.seats)}"
        gap = higher_totals[0] - points
        earnings = f"You earned {points:,.0f} points, {gap:,.0f} behind the winner."
    else:
        title = "You won"
        earnings = f"You earned {points:,.0f} points, and no seat earned more."
    return title, f"{earnings} {_describe_forecaster(state, seat)}"


def _describe_forecaster(state: RunState, seat: int) -> str:
    """Tell the user which kind of forecaster they are, and which model they are most like."""
    # This is slow to import, and only a participant's summary needs it.
    from market.analysis.story.resemblance import resemblance

    likeness = resemblance(state, seat)
    if not likeness:
        return "Your forecasts fit no rule well enough to tell your kind of forecaster."
    text = f"By your forecasts, your kind is: {likeness.kind}."
    if likeness.model:
        text += (
            f" The model that you most resemble is {likeness.model}, judged by the prices that "
            "six of you would make."
        )
    return text
