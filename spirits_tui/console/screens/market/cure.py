"""The screen that says which seat, replaced when, would most likely have stopped a bubble."""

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
from market.analysis.story.moments import informative_name
from market.errors import InputError, MarketStopped
from market.fitting.cures import LIKELY_SHARE, Cure, Search
from market.fitting.rehearsal import StandInAssigner
from market.play.what_if import FUNDAMENTAL_RULE, plays_instantly
from market.record.stages import stages_from
from market.record.state import RunState
from market.text import one_line, some_of, without_controls
from spirits_tui.console.screens.common.base import SpiritsScreen
from spirits_tui.console.screens.market.fork import ForkProposal
from widgets.colours import colours_of
from widgets.footer import KeyFooter
from widgets.paths_chart import PathGroup, PathsChart

STAND_INS_NOTE = "Stand-ins take the seats of models and people, so nothing is fetched or paid for."
SEARCHING = "Replaying the run, with one seat at a time forecasting the fundamental…"


class CureScreen(SpiritsScreen[ForkProposal | None]):
    """Runs a `Search` and shows what it found. Its result is the fork that the user asks for."""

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
        stand_ins = StandInAssigner(stand_ins_dir(), state, Search(state, period).periods[0])
        # Every replay asks for the same settings, so they are worked out once.
        self._with_stand_ins = cache(stand_ins.in_slow_seats)
        self._verdict = Static(SEARCHING, id="answer")
        self._chart = PathsChart(classes="box")
        self._trials_box = Static(classes="box", id="odds")
        self._footnote = Static(id="basis")

    def compose(self) -> ComposeResult:
        yield Static(Text("What would have stopped this bubble?", "bold"), classes="bar")
        yield self._verdict
        yield Horizontal(self._chart, self._trials_box, id="replays")
        yield self._footnote
        yield KeyFooter()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        can_fork_now = self._can_fork and self._cure is not None
        if action == "fork":
            return can_fork_now
        if action == "fork_for_real":
            # Where the real seats play instantly, Enter already uses them.
            return can_fork_now and not _replays_instantly(self._state)
        return True

    def action_fork(self) -> None:
        """Propose the best change, with the stand-ins that played the replays if any did."""
        assert self._cure
        proposal = _proposal_for(self._cure)
        if self._cure.far_share is not None:
            proposal = proposal._replace(note=STAND_INS_NOTE, recast=self._with_stand_ins)
        self.dismiss(proposal)

    def action_fork_for_real(self) -> None:
        """Propose the best change, with the run's own models and people in the other seats."""
        assert self._cure
        self.dismiss(_proposal_for(self._cure))

    @work
    async def on_mount(self) -> None:
        self._show_original_run()
        search = Search(self._state, self._period, self._with_stand_ins, self._show_progress)
        try:
            # Fitting a stand-in is slow, so it is done in a thread, before the search needs it.
            for stage in stages_from(self._state, search.periods[0]):
                await asyncio.to_thread(self._with_stand_ins, stage.settings)
            self._cure = await search.cure()
        except (InputError, MarketStopped) as error:
            self._verdict.update(Text(without_controls(f"This run cannot be replayed. {error}")))
        else:
            self._show_cure(self._cure)

    def _show_original_run(self) -> None:
        """Draw the run's own prices, so that there is something to see during the search."""
        colour = colours_of(self.app).price
        prices = self._state.prices
        fundamental = self._state.settings.fundamentals[0]
        self._chart.border_title = Text("━ this run", colour)
        self._chart.show_paths([PathGroup(colour, [prices])], len(prices), fundamental)

    def _show_progress(self, share: float) -> None:
        self._verdict.update(f"{SEARCHING} {share:.0%}")

    def _show_cure(self, cure: Cure) -> None:
        self._show_replays(cure)
        self._trials_box.border_title = "Stopped, if replaced in"
        self._trials_box.border_subtitle = "stopped / replays"
        self._trials_box.update(self._trials_table(cure))
        self._trials_box.display = True
        self._verdict.update(Text(one_line(cure.verdict), "bold"))
        self._footnote.update(Text(_describe_players(cure), colours_of(self.app).muted))
        self.refresh_bindings()

    def _show_replays(self, cure: Cure) -> None:
        """Draw the replays without and with the change, and the run itself on top."""
        colours = colours_of(self.app)
        unchanged_paths = [replay.prices for replay in cure.control.replays]
        changed_paths = [replay.prices for replay in cure.best.replays]
        periods = len(unchanged_paths[0])
        groups = {
            "no change": PathGroup(colours.bad, unchanged_paths),
            "changed": PathGroup(colours.good, changed_paths),
            "this run": PathGroup(colours.price, [self._state.prices[:periods]]),
        }
        self._chart.show_paths(list(groups.values()), periods, self._state.settings.fundamentals[0])
        legend = [Text(f"━ {name}", group.colour) for name, group in groups.items()]
        self._chart.border_title = Text("  ").join(legend)

    def _trials_table(self, cure: Cure) -> Table:
        """Return the counts of stopped replays, in a row for each seat and a column per period."""
        colours = colours_of(self.app)
        seats = sorted({seat for seat, _ in cure.trials})
        periods = sorted({period for _, period in cure.trials})

        table = Table(box=None, pad_edge=False, padding=(0, 0, 0, 1), header_style=colours.muted)
        table.add_column("period", no_wrap=True, max_width=15)
        for period in periods:
            table.add_column(str(period), justify="right", min_width=4)
        for seat in seats:
            name = informative_name(self._state.settings.seat(seat).title)
            title = f"{seat} {name}" if name else f"seat {seat}"
            cells = [Text(one_line(title), colours.seat(seat))]
            for period in periods:
                trial = cure.trials[seat, period]
                colour = colours.good if trial.stopped_share >= LIKELY_SHARE else ""
                cells.append(Text(f"{trial.stopped}/{len(trial.replays)}", colour))
            table.add_row(*cells)
        return table


def _replays_instantly(state: RunState) -> bool:
    """Return whether the run's own seats can be played instantly in every period."""
    return all(plays_instantly(stage.settings) for stage in stages_from(state, 1))


def _proposal_for(cure: Cure) -> ForkProposal:
    return ForkProposal(cure.best.at, cure.best.seats, FUNDAMENTAL_RULE)


def _describe_players(cure: Cure) -> str:
    """Say who played the replays, and for stand-ins how often they had to extrapolate."""
    if cure.far_share is None:
        return "The rules themselves played the replays, with other seeds."
    seats = cure.control.replays[0].settings.seats
    names = sorted({seat.short_name for seat in seats if _is_ready_made_stand_in(seat.model)})
    who = f"Stand-ins ({some_of(names, 2)})" if names else "Stand-ins fitted to this one run"
    return (
        f"{who} played the replays. They made {cure.far_share:.0%} of their "
        "forecasts far from anything that they had seen."
    )


def _is_ready_made_stand_in(model: str) -> bool:
    """Return whether `model` is a stand-in that was not fitted to this run for the search."""
    # One that was fitted for the search goes by the path of its file in this folder.
    return model.startswith("standin:") and str(stand_ins_dir()) not in model
