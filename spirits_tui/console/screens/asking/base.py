"""What the screens for questioning and for redrawing share: the answer, its model and its cost."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

from rich.text import Text
from textual.widgets import Static
from textual.worker import Worker, WorkerError

from backends.pool import ModelPool
from backends.protocol import BackendError, Request
from market.asking.moment import Moment, moment_of
from market.asking.recalled import RecalledModel
from market.errors import BudgetReached, InputError, MarketStopped
from market.play.cost import describe_cost
from market.record.state import RunState
from market.text import one_line
from spirits_tui.console.screens.common.base import SeatScreen
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog
from spirits_tui.console.screens.common.permission import ConsentingProvider
from spirits_tui.runtime.asking import quote_for
from widgets.asking import Writing
from widgets.colours import colours_of

FRAME_SECONDS = 0.1


class AnswerScreen(SeatScreen):
    """A screen that calls back the model behind one answer.

    `pool` must not be the one that plays markets. A live market then keeps its workers and their
    caches, and plays on as if nobody had asked. With `frees_pool`, the model is unloaded as the
    screen closes. A subclass implements `take_up`, `model` and `redraw`.
    """

    def __init__(
        self, state: RunState, seat: int, period: int, pool: ModelPool, *, frees_pool: bool
    ) -> None:
        super().__init__(state, seat, period)
        self.provider = ConsentingProvider(self.app, pool)
        self._frees_pool = frees_pool
        self.moment: Moment | None = None
        """It is `None` if the seat has no answer to go back to, and then `problem` says why."""
        self.problem = ""
        self.writing: Writing | None = None
        """What the model is doing, or `None` while nothing has been asked of it."""
        self._worker: Worker[None] | None = None

    def take_up(self, moment: Moment) -> None:
        """Get ready for this answer, or raise `InputError` if nothing can be done with it."""
        raise NotImplementedError

    @property
    def model(self) -> RecalledModel | None:
        """The answer's language model, if it has one."""
        raise NotImplementedError

    def redraw(self) -> None:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.redraw())
        self.set_interval(FRAME_SECONDS, self._redraw_while_writing)
        self.choose(self.seat, self.period)

    async def on_unmount(self) -> None:
        # The task must end first, or it could start the model again after the pool has closed.
        await self._stop_work()
        if self._frees_pool:
            await self.provider.pool.close()

    def choose(self, seat: int, period: int) -> None:
        """Show the seat's answer in `period`, or in the nearest period in which it has one."""
        if self.writing:
            self.show_notice("The model is still at work. Esc stops it.")
            return
        answered_periods = len(self._state.seats[seat].answers)
        self.seat = seat
        self.period = max(min(period, answered_periods), 1)
        self.moment = None
        self.problem = ""
        try:
            moment = moment_of(self._state, self.seat, self.period)
            self.take_up(moment)
            self.moment = moment
        except InputError as error:
            self.problem = str(error)
        self.redraw()

    def action_next_seat(self, step: int) -> None:
        """Turn to the next seat (1) or the one before (-1). After the last comes the first."""
        self.choose((self.seat - 1 + step) % len(self._state.seats) + 1, self.period)

    async def action_back(self) -> None:
        if self.writing:
            await self._stop_work()
        else:
            self.dismiss()

    def start(self, requests: Sequence[Request], job: Callable[[Writing], Awaitable[None]]) -> None:
        """Do `job` in the background, once the user has agreed to what its `requests` cost."""
        self.writing = Writing()
        self.problem = ""
        self._worker = self.run_worker(partial(self._work, requests, job, self.writing))
        self.redraw()

    def draw_bar(self) -> None:
        """Name the seat and the period in the top line, with what has been spent on this answer."""
        colours = colours_of(self.app)
        holder = self.moment.title if self.moment else ""
        heading = Text.assemble(
            (f"Seat {self.seat}  {one_line(holder)}", f"bold {colours.seat(self.seat)}"),
            f"   period {self.period}",
        )
        if self.model:
            heading.append(f"   {describe_cost(self.model.meter.bill, self.model.budget)}")
        self.query_one(".bar", Static).update(heading)

    async def _work(
        self,
        requests: Sequence[Request],
        job: Callable[[Writing], Awaitable[None]],
        writing: Writing,
    ) -> None:
        try:
            if await self._user_agrees_to_pay(requests):
                await job(writing)
        except BudgetReached:
            assert self.model
            self.model.budget = None  # so that the next try asks for a new one
            self.problem = "The budget is used up. Enter tries again, and asks for a larger one."
        except (InputError, BackendError, MarketStopped) as error:
            self.problem = str(error)
        finally:
            self.writing = None
        self.redraw()

    async def _user_agrees_to_pay(self, requests: Sequence[Request]) -> bool:
        model = self.model
        if model is None:
            return True
        quote = await asyncio.to_thread(quote_for, model, requests)
        if quote is None:
            return True
        choices = [Choice("escape", "Not now"), Choice("y", "Pay")]
        if await self.app.push_screen_wait(ChoiceDialog("Pay for it?", quote.text, choices)) != "y":
            return False
        model.budget = quote.budget
        return True

    async def _stop_work(self) -> None:
        if self._worker:
            self._worker.cancel()
            with suppress(WorkerError):
                await self._worker.wait()
        self.writing = None
        if self.is_running:
            self.redraw()

    def _redraw_while_writing(self) -> None:
        if self.writing and self.is_current:
            self.redraw()
