"""Lets the API's plain functions wait for asynchronous work, in a script or in a notebook."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any


def run_in_own_thread(work: Coroutine[Any, Any, None]) -> None:
    """Run `work` on a new event loop in another thread, and wait for it. Ctrl+C cancels it.

    `asyncio.run` cannot be called in the caller's thread if a loop is running there, as in a
    notebook.
    """
    started_task = Future[asyncio.Task[None]]()

    async def start_and_await() -> None:
        task = asyncio.create_task(work)
        started_task.set_result(task)
        await task

    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(asyncio.run, start_and_await()).result()
        except KeyboardInterrupt:
            # Ctrl+C reaches only the main thread, so it is passed on. Leaving the `with` block
            # then waits while the task cleans up.
            task = started_task.result()
            with suppress(RuntimeError):  # the loop has just closed
                task.get_loop().call_soon_threadsafe(task.cancel)
            raise
