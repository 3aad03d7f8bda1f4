"""Plays a study, and reports its progress and results to the console, the command or the API."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from backends.protocol import BackendError
from market.errors import InputError
from market.files import write_new
from market.play.cost import describe_cost
from market.play.run import Run
from market.study.executor import Executor
from market.study.folder import Slot, StudyFolder
from market.study.journal import keep_study
from market.study.runner import Runner
from market.text import counted, duration
from spirits_tui.runtime.notices import Notices

if TYPE_CHECKING:
    from market.analysis.formats.table import Table
    from market.analysis.groups.group import Group

FAN_CHART = "fan-chart.pdf"


class Results(NamedTuple):
    """What is shown at the end of a study."""

    outcomes: "Table"
    """How many of each group's runs were attempted, finished and failed."""
    failures: list[str]
    """Why runs failed."""
    findings: "list[Table]"
    """The tables and tests that the study file asks for."""
    warnings: list[str]
    chart: Path | None
    """The fan chart, which only a study of forks has."""


class StudyProgress:
    """A study that is being played. Its progress can be read at any time while `play` runs."""

    def __init__(
        self, study_folder: StudyFolder, executor: AbstractAsyncContextManager[Executor]
    ) -> None:
        self.study_folder = study_folder
        self.runner: Runner | None = None
        self.done = False
        self._executor = executor
        self._notices_given: set[str] = set()
        self._executor_error = ""

    @property
    def halted(self) -> str:
        """Why no more runs are started, such as a spent budget. Empty if nothing prevents it."""
        if self._executor_error:
            return self._executor_error
        return self.runner.halted if self.runner else ""

    @property
    def share(self) -> float:
        """The share of all the study's periods that have been played, from 0 to 1."""
        folder = self.study_folder
        total_periods = sum(cell.repeats * cell.periods_to_play for cell in folder.study.cells)
        periods_left = sum(slot.periods_left for slot in folder.slots)
        return 1 - periods_left / total_periods

    def progress(self) -> str:
        """Return how many runs are finished, such as "12/40 runs"."""
        return f"{self.study_folder.counts['finished']:,}/{len(self.study_folder.slots):,} runs"

    def details(self) -> list[str]:
        """Return the short phrases that go beside the progress bar, such as "2 failed"."""
        folder = self.study_folder
        active_runner = None if self.done else self.runner
        phrases = []
        if folder.counts["failed"]:
            phrases.append(f"{folder.counts['failed']:,} failed")
        if active_runner and active_runner.at_once > 1:
            phrases.append(f"{active_runner.at_once} at once")
        if active_runner and not active_runner.has_machines:
            phrases.append("waiting for workers")
        cost = describe_cost(folder.bill, folder.study.outline.budget)
        if cost:
            phrases.append(cost)
        if active_runner:
            seconds_left = active_runner.seconds_left()
            if seconds_left and seconds_left >= 1:
                phrases.append(f"{duration(seconds_left)} left")
        return phrases

    @cached_property
    def results(self) -> Results:
        """The study's tables and warnings. They are computed once, so read this when it is done.

        For a study of forks, this also saves the fan chart in the study's folder.
        """
        # Imported late to keep start-up fast.
        from market.study import results

        folder = self.study_folder
        groups = results.measured_groups(folder)
        warnings = self._warnings(groups)
        findings = list(results.findings(folder.study, groups))

        chart = None
        is_study_of_forks = folder.study.cells[0].branch is not None
        if groups and is_study_of_forks:
            try:
                chart = _save_fan_chart(groups, folder.root / FAN_CHART)
            except (InputError, OSError) as error:
                warnings.append(f"The fan chart is not saved. {error}")

        failures = list(results.failures(folder))
        return Results(results.outcomes(folder), failures, findings, warnings, chart)

    def _warnings(self, groups: "list[Group]") -> list[str]:
        """Return the groups' own warnings, then those about runs that the tables lack."""
        warnings: list[str] = []
        for group in groups:
            warnings.extend(group.warnings())
        if self.runner:
            for cell in self.runner.skipped:
                warnings.append(
                    f"{cell.name} could not complete a period in several runs, so any other runs "
                    "of it were not attempted."
                )
        if self.study_folder.others:
            other_runs = counted(self.study_folder.others, "more run")
            warnings.append(f"The folder holds {other_runs}, which these tables leave out.")
        return warnings

    async def play(
        self,
        tell: Callable[[str], None],
        on_run: Callable[[Run], None] = lambda run: None,
        on_end: Callable[[Slot], None] = lambda slot: None,
    ) -> None:
        """Play the unfinished runs.

        `tell` gets each notice for the user. `on_run` is called as a run opens, and `on_end` as
        one finishes or fails.
        """

        def follow_run(run: Run) -> None:
            notices = Notices(run, self._notices_given, with_cost=False)
            run.listeners.append(lambda event: notices.tell_about(event, tell))
            on_run(run)

        async with self._executor as executor:
            try:
                keep_study(self.study_folder)
            except InputError as error:
                tell(f"The folder does not keep this study's file, which a package needs. {error}")
            self.runner = Runner(self.study_folder, executor)
            self.runner.on_run = follow_run
            self.runner.on_end = on_end
            try:
                await self.runner.play()
            # The runner deals with a failed run, so this means that the executor itself is gone.
            except* BackendError as errors:
                self._executor_error = str(errors.exceptions[0])
        self.done = True


def _save_fan_chart(groups: "list[Group]", path: Path) -> Path:
    """Draw the fan chart of a study of forks, save it at `path`, and return that path."""
    # Imported late, because matplotlib is slow to load.
    from market.report.drawing import figure_bytes
    from market.report.gallery import draw

    content = figure_bytes(draw("fan", groups).figure, "pdf")
    # An earlier chart was drawn from the runs in this same folder, so replacing it loses nothing.
    path.unlink(missing_ok=True)
    write_new(path, content)
    return path
