"""Plays what a study still lacks, within one budget, on whatever machines it is handed."""

import asyncio
import math
import time
from array import array
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress

from backends.protocol import BackendError, ModelProvider
from market.errors import BudgetReached, InputError, MarketStopped
from market.files import write_new
from market.play.meter import Meter
from market.play.run import Run
from market.record.events import Attempt, CallFault, Event
from market.study.cells import Cell
from market.study.executor import Executor, Machine
from market.study.folder import Slot, StudyFolder, with_housekeeping
from market.study.lanes import Lanes
from market.study.shares import Shares

VAIN_RUNS = 3
"""After so many runs of a cell in a row have failed in vain, its others are left for later."""
LOST_MACHINES = 3
LOOK_AGAIN_SECONDS = 1.0


class Runner:
    def __init__(self, study_folder: StudyFolder, executor: Executor) -> None:
        self.study_folder = study_folder
        self.on_run: Callable[[Run], None] = lambda run: None
        self.on_end: Callable[[Slot], None] = lambda slot: None
        self.has_machines = True
        self._executor = executor
        self._loads = {
            cell: executor.local_models(cell.plan.settings) for cell in study_folder.study.cells
        }
        self._queue = deque(
            sorted(
                (slot for slot in study_folder.slots if slot.status != "finished"), key=self._order
            )
        )
        self._playing: dict[Slot, Machine] = {}
        self._lanes: dict[Machine, Lanes] = {}
        budget = study_folder.study.outline.budget
        self._meter = Meter(lambda: budget, study_folder.bill)
        self._shares = Shares(study_folder, self._meter) if budget else None
        self._out_of_money = False
        self._cannot_write = ""
        self._vain: Counter[Cell] = Counter()
        self._proven: set[Cell] = set()
        self._losses: Counter[Slot] = Counter()
        self._freed = asyncio.Event()
        self._began = time.monotonic()
        self._periods_at_first = self._periods_left()

    @property
    def halted(self) -> str:
        """Why no more runs are started."""
        return self._cannot_write or (str(self._meter.refusal()) if self._out_of_money else "")

    @property
    def skipped(self) -> list[Cell]:
        return [cell for cell, count in self._vain.items() if count >= VAIN_RUNS]

    @property
    def at_once(self) -> int:
        return len(self._playing)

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
                machines = await self._executor.machines()
                self.has_machines = bool(machines)
                if not self.halted:
                    self._start_runs([each for each in machines if not each.lost], tasks)
                if self._queue or self._playing:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(LOOK_AGAIN_SECONDS):
                            await self._freed.wait()

    def _start_runs(self, machines: list[Machine], tasks: asyncio.TaskGroup) -> None:
        passed_over = []
        while self._queue and (machine := self._pick(self._queue[0], machines)):
            slot = self._queue.popleft()
            if self._is_on_trial(slot.cell):
                passed_over.append(slot)
            elif self._vain[slot.cell] >= VAIN_RUNS:
                continue
            elif self._shares and not self._shares.admit(slot):
                passed_over.append(slot)
                break
            else:
                self._playing[slot] = machine
                if not self._holds(machine, slot):
                    self._lanes[machine] = self._lanes_for(slot, machine, len(machines))
                tasks.create_task(self._attend(slot, machine, self._lanes[machine].take(slot)))
        self._queue.extendleft(reversed(passed_over))

    def _holds(self, machine: Machine, slot: Slot) -> bool:
        return machine in self._lanes and self._lanes[machine].loads == self._loads[slot.cell]

    def _lanes_for(self, slot: Slot, machine: Machine, machines: int) -> Lanes:
        """For this run and those like it, of which each machine is to have its part."""
        loads = self._loads[slot.cell]
        alike = [
            each
            for each in self.study_folder.slots
            if each.status != "finished" and self._loads[each.cell] == loads
        ]
        cells = dict.fromkeys(each.cell for each in alike)
        runs = math.ceil(len(alike) / machines)
        return Lanes(machine, loads, list(cells), runs, self._executor.jobs, self._freed.set)

    def _is_on_trial(self, cell: Cell) -> bool:
        """Until a cell with API seats has cleared a period, only `VAIN_RUNS` may be tried."""
        if cell in self._proven or len(self._loads[cell]) == len(cell.plan.settings.models):
            return False
        open_runs = sum(slot.cell is cell for slot in self._playing)
        return open_runs > 0 and open_runs + self._vain[cell] >= VAIN_RUNS

    def _periods_left(self) -> int:
        return sum(slot.periods_left for slot in self.study_folder.slots)

    def _order(self, slot: Slot) -> tuple[object, ...]:
        """Runs that share local models go together, so that each loads once.

        Among them, those that were cut short come first, and then groups grow in step.
        """
        loads = self._loads[slot.cell]
        is_new = len(slot.prices) < slot.cell.first_period
        return bool(slot.cell.plan.settings.models), not loads, loads, is_new, slot.repeat

    def _pick(self, slot: Slot, machines: list[Machine]) -> Machine | None:
        busy = Counter(self._playing.values())
        free = [
            machine
            for machine in machines
            if not busy[machine]
            or (self._holds(machine, slot) and busy[machine] < self._lanes[machine].count)
        ]
        return min(
            free,
            key=lambda machine: (busy[machine], not self._holds(machine, slot)),
            default=None,
        )

    async def _attend(self, slot: Slot, machine: Machine, models: ModelProvider) -> None:
        path = self.study_folder.path(slot)
        before = slot.status
        slot.status = "running"
        try:
            if path.exists() and not path.stat().st_size:
                path.unlink()
            is_free = all(market.has_free_seats_only for market in slot.cell.markets)
            if path.exists() or not is_free:
                await self._play_here(slot, machine, models)
            else:
                played = await machine.play_rules(slot.opening())
                write_new(path, played.file)
                slot.status = "finished"
                slot.prices = array("d", played.prices)
        except BudgetReached:
            self._out_of_money = True
        except (MarketStopped, BackendError, InputError) as error:
            slot.fail(error)
            if machine.lost:
                self._losses[slot] += 1
                if self._losses[slot] < LOST_MACHINES:
                    self._queue.appendleft(slot)
        finally:
            slot.status = before if slot.status == "running" else slot.status
            del self._playing[slot]
            self._lanes[machine].leave(slot)
            if self._shares:
                self._shares.release(slot)
            self._freed.set()
        self.on_end(slot)

    async def _play_here(self, slot: Slot, machine: Machine, models: ModelProvider) -> None:
        """The engine and the file are in this process, wherever the models are.

        So no accepted answer is lost.
        """
        path = self.study_folder.path(slot)
        replied = False

        def listen(event: Event) -> None:
            nonlocal replied
            replied |= isinstance(event, Attempt)
            if isinstance(event, Attempt | CallFault):  # the bill on the screen moves call by call
                slot.note_bill(run.state.bill)

        trusted = self.study_folder.study.trusted_files(slot.cell)
        if path.exists():
            slot.run = run = Run.resume(path, trusted)
        else:
            slot.run = run = Run.opening_with(slot.opening(), path, trusted)
        try:
            run.meter = self._meter
            run.listeners.append(listen)
            self.on_run(run)
            run.change(with_housekeeping(run.state.settings, slot.cell.plan.settings))
            await run.take_seats(models)
            while not run.state.finished and not self._cannot_write:
                await self._play_period(slot, run)
        except BudgetReached:
            raise
        except (MarketStopped, BackendError, InputError):
            # No reply, or a seat that never answers.
            if not machine.lost and not (replied and run.state.period > slot.cell.first_period):
                self._vain[slot.cell] += 1
            raise
        finally:
            run.close()
            slot.run = None
            if run.started:
                slot.settle(run.state)
            if not run.all_written:
                self._cannot_write = f"Cannot write {path}. Free some space."

    async def _play_period(self, slot: Slot, run: Run) -> None:
        if self._shares:
            await self._shares.wait_for_older_runs(slot, run)
        await run.step()
        slot.note(run.state)
        self._vain[slot.cell] = 0
        if self._shares:
            self._shares.learn(slot, run)
        if self._shares or slot.cell not in self._proven:
            self._proven.add(slot.cell)
            self._freed.set()
