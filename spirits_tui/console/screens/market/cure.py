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
from market.analysis.story.moments import telling_name
from market.errors import InputError, MarketStopped
from market.fitting.cures import Cure, Search
from market.fitting.rehearsal import Understudies
from market.play.what_if import SCEPTIC
from market.record.stages import stages_from
from market.record.state import RunState
from market.text import inert, one_line, some_of
from spirits_tui.console.screens.common.base import SpiritsScreen
from spirits_tui.console.screens.market.fork import Proposal, replays_at_once
from widgets.colours import colours_of
from widgets.footer import KeyLine
from widgets.paths_chart import PathGroup, PathsChart

WITH_STAND_INS = "Stand-ins take the seats of models and people, so nothing is fetched or paid for."
SEARCHING = "Replaying the run, with one seat at a time forecasting the fundamental…"


class CureScreen(SpiritsScreen[Proposal | None]):
    ABOUT = (
        "The run is replayed from an earlier period, with one seat at a time given to a rule that "
        "forecasts the fundamental. The table counts the replays whose price stayed low. "
        "The best change is then replayed with fresh seeds, beside no change at all.\n\nModels and "
        "people are not asked again: stand-ins play their seats, and can be wrong about them, "
        "above all where they are far from anything that they have seen."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "fork", "Fork it", tooltip="Play this change as a fork, at no cost"),
        Binding("r", "fork_for_real", "With the real seats", tooltip="Ask the seats themselves"),
        Binding("escape,w,c", "dismiss", "Back", tooltip="Return to the market"),
    ]

    def __init__(self, state: RunState, period: int, can_fork: bool) -> None:
        super().__init__()
        self._state = state
        self._period = period
        self._can_fork = can_fork
        self._cure: Cure | None = None
        self._with_stand_ins = cache(Understudies(stand_ins_dir(), state).in_slow_seats)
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
        can_fork = bool(self._can_fork and self._cure)
        if action == "fork_for_real":
            return can_fork and not replays_at_once(self._state)
        return action != "fork" or can_fork

    def action_fork(self) -> None:
        assert self._cure
        best = self._cure.best
        if self._cure.far_share is None:
            self.dismiss(Proposal(best.at, best.seats, SCEPTIC))
        else:
            self.dismiss(
                Proposal(best.at, best.seats, SCEPTIC, WITH_STAND_INS, self._with_stand_ins)
            )

    def action_fork_for_real(self) -> None:
        assert self._cure
        self.dismiss(Proposal(self._cure.best.at, self._cure.best.seats, SCEPTIC))

    @work
    async def on_mount(self) -> None:
        state = self._state
        self._show_this_run()
        search = Search(state, self._period, self._with_stand_ins, self._show_progress)
        try:
            # Fitting a stand-in takes a while, so it is done before the search, off the UI thread.
            for stage in stages_from(state, search.periods[0]):
                await asyncio.to_thread(self._with_stand_ins, stage.settings)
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
        self._odds.border_subtitle = "stopped / replays"
        self._odds.update(self._table(cure))
        self._answer.update(Text(one_line(cure.verdict), "bold"))
        self._basis.update(Text(_basis(cure), colours.muted))
        self._odds.display = True
        self.refresh_bindings()

    def _table(self, cure: Cure) -> Table:
        colours = colours_of(self.app)
        periods = sorted({at for _, at in cure.trials})
        table = Table(box=None, pad_edge=False, padding=(0, 0, 0, 1), header_style=colours.muted)
        table.add_column("period", no_wrap=True, max_width=15)
        for at in periods:
            table.add_column(str(at), justify="right", min_width=4)
        for seat in sorted({seat for seat, _ in cure.trials}):
            name = telling_name(self._state.settings.seat(seat).title)
            cells = []
            for period in periods:
                trial = cure.trials[seat, period]
                tone = colours.good if trial.share >= 0.5 else ""
                cells.append(Text(f"{trial.stopped}/{len(trial.replays)}", tone))
            title = one_line(f"{seat} {name}" if name else f"seat {seat}")
            table.add_row(Text(title, colours.seat(seat)), *cells)
        return table


def _basis(cure: Cure) -> str:
    if cure.far_share is None:
        return "The rules themselves played the replays, with other seeds."
    seats = cure.control.replays[0].settings.seats
    known = sorted({seat.short_name for seat in seats if _is_named(seat.model)})
    who = f"Stand-ins ({some_of(known, 2)})" if known else "Stand-ins fitted to this one run"
    return (
        f"{who} played the replays. They made {cure.far_share:.0%} of their "
        "forecasts far from anything that they had seen."
    )


def _is_named(model: str) -> bool:
    return model.startswith("standin:") and str(stand_ins_dir()) not in model
