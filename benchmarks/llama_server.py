"""Starts and calls llama-server, the peer against which our local runtime is timed.

`build-llama-server` builds it from the same sources as our llama.cpp. Each seat gets one of its
slots.
"""

import asyncio
import socket
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx2

from backends.catalogue import resolve
from backends.local.files import model_files
from backends.local.worker.devices import threads
from backends.protocol import Request
from benchmarks.workload import MODEL, SEATS

PROGRAM = Path(sys.executable).with_name("llama-server")
TOKENS_A_SLOT = 4608
REPLY_TIMEOUT_SECONDS = 900
HEALTH_CHECKS = 3000
HEALTH_CHECK_PAUSE_SECONDS = 0.1
DEFAULT_TOP_K = 40
"""The server's own default. It spares the server a sort of the whole vocabulary."""


@asynccontextmanager
async def running(
    file: Path | None = None, slots: int = SEATS, context: int = TOKENS_A_SLOT, *flags: str
) -> AsyncIterator[httpx2.AsyncClient]:
    """Run the server on a loopback port, and yield a client for it.

    It serves `file`, or else the benchmarks' usual model, and puts as many layers on a GPU as fit.
    """
    file = file or model_files(resolve(MODEL))[0]
    port = _free_port()
    command = [str(PROGRAM), "--model", str(file), "--host", "127.0.0.1", "--port", str(port)]
    command += ["--parallel", str(slots), "--ctx-size", str(slots * context)]
    command += ["--threads", str(threads()), "--flash-attn", "on", *flags]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            async with httpx2.AsyncClient(
                base_url=f"http://127.0.0.1:{port}", timeout=REPLY_TIMEOUT_SECONDS, trust_env=False
            ) as client:
                await _wait_until_healthy(client)
                yield client
        finally:
            server.kill()


async def complete(
    client: httpx2.AsyncClient,
    slot: int,
    request: Request,
    tokens: int,
    sampling: Mapping[str, float] | None = None,
) -> None:
    """Have the server answer a request with exactly `tokens` tokens.

    A fixed length rules out a grammar, so the server is spared a cost that our runtime pays.
    `sampling` replaces the usual model's sampling settings.
    """
    entry = resolve(MODEL)
    body = {
        "messages": [message.model_dump() for message in request.messages],
        "id_slot": slot,
        "max_tokens": tokens,
        "ignore_eos": True,
        "seed": request.seed,
        "temperature": 1.0,
        "top_p": entry.top_p,
        "top_k": DEFAULT_TOP_K,
        "min_p": entry.min_p,
        "chat_template_kwargs": {"enable_thinking": False},
    }
    body.update(sampling or {})
    response = await client.post("/v1/chat/completions", json=body)
    written = response.json()["usage"]["completion_tokens"]
    if abs(written - tokens) > 1:
        raise RuntimeError(
            f"llama-server wrote {written} tokens, not {tokens}, so the times cannot be compared."
        )


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


async def _wait_until_healthy(client: httpx2.AsyncClient) -> None:
    for _ in range(HEALTH_CHECKS):
        with suppress(httpx2.TransportError):  # it is not listening yet
            response = await client.get("/health")
            if response.is_success:
                return
        await asyncio.sleep(HEALTH_CHECK_PAUSE_SECONDS)
    raise RuntimeError("llama-server did not start.")
