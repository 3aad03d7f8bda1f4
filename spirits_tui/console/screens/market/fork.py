"""The dialog for forking a run."""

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
from market.play.what_if import FUNDAMENTAL_RULE
from market.record.stages import coming_changes, stages_from
from market.record.state import RunState
from market.settings.changes import apply_assignments, change_market, change_seats
from market.settings.plan import Plan
from market.text import one_line, seats_listed
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.dialogs import Field, FormDialog
from spirits_tui.console.screens.common.market_preview import user_agrees_to
from spirits_tui.console.screens.common.remedies import check_models, seat_names
from spirits_tui.console.screens.market.news import event_fields, parse_event
from spirits_tui.runtime.consent import Consent
from widgets.colours import colours_of

DEFAULT_NOTE = "A new run that is this one, except for what you change. This run is not touched."
MAX_SEATS_NAMED = 8
MAX_PERIOD_DIGITS = 9


class ForkProposal(NamedTuple):
    """The values with which the fork dialog opens."""

    period: int
    seats: tuple[int, ...] = ()
    """The seats that are picked, to be given to `model`."""
    model: str = ""
    note: str = ""
    """The text at the top of the dialog, in place of the usual one."""
    recast: Recast | None = None
    """Puts stand-ins into the seats, before the user's changes are made."""


async def offer_fork(app: Host, state: RunState, path: Path | None, proposal: ForkProposal) -> None:
    """Show the fork dialog for the run whose file is `path`, and open the fork that it makes."""
    if state.imported or path is None or not path.exists():
        app.show_error("Only a run that was played here, and has started, can be forked.")
        return
    fork = await app.push_screen_wait(ForkDialog(state, path, proposal))
    if not fork:
        return

    # The fork takes over its parent's later changes, which may bring in a paid model, a download
    # or code of their own. So the user must agree to those as well as to the opening settings.
    stages = [(fork.state.period, fork.state.settings)]
    for change in coming_changes(fork.state):
        stages.append((change.period, change.settings))
    for period, settings in stages:
        if not await user_agrees_to(app, Plan(settings, fork.state.header.templates), period):
            return
        Consent(files=tuple(settings.code_files)).give_to_run(fork)
    app.open(fork)


class SeatList(SelectionList[int]):
    """A list of seats to pick with Space. Enter submits the dialog, as it does in the fields."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "screen.submit")]


class ForkDialog(FormDialog[Run]):
    """Asks what a fork should change. Its result is the new run, which has not started."""

    AUTO_FOCUS = "SelectionList"

    def __init__(self, state: RunState, path: Path, proposal: ForkProposal) -> None:
        self._initial_seed = str(stages_from(state, proposal.period)[0].settings.seed)
        fields = [
            Field(
                "New model",
                proposal.model,
                f"unchanged; try {FUNDAMENTAL_RULE}",
                seat_names(state.game),
            ),
            Field("Instruction", "", "text to add to a model's system prompt"),
            Field("From period", str(proposal.period)),
            Field("Seed", self._initial_seed),
            *event_fields(state.settings, "the picked seats, or else all"),
        ]
        super().__init__("Fork", proposal.note or DEFAULT_NOTE, fields, self._make_fork)
        self.add_class("-tight")
        self._path = path
        self._proposal = proposal
        self._seats = state.settings_in(proposal.period).seats

    def compose_above_fields(self) -> ComposeResult:
        colours = colours_of(self.app)
        selections = []
        for number, seat in enumerate(self._seats, 1):
            label = Text(f"{number} {one_line(seat.title)}", colours.seat(number))
            is_picked = number in self._proposal.seats
            selections.append((label, number, is_picked))
        seat_list = SeatList(*selections)
        seat_list.border_title = "Seats to change: space picks, tab moves on"
        yield seat_list

    @on(Mount)
    @on(SelectionList.SelectedChanged)
    def _name_picked_seats(self) -> None:
        """Name the picked seats under the list, since some may be scrolled out of view."""
        seat_list = self.query_one(SelectionList)
        picked = seat_list.selected
        names = seats_listed(picked, MAX_SEATS_NAMED) if picked else "none"
        seat_list.border_subtitle = f"picked: {names}"

    def _make_fork(
        self, model: str, instruction: str, period: str, seed: str, news: str, shock: str
    ) -> Run:
        """Return the fork that the fields describe, or raise an error that says what is wrong."""
        if not period.isdecimal() or len(period) > MAX_PERIOD_DIGITS:
            raise InputError(f"The period must be a whole number, not '{period}'.")
        fork = Run.fork(self._path, int(period), runs_dir(), recast=self._proposal.recast)

        # The field opened with the seed of the proposed period, and the typed period may have had
        # another. So a seed that the user left alone is no change.
        new_seed = None if seed == self._initial_seed else seed
        settings = change_market(fork.state.settings, {"seed": new_seed})

        seat_changes = {}
        if model:
            seat_changes["model"] = model
        if instruction:
            seat_changes["instruction"] = instruction
        picked = self.query_one(SelectionList).selected
        if seat_changes and not picked:
            raise InputError("Pick the seats to change: space picks one in the list.")
        if picked and not seat_changes and not news:
            raise InputError("Give the picked seats a new model, an instruction or news.")
        settings = change_seats(settings, dict.fromkeys(picked, seat_changes))

        news_recipients = " ".join(map(str, picked)) if news else ""
        assignments = parse_event(settings, news, shock, news_recipients)
        settings = apply_assignments(settings, assignments, fork.state.period)
        if len(settings.human_seats) > 1:
            has_stand_ins = settings.rules_of_game.has_stand_ins
            raise InputError(
                f"One keyboard takes one person. Pick {seats_listed(settings.human_seats)}, and "
                f"give them to a rule or a {'stand-in' if has_stand_ins else 'model'}."
            )
        fork.change(check_models(settings))
        return fork
