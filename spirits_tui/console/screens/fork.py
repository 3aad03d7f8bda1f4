"""Forking a run from the console."""

import asyncio
from pathlib import Path
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.events import Mount
from textual.widgets import SelectionList

from backends.home import runs_dir
from market.analysis.moments import bubble_in_view, pushers
from market.errors import InputError
from market.play.run import Run
from market.play.what_if import SCEPTIC, fewest_sceptics, plays_at_once
from market.record.state import RunState
from market.settings.changes import apply_assignments, change_market, change_seats
from market.settings.plan import Plan
from market.text import one_line, seats_listed
from spirits_tui.console.host import Host
from spirits_tui.console.screens.dialogs import Field, FormDialog
from spirits_tui.console.screens.market_preview import agrees_to
from spirits_tui.console.screens.news import event_fields, event_keys
from spirits_tui.console.screens.remedies import check_models, seat_names
from spirits_tui.runtime.consent import Consent
from widgets.colours import colours_of

ADVICE = "A new run that keeps the periods before this one. This run is not touched."


class Proposal(NamedTuple):
    at: int
    seats: tuple[int, ...] = ()
    model: str = ""
    finding: str = ""


def replays_at_once(state: RunState) -> bool:
    return all(map(plays_at_once, state.every_settings))


async def propose_a_cure(state: RunState, period: int) -> Proposal:
    """For a market that `replays_at_once`, and the bubble that is in view in `period`."""
    bubble = bubble_in_view(state, period)
    at = bubble.start
    suspects = pushers(state, bubble) or list(state.seats)
    sceptic = f"forecast the fundamental from period {at}"
    seats = await asyncio.to_thread(asyncio.run, fewest_sceptics(state, at, suspects))
    if seats is None:
        return Proposal(at, finding=f"A bubble would have formed even had all seats {sceptic}.")
    finding = f"No bubble would have formed, had {seats_listed(seats, 8)} {sceptic}."
    return Proposal(at, tuple(seats), SCEPTIC, finding)


async def fork(app: Host, state: RunState, path: Path | None, proposal: Proposal) -> None:
    if state.imported or path is None or not path.exists():
        app.complain("Only a run that was played here, and has started, can be forked.")
    elif run := await app.push_screen_wait(ForkDialog(state, path, proposal)):
        plan = Plan(run.state.settings, run.state.header.templates)
        if await agrees_to(app, plan, run.state.period):
            Consent(files=tuple(plan.settings.code_files)).give_to_run(run)
            app.open(run)


class SeatList(SelectionList[int]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "screen.submit")]


class ForkDialog(FormDialog[Run]):
    AUTO_FOCUS = "SelectionList"

    def __init__(self, state: RunState, path: Path, proposal: Proposal) -> None:
        fields = [
            Field("New model", proposal.model, f"unchanged; try {SCEPTIC}", seat_names()),
            Field("Instruction", "", "text to add to a model's system prompt"),
            Field("From period", str(proposal.at)),
            Field("Seed", str(state.settings_in(proposal.at).seed)),
            *event_fields(state.settings, "the picked seats, or else all"),
        ]
        super().__init__("Fork", proposal.finding or ADVICE, fields, self._fork)
        self.add_class("-tight")
        self._path = path
        self._proposal = proposal
        self._line_up = state.settings_in(proposal.at).seats

    def compose_above_fields(self) -> ComposeResult:
        colours = colours_of(self.app)
        seats = SeatList(
            *(
                (
                    Text(f"{at} {one_line(seat.title)}", colours.seat(at)),
                    at,
                    at in self._proposal.seats,
                )
                for at, seat in enumerate(self._line_up, 1)
            )
        )
        seats.border_title = "Seats to change: space picks, tab moves on"
        yield seats

    @on(Mount)
    @on(SelectionList.SelectedChanged)
    def _name_the_picked(self) -> None:
        seats = self.query_one(SelectionList)
        picked = seats_listed(seats.selected, 8) if seats.selected else "none"
        seats.border_subtitle = f"picked: {picked}"

    def action_submit(self) -> None:
        self.on_input_submitted()

    def _fork(
        self, model: str, instruction: str, period: str, seed: str, news: str, shock: str
    ) -> Run:
        if not period.isdecimal() or len(period) > 9:
            raise InputError(f"The period must be a whole number, not '{period}'.")
        run = Run.fork(self._path, int(period), runs_dir())
        settings = change_market(run.state.settings, {"seed": seed})
        given = {"model": model, "instruction": instruction}
        changes = {key: value for key, value in given.items() if value}
        chosen = self.query_one(SelectionList).selected
        if changes and not chosen:
            raise InputError("Pick the seats to change: space picks one in the list.")
        if chosen and not changes and not news:
            raise InputError("Give the picked seats a new model, an instruction or news.")
        settings = change_seats(settings, dict.fromkeys(chosen, changes))
        event = event_keys(news, shock, " ".join(map(str, chosen)) if news else "")
        run.change(check_models(apply_assignments(settings, event, run.state.period)))
        return run
