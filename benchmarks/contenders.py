"""Three ways to get six replies from one GGUF. Each yields a function that plays a period and counts its tokens."""

import asyncio
import socket
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2

from backends.catalogue import resolve
from backends.local.files import model_files
from backends.local.worker.devices import threads
from backends.pool import ModelPool
from backends.protocol import Booking, ModelSpec, Request
from benchmarks.workload import MODEL, REPLY_TOKENS, SEATS, UNREACHABLE_CHARS

Period = Callable[[list[Request]], Awaitable[list[int]]]

CONTEXT = 6144
SCHEMA = {
    "type": "object",
    "properties": {
        "justification": {"type": "string", "minLength": UNREACHABLE_CHARS},
        "prediction": {"type": "number"},
    },
    "required": ["justification", "prediction"],
}


def _arguments(request: Request) -> dict[str, Any]:
    entry = resolve(MODEL)
    return {
        "messages": [message.model_dump() for message in request.messages],
        "response_format": {"type": "json_object", "schema": SCHEMA},
        "max_tokens": REPLY_TOKENS,
        "seed": request.seed,
        "temperature": 1.0,
        "top_p": entry.top_p,
        "top_k": entry.top_k,
        "min_p": entry.min_p,
    }


@asynccontextmanager
async def spirits(longest: Request) -> AsyncIterator[Period]:
    async with ModelPool() as pool:
        booking = Booking(ModelSpec(model=MODEL, max_tokens=REPLY_TOKENS), longest.messages, 2, lambda _: None)
        models = await pool.open([booking] * SEATS)

        async def period(requests: list[Request]) -> list[int]:
            calls = (model.complete(request, lambda _: None) for model, request in zip(models, requests, strict=True))
            return [reply.usage.output if reply.usage else 0 for reply in await asyncio.gather(*calls)]

        yield period


@asynccontextmanager
async def chat_completion(longest: Request) -> AsyncIterator[Period]:
    """What a script would do: one `Llama`, called six times."""
    from llama_cpp import Llama

    path = str(model_files(resolve(MODEL))[0])
    llama = Llama(path, n_ctx=CONTEXT, n_threads=threads(), n_threads_batch=threads(), flash_attn=True, verbose=False)

    async def period(requests: list[Request]) -> list[int]:
        return [llama.create_chat_completion(**_arguments(each))["usage"]["completion_tokens"] for each in requests]

    yield period
    llama.close()


@asynccontextmanager
async def llama_server(longest: Request) -> AsyncIterator[Period]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -np {SEATS} -c {SEATS * CONTEXT} -t {threads()} -fa on".split()
    command = [str(Path(sys.executable).with_name("llama-server")), "-m", str(model_files(resolve(MODEL))[0]), *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            async with httpx2.AsyncClient(base_url=f"http://127.0.0.1:{port}", timeout=900, trust_env=False) as client:
                await _until_healthy(client)

                async def period(requests: list[Request]) -> list[int]:
                    calls = (
                        client.post("/v1/chat/completions", json=_arguments(request) | {"id_slot": slot})
                        for slot, request in enumerate(requests)
                    )
                    return [reply.json()["usage"]["completion_tokens"] for reply in await asyncio.gather(*calls)]

                yield period
        finally:
            server.kill()


async def _until_healthy(client: httpx2.AsyncClient) -> None:
    for _ in range(300):
        with suppress(httpx2.TransportError):
            if (await client.get("/health")).is_success:
                return
        await asyncio.sleep(0.1)
    raise RuntimeError("llama-server did not start")
