"""A study as it runs."""

import asyncio
from collections import defaultdict
from contextlib import ExitStack
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from backends.pool import ModelPool
from market.analysis.formats.display import HEADINGS
from market.analysis.measures.bubbles import bubble_in, category_in
from market.analysis.measures.unknowns import Readings, Verdict
from market.errors import InputError
from market.play.run import Run
from market.record.live import Live
from market.record.runfile import read_run
from market.study.cells import Cell
from market.study.folder import Slot, StudyFolder
from market.text import one_line
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.base import SpiritsScreen
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog
from spirits_tui.console.screens.market.screen import MarketScreen
from spirits_tui.console.screens.study.results import ResultsScreen
from spirits_tui.runtime.consent import Consent
from spirits_tui.runtime.estimates import study_estimates
from spirits_tui.runtime.executors.this_machine import ready_for
from spirits_tui.runtime.playback import Playback, Replay, Watch
from spirits_tui.runtime.reach import describe_reach
from spirits_tui.runtime.readiness import describe_downloads, missing_downloads
from spirits_tui.runtime.requirements import as_lines
from spirits_tui.runtime.study_progress import StudyProgress
from widgets.colours import colours_of
from widgets.footer import KeyLine
from widgets.lists import RunTable
from widgets.paths_chart import PathGroup, PathsChart
from widgets.shares import GroupShares, SharesTable
from widgets.status import Status, StatusLine

REDRAW_SECONDS = 0.5
BAR_WIDTH = 16


async def open_study(app: Host, folder: StudyFolder) -> None:
    """Start a study from the launcher, or carry it on."""
    study = folder.study
    folder = StudyFolder(study, folder.root)
    await asyncio.to_thread(folder.survey)
    if study.models:
        facts = await asyncio.to_thread(study_estimates, folder)
        if missing := missing_downloads(study.models):
            facts["fetches"] = describe_downloads(missing)
        text = "\n".join([as_lines(facts), *describe_reach(folder.unfinished_markets)])
        choices = [Choice("escape", "Not now"), Choice("y", "Start")]
        if await app.push_screen_wait(ChoiceDialog("Start this study?", text, choices)) != "y":
            return
    machine = ready_for(folder, Consent.to_study(folder, download=True).give(ModelPool()))
    lock = ExitStack()
    lock.enter_context(folder.locked())
    app.open(lambda: StudyScreen(StudyProgress(folder, machine), lock))


