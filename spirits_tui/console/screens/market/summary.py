"""The dialog that says what happened in a run, and offers what to do next."""

import asyncio

from market.analysis.story.facts import bubbles_of
from market.analysis.story.narrator import narrator_of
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
from spirits_tui.console.screens.market.games import screens_of
from spirits_tui.runtime.playback import Playback

SCORE_WIDTH = 8
"""The width of a column of scores, without their decimals."""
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
        paragraphs = [story, _scores_beside_parent(state)]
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


def _scores_beside_parent(state: RunState) -> str:
    """Return a table of each seat's score in a fork and in its parent. Other runs have none."""
    scores_by_seat = fork_and_parent_earnings(state)
    if not scores_by_seat:
        return ""
    narrator = narrator_of(state)
    decimals = narrator.score_decimals
    width = SCORE_WIDTH + decimals
    headings = f"{narrator.score_name:>{width}}  {'parent':>{width}}  {'change':>{width + 1}}"
    lines = [f"seat  {headings}, up to period {shared_periods(state)}"]
    for seat in list(scores_by_seat)[:MAX_SEATS_SHOWN_SINGLY]:
        score, parents_score = scores_by_seat[seat]
        scores = f"{score:>{width},.{decimals}f}  {parents_score:>{width},.{decimals}f}"
        lines.append(f"{seat:>4}  {scores}  {score - parents_score:>+z{width + 1},.{decimals}f}")
    return "\n".join(lines)


def _ranking_table(state: RunState) -> str:
    """Return a line for each of the best seats, and for the user's wherever it came."""
    decimals = narrator_of(state).score_decimals
    width = SCORE_WIDTH + decimals - 1
    lines = []
    for place, (seat, score) in enumerate(ranking(state), 1):
        if place <= MAX_SEATS_SHOWN_SINGLY or seat == _users_seat(state):
            holder = occupants_in_words(state, seat).replace("human", "you")
            lines.append(f"{place:>2}. {score:>{width},.{decimals}f}  seat {seat} ({holder})")
    return "\n".join(lines)


def _participants_result(state: RunState, seat: int) -> tuple[str, str]:
    """Return a title and a paragraph that tell the user how they did in `seat`."""
    score_by_seat = dict(ranking(state))
    score = score_by_seat[seat]
    higher_scores = [other for other in score_by_seat.values() if other > score]
    title = (
        f"You came {len(higher_scores) + 1} of {len(state.seats)}" if higher_scores else "You won"
    )
    gap = max(score_by_seat.values()) - score
    return title, screens_of(state).participants_result(state, seat, score, gap)
