"""Lets a seat call its tools until it makes an attempt, with each step on disk before the next.

    1. The model replies with a call.       `ToolCalled` is saved, so it is never paid for again.
    2. The tool runs.                       `ToolReturned` is saved, so it is never run again.
    3. The model is asked again, and is shown both.

After a kill between the two entries, nobody knows whether the tool ran. The calculator simply runs
now. A user's function may have had effects, so the model is told that it was interrupted.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from backends.protocol import Report
from market.play.seeds import call_seed
from market.prompts.tool_calls import ToolRequest
from market.record.entries import Asked, RunUpdate, ToolCalled, ToolReturned
from market.record.state import RunState
from market.seats.base import Question, Response
from market.seats.kinds.model import ModelSeat
from market.seats.tools.toolbox import ToolOutput

INTERRUPTED = ToolOutput("it was interrupted, and its result is lost", failed=True)


class ToolRounds:
    """The calls that lead up to one attempt. Like the engine, it keeps nothing but in the state.

    `save` raises `MarketStopped` unless all that was emitted is on disk.
    """

    def __init__(
        self,
        state: RunState,
        seat: ModelSeat,
        asked: Asked,
        emit: Callable[[RunUpdate], None],
        save: Callable[[], None],
    ) -> None:
        self._seat = seat
        self._asked = asked
        self._log = state.seats[asked.seat].tools
        self._emit = emit
        self._save = save

    async def respond(self, question: Question, report: Report) -> tuple[Question, Response, float]:
        """Ask until a reply is no call. Return the last question, its response and its seconds."""
        period, seat, attempt = self._asked.period, self._asked.seat, self._asked.number
        left_over = self._log.unanswered(period)
        if left_over:
            await self._finish(left_over, question, may_have_run=True)

        while True:
            next_question = self._with_calls_so_far(question)
            started = time.perf_counter()
            response = await self._seat.respond(next_question, report)
            seconds = time.perf_counter() - started
            if response.call is None:
                return next_question, response, seconds

            call = ToolCalled(
                period=period,
                seat=seat,
                number=len(self._log.in_period(period)) + 1,
                attempt=attempt,
                seed=next_question.seed,
                tool=response.call.tool,
                input=response.call.input,
                seconds=round(seconds, 3),
                reply=response.reply,
                messages=response.messages,
            )
            self._emit(call)
            self._save()
            # This lets `open_calls.py` remove its note of the paid call. A kill during a slow tool
            # would otherwise count that call again, as one that was lost.
            await asyncio.sleep(0)
            await self._finish(call, question, may_have_run=False)

    def _with_calls_so_far(self, question: Question) -> Question:
        period = self._asked.period
        calls_made = len(self._log.in_period(period))
        if not calls_made:
            return question
        # After a good call, "your last reply could not be used" is no longer true.
        shown_uses = self._log.current(period)
        last_reply_was_a_call = shown_uses and shown_uses[-1].call.attempt == self._asked.number
        return replace(
            question,
            # Each request needs a seed of its own. No run has a period 0.
            seed=call_seed(question.seed, calls_made, 0, 1),
            problem="" if last_reply_was_a_call else question.problem,
            tool_turns=self._log.turns(period),
        )

    async def _finish(self, call: ToolCalled, question: Question, *, may_have_run: bool) -> None:
        """Run the tool, and save its result."""
        started = time.perf_counter()
        if may_have_run and not self._seat.toolbox.may_run_again(call.tool):
            output = INTERRUPTED
        else:
            output = await self._seat.run_tool(ToolRequest(call.tool, call.input), question.seen)
        self._emit(
            ToolReturned(
                period=call.period,
                seat=call.seat,
                number=call.number,
                text=output.text,
                failed=output.failed,
                seconds=round(time.perf_counter() - started, 3),
            )
        )
        self._save()