class StudyScreen(SpiritsScreen[None]):
    ABOUT = (
        "The chart has the runs' prices in their groups' colours, with the chosen run on top. Each "
        "group's bar shows the categories of its finished runs, and ends with the share that had "
        "a bubble. That is a range if failed runs leave it open.\n\nQuitting prints the tables. "
        "Nothing is lost: the same command carries on."
    )
    AUTO_FOCUS = "DataTable"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open_run", "Open run", tooltip="Watch the chosen run. The study goes on"),
        Binding("r", "results", "Results", tooltip="Show the study's tables"),
        Binding(
            "escape", "back", "Back", tooltip="Stop the study, saved, and go to the first screen"
        ),
    ]

    def __init__(self, study_progress: StudyProgress, lock: ExitStack | None = None) -> None:
        """`lock` is let go when the screen closes."""
        super().__init__()
        self._lock = lock or ExitStack()
        self._study_progress = study_progress
        self._study_folder = study_progress.study_folder
        self._live: dict[str, Live] = {}
        self._listed: dict[Slot, tuple[str, int]] = {}
        self._categories: dict[Slot, str | None] = {}
        self._bubbles: dict[Slot, Verdict | None] = {}
        self._status = StatusLine()
        self._chart = PathsChart(classes="box")
        self._shares = SharesTable(classes="box")
        self._table = RunTable()

    def compose(self) -> ComposeResult:
        self._chart.border_title = "Prices"
        self._shares.border_title = "Groups, and their share of bubbles"
        yield from (self._status, Horizontal(self._chart, self._shares, id="study"), self._table)
        yield KeyLine()

    def on_mount(self) -> None:
        name = min(
            max(len(cell.name) for cell in self._study_folder.study.cells), self.app.size.width // 3
        )
        for heading, width in {
            "group": max(name, 5),
            "seed": 6,
            "state": 10,
            "period": 6,
            "price": 7,
        }.items():
            self._table.add_column(heading, width=width, key=heading)
        self._table.add_column(
            "outcome", width=max(self.app.size.width - name - 42, 10), key="outcome"
        )
        self.redraw()
        self.set_interval(REDRAW_SECONDS, self.redraw)
        self._playing = asyncio.create_task(self._play())

    async def on_unmount(self) -> None:
        self._playing.cancel()
        await asyncio.wait([self._playing])
        self._lock.close()

    async def _play(self) -> None:
        try:
            await self._study_progress.play(
                lambda notice: self.tell(notice, 10), self._follow, self._forget
            )
        except Exception as error:
            self.spirits.crash = error
            self.app.exit()
        else:
            self.redraw()
            if self._study_progress.halted:
                self.spirits.complain(self._study_progress.halted)
            elif self.is_active:
                self.action_results()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "results" or self._study_progress.done

    def action_results(self) -> None:
        self.refresh_bindings()
        self.app.push_screen(ResultsScreen(self._study_progress))

    def action_back(self) -> None:
        self.spirits.open()

    def _follow(self, run: Run) -> None:
        self._live[run.state.id] = live = Live(run.state)
        run.listeners.append(live.apply)

    def _forget(self, slot: Slot) -> None:
        self._live.pop(slot.id, None)

    @property
    def _chosen(self) -> Slot | None:
        return list(self._listed)[self._table.cursor_row] if self._listed else None

    def on_data_table_row_highlighted(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        if not self.is_current:
            return
        colours = colours_of(self.app)
        cells = self._study_folder.study.cells
        by_cell = defaultdict(list)
        # The order in which they start.
        for slot in sorted(self._study_folder.slots, key=lambda slot: slot.repeat):
            if slot.status != "waiting":
                self._list(slot)
                by_cell[slot.cell].append(slot)
        tones = {cell: colours.seat(number) for number, cell in enumerate(cells, 1)}
        groups = [PathGroup(tones[cell], [slot.prices for slot in by_cell[cell]]) for cell in cells]
        if self._chosen:
            groups.append(PathGroup(colours.price, [self._chosen.prices]))
        settings = [cell.plan.settings for cell in cells]
        self._chart.show_paths(
            groups,
            max(each.periods for each in settings),
            settings[0].base_economy.fundamental * 5 / 3,
        )
        self._shares.show(
            tuple(self._shares_of(cell, by_cell[cell], tones[cell]) for cell in cells)
        )
        self._show_status()

    def _shares_of(self, cell: Cell, slots: list[Slot], colour: str) -> GroupShares:
        categories = tuple(self._categories[slot] for slot in slots if slot in self._categories)
        ended = [slot for slot in slots if slot.status in ("finished", "failed")]
        bubbles = Readings.of(self._bubbles[slot] for slot in ended)
        share = bubbles.bounds if bubbles.is_measurable else None
        return GroupShares(cell.name, colour, cell.repeats, categories, share)

    def _show_status(self) -> None:
        study_progress = self._study_progress
        colours = colours_of(self.app)
        filled = round(study_progress.share * BAR_WIDTH)
        if not study_progress.done:
            state = ("█" * filled + "░" * (BAR_WIDTH - filled), colours.good)
        elif self._study_folder.counts["finished"] == len(self._study_folder.slots):
            state = ("finished: r shows the results", f"bold {colours.good}")
        else:
            state = ("stopped: r says why", f"bold {colours.bad}")
        details = [
            (fact, colours.bad if "failed" in fact else "") for fact in study_progress.details()
        ]
        self._status.show(
            Status(
                self._study_folder.study.outline.name,
                ((study_progress.progress(), ""), state, *details),
            )
        )

    def _list(self, slot: Slot) -> None:
        if self._listed.get(slot) == (now := (slot.status, len(slot.prices))):
            return
        colours = colours_of(self.app)
        settings = slot.cell.plan.settings
        if slot.status == "finished":
            self._categories[slot] = category_in(settings, slot.prices, slot.cell.first_period)
        if slot.status in ("finished", "failed"):
            self._bubbles[slot] = bubble_in(settings, slot.prices, slot.cell.first_period)
        outcome = slot.reason if slot.status == "failed" else self._categories.get(slot) or ""
        tone = {"finished": colours.good, "failed": colours.bad}.get(slot.status, colours.warning)
        cells = {
            "group": Text(one_line(slot.cell.name), overflow="ellipsis"),
            "seed": Text(str(settings.seed + slot.repeat)),
            "state": Text(slot.status, tone),
            "period": Text(str(len(slot.prices)), justify="right"),
            "price": Text(f"{slot.prices[-1]:.2f}" if slot.prices else "-", justify="right"),
            "outcome": Text(
                HEADINGS[outcome] if outcome.startswith("no-") else one_line(outcome),
                overflow="ellipsis",
            ),
        }
        if slot in self._listed:
            for heading, text in cells.items():
                self._table.update_cell(slot.id, heading, text)
        else:
            self._table.add_row(*cells.values(), key=slot.id)
        self._listed[slot] = now

    def on_data_table_row_selected(self) -> None:
        self.action_open_run()

    def action_open_run(self) -> None:
        if not (slot := self._chosen):
            return
        path = self._study_folder.path(slot)
        try:
            playback: Playback = (
                Watch(slot.run, self._live[slot.id]) if slot.run else Replay(read_run(path), path)
            )
        except InputError as error:
            self.spirits.complain(slot.reason or error)
        else:
            playback.go_on_from(len(playback.state.prices))
            self.app.push_screen(MarketScreen(playback, from_a_list=True))
