"""Measures how much longer a period of six API seats takes than its slowest reply.

The replies come from a server on loopback at a known pace, so the difference is our overhead.
"""

import asyncio
import json
import tempfile
import time
from pathlib import Path
from typing import Any

from backends.pool import ModelPool
from benchmarks.report import verdict
from benchmarks.workload import SEATS
from market.play.run import Run
from market.settings.plan import build_plan

PERIODS = 10
CHUNKS_A_REPLY = 100
SLOWEST_REPLY_SECONDS = 2.0
STREAM_HEADERS = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"


async def six_seats() -> None:
    """Play a market against the loopback server, and report the time of a mean period."""
    server = await asyncio.start_server(_stream_reply, "127.0.0.1", 0)
    async with server, ModelPool() as pool:
        port = server.sockets[0].getsockname()[1]
        market = {
            "seats": [f"openai:m{seat}" for seat in range(1, SEATS + 1)],
            "periods": PERIODS,
            "base_url": f"http://127.0.0.1:{port}/v1",
        }
        with tempfile.TemporaryDirectory() as folder:
            run = Run.new(build_plan(market), Path(folder))
            await run.take_seats(pool)
            started = time.perf_counter()
            await run.play()
            period_seconds = (time.perf_counter() - started) / PERIODS
            run.close()
    verdict(
        f"a period of six API seats against its slowest reply of {SLOWEST_REPLY_SECONDS:g} s",
        period_seconds / SLOWEST_REPLY_SECONDS,
        "x",
        at_most=1.1,
    )


async def _stream_reply(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Answer one chat request at the pace that its model's name sets.

    Model `m6` is the slowest, `m3` takes three sixths of its time, and so on.
    """
    request = await _read_request(reader)
    started = time.perf_counter()
    seat = int(request["model"].removeprefix("m"))
    reply_seconds = SLOWEST_REPLY_SECONDS * seat / SEATS

    writer.write(STREAM_HEADERS)
    for number, chunk in enumerate(_answer_chunks(request), start=1):
        # Each chunk is due at a fixed time, so that late wake-ups do not add up.
        due = started + reply_seconds * number / CHUNKS_A_REPLY
        await asyncio.sleep(due - time.perf_counter())
        finish_reason = "stop" if number == CHUNKS_A_REPLY else None
        choice = {"delta": {"content": chunk}, "finish_reason": finish_reason}
        writer.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
    writer.close()


async def _read_request(reader: asyncio.StreamReader) -> Any:
    """Read an HTTP request, and return its JSON body."""
    headers = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
    body_length = int(headers.split("content-length: ")[1].split()[0])
    return json.loads(await reader.readexactly(body_length))


def _answer_chunks(request: Any) -> list[str]:
    # The first period asks for two forecasts.
    if "prediction_1" in request["messages"][-1]["content"]:
        ending = '", "prediction_1": 60, "prediction_2": 60}'
    else:
        ending = '", "prediction": 60}'
    words = ["word "] * (CHUNKS_A_REPLY - 2)
    return ['{"justification": "', *words, ending]
