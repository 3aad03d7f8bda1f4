"""The line-up editor."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalGroup, VerticalScroll
from textual.widgets import Input, Label, Select, Static

from backends.protocol import BackendError
from market.errors import InputError
from market.games.registry import GAMES
from market.seats.kinds.human import HumanSettings
from market.seats.kinds.rule import RuleSettings
from market.settings.market import MAX_SEATS_SHOWN_SINGLY, MarketSettings
from market.settings.plan import Plan, to_toml
from market.settings.prompt_checks import check_seat_prompts
from market.settings.reach import require_a_taker
from market.settings.validation import validate
from market.text import one_line, without_controls
from spirits_tui.console.screens.common.base import SpiritsScreen
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog
from spirits_tui.console.screens.common.market_preview import confirm_start, describe_estimates
from spirits_tui.console.screens.editor.fields import dropdown
from spirits_tui.console.screens.editor.game_draft import GameDraft
from spirits_tui.console.screens.editor.game_switch import (
    RULE_OF_EVERY_GAME,
    GameSwitch,
    usual_plan,
)
from spirits_tui.console.screens.editor.model_picker import pick_model
from spirits_tui.console.screens.editor.seat_row import SeatRow
from spirits_tui.console.screens.editor.treatments import example_line
from spirits_tui.runtime.preferences import markets_dir
from widgets.colours import colours_of
from widgets.footer import KeyFooter


class EditorScreen(SpiritsScreen[None]):
    """Edits the seats and main settings of a market, and then starts or saves it."""

    ABOUT = (
        "Tab moves between fields, and ↑ and ↓ between seats. In a model's field, type a few "
        "letters and press → to take the suggestion. It takes a catalogue name, rule:NAME, "
        "openai:MODEL, anthropic:MODEL, gemini:MODEL, gguf:PATH or human. In trading, a list of "
        "cash or shares, such as 1, 2, 3, is dealt to the seats in turn, and each of the dividends "
        "is equally likely."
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

    def __init__(self, plan: Plan, has_gpu: bool) -> None:
        super().__init__()
        settings = plan.settings
        self._draft = GameDraft.of(plan)
        self._drafts = {settings.game: self._draft}
        """A draft for each game that the user has switched to. `_draft` is the one on screen."""
        game = self._draft.game
        self._has_gpu = has_gpu
        self._rows = [SeatRow(number, seat, game) for number, seat in enumerate(settings.seats, 1)]
        self._current_row = self._rows[0]
        """The row that last had the focus. The description and instruction shown are its own."""
        self._periods = Input(str(settings.periods), compact=True, classes="small")
        self._seed = Input(str(settings.seed), compact=True, classes="choice")
        self._game = dropdown(tuple(GAMES), settings.game)
        self._game.id = "game"
        self._prompt_layout = dropdown(game.conversation.layouts, settings.layout)
        self._description = Static(id="seat-description")
        self._instruction = Input(placeholder="text for its system prompt", compact=True)
        self._treatments = Input(placeholder=example_line(game), compact=True)
        self._estimates = Static(classes="box", id="estimates")

    def compose(self) -> ComposeResult:
        heading = "[b]Line-up[/b]   Type who takes each seat, or pick with ctrl+l."
        yield Static(heading, classes="bar")
        with Horizontal(classes="row", id="market-row"):
            yield Label("game")
            yield self._game
            yield Label("periods")
            yield self._periods
            yield Label("seed")
            yield self._seed
            yield Label("prompts")
            yield self._prompt_layout
        yield VerticalGroup(self._draft.terms, id="terms")
        seats = VerticalScroll(*self._rows, classes="box", id="seats", can_focus=False)
        seats.border_title = "Seats"
        yield seats
        yield self._description
        yield Horizontal(Label("instruction"), self._instruction, classes="row", id="instruction")
        yield Horizontal(Label("treatments"), self._treatments, classes="row", id="treatments")
        yield self._estimates
        yield KeyFooter()

    def _checked_plan(self) -> Plan | None:
        """Return the market as it is typed. If it is invalid, show why and return `None`."""
        plan = self._draft.plan
        try:
            changes = {
                "periods": self._periods.value,
                "seed": self._seed.value,
                "layout": self._prompt_layout.value,
                "seats": [row.typed_seat() for row in self._rows],
            }
            values = self._draft.terms.applied_to(dict(plan.settings) | changes)
            settings = validate(MarketSettings, values)
            require_a_taker(settings.seats)
            check_seat_prompts(settings, plan.templates)
        except (InputError, BackendError) as error:
            self._estimates.update(Text(without_controls(str(error)), colours_of(self.app).bad))
            return None
        # The original's description may no longer be true.
        return replace(plan, settings=settings, about="")

    def on_descendant_focus(self) -> None:
        for row in self._rows:
            if row.has_focus_within:
                self._make_current(row)

    def _make_current(self, row: SeatRow) -> None:
        """Show the row's description and instruction below the rows."""
        self._current_row = row
        self._description.update(Text(f"Seat {row.number}: {one_line(row.description())}"))
        self.query_one("#instruction").visible = row.is_language_model
        if self._instruction.value != row.instruction:
            # This is no edit by the user, so it must not be handled as one.
            with self._instruction.prevent(Input.Changed):
                self._instruction.value = row.instruction
        if self._treatments.value != row.treatments:
            with self._treatments.prevent(Input.Changed):
                self._treatments.value = row.treatments

    def action_move(self, step: int) -> None:
        """Move the focus one seat down (1) or up (-1), or from outside the seats back to them."""
        number = self._current_row.number
        if self._current_row.has_focus_within:
            number += step
        if number < 1:
            self._periods.focus()
        elif number > len(self._rows):
            is_model = self._current_row.is_language_model
            (self._instruction if is_model else self._treatments).focus()
        else:
            self._rows[number - 1].model_field.focus()

    @on(Input.Changed, "#instruction Input")
    def _store_instruction(self, event: Input.Changed) -> None:
        self._current_row.instruction = event.value

    @on(Input.Changed, "#treatments Input")
    def _store_treatments(self, event: Input.Changed) -> None:
        self._current_row.treatments = event.value

    @on(Input.Changed)
    @on(Select.Changed)
    @work(exclusive=True)
    async def _update_after_edit(self) -> None:
        """Bring the visible fields, the seats' readiness and the estimates up to date."""
        for row in self._rows:
            row.update_display()
        self._make_current(self._current_row)
        plan = self._checked_plan()
        self._draft.terms.show_result(plan.settings if plan else None)
        if plan:
            colours = colours_of(self.app)
            estimates = await asyncio.to_thread(describe_estimates, plan, self._has_gpu, colours)
            self._estimates.update(estimates)

    @on(Select.Changed, "#game")
    @work(group="switch")
    async def _offer_to_switch_game(self) -> None:
        """Show what the chosen game would change, and switch to it if the user agrees."""
        game = next(game for game in GAMES.values() if game.name == self._game.value)
        leaving = self._draft
        if game is leaving.game:
            return
        leaving.periods = self._periods.value
        leaving.layout = str(self._prompt_layout.value)
        is_new = game.name not in self._drafts
        entering = self._drafts.get(game.name) or GameDraft.of(usual_plan(game, leaving.plan))

        seats = {}
        for row in self._rows:
            with suppress(InputError, BackendError):  # a seat that is half typed stays as it is
                seats[row.number] = row.typed_seat()
        switch = GameSwitch(leaving, entering, seats)
        choices = [Choice("y", "Switch"), Choice("escape", "Stay")]
        dialog = ChoiceDialog(f"Switch to {game.name}?", switch.in_words(is_new=is_new), choices)
        if await self.app.push_screen_wait(dialog) != "y":
            self._game.value = leaving.game.name
            return

        leaving.seats_set_aside = switch.seat_changes
        if is_new:
            self._drafts[game.name] = entering
            await self.query_one("#terms").mount(entering.terms)
        for row in self._rows:
            row.set_game(game)
        for number, (_, new_seat) in switch.seat_changes.items():
            self._rows[number - 1].fill_from(new_seat)
        self._show_draft(entering)

    def _show_draft(self, draft: GameDraft) -> None:
        self._draft.terms.display = False
        draft.terms.display = True
        self._draft = draft
        self._periods.value = draft.periods
        self._prompt_layout.set_options((name, name) for name in draft.game.conversation.layouts)
        self._prompt_layout.value = draft.layout
        self._treatments.placeholder = example_line(draft.game)
        self._update_after_edit()

    def action_start(self) -> None:
        plan = self._checked_plan()
        if not plan:
            return
        start = confirm_start
        if len(plan.settings.human_seats) > 1:
            # Imported late, because it loads the web server.
            from spirits_tui.console.screens.host.opening import host_market

            start = host_market
        # In the default group, the next edit's exclusive worker would cancel this one.
        self.run_worker(start(self.host, plan), group="start")

    @work(group="pick")
    async def action_pick(self) -> None:
        row = self._current_row
        with self.errors_as_dialogs():
            changes = await pick_model(self.host, self._draft.game)
            if changes:
                row.fill_from(row.typed_seat(changes))
                self._update_after_edit()

    def action_all_alike(self) -> None:
        with self.errors_as_dialogs():
            seat = self._current_row.typed_seat()
            for row in self._rows:
                row.fill_from(seat)
            self._update_after_edit()

    async def action_add(self) -> None:
        if len(self._rows) >= MAX_SEATS_SHOWN_SINGLY:
            return
        plan = self._checked_plan()
        if not plan:
            return
        seat = plan.settings.seats[-1]
        if isinstance(seat, HumanSettings):
            # A second person would make it a class, which the user should choose by name.
            seat = RuleSettings(model=RULE_OF_EVERY_GAME)
        row = SeatRow(len(self._rows) + 1, seat, self._draft.game)
        self._rows.append(row)
        await self.query_one("#seats").mount(row)
        row.model_field.focus()

    async def action_remove(self) -> None:
        if len(self._rows) <= 1:
            return
        removed = self._rows.pop()
        if removed is self._current_row:
            self._current_row = self._rows[-1]
        await removed.remove()
        self._update_after_edit()

    def action_save(self) -> None:
        plan = self._checked_plan()
        if plan:
            self.save_as("Save the line-up", "my-market.toml", to_toml(plan), markets_dir())
