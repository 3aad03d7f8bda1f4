"""Ollama's own API. Its OpenAI one ignores top_k and min_p, and silently drops old turns."""

import json
import math
from collections.abc import Mapping
from typing import Any

import httpx2

from backends.protocol import Request, Usage
from backends.remote.client import native_client
from backends.remote.endpoint import Endpoint
from backends.remote.failure import failure_in, retry_after
from backends.remote.parameters import SERVER_TOKENS, Parameters
from backends.remote.servers import ALWAYS_SENT_TO_OLLAMA, Server
from backends.remote.truncation import most_tokens_in
from backends.remote.wire import Draft, broken, json_schema

OPTIONS = {
    "temperature": "temperature",
    "top_p": "top_p",
    "top_k": "top_k",
    "min_p": "min_p",
    "max_tokens": "num_predict",
}
CONTEXT_STEP = 4096
LEAST_THINKING = ("none", "minimal", "low")


def choose_for_ollama(parameters: Parameters, model: str, server: Server) -> None:
    spec = parameters.spec
    parameters.send(system=True, seed=True, json_schema=spec.json_schema or None)
    parameters.send(
        temperature=spec.temperature, top_p=spec.top_p, top_k=spec.top_k, min_p=spec.min_p
    )
    parameters.send_level(LEAST_THINKING if spec.reasoning == "off" else [spec.reasoning])
    parameters.send_token_limit(SERVER_TOKENS, names=["max_tokens"])


class OllamaWire:
    def __init__(self, endpoint: Endpoint) -> None:
        self._http = native_client(endpoint, httpx2.Timeout(None, connect=15))
        self._contexts: dict[str, int] = {}

    async def call(
        self, model: str, request: Request, sent: Mapping[str, Any], draft: Draft
    ) -> None:
        body = _body(model, request, sent)
        body["options"]["num_ctx"] = self._context_for(model, request, sent)
        try:
            async with self._http.stream("POST", "/api/chat", json=body) as response:
                if not response.is_success:
                    await response.aread()
                    raise failure_in(
                        response.text, response.status_code, retry_after(response.headers)
                    )
                pending = b""
                # `aiter_lines` would also split at Unicode's line breaks.
                async for data in response.aiter_bytes():
                    *lines, pending = (pending + data).split(b"\n")
                    for line in lines:
                        _absorb(json.loads(line), draft)
        except (httpx2.HTTPError, ValueError, TypeError, AttributeError) as error:
            raise broken(error) from None

    async def close(self) -> None:
        await self._http.aclose()

    def _context_for(self, model: str, request: Request, sent: Mapping[str, Any]) -> int:
        """A context with room for the prompt and the longest reply.

        Ollama loads the model again for each new size, so all seats share one, which only grows.
        Ollama itself lowers it to what the model was trained for.
        """
        needed = most_tokens_in(request) + sent.get("max_tokens", SERVER_TOKENS)
        rounded_up: int = CONTEXT_STEP * math.ceil(needed / CONTEXT_STEP)
        self._contexts[model] = max(rounded_up, self._contexts.get(model, 0))
        return self._contexts[model]


def _body(model: str, request: Request, sent: Mapping[str, Any]) -> dict[str, Any]:
    options = ALWAYS_SENT_TO_OLLAMA | {
        theirs: sent[ours] for ours, theirs in OPTIONS.items() if ours in sent
    }
    body: dict[str, Any] = {
        "model": model,
        "messages": [message.model_dump() for message in request.messages],
        "options": options | {"seed": request.seed},
        "truncate": False,
        "shift": False,
    }
    if "reasoning" in sent:
        body["think"] = sent["reasoning"] != "none" and sent["reasoning"]
    if "json_schema" in sent and request.shape:
        body["format"] = json_schema(request.shape)
    return body


def _absorb(chunk: Mapping[str, Any], draft: Draft) -> None:
    if chunk.get("error"):
        raise failure_in(chunk)
    draft.model = str(chunk.get("model") or draft.model)
    draft.write("thinking", chunk.get("message", {}).get("thinking"))
    draft.write("answer", chunk.get("message", {}).get("content"))
    if chunk.get("done"):
        draft.usage = Usage(
            prompt=chunk.get("prompt_eval_count", 0), output=chunk.get("eval_count", 0)
        )
        draft.end(chunk.get("done_reason") or "stop")
