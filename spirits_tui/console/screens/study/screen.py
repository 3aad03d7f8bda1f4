"""The screen that shows a study as it runs."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from backends.pool import ModelPool
from market.errors import InputError
from market.play.run import Run
from market.record.live import Live
from market.record.runfile import read_run
from market.study.definition import Cell
from market.study.folder import Slot, StudyFolder
from market.text import one_line
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.base import LONG_NOTICE_SECONDS, SpiritsScreen
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog
from spirits_tui.console.screens.market.screen import MarketScreen
from spirits_tui.console.screens.study.outcomes import StartedGroup, outcomes_of
from spirits_tui.console.screens.study.results import ResultsScreen
from spirits_tui.runtime.code_and_hosts import describe_code_and_hosts
from spirits_tui.runtime.consent import Consent
from spirits_tui.runtime.estimates import study_estimates
from spirits_tui.runtime.executors.this_machine import prepare_this_machine
from spirits_tui.runtime.playback import Playback, Replay, StudyRunPlayback
from spirits_tui.runtime.readiness import describe_downloads, missing_downloads
from spirits_tui.runtime.requirements import as_lines
from spirits_tui.runtime.study_progress import StudyProgress
from widgets.colours import colours_of
from widgets.footer import KeyFooter
from widgets.lists import RunTable
from widgets.paths_chart import PathGroup, PathsChart
from widgets.status import Status, StatusLine

REDRAW_SECONDS = 0.5
PROGRESS_BAR_WIDTH = 16
FIXED_COLUMN_WIDTHS = {"seed": 6, "state": 10, "period": 6, "price": 7}
FIXED_TABLE_WIDTH = 42
"""The width that the fixed columns, the padding of all columns and the scrollbar take."""
MIN_OUTCOME_WIDTH = 10


async def open_study(app: Host, folder: StudyFolder) -> None:
    """Start a study from the launcher, or carry it on. If it has models, ask the user first."""
    # The launcher's object may be out of date, so look at the files afresh.
    folder = StudyFolder(folder.study, folder.root)
    await asyncio.to_thread(folder.survey)
    if folder.study.models and not await _user_agrees_to_study(app, folder):
        return
    pool = Consent.to_study(folder, download=True).give(ModelPool())
    executor = prepare_this_machine(folder, pool)
    # The lock is taken here, where the launcher can show a failure. The screen releases it.
    lock = ExitStack()
    lock.enter_context(folder.locked())
    app.open(lambda: StudyScreen(StudyProgress(folder, executor), lock))


async def _user_agrees_to_study(app: Host, folder: StudyFolder) -> bool:
    """Show what the rest of the study needs and downloads, and ask whether to start it."""
    facts = await asyncio.to_thread(study_estimates, folder)
    missing = missing_downloads(folder.study.models)
    if missing:
        facts["fetches"] = describe_downloads(missing)
    text = "\n".join([as_lines(facts), *describe_code_and_hosts(folder.unfinished_markets)])
    choices = [Choice("escape", "Not now"), Choice("y", "Start")]
    return await app.push_screen_wait(ChoiceDialog("Start this study?", text, choices)) == "y"


class StudyScreen(SpiritsScreen[None]):
    """Plays a study, and shows its prices, each group's outcome and a table of its runs.

    A `Cell` is one group of the study, and a `Slot` is one run of a cell.
    """

    ABOUT = (
        "The chart has the runs' prices in their groups' colours, with the chosen run on top. Each "
        "group's bar shows the categories of its finished runs, and ends with the share that had "
        "a bubble. That is a range if failed runs leave it open. In a study with trading, the bar "
        "is the group's mean RAD, and a price in brackets is a quote, at which nothing traded."
        "\n\nQuitting prints the tables. Nothing is lost: the same command carries on."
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
        """Make the screen. It releases `lock`, the lock on the study's folder, when it closes."""
        super().__init__()
        self._folder_lock = lock or ExitStack()
        self._study_progress = study_progress
        self._folder = study_progress.study_folder
        self._live_by_run_id: dict[str, Live] = {}
        """What the seats of each run in play are writing, in case the user opens that run."""
        self._listed: dict[Slot, tuple[str, int]] = {}
        """The table's runs, in its order, each with the status and period that its row shows."""
        self._outcomes = outcomes_of(self._folder.study)
        self._status = StatusLine()
        self._chart = PathsChart(classes="box")
        self._table = RunTable()

    def compose(self) -> ComposeResult:
        self._chart.border_title = self._outcomes.chart_title("Prices")
        self._outcomes.table.border_title = self._outcomes.table_title
        yield self._status
        yield Horizontal(self._chart, self._outcomes.table, id="study")
        yield self._table
        yield KeyFooter()

    def on_mount(self) -> None:
        self._add_columns()
        self.redraw()
        self.set_interval(REDRAW_SECONDS, self.redraw)
        self._study_task = asyncio.create_task(self._play())

    async def on_unmount(self) -> None:
        # The runs must be closed before the folder is unlocked.
        self._study_task.cancel()
        await asyncio.wait([self._study_task])
        self._folder_lock.close()

    def _add_columns(self) -> None:
        terminal_width = self.app.size.width
        longest_name = max(len(cell.name) for cell in self._folder.study.cells)
        name_width = min(longest_name, terminal_width // 3)
        widths = {
            "group": max(name_width, len("group")),
            **FIXED_COLUMN_WIDTHS,
            "outcome": max(terminal_width - name_width - FIXED_TABLE_WIDTH, MIN_OUTCOME_WIDTH),
        }
        for heading, width in widths.items():
            self._table.add_column(heading, width=width, key=heading)

    async def _play(self) -> None:
        """Play the study to its end, and then show its results or why it halted."""
        show_notice = partial(self.show_notice, seconds=LONG_NOTICE_SECONDS)
        try:
            await self._study_progress.play(show_notice, self._follow_run, self._forget_run)
        except Exception as error:
            # This task is not one of Textual's workers, so the app would not see the error.
            self.host.crash = error
            self.app.exit()
            return
        self.redraw()
        if self._study_progress.halted:
            self.host.show_error(self._study_progress.halted)
        elif self.is_active:  # do not interrupt a user who is watching a run
            self.action_results()

    def _follow_run(self, run: Run) -> None:
        live = Live(run.state)
        self._live_by_run_id[run.state.id] = live
        run.listeners.append(live.apply)

    def _forget_run(self, slot: Slot) -> None:
        self._live_by_run_id.pop(slot.id, None)

    @property
    def _chosen(self) -> Slot | None:
        """The run under the cursor, or `None` if the table is empty."""
        if not self._listed:
            return None
        return list(self._listed)[self._table.cursor_row]

    def redraw(self) -> None:
        """Bring the table, the chart, the shares and the status line up to date."""
        if not self.is_current:
            return
        started_slots: dict[Cell, list[Slot]] = defaultdict(list)
        # Runs start repeat by repeat, so this lists them in the order in which they start.
        for slot in sorted(self._folder.slots, key=lambda slot: slot.repeat):
            if slot.status != "waiting":
                self._update_row(slot)
                started_slots[slot.cell].append(slot)

        colours = colours_of(self.app)
        cells = self._folder.study.cells
        path_groups = []
        groups = []
        for number, cell in enumerate(cells, 1):
            slots = started_slots[cell]
            colour = colours.seat(number)
            path_groups.append(PathGroup(colour, [self._charted(slot) for slot in slots]))
            groups.append(StartedGroup(cell, slots, colour))
        if self._chosen:
            # The last group is drawn on top.
            path_groups.append(PathGroup(colours.price, [self._charted(self._chosen)]))

        periods = max(cell.plan.settings.periods for cell in cells)
        # The axis reaches at least 100 in the paper's market, so that calm prices look calm.
        least_top = self._outcomes.charted_fundamental * 5 / 3
        self._chart.show_paths(path_groups, periods, least_top)
        self._outcomes.show(groups)
        self._show_status()

    def _charted(self, slot: Slot) -> Sequence[float]:
        return self._outcomes.charted(slot.cell, slot.prices)

    def _show_status(self) -> None:
        progress = self._study_progress
        colours = colours_of(self.app)
        # Each part of the line is a text and its style.
        parts = [(progress.progress(), "")]
        if not progress.done:
            filled = round(progress.share * PROGRESS_BAR_WIDTH)
            parts.append(("█" * filled + "░" * (PROGRESS_BAR_WIDTH - filled), colours.good))
        elif self._folder.counts["finished"] == len(self._folder.slots):
            parts.append(("finished: r shows the results", f"bold {colours.good}"))
        else:
            parts.append(("stopped: r says why", f"bold {colours.bad}"))
        for detail in progress.details():
            parts.append((detail, colours.bad if "failed" in detail else ""))
        self._status.show(Status(self._folder.study.outline.name, tuple(parts)))

    def _update_row(self, slot: Slot) -> None:
        """Add or update the run's row if the run has moved on, and its outcome if it has ended."""
        progress = (slot.status, len(slot.prices))
        if self._listed.get(slot) == progress:
            return

        self._outcomes.note(slot)
        texts = self._row_texts(slot)
        if slot in self._listed:
            for heading, text in texts.items():
                self._table.update_cell(slot.id, heading, text)
        else:
            self._table.add_row(*texts.values(), key=slot.id)
        self._listed[slot] = progress

    def _row_texts(self, slot: Slot) -> dict[str, Text]:
        """Return the texts of a run's row, by the headings of their columns."""
        colours = colours_of(self.app)
        status_colours = {"finished": colours.good, "failed": colours.bad}
        last_price = f"{slot.prices[-1]:.2f}" if slot.prices else "-"
        if len(slot.prices) in slot.quotes.periods:
            last_price = f"({last_price})"
        return {
            "group": Text(one_line(slot.cell.name), overflow="ellipsis"),
            "seed": Text(str(slot.cell.plan.settings.seed + slot.repeat)),
            "state": Text(slot.status, status_colours.get(slot.status, colours.warning)),
            "period": Text(str(len(slot.prices)), justify="right"),
            "price": Text(last_price, justify="right"),
            "outcome": Text(self._describe_outcome(slot), overflow="ellipsis"),
        }

    def _describe_outcome(self, slot: Slot) -> str:
        """Return why the run failed, or else its outcome if it has one yet."""
        if slot.status == "failed":
            return one_line(slot.reason)
        return self._outcomes.of_run(slot)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "results":
            return self._study_progress.done
        return True

    def on_data_table_row_highlighted(self) -> None:
        self.redraw()

    def on_data_table_row_selected(self) -> None:
        self.action_open_run()

    def action_open_run(self) -> None:
        """Watch the chosen run live if it is being played, and otherwise replay its file."""
        slot = self._chosen
        if not slot:
            return
        path = self._folder.path(slot)
        playback: Playback
        try:
            if slot.run:
                playback = StudyRunPlayback(slot.run, self._live_by_run_id[slot.id])
            else:
                playback = Replay(read_run(path), path)
        except InputError as error:
            # If the run failed before it had a file, its reason says more than this error.
            self.host.show_error(slot.reason or error)
            return
        playback.jump_to(len(playback.state.prices))
        self.app.push_screen(MarketScreen(playback, from_a_list=True))

    def action_results(self) -> None:
        self.refresh_bindings()
        self.app.push_screen(ResultsScreen(self._study_progress))

    def action_back(self) -> None:
        self.host.open()
