"""Times one market and many on one model, against llama-server with as many slots.

`python -m benchmarks markets FILE` takes any GGUF, and uses the GPU if the build has one. Prompts
are random words, which grow each period. Each market moves on when its own replies are in.
"""

import argparse
import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

from backends.pool import ModelPool
from backends.protocol import Booking, Message, ModelSpec, Request, Sharing
from benchmarks import anchor, llama_server
from benchmarks.report import verdict
from benchmarks.workload import SEATS, ignore, output_tokens, random_words

RELATIVE_REPLY_LENGTHS = (0.4, 0.7, 0.9, 1.1, 1.35, 1.55)
"""The lengths of a period's replies, as shares of their mean. Real ones are about as unequal."""
SAMPLING = {"top_k": 20, "top_p": 0.95, "min_p": 0.0}
SERVER_CACHE_FLAGS = {"split": "--no-kv-unified", "unified": "--kv-unified"}
"""llama-server's two kinds of KV cache: one for each slot, or one for all."""
TEMPLATE_TOKENS = 64
"""Room for what the chat template adds to a prompt."""
WARM_UP_PERIOD = 0
"""In this period the seats only read the instructions. It is not timed."""


class Call(NamedTuple):
    market: int
    period: int
    seat: int


Answerer = Callable[[Call], Awaitable[None]]


class Workload(argparse.Namespace):
    """The command line's options, and the prompts and replies that follow from them."""

    file: Path
    markets: int
    periods: int
    instructions: int
    new: int
    reply: int
    peer: list[str] | None
    no_anchor: bool

    @property
    def context(self) -> int:
        """Return the tokens that one seat needs in the last period, at a token a word."""
        return self.instructions + self.periods * self.new + 2 * self.reply + TEMPLATE_TOKENS

    def request(self, call: Call) -> Request:
        """Return instructions that all share, and a seat's own words, which grow each period."""
        instructions = random_words("all", self.instructions)
        history = random_words(f"{call.market} {call.seat}", call.period * self.new)
        messages = (
            Message(role="system", content=instructions),
            Message(role="user", content=history),
        )
        return Request(messages=messages, seed=call.seat)

    def bookings(self, market: int, period: int) -> list[Booking]:
        """Return the seats of one period, each with its reply's length as its `max_tokens`."""
        model = {"model": f"gguf:{self.file}", "reasoning": "off", "grammar": False} | SAMPLING
        shuffler = random.Random(f"{market} {period}")
        bookings = []
        for seat, relative_length in enumerate(shuffler.sample(RELATIVE_REPLY_LENGTHS, SEATS)):
            max_tokens = 1 if period == WARM_UP_PERIOD else round(relative_length * self.reply)
            spec = ModelSpec.model_validate(model | {"max_tokens": max_tokens})
            longest_prompt = self.request(Call(market, self.periods, seat)).messages
            bookings.append(Booking(spec, longest_prompt, 0, ignore))
        return bookings


async def _time_markets(workload: Workload, markets: int, answer: Answerer) -> float:
    """Play so many markets at once through `answer`, and return the seconds after the warm-up."""

    async def play(market: int, periods: range) -> None:
        for period in periods:
            await asyncio.gather(*[answer(Call(market, period, seat)) for seat in range(SEATS)])

    async def play_all(periods: range) -> None:
        await asyncio.gather(*[play(market, periods) for market in range(markets)])

    await play_all(range(WARM_UP_PERIOD, WARM_UP_PERIOD + 1))
    started = time.perf_counter()
    await play_all(range(1, workload.periods + 1))
    return time.perf_counter() - started


async def _time_worker(workload: Workload, markets: int) -> tuple[float, dict[Call, int]]:
    """Play the markets in our worker. Return the seconds taken, and each reply's length."""
    reply_lengths = {}
    async with ModelPool() as pool:
        fitting = await pool.share([workload.bookings(0, 1)], Sharing(markets, False, False))
        if fitting < markets:
            raise SystemExit(f"There is memory for only {fitting} markets. Lower --markets.")

        # Reply lengths are part of a booking, so each period needs seats of its own.
        models = {}
        for market in range(markets):
            lane = market if markets > 1 else None
            for period in range(workload.periods + 1):
                models[market, period] = await pool.open(workload.bookings(market, period), lane)

        async def answer(call: Call) -> None:
            model = models[call.market, call.period][call.seat]
            reply = await model.complete(workload.request(call), ignore)
            reply_lengths[call] = output_tokens(reply)

        seconds = await _time_markets(workload, markets, answer)
    identity = models[0, 1][0].identity
    print(f"  {markets} at once, {identity['cache']} cache, {identity['device']}: {seconds:.1f} s")
    return seconds, reply_lengths


async def _time_server(
    workload: Workload, markets: int, reply_lengths: dict[Call, int], cache: str
) -> float:
    """Play the markets in llama-server with one kind of cache, and return the seconds taken."""
    async with llama_server.running(
        workload.file, markets * SEATS, workload.context, SERVER_CACHE_FLAGS[cache]
    ) as server:

        async def answer(call: Call) -> None:
            slot = call.market * SEATS + call.seat
            request = workload.request(call)
            await llama_server.complete(server, slot, request, reply_lengths[call], SAMPLING)

        seconds = await _time_markets(workload, markets, answer)
    print(f"  {markets} at once, llama-server's {cache} cache: {seconds:.1f} s")
    return seconds


async def _compare(workload: Workload, markets: int) -> float:
    """Set our worker against the server's faster cache. Return our rate in markets a second."""
    worker_seconds, reply_lengths = await _time_worker(workload, markets)
    server_seconds = []
    for cache in workload.peer or SERVER_CACHE_FLAGS:
        server_seconds.append(await _time_server(workload, markets, reply_lengths, cache))
    speed_up = min(server_seconds) / worker_seconds
    verdict(f"{markets} at once against llama-server", speed_up, "x", at_least=1.1)
    return markets / worker_seconds


async def _compare_one_and_many(workload: Workload) -> None:
    rate_alone = await _compare(workload, 1)
    rate_together = await _compare(workload, workload.markets)
    gain = rate_together / rate_alone
    verdict(f"{workload.markets} at once against one at a time", gain, "x", at_least=3)
    print("  Those targets are for a GPU.")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks markets", description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--markets", type=int, default=8, help="markets to play at once")
    parser.add_argument("--periods", type=int, default=4)
    parser.add_argument("--instructions", type=int, default=1000, help="words that all seats share")
    parser.add_argument("--new", type=int, default=300, help="a seat's new words each period")
    parser.add_argument("--reply", type=int, default=300, help="tokens in the mean reply")
    parser.add_argument(
        "--peer",
        action="append",
        choices=SERVER_CACHE_FLAGS,
        help="llama-server's kind of KV cache; by default both are timed, and the faster counts",
    )
    parser.add_argument(
        "--no-anchor", action="store_true", help="skip the trial of the GPU's anchor sequence"
    )
    workload = parser.parse_args(arguments, Workload())
    asyncio.run(_compare_one_and_many(workload))
    if not workload.no_anchor:
        anchor.measure(workload.file, workload.context)
