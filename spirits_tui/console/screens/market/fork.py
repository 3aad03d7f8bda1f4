"""Forking a run from the console."""

from pathlib import Path
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.events import Mount
from textual.widgets import SelectionList

from backends.home import runs_dir
from market.errors import InputError
from market.play.fork import Recast
from market.play.run import Run
from market.play.what_if import SCEPTIC, plays_at_once
from market.record.stages import coming_changes, stages_from
from market.record.state import RunState
from market.settings.changes import apply_assignments, change_market, change_seats
from market.settings.plan import Plan
from market.text import one_line, seats_listed
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.dialogs import Field, FormDialog
from spirits_tui.console.screens.common.market_preview import agrees_to
from spirits_tui.console.screens.common.remedies import check_models, seat_names
from spirits_tui.console.screens.market.news import event_fields, event_keys
from spirits_tui.runtime.consent import Consent
from widgets.colours import colours_of

ADVICE = "A new run that is this one, except for what you change. This run is not touched."


class Proposal(NamedTuple):
    at: int
    seats: tuple[int, ...] = ()
    model: str = ""
    finding: str = ""
    recast: Recast | None = None


def replays_at_once(state: RunState) -> bool:
    return all(plays_at_once(stage.settings) for stage in stages_from(state, 1))


async def fork(app: Host, state: RunState, path: Path | None, proposal: Proposal) -> None:
    if state.imported or path is None or not path.exists():
        app.complain("Only a run that was played here, and has started, can be forked.")
    elif run := await app.push_screen_wait(ForkDialog(state, path, proposal)):
        templates = run.state.header.templates
        # The parent's later changes may bring in a paid model, a download or code of their own.
        course = [(run.state.period, run.state.settings)]
        course += [(change.period, change.settings) for change in coming_changes(run.state)]
        for period, settings in course:
            if not await agrees_to(app, Plan(settings, templates), period):
                return
            Consent(files=tuple(settings.code_files)).give_to_run(run)
        app.open(run)


class SeatList(SelectionList[int]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "screen.submit")]


class ForkDialog(FormDialog[Run]):
    AUTO_FOCUS = "SelectionList"

    def __init__(self, state: RunState, path: Path, proposal: Proposal) -> None:
        self._shown_seed = str(stages_from(state, proposal.at)[0].settings.seed)
        fields = [
            Field("New model", proposal.model, f"unchanged; try {SCEPTIC}", seat_names()),
            Field("Instruction", "", "text to add to a model's system prompt"),
            Field("From period", str(proposal.at)),
            Field("Seed", self._shown_seed),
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
        run = Run.fork(self._path, int(period), runs_dir(), recast=self._proposal.recast)
        # The field shows the seed of the proposed period, and another period may have another.
        new_seed = None if seed == self._shown_seed else seed
        settings = change_market(run.state.settings, {"seed": new_seed})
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
