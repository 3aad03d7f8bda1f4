"""Verifies a package for the command, the API and the console."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any

from backends.pool import ModelPool
from market.package.verify.checking import check_package
from market.package.verify.findings import Differs, Progress, Verification
from market.package.verify.opening import opened
from market.package.verify.replay import replay_runs

RunToEnd = Callable[[Coroutine[Any, Any, None]], None]


def verify_package(
    path: Path,
    replays: int = 0,
    *,
    progress: Progress = lambda step: None,
    run_to_end: RunToEnd = asyncio.run,
) -> Verification:
    """Check the package at `path`. Raises `InputError` if it cannot be opened as one.

    Only the replays need an event loop, and `run_to_end` gives them one.
    """
    result = Verification()
    with opened(path) as folder:
        try:
            replayable = check_package(folder, result, progress)
            if replays:
                progress("Playing runs again")
                run_to_end(_replay(folder, replayable, replays, result))
        except Differs as differs:
            result.difference = differs.difference
    return result


async def _replay(folder: Path, files: Sequence[str], count: int, result: Verification) -> None:
    async with ModelPool() as pool:  # it has no consent to any download
        await replay_runs(folder, files, count, pool, result)
