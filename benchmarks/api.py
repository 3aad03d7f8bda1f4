"""How much longer than its slowest reply a period of six API seats takes.

The server is on loopback.
"""

import asyncio
import json
import tempfile
import time
from pathlib import Path

from backends.pool import ModelPool
from benchmarks.report import verdict
from market.play.run import Run
from market.settings.plan import build_plan

PERIODS = 10
CHUNKS = 100
SLOWEST = 2.0


async def _stream(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Model `m3` takes three sixths of the slowest reply's time, and so on."""
    head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
    body = json.loads(await reader.readexactly(int(head.split("content-length: ")[1].split()[0])))
    started = time.perf_counter()
    seconds = SLOWEST * int(body["model"][1:]) / 6
    opening = "prediction_1" in body["messages"][-1]["content"]
    ending = '", "prediction_1": 60, "prediction_2": 60}' if opening else '", "prediction": 60}'
    writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
    for index, piece in enumerate(['{"justification": "', *["word "] * (CHUNKS - 2), ending], 1):
        await asyncio.sleep(started + seconds * index / CHUNKS - time.perf_counter())
        choice = {"delta": {"content": piece}, "finish_reason": "stop" if index == CHUNKS else None}
        writer.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
    writer.close()


async def six_seats() -> None:
    async with await asyncio.start_server(_stream, "127.0.0.1", 0) as server, ModelPool() as pool:
        address = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        plan = build_plan(
            {
                "seats": [f"openai:m{n}" for n in range(1, 7)],
                "periods": PERIODS,
                "base_url": address,
            }
        )
        with tempfile.TemporaryDirectory() as folder:
            run = Run.new(plan, Path(folder))
            await run.take_seats(pool)
            started = time.perf_counter()
            await run.play()
            seconds = (time.perf_counter() - started) / PERIODS
            run.close()
    verdict(
        f"a period of six API seats against its slowest reply of {SLOWEST:g} s",
        seconds / SLOWEST,
        "x",
        at_most=1.1,
    )
