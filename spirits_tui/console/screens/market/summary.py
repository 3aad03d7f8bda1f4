"""What happened in a run, and what to do next."""

import asyncio

from market.analysis.story.facts import bubbles_of
from market.analysis.story.parent import earnings_beside_parents, shared_periods
from market.analysis.story.summary import holders, ranking, summarise
from market.record.state import RunState
from market.settings.changes import change_market
from market.settings.market import FEW_SEATS
from market.settings.plan import Plan
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog
from spirits_tui.console.screens.common.market_preview import confirm_start
from spirits_tui.runtime.playback import Playback

ACTIONS = {"a": "analyse", "f": "fork", "m": "leave", "b": "twin", "g": "go_live"}


async def show_summary(app: Host, playback: Playback, can_fork: bool) -> str | None:
    """Returns the market screen's action that the user chose, if any."""
    state = playback.state
    settings = state.settings
    title = "What happened"
    paragraphs = [summarise(state), _beside_the_parent(state)]
    choices = [Choice("escape", "Look around"), Choice("a", "Analysis"), Choice("m", "Markets")]
    if settings.human_seat and state.finished:
        title, verdict = await asyncio.to_thread(_verdict, state, settings.human_seat)
        paragraphs = [verdict, _ranking(state), paragraphs[0]]
        choices.insert(1, Choice("r", "Another round"))
    elif state.seats and bubbles_of(state):
        paragraphs.append("What would have stopped it? Press w to find out, at no cost.")
        choices.insert(1, Choice("w", "What if"))
    elif can_fork:
        choices.insert(1, Choice("f", "Fork"))
    if recording := playback.recording:
        paragraphs.insert(1, recording.description)
        if recording.twin and recording.preset:
            # The row of buttons must fit 80 columns.
            choices = [*choices[:2], Choice("b", "Twin"), Choice("g", "Go live"), choices[-1]]
    dialog = ChoiceDialog(title, "\n\n".join(filter(None, paragraphs)), choices)
    if not settings.human_seat:
        dialog.add_class("-under-chart")
    key = await app.push_screen_wait(dialog)
    if key == "r":
        again = change_market(settings, {"seed": settings.seed + 1})
        await confirm_start(app, Plan(again, state.header.templates))
    if key == "w":
        # The summary describes the first bubble, so that is the one to search.
        return f"what_if({bubbles_of(state)[0].peak})"
    return ACTIONS.get(key)


def _beside_the_parent(state: RunState) -> str:
    lines = [
        f"{seat:>4}  {here:>8,.0f}  {there:>8,.0f}  {here - there:>+z9,.0f}"
        for seat, (here, there) in list(earnings_beside_parents(state).items())[:FEW_SEATS]
    ]
    return (
        "\n".join(
            [f"seat    points    parent     change, up to period {shared_periods(state)}", *lines]
        )
        if lines
        else ""
    )


def _ranking(state: RunState) -> str:
    return "\n".join(
        f"{place:>2}. {total:>7,.0f}  seat {seat} ({holders(state, seat).replace('human', 'you')})"
        for place, (seat, total) in enumerate(ranking(state), 1)
        if place <= FEW_SEATS or seat == state.settings.human_seat
    )


def _verdict(state: RunState, seat: int) -> tuple[str, str]:
    from market.analysis.story.resemblance import resemblance

    own = state.seats[seat].total()
    ahead = [total for _, total in ranking(state) if total > own]
    title = f"You came {len(ahead) + 1} of {len(state.seats)}" if ahead else "You won"
    words = f"You earned {own:,.0f} points"
    words += (
        f", {ahead[0] - own:,.0f} behind the winner." if ahead else ", and no seat earned more."
    )
    if like := resemblance(state, seat):
        words += f" By your forecasts, your kind is: {like.kind}."
        if like.model:
            words += (
                f" The model that you most resemble is {like.model}, judged by the prices that "
                "six of you would make."
            )
    else:
        words += " Your forecasts fit no rule well enough to tell your kind of forecaster."
    return title, words
