"""Plays a study's runs on this machine."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Self

from backends.catalogue import resolve
from backends.pool import ModelPool
from backends.protocol import BackendError, Booking, ChatModel, Sharing
from backends.remote.prices import tariff_for
from market.play.cost import require_prices
from market.record.entries import RunEntry
from market.settings.market import MarketSettings
from market.study.executor import Jobs, Machine, Played, play_rules
from market.study.folder import StudyFolder


def local_models(settings: MarketSettings) -> tuple[str, ...]:
    """Return a sorted key for each local model that a market would load.

    A key includes the settings that decide how the model is held in memory, so markets with equal
    keys can share their loaded models.
    """
    keys = set()
    for seat in settings.model_seats.values():
        entry = resolve(seat.model)
        if entry.is_local:
            keys.add(f"{entry.source} {seat.cache_type} {seat.window_cache} {seat.low_memory}")
    return tuple(sorted(keys))


def _exit_with_parent() -> None:
    """Make a process of the pool exit when its parent does, even if the parent is killed."""

    def wait_for_parent() -> None:
        parent = multiprocessing.parent_process()
        if parent:
            parent.join()
            os._exit(0)

    # Ctrl+C reaches every process in the terminal's group, and is for the parent to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_for_parent, daemon=True).start()


class ThisMachine:
    """A study's `Executor`, and also its only `Machine`.

    Runs with no language model are limited by the CPU, so they go to `jobs` other processes. Runs
    with models stay in this process, where they share one model pool and its rate limits.
    """

    lost = False
    local_models = staticmethod(local_models)

    def __init__(self, pool: ModelPool, jobs: int | None = None, *, exact: bool = False) -> None:
        self.jobs = Jobs(jobs, exact)
        self._pool = pool
        self._rule_players: ProcessPoolExecutor | ThreadPoolExecutor
        if jobs and jobs > 1:
            # This cannot wait for `__aenter__`: once the console has taken over standard error,
            # multiprocessing cannot start its resource tracker.
            self._rule_players = ProcessPoolExecutor(
                jobs, multiprocessing.get_context("spawn"), initializer=_exit_with_parent
            )
        else:
            self._rule_players = ThreadPoolExecutor(1)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._rule_players.shutdown(wait=False, cancel_futures=True)
        await self._pool.close()

    async def machines(self) -> Sequence[Machine]:
        return [self]

    async def share(self, markets: Sequence[Sequence[Booking]], sharing: Sharing) -> int:
        return await self._pool.share(markets, sharing)

    async def open(self, bookings: Sequence[Booking], lane: int | None = None) -> list[ChatModel]:
        return await self._pool.open(bookings, lane)

    async def play_rules(self, opening: Sequence[RunEntry]) -> Played:
        loop = asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(self._rule_players, play_rules, opening)
        except BrokenProcessPool as error:
            raise BackendError(
                "One of the study's processes was killed. Try again, with fewer --jobs."
            ) from error


def prepare_this_machine(
    study_folder: StudyFolder, pool: ModelPool, jobs: int | None = None, *, exact: bool = False
) -> ThisMachine:
    """Check that this machine can play the study's unfinished runs, and return its executor.

    A missing key, model file or price would fail every run of a group, so it is raised here,
    before any run starts.
    """
    for settings in study_folder.unfinished_markets:
        seats = settings.model_seats
        pool.check(seats.values())
        if study_folder.study.outline.budget:
            tariffs = {number: tariff_for(seat) for number, seat in seats.items()}
            require_prices(settings, tariffs)
    return ThisMachine(pool, jobs, exact=exact)
