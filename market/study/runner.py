"""Plays the runs that a study still lacks, within one budget, on the machines that it is given.

Unfinished runs wait in one queue. Whenever something changes, the runner starts runs from its front
for as long as a machine has a free lane (`lanes.py`) and the budget has room (`shares.py`).
"""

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
from market.record.entries import Attempt, CallFault, RunUpdate, ToolCalled
from market.study.definition import Cell
from market.study.executor import Executor, Machine
from market.study.folder import Slot, StudyFolder
from market.study.lanes import Lanes
from market.study.matching import with_operational_settings
from market.study.shares import BudgetShares

MAX_CONSECUTIVE_FAILURES = 3
"""After this many runs of a cell in a row fail without progress, its other runs are skipped.

A run makes no progress if it gets no reply, or stops in its first period. That points to a fault of
the cell, such as a misspelt model, for which the other seats of every further run would pay.
"""
MAX_LOST_MACHINES = 3
"""A run is given up once it has lost this many machines."""
MACHINE_POLL_SECONDS = 1.0
"""How often to look for machines that have joined."""


class Runner:
    """Plays a study. `play` does the work, and the other public members report on it."""

    def __init__(self, study_folder: StudyFolder, executor: Executor) -> None:
        self.study_folder = study_folder
        self.on_run: Callable[[Run], None] = lambda run: None
        """Called with each run that is played in this process, before its seats are taken."""
        self.on_end: Callable[[Slot], None] = lambda slot: None
        """Called when any run ends, finished or not."""
        self.has_machines = True

        # Scheduling
        self._executor = executor
        self._local_models = {
            cell: executor.local_models(cell.plan.settings) for cell in study_folder.study.cells
        }
        unfinished = [slot for slot in study_folder.slots if slot.status != "finished"]
        self._queue = deque(sorted(unfinished, key=self._queue_order))
        self._playing: dict[Slot, Machine] = {}
        self._lanes: dict[Machine, Lanes] = {}
        self._may_start_more = asyncio.Event()

        # Money
        budget = study_folder.study.outline.budget
        self._meter = Meter(lambda: budget, study_folder.bill)
        self._shares = BudgetShares(study_folder, self._meter) if budget else None
        self._out_of_money = False

        # Failures
        self._disk_error = ""
        self._consecutive_failures: Counter[Cell] = Counter()
        self._working_cells: set[Cell] = set()
        """The cells in which some run has cleared a period."""
        self._machines_lost: Counter[Slot] = Counter()

        # Pace
        self._start_time = time.monotonic()
        self._periods_left_at_start = self._periods_left()

    @property
    def halted(self) -> str:
        """Why no more runs are started, or "" while they are."""
        if self._disk_error:
            return self._disk_error
        if self._out_of_money:
            return str(self._meter.refusal())
        return ""

    @property
    def skipped(self) -> list[Cell]:
        """The cells that were given up. See `MAX_CONSECUTIVE_FAILURES`."""
        return [cell for cell in self._consecutive_failures if self._is_given_up(cell)]

    @property
    def at_once(self) -> int:
        """The number of runs that are being played."""
        return len(self._playing)

    def seconds_left(self) -> float | None:
        """Estimate the time left from the pace so far. It is rough if groups differ in speed."""
        periods_played = self._periods_left_at_start - self._periods_left()
        if periods_played <= 0:
            return None
        periods_ahead = sum(slot.periods_left for slot in (*self._queue, *self._playing))
        return (time.monotonic() - self._start_time) * periods_ahead / periods_played

    async def play(self) -> None:
        """Play until every run has ended, or the study is halted and its open runs have ended."""
        self._start_time = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            while (self._queue and not self.halted) or self._playing:
                self._may_start_more.clear()
                machines = await self._executor.machines()
                self.has_machines = bool(machines)
                if not self.halted:
                    self._start_runs([machine for machine in machines if not machine.lost], tasks)
                if self._queue or self._playing:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(MACHINE_POLL_SECONDS):
                            await self._may_start_more.wait()

    def _periods_left(self) -> int:
        return sum(slot.periods_left for slot in self.study_folder.slots)

    # Choosing what to start, and where

    def _queue_order(self, slot: Slot) -> tuple[object, ...]:
        """Return the key by which the queue is sorted. False sorts before true."""
        local_models = self._local_models[slot.cell]
        is_new = len(slot.prices) < slot.cell.first_period
        return (
            bool(slot.cell.plan.settings.models),  # runs without models first, as they are quick
            not local_models,  # then those with local models, and last those with only APIs
            local_models,  # runs with the same local models together, so that each loads once
            is_new,  # interrupted runs before new ones
            slot.repeat,  # and all cells grow in step
        )

    def _start_runs(self, machines: list[Machine], tasks: asyncio.TaskGroup) -> None:
        """Start runs from the front of the queue, until the machines or the budget are full."""
        held_back = []
        while self._queue:
            machine = self._free_machine_for(self._queue[0], machines)
            if machine is None:
                break
            slot = self._queue.popleft()
            if self._must_wait_for_first_success(slot.cell):
                held_back.append(slot)
                continue
            if self._is_given_up(slot.cell):
                continue
            if self._shares and not self._shares.admit(slot):
                held_back.append(slot)
                break  # later runs must not take the money for which this one waits

            self._playing[slot] = machine
            if not self._has_lanes_for(machine, slot):
                self._lanes[machine] = self._new_lanes(slot, machine, len(machines))
            models = self._lanes[machine].take(slot)
            tasks.create_task(self._play_slot(slot, machine, models))
        self._queue.extendleft(reversed(held_back))

    def _free_machine_for(self, slot: Slot, machines: list[Machine]) -> Machine | None:
        """Return the least busy machine that can take the run, preferring one with its models."""
        open_runs = Counter(self._playing.values())
        candidates = []
        for machine in machines:
            is_idle = not open_runs[machine]  # so it can load any models
            has_free_lane = (
                self._has_lanes_for(machine, slot)
                and open_runs[machine] < self._lanes[machine].count
            )
            if is_idle or has_free_lane:
                candidates.append(machine)

        def preference(machine: Machine) -> tuple[int, bool]:
            return open_runs[machine], not self._has_lanes_for(machine, slot)

        return min(candidates, key=preference, default=None)

    def _has_lanes_for(self, machine: Machine, slot: Slot) -> bool:
        """Return whether the machine is set up for the local models that the run needs."""
        lanes = self._lanes.get(machine)
        return lanes is not None and lanes.local_models == self._local_models[slot.cell]

    def _new_lanes(self, slot: Slot, machine: Machine, machine_count: int) -> Lanes:
        """Set up a machine for its share of the unfinished runs with this run's local models."""
        local_models = self._local_models[slot.cell]
        similar_slots = []
        for other in self.study_folder.slots:
            if other.status != "finished" and self._local_models[other.cell] == local_models:
                similar_slots.append(other)
        cells = list(dict.fromkeys(other.cell for other in similar_slots))
        run_count = math.ceil(len(similar_slots) / machine_count)
        jobs = self._executor.jobs
        return Lanes(machine, local_models, cells, run_count, jobs, self._may_start_more.set)

    def _is_given_up(self, cell: Cell) -> bool:
        return self._consecutive_failures[cell] >= MAX_CONSECUTIVE_FAILURES

    def _must_wait_for_first_success(self, cell: Cell) -> bool:
        """Return whether a cell with API seats has as many runs on trial as it may.

        Until one of its runs has cleared a period, its open and failed runs together stay within
        `MAX_CONSECUTIVE_FAILURES`. Otherwise fifty runs at once would all pay to find one mistake.
        """
        has_only_local_models = len(self._local_models[cell]) == len(cell.plan.settings.models)
        if cell in self._working_cells or has_only_local_models:
            return False
        open_runs = sum(slot.cell is cell for slot in self._playing)
        runs_on_trial = open_runs + self._consecutive_failures[cell]
        return open_runs > 0 and runs_on_trial >= MAX_CONSECUTIVE_FAILURES

    # Playing one run

    async def _play_slot(self, slot: Slot, machine: Machine, models: ModelProvider) -> None:
        """Play one run as far as it goes, note how it ended, and free its lane and its claim."""
        path = self.study_folder.path(slot)
        previous_status = slot.status
        slot.status = "running"
        try:
            if path.exists() and not path.stat().st_size:
                path.unlink()  # an earlier process died as it made the file
            is_free = all(market.has_instant_seats_only for market in slot.cell.markets)
            if is_free and not path.exists():
                played = await machine.play_rules(slot.opening())
                write_new(path, played.file)
                slot.status = "finished"
                slot.prices = array("d", played.prices)
                slot.quotes = played.quotes
            else:
                await self._play_in_this_process(slot, machine, models)
        except BudgetReached:
            self._out_of_money = True
        except (MarketStopped, BackendError, InputError) as error:
            slot.fail(error)
            if machine.lost:  # that is not the run's fault, so it goes on elsewhere
                self._machines_lost[slot] += 1
                if self._machines_lost[slot] < MAX_LOST_MACHINES:
                    self._queue.appendleft(slot)
        finally:
            if slot.status == "running":  # it ended before it had a file
                slot.status = previous_status
            del self._playing[slot]
            self._lanes[machine].leave(slot)
            if self._shares:
                self._shares.release(slot)
            self._may_start_more.set()
        self.on_end(slot)

    async def _play_in_this_process(
        self, slot: Slot, machine: Machine, models: ModelProvider
    ) -> None:
        """Play a run with its engine and its file in this process, wherever its models are.

        So the loss of a machine costs only the calls under way, and never an accepted answer.
        """
        run = self._open_run(slot)
        slot.run = run
        got_a_reply = False

        def on_update(update: RunUpdate) -> None:
            nonlocal got_a_reply
            if isinstance(update, Attempt | ToolCalled):
                got_a_reply = True
            # The bill on the screen moves call by call.
            if isinstance(update, Attempt | ToolCalled | CallFault):
                slot.set_bill(run.state.bill)

        try:
            run.meter = self._meter
            run.listeners.append(on_update)
            self.on_run(run)
            # A resumed run takes the timeouts and prices that the study has now.
            run.change(with_operational_settings(run.state.settings, slot.cell.plan.settings))
            await run.take_seats(models)
            while not run.state.finished and not self._disk_error:
                await self._play_period(slot, run)
        except BudgetReached:
            raise  # it is a `MarketStopped`, but must not count as a failure
        except (MarketStopped, BackendError, InputError):
            made_progress = got_a_reply and run.state.period > slot.cell.first_period
            if not made_progress and not machine.lost:
                self._consecutive_failures[slot.cell] += 1
            raise
        finally:
            run.close()
            slot.run = None
            if run.started:
                slot.update_outcome(run.state)
            if not run.all_written:
                self._disk_error = f"Cannot write {run.path}. Free some space."

    def _open_run(self, slot: Slot) -> Run:
        path = self.study_folder.path(slot)
        trusted = self.study_folder.study.trusted_files(slot.cell)
        if path.exists():
            return Run.resume(path, trusted)
        return Run.from_entries(slot.opening(), path, trusted)

    async def _play_period(self, slot: Slot, run: Run) -> None:
        if self._shares:
            await self._shares.wait_for_older_runs(slot, run)
        await run.step()
        slot.update_progress(run.state)
        self._consecutive_failures[slot.cell] = 0
        if self._shares:
            self._shares.update_claim(slot, run)
        # A new claim, or a cell's first success, may let a waiting run start.
        if self._shares or slot.cell not in self._working_cells:
            self._working_cells.add(slot.cell)
            self._may_start_more.set()
