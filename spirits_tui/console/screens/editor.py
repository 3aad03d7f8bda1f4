"""The line-up editor."""

import asyncio
from dataclasses import replace
from typing import ClassVar, get_args

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.suggester import SuggestFromList
from textual.widgets import Footer, Input, Label, Select, Static

from backends.protocol import BackendError, Reasoning
from market.errors import InputError
from market.prompts.templates import Layout
from market.seats.base import SeatSettings
from market.seats.kinds.human import HumanSettings
from market.seats.kinds.rule import RuleSettings
from market.seats.registry import flat
from market.settings.changes import change_market, change_seat
from market.settings.market import MAX_SEATS, MarketSettings
from market.settings.plan import Plan, to_toml
from market.text import inert
from spirits_tui.console.screens.base import SpiritsScreen
from spirits_tui.console.screens.market_preview import confirm_start, describe_estimates
from spirits_tui.console.screens.remedies import check_models, seat_names
from spirits_tui.runtime.preferences import markets_dir
from spirits_tui.runtime.readiness import seat_readiness
from widgets.colours import colours_of


def _select(choices: tuple[str, ...], value: str, classes: str) -> Select[str]:
    return Select(
        [(choice, choice) for choice in choices],
        value=value,
        allow_blank=False,
        compact=True,
        classes=classes,
    )


class SeatRow(Horizontal):
    def __init__(self, number: int, seat: SeatSettings) -> None:
        self.seat = seat
        suggester = SuggestFromList([*seat_names(), "human"], case_sensitive=False)
        self._fields: dict[str, Input | Select[str]] = {
            "model": Input(seat.model, suggester=suggester, compact=True, classes="model"),
            "temperature": Input(f"{flat(seat)['temperature']:g}", compact=True, classes="small"),
            "memory": Input(str(flat(seat)["memory"]), compact=True, classes="small"),
            "reasoning": _select(get_args(Reasoning), flat(seat)["reasoning"], "choice"),
        }
        self.state = Static(classes="state")
        super().__init__(
            Label(str(number), classes="number"), *self._fields.values(), self.state, classes="row"
        )

    @property
    def values(self) -> dict[str, str]:
        typed = {key: str(field.value).strip() for key, field in self._fields.items()}
        return typed | {"temperature": typed["temperature"].replace(",", ".")}


class EditorScreen(SpiritsScreen[None]):
    ABOUT = (
        "Tab moves between fields. In a model's field, type a few letters and press → to take "
        "the suggestion. It takes a catalogue name, rule:NAME, openai:MODEL, gemini:MODEL, "
        "gguf:PATH or human."
    )
    AUTO_FOCUS = "Input.model"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Back", tooltip="Return to the list of markets"),
        Binding("ctrl+r", "start", "Start", tooltip="Start this market"),
        Binding("ctrl+n", "add", "Add seat", tooltip="Add a seat like the last"),
        Binding("ctrl+t", "remove", "Remove last", tooltip="Remove the last seat"),
        Binding("f2", "save", "Save", tooltip="Save the line-up as a market file"),
        Binding("f1", "app.help", "Help"),
    ]

    def __init__(self, plan: Plan, gpu: bool) -> None:
        super().__init__()
        self._plan = plan
        self._gpu = gpu
        self._rows = [SeatRow(number, seat) for number, seat in enumerate(plan.settings.seats, 1)]
        self._periods = Input(str(plan.settings.periods), compact=True, classes="small")
        self._seed = Input(str(plan.settings.seed), compact=True, classes="choice")
        self._layout_choice = _select(get_args(Layout), plan.settings.layout, "choice")
        self._estimates = Static(classes="box", id="outlook")

    def compose(self) -> ComposeResult:
        yield Static("[b]Line-up[/b]", classes="bar")
        fields = (
            Label("periods"),
            self._periods,
            Label("seed"),
            self._seed,
            Label("layout"),
            self._layout_choice,
        )
        yield Horizontal(*fields, classes="row", id="market-row")
        headings = {
            "#": "number",
            "model": "model",
            "temp.": "small",
            "memory": "small",
            "reasoning": "choice",
        }
        heading = Horizontal(
            *(Label(text, classes=kind) for text, kind in headings.items()), classes="row heading"
        )
        yield VerticalScroll(heading, *self._rows, classes="box", id="seats", can_focus=False)
        yield self._estimates
        yield Footer(show_command_palette=False, compact=True)

    def _settings(self) -> MarketSettings:
        market = {
            "periods": self._periods.value,
            "seed": self._seed.value,
            "layout": self._layout_choice.value,
        }
        settings = change_market(
            self._plan.settings, market | {"seats": [row.seat for row in self._rows]}
        )
        for number, row in enumerate(self._rows, 1):
            settings = change_seat(settings, number, row.values)
        return check_models(settings)

    def _checked_plan(self) -> Plan | None:
        try:
            return replace(self._plan, settings=self._settings(), about="")
        except (InputError, BackendError) as error:
            self._estimates.update(Text(inert(str(error)), colours_of(self.app).bad))
            return None

    @on(Input.Changed)
    @on(Select.Changed)
    @work(exclusive=True)
    async def _review(self) -> None:
        if plan := self._checked_plan():
            colours = colours_of(self.app)
            for row, seat in zip(self._rows, plan.settings.seats, strict=True):
                ready, words = seat_readiness(seat)
                row.state.update(Text(words, colours.good if ready else colours.warning))
            self._estimates.update(
                await asyncio.to_thread(describe_estimates, plan, self._gpu, colours)
            )

    def action_start(self) -> None:
        if plan := self._checked_plan():
            self.run_worker(confirm_start(self.spirits, plan), group="start")

    async def action_add(self) -> None:
        if len(self._rows) < MAX_SEATS and (plan := self._checked_plan()):
            last = plan.settings.seats[-1]
            self._rows.append(
                SeatRow(
                    len(self._rows) + 1,
                    RuleSettings(model="rule:naive") if isinstance(last, HumanSettings) else last,
                )
            )
            await self.query_one("#seats").mount(self._rows[-1])
            self._rows[-1].query_one(Input).focus()

    async def action_remove(self) -> None:
        if len(self._rows) > 1:
            await self._rows.pop().remove()
            self._review()

    def action_save(self) -> None:
        if plan := self._checked_plan():
            self.save_as("Save the line-up", "my-market.toml", to_toml(plan), markets_dir())
