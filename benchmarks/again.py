"""Times twelve draws of one local seat's answer, against a period of its market of six."""

import time

from backends.home import asked_dir, recordings_dir, runs_dir
from backends.pool import ModelPool
from backends.protocol import Activity, Update
from benchmarks.report import verdict
from benchmarks.workload import MODEL, RECORDING, output_tokens
from market.asking.moment import Moment, moment_of
from market.asking.redraw import Redraws
from market.play.run import Run
from market.record.recordings import recordings
from market.settings.changes import change_seats

WARM_UP_PERIOD = 9
"""It only fills the caches, as the earlier periods of a real run would have."""
TIMED_PERIODS = 3
DRAWS = 12


async def twelve_draws() -> None:
    """Play some periods of a recorded market with `MODEL`, and then redraw one of the answers.

    The draws start with an empty KV cache, as a user's do. Loading the model is left out of both.
    """
    period_seconds, moment = await _play_periods()
    draw_seconds = await _draw(moment)
    verdict(f"{DRAWS} draws", draw_seconds / period_seconds, " periods", at_most=2)


async def _play_periods() -> tuple[float, Moment]:
    """Return the mean seconds of a period, and seat 1's answer in the last."""
    run = Run.fork(recordings()[RECORDING].unpack(recordings_dir()), WARM_UP_PERIOD, runs_dir())
    state = run.state
    run.change(change_seats(state.settings, {seat: {"model": MODEL} for seat in state.seats}))
    async with ModelPool() as pool:
        await run.take_seats(pool)
        await run.step()
        tokens_before = state.bill.usage.output
        started = time.perf_counter()
        for _ in range(TIMED_PERIODS):
            await run.step()
        seconds = (time.perf_counter() - started) / TIMED_PERIODS
    run.close()
    tokens = (state.bill.usage.output - tokens_before) / TIMED_PERIODS
    print(f"  a period: {seconds:.1f} s, {tokens:.0f} tokens written", flush=True)
    return seconds, moment_of(state, 1, WARM_UP_PERIOD + TIMED_PERIODS)


async def _draw(moment: Moment) -> float:
    """Return the seconds from when the model is ready until the last draw is in the journal."""
    redraws = Redraws(moment, asked_dir())
    opened = ready = time.perf_counter()

    def note_when_ready(update: Update) -> None:
        nonlocal ready
        if update == Activity("ready"):
            ready = time.perf_counter()

    async with ModelPool() as pool:
        await redraws.draw(DRAWS, pool, note_when_ready)
        seconds = time.perf_counter() - ready

    usages = [reply.usage for reply in redraws.replies() if reply.usage]
    tokens_read = sum(usage.prompt - usage.cached for usage in usages)
    tokens_written = sum(map(output_tokens, redraws.replies()))
    print(
        f"  {DRAWS} draws: {seconds:.1f} s, {tokens_written} tokens written, {tokens_read} read "
        f"for a prompt of {usages[0].prompt}, after {ready - opened:.1f} s of loading"
    )
    return seconds
