"""Checks a market's memory estimate against its real peak: `python -m benchmarks.memory GGUF...`.

Six seats each read a prompt of their own and write a few tokens. It needs Linux.
"""

import asyncio
import re
import sys
from pathlib import Path

import psutil

from backends.catalogue import resolve
from backends.local.client import LocalModel
from backends.local.seats import batched_seats
from backends.protocol import Booking, Message, ModelSpec, Request
from benchmarks.report import verdict
from benchmarks.workload import SEATS, ignore, random_words

BOOKED_WORDS = 1500
"""The prompt for which the KV cache is sized."""
SENT_WORDS = 300
"""The prompt that is sent. It can be shorter, since the whole cache is allocated at the start."""


async def measure(path: Path) -> None:
    """Play one period of a model, and print its worker's estimated and real peak memory."""
    spec = ModelSpec(model=f"gguf:{path}", reasoning="off", grammar=False, max_tokens=8)
    bookings = [Booking(spec, _prompt(seat, BOOKED_WORDS), 0, ignore) for seat in range(SEATS)]
    model = LocalModel(resolve(spec.model))
    try:
        footprint, options = await model.measure(bookings)
        await model.load(footprint, ignore)
        calls = []
        for number, seat in enumerate(batched_seats(model, options, 0)):
            request = Request(messages=_prompt(number, SENT_WORDS), seed=number)
            calls.append(seat.complete(request, ignore))
        await asyncio.gather(*calls)
        peak = _worker_peak_bytes()
    finally:
        await model.close()
    estimate = footprint.total_bytes
    print(f"  {path.name}: estimate {estimate / 1e9:.2f} GB, peak {peak / 1e9:.2f} GB")
    verdict("error of the estimate", 100 * abs(estimate / peak - 1), "%", at_most=15)


def _prompt(seat: int, words: int) -> tuple[Message, ...]:
    return (Message(role="user", content=random_words(seat, words)),)


def _worker_peak_bytes() -> int:
    [worker] = psutil.Process().children()
    status = Path(f"/proc/{worker.pid}/status").read_text()
    # VmHWM is the high-water mark of resident memory, in kibibytes.
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", status)
    return 1024 * int(kibibytes)


if __name__ == "__main__":
    for file in sys.argv[1:]:
        asyncio.run(measure(Path(file).absolute()))
