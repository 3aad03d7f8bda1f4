"""Plays what a study still lacks, within one budget, on whatever machines it is handed."""

import asyncio
import time
from array import array
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress

from backends.protocol import BackendError
from market.cost import budget_stop, next_period_cost, require_prices
from market.errors import BudgetReached, InputError, MarketStopped
from market.events import Attempt, Event
from market.files import write_new
from market.run import Run
from market.study.crew import Crew, Machine
from market.study.design import Cell
from market.study.ledger import Ledger, Slot, with_housekeeping

SILENT_FAILURES = 3
"""After so many runs of a cell in a row have had no reply at all, its other runs are left for another time."""
LOST_MACHINES = 3
LOOK_AGAIN_SECONDS = 1.0


class Conductor:
    def __init__(self, ledger: Ledger, crew: Crew) -> None:
        self.ledger = ledger
        self.on_run: Callable[[Run], None] = lambda run: None
        self.on_end: Callable[[Slot], None] = lambda slot: None
        self.halted = ""
        """Why no more runs are started."""
        self.has_machines = True
        self._crew = crew
        self._loads = {cell: crew.local_models(cell.plan.settings) for cell in ledger.study.cells}
        self._queue = deque(sorted((slot for slot in ledger.slots if slot.status != "finished"), key=self._order))
        self._playing: dict[Slot, Machine] = {}
        self._holding: dict[Machine, tuple[str, ...]] = {}
        self._reserved: dict[Slot, float] = {}
        self._silent: Counter[Cell] = Counter()
        self._losses: Counter[Slot] = Counter()
        self._freed = asyncio.Event()
        self._began = time.monotonic()
        self._periods_at_first = self._periods_left()

    @property
    def skipped(self) -> list[Cell]:
        return [cell for cell, count in self._silent.items() if count >= SILENT_FAILURES]

    def seconds_left(self) -> float | None:
        """From the pace so far, so it is rough while groups differ in speed."""
        played = self._periods_at_first - self._periods_left()
        ahead = sum(slot.periods_left for slot in (*self._queue, *self._playing))
        return (time.monotonic() - self._began) * ahead / played if played > 0 else None

    async def play(self) -> None:
        self._began = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            while (self._queue and not self.halted) or self._playing:
                self._freed.clear()
                machines = await self._crew.machines()
                self.has_machines = bool(machines)
                while self._queue and not self.halted:
                    slot = self._queue[0]
                    if self._silent[slot.cell] < SILENT_FAILURES:
                        if not (machine := self._pick(slot, [each for each in machines if not each.lost])):
                            break
                        self._playing[slot], self._holding[machine] = machine, self._loads[slot.cell]
                        tasks.create_task(self._attend(slot, machine))
                    self._queue.popleft()
                if self._queue or self._playing:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(LOOK_AGAIN_SECONDS):
                            await self._freed.wait()

    def _periods_left(self) -> int:
        return sum(slot.periods_left for slot in self.ledger.slots)

    def _order(self, slot: Slot) -> tuple[object, ...]:
        """Runs that share local models go together, so that each loads once. Groups otherwise grow in step."""
        loads = self._loads[slot.cell]
        return bool(slot.cell.plan.settings.models), not loads, loads, slot.repeat

    def _pick(self, slot: Slot, machines: list[Machine]) -> Machine | None:
        loads, busy = self._loads[slot.cell], Counter(self._playing.values())
        free = [
            machine
            for machine in machines
            if not busy[machine] or (busy[machine] < machine.lanes and not loads and not self._holding[machine])
        ]
        return min(free, key=lambda machine: (busy[machine], self._holding.get(machine) != loads), default=None)

    async def _attend(self, slot: Slot, machine: Machine) -> None:
        path, before = self.ledger.path(slot), slot.status
        slot.status = "running"
        try:
            if path.exists() and not path.stat().st_size:
                path.unlink()
            if path.exists() or slot.cell.plan.settings.models:
                await self._play_here(slot, machine)
            else:
                played = await machine.play_rules(slot.header())
                write_new(path, played.file)
                slot.status, slot.prices = "finished", array("d", played.prices)
        except BudgetReached as stop:
            self.halted = str(stop)
        except (MarketStopped, BackendError, InputError) as error:
            slot.fail(error)
            self._losses[slot] += machine.lost
            if machine.lost and self._losses[slot] < LOST_MACHINES:
                self._queue.appendleft(slot)
        finally:
            slot.status = before if slot.status == "running" else slot.status
            del self._playing[slot]
            self._freed.set()
        self.on_end(slot)

    async def _play_here(self, slot: Slot, machine: Machine) -> None:
        """The engine and the file are in this process, wherever the models are. So no accepted answer is lost."""
        path, replied = self.ledger.path(slot), False

        def listen(event: Event) -> None:
            nonlocal replied
            replied |= isinstance(event, Attempt)

        slot.run = run = Run.resume(path) if path.exists() else Run.begin(slot.header(), path)
        try:
            run.listeners.append(listen)
            self.on_run(run)
            run.change(with_housekeeping(run.state.settings, slot.cell.plan.settings))
            await run.take_seats(machine)
            while not run.state.finished and not self.halted:
                self._reserve(slot, run)
                await run.step()
                slot.note(run.state)
                del self._reserved[slot]
        except (MarketStopped, BackendError, InputError):
            self._silent[slot.cell] += not replied and not machine.lost
            raise
        finally:
            if replied:
                self._silent[slot.cell] = 0
            self._reserved.pop(slot, None)
            run.close()
            slot.run = None
            if run.started:
                slot.settle(run.state)
            if not run.all_written:
                self.halted = f"Cannot write {path}. Free some space."

    def _reserve(self, slot: Slot, run: Run) -> None:
        """Periods under way in other runs count as spent."""
        coming = 0.0
        if budget := self.ledger.study.outline.budget:
            require_prices(run.state.settings, run.tariffs)
            coming = next_period_cost(run.state, run.tariffs)
            if stop := budget_stop(budget, self.ledger.spent, coming and coming + sum(self._reserved.values())):
                raise stop
        self._reserved[slot] = coming
