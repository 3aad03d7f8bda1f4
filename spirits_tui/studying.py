"""A study under way, as the study screen and the headless command both see it."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from backends.protocol import BackendError
from market.cost import describe_cost
from market.run import Run
from market.study.conductor import Conductor
from market.study.crew import Crew
from market.study.ledger import Ledger, Slot
from market.text import duration
from spirits_tui.notices import Notices


class Studying:
    def __init__(self, ledger: Ledger, crew: AbstractAsyncContextManager[Crew]) -> None:
        self.ledger = ledger
        self.conductor: Conductor | None = None
        self.done = False
        self._crew = crew
        self._said: set[str] = set()
        self._gone = ""

    @property
    def halted(self) -> str:
        return self._gone or (self.conductor.halted if self.conductor else "")

    @property
    def share(self) -> float:
        total = sum(cell.repeats * cell.plan.settings.periods for cell in self.ledger.study.cells)
        return 1 - sum(slot.periods_left for slot in self.ledger.slots) / total

    def progress(self) -> str:
        return f"{self.ledger.counts['finished']:,}/{len(self.ledger.slots):,} runs"

    def details(self) -> list[str]:
        failed, conductor = self.ledger.counts["failed"], None if self.done else self.conductor
        left = conductor.seconds_left() if conductor else None
        facts = (
            f"{failed:,} failed" * bool(failed),
            "waiting for workers" if conductor and not conductor.has_machines else "",
            describe_cost(self.ledger.bill, self.ledger.study.outline.budget),
            f"{duration(left)} left" if left and left >= 1 else "",
        )
        return [fact for fact in facts if fact]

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

        async with self._crew as crew:
            self.conductor = Conductor(self.ledger, crew)
            self.conductor.on_run, self.conductor.on_end = watch, on_end
            try:
                await self.conductor.play()
            except* BackendError as errors:  # the crew itself is gone
                self._gone = str(errors.exceptions[0])
        self.done = True
