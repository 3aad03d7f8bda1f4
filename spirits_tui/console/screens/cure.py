"""Which seat, replaced when, would most likely have stopped the bubble in view."""

import asyncio
from functools import cache
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from backends.home import stand_ins_dir
from market.analysis.moments import telling_name
from market.errors import InputError, MarketStopped
from market.fitting.cures import SCREENING, Cure, Search
from market.fitting.rehearsal import Understudies
from market.play.what_if import SCEPTIC, settings_at
from market.record.state import RunState
from market.settings.market import MarketSettings
from market.text import inert, one_line, some_of
from spirits_tui.console.screens.base import SpiritsScreen
from spirits_tui.console.screens.fork import Proposal
from widgets.colours import colours_of
from widgets.footer import KeyLine
from widgets.paths_chart import PathGroup, PathsChart

SEARCHING = "Replaying the run, with one seat at a time forecasting the fundamental…"


class CureScreen(SpiritsScreen[Proposal | None]):
    ABOUT = (
        "The run is replayed from an earlier period, with one seat at a time given to a rule that "
        "forecasts the fundamental. The table has the share of those replays without a bubble. "
        "The best change is then replayed with fresh seeds, beside no change at all.\n\nModels and "
        "people are not asked again: stand-ins play their seats, and can be wrong about them, "
        "above all where they are far from anything that they have seen."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "fork", "Fork it", tooltip="Try this change with the real seats"),
        Binding("escape,c", "dismiss", "Back", tooltip="Return to the market"),
    ]

    def __init__(self, state: RunState, period: int, can_fork: bool) -> None:
        super().__init__()
        self._state = state
        self._period = period
        self._can_fork = can_fork
        self._cure: Cure | None = None
        self._answer = Static(SEARCHING, id="answer")
        self._chart = PathsChart(classes="box")
        self._odds = Static(classes="box", id="odds")
        self._basis = Static(id="basis")

    def compose(self) -> ComposeResult:
        yield Static(Text("What would have stopped this bubble?", "bold"), classes="bar")
        yield self._answer
        yield Horizontal(self._chart, self._odds, id="replays")
        yield self._basis
        yield KeyLine()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "fork" or (self._can_fork and self._cure is not None)

    def action_fork(self) -> None:
        assert self._cure
        self.dismiss(Proposal(self._cure.best.at, self._cure.best.seats, SCEPTIC))

    @work
    async def on_mount(self) -> None:
        state = self._state
        self._show_this_run()
        understudies = Understudies(stand_ins_dir(), state)

        @cache
        def instant(at: int) -> MarketSettings:
            settings = settings_at(state, at)
            slow = [number for number in state.seats if not settings.seat(number).is_instant]
            return understudies.seated(settings, slow)

        search = Search(state, self._period, instant, self._show_progress)
        try:
            await asyncio.to_thread(lambda: list(map(instant, search.periods)))
            self._cure = await search.cure()
        except (InputError, MarketStopped) as error:
            self._answer.update(Text(inert(f"This run cannot be replayed. {error}")))
        else:
            self._show(self._cure)

    def _show_this_run(self) -> None:
        """Something to look at while the search runs."""
        colours = colours_of(self.app)
        prices = self._state.prices
        self._chart.border_title = Text("━ this run", colours.price)
        self._chart.show_paths(
            [PathGroup(colours.price, [prices])], len(prices), self._state.settings.fundamentals[0]
        )

    def _show_progress(self, share: float) -> None:
        self._answer.update(f"{SEARCHING} {share:.0%}")

    def _show(self, cure: Cure) -> None:
        colours = colours_of(self.app)
        control, best = (
            tuple(each.prices for each in trial.replays) for trial in (cure.control, cure.best)
        )
        periods = len(control[0])
        actual = (self._state.prices[:periods],)
        layers = (
            PathGroup(colours.bad, control),
            PathGroup(colours.good, best),
            PathGroup(colours.price, actual),
        )
        self._chart.show_paths(layers, periods, self._state.settings.fundamentals[0])
        self._chart.border_title = Text("  ").join(
            Text(f"━ {words}", colour)
            for words, (colour, _) in zip(("no change", "changed", "this run"), layers, strict=True)
        )
        self._odds.border_title = "Stopped, if replaced in"
        self._odds.border_subtitle = f"up to {len(SCREENING)} replays each"
        self._odds.update(self._table(cure))
        self._answer.update(Text(one_line(cure.sentence), "bold"))
        self._basis.update(Text(_basis(cure), colours.muted))
        self._odds.display = True
        self.refresh_bindings()

    def _table(self, cure: Cure) -> Table:
        colours = colours_of(self.app)
        periods = sorted({at for _, at in cure.screened})
        table = Table(box=None, pad_edge=False, padding=(0, 0, 0, 1), header_style=colours.muted)
        table.add_column("period", no_wrap=True, max_width=15)
        for at in periods:
            table.add_column(str(at), justify="right", min_width=4)
        for seat in sorted({seat for seat, _ in cure.screened}):
            name = telling_name(self._state.settings.seat(seat).title)
            shares = (cure.screened[seat, at] for at in periods)
            table.add_row(
                Text(one_line(f"{seat} {name}" if name else f"seat {seat}"), colours.seat(seat)),
                *(Text(f"{each:.0%}", colours.good if each >= 0.5 else "") for each in shares),
            )
        return table


def _basis(cure: Cure) -> str:
    verdicts = [
        answer.is_far
        for replay in (*cure.best.replays, *cure.control.replays)
        for seat in replay.seats.values()
        for answer in seat.answers[cure.best.at - 1 :]
        if answer.is_far is not None
    ]
    if not verdicts:
        return "The rules themselves played the replays, with other seeds."
    seats = cure.control.replays[0].settings.seats
    known = sorted({seat.short_name for seat in seats if _is_named(seat.model)})
    who = f"Stand-ins ({some_of(known, 2)})" if known else "Stand-ins fitted to this one run"
    return (
        f"{who} played the replays. They made {verdicts.count(True) / len(verdicts):.0%} of their "
        "forecasts far from anything that they had seen."
    )


def _is_named(model: str) -> bool:
    return model.startswith("standin:") and str(stand_ins_dir()) not in model
