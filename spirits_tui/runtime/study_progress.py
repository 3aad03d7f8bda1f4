"""A study under way, as the study screen and the headless command both see it."""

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
from market.study.runner import Runner
from market.text import counted, duration
from spirits_tui.runtime.notices import Notices

if TYPE_CHECKING:
    from market.analysis.formats.table import Table
    from market.analysis.groups.grouping import Group

FAN_CHART = "fan-chart.pdf"


class Results(NamedTuple):
    outcomes: "Table"
    failures: list[str]
    findings: "list[Table]"
    warnings: list[str]
    chart: Path | None


class StudyProgress:
    def __init__(
        self, study_folder: StudyFolder, executor: AbstractAsyncContextManager[Executor]
    ) -> None:
        self.study_folder = study_folder
        self.runner: Runner | None = None
        self.done = False
        self._executor = executor
        self._said: set[str] = set()
        self._gone = ""

    @property
    def halted(self) -> str:
        return self._gone or (self.runner.halted if self.runner else "")

    @property
    def share(self) -> float:
        total = sum(cell.repeats * cell.periods_to_play for cell in self.study_folder.study.cells)
        return 1 - sum(slot.periods_left for slot in self.study_folder.slots) / total

    def progress(self) -> str:
        return f"{self.study_folder.counts['finished']:,}/{len(self.study_folder.slots):,} runs"

    def details(self) -> list[str]:
        failed = self.study_folder.counts["failed"]
        runner = None if self.done else self.runner
        left = runner.seconds_left() if runner else None
        facts = (
            f"{failed:,} failed" if failed else "",
            f"{runner.at_once} at once" if runner and runner.at_once > 1 else "",
            "waiting for workers" if runner and not runner.has_machines else "",
            describe_cost(self.study_folder.bill, self.study_folder.study.outline.budget),
            f"{duration(left)} left" if left and left >= 1 else "",
        )
        return [fact for fact in facts if fact]

    @cached_property
    def results(self) -> Results:
        """For when it is done."""
        from market.study import results

        folder = self.study_folder
        groups = results.measured_groups(folder)
        warnings = [warning for group in groups for warning in group.warnings()]
        for cell in self.runner.skipped if self.runner else ():
            warnings.append(
                f"{cell.name} could not clear a period in several runs, so any others were not "
                "attempted."
            )
        if folder.others:
            others = counted(folder.others, "more run")
            warnings.append(f"The folder holds {others}, which these tables leave out.")
        findings = list(results.findings(folder.study, groups))
        chart = None
        if groups and folder.study.cells[0].branch:
            try:
                chart = _draw_fans(groups, folder.root / FAN_CHART)
            except (InputError, OSError) as error:
                warnings.append(f"The fan chart is not saved. {error}")
        failures = list(results.failures(folder))
        return Results(results.outcomes(folder), failures, findings, warnings, chart)

    async def play(
        self,
        tell: Callable[[str], None],
        on_run: Callable[[Run], None] = lambda run: None,
        on_end: Callable[[Slot], None] = lambda slot: None,
    ) -> None:
        def watch(run: Run) -> None:
            notices = Notices(run, self._said, with_cost=False)
            run.listeners.append(lambda event: notices.pass_on(event, tell))
            on_run(run)

        async with self._executor as executor:
            self.runner = Runner(self.study_folder, executor)
            self.runner.on_run = watch
            self.runner.on_end = on_end
            try:
                await self.runner.play()
            except* BackendError as errors:  # the executor itself is gone
                self._gone = str(errors.exceptions[0])
        self.done = True


def _draw_fans(groups: "list[Group]", path: Path) -> Path:
    """It is made from the folder's runs, so it replaces an earlier one."""
    from market.report.drawing import saved
    from market.report.gallery import draw

    content = saved(draw("fan", groups).figure, "pdf")
    path.unlink(missing_ok=True)
    write_new(path, content)
    return path
