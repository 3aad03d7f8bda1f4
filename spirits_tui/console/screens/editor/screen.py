"""The line-up editor."""

import asyncio
from dataclasses import replace
from typing import ClassVar, get_args

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Label, Select, Static

from backends.protocol import BackendError
from market.errors import InputError
from market.prompts.templates import Layout
from market.seats.kinds.human import HumanSettings
from market.seats.kinds.rule import RuleSettings
from market.settings.changes import change_market
from market.settings.market import FEW_SEATS
from market.settings.plan import Plan, to_toml
from market.text import inert, one_line
from spirits_tui.console.screens.common.base import SpiritsScreen
from spirits_tui.console.screens.common.market_preview import confirm_start, describe_estimates
from spirits_tui.console.screens.editor.economy_row import EconomyRow
from spirits_tui.console.screens.editor.model_picker import pick_model
from spirits_tui.console.screens.editor.seat_row import SeatRow, select
from spirits_tui.runtime.preferences import markets_dir
from widgets.colours import colours_of
from widgets.footer import KeyLine


class EditorScreen(SpiritsScreen[None]):
    ABOUT = (
        "Tab moves between fields, and ↑ and ↓ between seats. In a model's field, type a few "
        "letters and press → to take the suggestion. It takes a catalogue name, rule:NAME, "
        "openai:MODEL, gemini:MODEL, gguf:PATH or human."
    )
    AUTO_FOCUS = "Input.model"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "start", "Start", tooltip="Start this market"),
        Binding("ctrl+l", "pick", "Pick", tooltip="Pick from ready models, a disk or a server"),
        Binding("f3", "all_alike", "All alike", tooltip="Make every seat like this one"),
        Binding("ctrl+n", "add", "Add", tooltip="Add a seat like the last"),
        Binding("ctrl+t", "remove", "Remove", tooltip="Remove the last seat"),
        Binding("f2", "save", "Save", tooltip="Save the line-up as a market file"),
        Binding("escape", "dismiss", "Back", tooltip="Return to the first screen"),
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
        Binding("f1", "app.help", "Help"),
    ]

    def __init__(self, plan: Plan, gpu: bool) -> None:
        super().__init__()
        self._plan = plan
        self._gpu = gpu
        self._rows = [SeatRow(number, seat) for number, seat in enumerate(plan.settings.seats, 1)]
        self._periods = Input(str(plan.settings.periods), compact=True, classes="small")
        self._seed = Input(str(plan.settings.seed), compact=True, classes="choice")
        self._layout_choice = select(get_args(Layout), plan.settings.layout)
        self._economy = EconomyRow(plan.settings)
        self._row_in_hand = self._rows[0]
        self._description = Static(id="seat-description")
        self._instruction = Input(placeholder="text for its system prompt", compact=True)
        self._estimates = Static(classes="box", id="estimates")

    def compose(self) -> ComposeResult:
        yield Static(
            "[b]Line-up[/b]   Type who takes each seat, or pick with ctrl+l.", classes="bar"
        )
        with Horizontal(classes="row", id="market-row"):
            yield from (Label("periods"), self._periods, Label("seed"), self._seed)
            yield from (Label("prompts"), self._layout_choice)
        yield self._economy
        seats = VerticalScroll(*self._rows, classes="box", id="seats", can_focus=False)
        seats.border_title = "Seats"
        yield seats
        yield self._description
        yield Horizontal(Label("instruction"), self._instruction, classes="row", id="instruction")
        yield self._estimates
        yield KeyLine()

    def _checked_plan(self) -> Plan | None:
        market = {"periods": self._periods.value, "seed": self._seed.value}
        try:
            seats = [row.seat() for row in self._rows]
            changes = {**market, "layout": self._layout_choice.value, "seats": seats}
            settings = self._economy.applied_to(change_market(self._plan.settings, changes))
        except (InputError, BackendError) as error:
            self._estimates.update(Text(inert(str(error)), colours_of(self.app).bad))
            return None
        return replace(self._plan, settings=settings, about="")

    def on_descendant_focus(self) -> None:
        for row in self._rows:
            if row.has_focus_within:
                self._take_in_hand(row)

    def _take_in_hand(self, row: SeatRow) -> None:
        """Show the row's description and instruction below the rows."""
        self._row_in_hand = row
        self._description.update(Text(f"Seat {row.number}: {one_line(row.description())}"))
        self.query_one("#instruction").visible = row.is_a_model
        if self._instruction.value != row.instruction:
            with self._instruction.prevent(Input.Changed):
                self._instruction.value = row.instruction

    def action_move(self, rows: int) -> None:
        is_among_seats = self._row_in_hand.has_focus_within
        number = self._row_in_hand.number + (rows if is_among_seats else 0)
        if 1 <= number <= len(self._rows):
            self._rows[number - 1].model.focus()
        else:
            (self._periods if rows < 0 else self._instruction).focus()

    @on(Input.Changed, "#instruction Input")
    def _keep_instruction(self, event: Input.Changed) -> None:
        self._row_in_hand.instruction = event.value

    @on(Input.Changed)
    @on(Select.Changed)
    @work(exclusive=True)
    async def _review(self) -> None:
        for row in self._rows:
            row.review()
        self._economy.review()
        self._take_in_hand(self._row_in_hand)
        if plan := self._checked_plan():
            colours = colours_of(self.app)
            self._estimates.update(
                await asyncio.to_thread(describe_estimates, plan, self._gpu, colours)
            )

    def action_start(self) -> None:
        if plan := self._checked_plan():
            self.run_worker(confirm_start(self.spirits, plan), group="start")

    @work(group="pick")
    async def action_pick(self) -> None:
        row = self._row_in_hand
        with self.complaining():
            if changes := await pick_model(self.spirits):
                row.take(row.seat(changes))
                self._review()

    def action_all_alike(self) -> None:
        with self.complaining():
            seat = self._row_in_hand.seat()
            for row in self._rows:
                row.take(seat)
            self._review()

    async def action_add(self) -> None:
        if len(self._rows) < FEW_SEATS and (plan := self._checked_plan()):
            last = plan.settings.seats[-1]
            seat = RuleSettings(model="rule:naive") if isinstance(last, HumanSettings) else last
            self._rows.append(SeatRow(len(self._rows) + 1, seat))
            await self.query_one("#seats").mount(self._rows[-1])
            self._rows[-1].model.focus()

    async def action_remove(self) -> None:
        if len(self._rows) > 1:
            removed = self._rows.pop()
            if removed is self._row_in_hand:
                self._row_in_hand = self._rows[-1]
            await removed.remove()
            self._review()

    def action_save(self) -> None:
        if plan := self._checked_plan():
            self.save_as("Save the line-up", "my-market.toml", to_toml(plan), markets_dir())
