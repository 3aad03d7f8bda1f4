"""Holds the conversation of `spirits ask` in the terminal, and prints its redraws."""

import asyncio
import shutil
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager
from typing import NamedTuple

from backends.pool import ModelPool
from backends.protocol import Delta, Fault, Request, Update
from market.asking import spread, tables
from market.asking.presenters import presenter_of
from market.asking.recalled import RecalledModel
from market.asking.redraw import Redraws
from market.asking.talk import Talk, ready_questions
from market.errors import InputError, MarketStopped
from market.play.cost import describe_cost
from market.text import without_controls
from spirits_tui.cli.common import has_terminal
from spirits_tui.cli.output import Style, print_result, print_table, say
from spirits_tui.cli.progress import ProgressDisplay, progress_display
from spirits_tui.runtime import asking

MAX_PLOT_WIDTH = 72
DIM = "\x1b[2m"
NOT_DIM = "\x1b[22m"


class Payment(NamedTuple):
    """What `--budget` and `--yes` agree to."""

    budget: float | None
    yes: bool

    async def agree_to(self, model: RecalledModel | None, requests: Sequence[Request]) -> None:
        """Return once the cost of the requests is agreed to, or else raise `InputError`."""
        quote = asking.quote_to_confirm(model, requests, self.budget, yes=self.yes)
        if quote is None:
            return
        assert model
        if not has_terminal():
            raise quote.error_for_command()
        say(quote.text)
        if (await _read_line("Go ahead? [y/N] ")).lower() not in ("y", "yes"):
            raise InputError("Nothing more was asked, since you did not agree to the cost.")
        model.budget = quote.budget


async def converse(
    talk: Talk, questions: Sequence[str], pool: ModelPool, payment: Payment, style: Style
) -> None:
    """Ask the questions in turn. With none, ask what the user types, until an empty line."""
    moment = talk.moment
    user_types_them = not questions and talk.model is not None and has_terminal()
    if not user_types_them:
        questions = asking.questions_or_default(talk, questions)
    await payment.agree_to(talk.model, talk.pending(questions))

    is_for_reading = style == "table"
    say(" ".join([f"{moment.heading} {presenter_of(moment).deed}.", *moment.caveats]))
    async with _closing(pool, talk.model):
        for question in questions:
            if is_for_reading and len(questions) > 1:
                print_result(["\n" if talk.turns else "", f"> {without_controls(question)}\n"])
            await _ask(talk, question, pool, prints_answer=is_for_reading)
        if user_types_them:
            await _ask_what_is_typed(talk, pool, payment)
        for notice in asking.notices_about(moment, talk.replies):
            say(notice)
    if not is_for_reading:
        print_table(tables.turns_table(moment, talk.turns), style)


async def redraw(
    redraws: Redraws, count: int, pool: ModelPool, payment: Payment, style: Style
) -> None:
    """Finish `count` draws, and print them."""
    moment = redraws.moment
    await payment.agree_to(redraws.model, redraws.pending(count))

    async def draw(display: ProgressDisplay) -> None:
        await redraws.draw(count, pool, lambda update: _show(display, moment.title, update))

    def show_count(display: ProgressDisplay) -> None:
        finished = len(redraws.draws(count))
        if finished:  # until then, the model's preparation stays on show
            display.show(f"{finished:,}/{count:,} draws", finished / count)

    async with _closing(pool, redraws.model):
        with progress_display() as display:
            await display.follow(draw(display), lambda: show_count(display))
        for notice in asking.notices_about(moment, redraws.replies(count)):
            say(notice)

    draws = redraws.draws(count)
    if style != "table":
        print_table(tables.draws_table(moment, draws), style)
        return
    print_table(tables.ranked_table(moment, draws))
    plot = spread.dot_plot(moment, draws, min(shutil.get_terminal_size().columns, MAX_PLOT_WIDTH))
    if plot:
        print_result(f"{line}\n" for line in ["", *plot.dots, plot.axis, plot.legend])


@asynccontextmanager
async def _closing(pool: ModelPool, model: RecalledModel | None) -> AsyncIterator[None]:
    """Release the model after the block, and say where its replies are and what they cost."""
    try:
        async with pool:
            yield
    except MarketStopped as error:
        raise MarketStopped(
            f"{error} The replies so far are kept: the same command carries on."
        ) from error
    finally:
        if model and model.journal.exchanges:
            say(f"Every reply is in {model.journal.path}")
        cost = describe_cost(model.meter.bill) if model else ""
        if cost:
            say(f"Questions and draws about this answer so far: {cost}.")


async def _ask_what_is_typed(talk: Talk, pool: ModelPool, payment: Payment) -> None:
    question_by_number = {}
    say("Type a question, or the number of one of these. An empty line ends the conversation.")
    for number, question in enumerate(ready_questions(talk.moment), 1):
        question_by_number[str(number)] = question
        say(f"  {number}  {question}")

    while typed := await _read_line("\n> "):
        question = question_by_number.get(typed, typed)
        await payment.agree_to(talk.model, talk.pending([question]))
        await _ask(talk, question, pool, prints_answer=True)


async def _ask(talk: Talk, question: str, pool: ModelPool, *, prints_answer: bool) -> None:
    """Ask one question. Only a terminal sees the answer stream, since a retry starts it again."""
    streams = prints_answer and sys.stdout.isatty()
    with ExitStack() as progress:
        display = progress.enter_context(progress_display())
        stream = _TerminalStream(before_text=progress.close)

        def report(update: Update) -> None:
            if streams:
                stream.write(update)
            _show(display, talk.moment.title, update)

        try:
            turn = await talk.ask(question, pool, report)
        finally:
            was_streamed = stream.end_line()

    if prints_answer and not was_streamed and turn.answer:
        print_result([without_controls(turn.answer), "\n"])
    if turn.problem:
        say(turn.problem)


class _TerminalStream:
    """Prints a reply as it is written, with its thinking dimmed."""

    def __init__(self, before_text: Callable[[], None]) -> None:
        self._before_text = before_text
        self._last_kind = ""

    def write(self, update: Update) -> None:
        if isinstance(update, Fault):
            self.end_line()
        if not isinstance(update, Delta):
            return
        self._before_text()
        text = without_controls(update.text)
        if update.kind != self._last_kind:
            self.end_line()
            text = text.lstrip()
        if text:
            self._last_kind = update.kind
            print_result([f"{DIM}{text}{NOT_DIM}" if update.kind == "thinking" else text])

    def end_line(self) -> bool:
        """End the line that is being written, and return whether it was part of the answer."""
        kind, self._last_kind = self._last_kind, ""
        if kind:
            print_result(["\n"])
        return kind == "answer"


def _show(display: ProgressDisplay, model_name: str, update: Update) -> None:
    """Show that a model is being prepared, or that a failed call will be retried."""
    display.show_preparation(model_name, update)
    if isinstance(update, Fault) and update.retry_in:
        say(f"{model_name}: {update.reason}; again in {update.retry_in:.0f} s")


async def _read_line(prompt: str) -> str:
    """Return a line from the terminal. Unlike `input`, this lets a signal end the command."""
    print(prompt, end="", file=sys.stderr, flush=True)
    loop = asyncio.get_running_loop()
    has_line = asyncio.Event()
    loop.add_reader(sys.stdin, has_line.set)
    try:
        await has_line.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.buffer.readline().decode(errors="replace").strip()
