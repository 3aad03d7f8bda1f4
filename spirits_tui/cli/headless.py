"""Plays a run without the console. Progress goes to standard error."""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, get_args

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from backends.protocol import Activity, ModelProvider, Preparation, Update
from market.play.cost import describe_cost
from market.play.run import Run
from market.record.events import Attempt, CallFault, Event, PeriodCleared, Streamed, Substitution
from market.record.live import Live
from market.text import duration, one_line
from spirits_tui.cli.stderr import say
from spirits_tui.runtime.notices import Notices
from spirits_tui.runtime.reach import describe_reach

PREPARATIONS = get_args(Preparation)
BAR_SECONDS = 0.25
LOG_SECONDS = 1.0


class Meter:
    """A progress bar on a terminal. In a log, one line for each new heading."""

    def __init__(self, bar: Progress) -> None:
        self._bar = bar
        self._task = bar.add_task("", total=1)
        self._heading = ""

    def show(self, heading: str, share: float | None, detail: str = "") -> None:
        text = one_line(f"{heading}  {detail}")
        if not self._bar.disable:
            self._bar.update(self._task, description=text, completed=share or 0)
        elif heading != self._heading:
            say(text)
        self._heading = heading

    async def follow(self, work: Coroutine[Any, Any, None], show: Callable[[], None]) -> None:
        """Await `work`, calling `show` now and then."""

        async def keep_showing() -> None:
            while True:
                await asyncio.sleep(LOG_SECONDS if self._bar.disable else BAR_SECONDS)
                show()

        showing = asyncio.create_task(keep_showing())
        try:
            await work
        finally:
            showing.cancel()
        show()

    def preparation(self, name: str, update: Update) -> None:
        if isinstance(update, Activity) and update.name in PREPARATIONS:
            share = update.progress or 0
            tenths = (
                f" {int(share * 10) * 10}%" if update.name in ("downloading", "building") else ""
            )
            self.show(f"{update.name} {name}{tenths}", share)


@contextmanager
def meter() -> Iterator[Meter]:
    columns = BarColumn(bar_width=24), TextColumn("{task.description}", markup=False)
    bar = Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    )
    if bar.disable:
        yield Meter(bar)
    else:
        with bar:
            yield Meter(bar)


class Reporter:
    def __init__(self, run: Run, progress: Meter) -> None:
        self._state = run.state
        self._meter = progress
        self._live = Live(run.state)
        self._notices = Notices(run)

    def __call__(self, event: Event) -> None:
        self._live.apply(event)
        self._notices.pass_on(event, say)
        settings = self._state.settings
        match event:
            case Streamed():
                self._meter.preparation(settings.seat(event.seat).short_name, event.update)
            case Attempt() if event.outcome != "accepted":
                say(
                    f"period {event.period}, seat {event.seat}: attempt {event.number} failed "
                    f"because {event.problem}"
                )
            case CallFault() if event.retry_in:
                say(
                    f"period {event.period}, seat {event.seat}: {event.reason}; again in "
                    f"{event.retry_in:.0f} s"
                )
            case Substitution():
                say(
                    f"period {event.period}, seat {event.seat}: {event.reason} at "
                    f"{event.forecasts[-1]:.2f}"
                )
            case PeriodCleared():
                left = self._live.seconds_left() or 0
                facts = (
                    f"price {event.price:.2f}",
                    describe_cost(self._state.bill),
                    f"{duration(left)} left" if left >= 1 else "",
                )
                self._meter.show(
                    f"period {event.period}/{settings.periods}",
                    event.period / settings.periods,
                    ", ".join(filter(None, facts)),
                )


async def play_headless(run: Run, provider: ModelProvider) -> None:
    settings = run.state.settings
    say(
        f"{settings.lineup}: {settings.periods} periods, {settings.layout} layout, seed "
        f"{settings.seed}"
    )
    if not run.state.finished:
        for sentence in describe_reach([settings]):
            say(sentence)
    with meter() as progress:
        run.listeners.append(Reporter(run, progress))
        await run.play_through(provider)
