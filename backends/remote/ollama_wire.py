"""Calls Ollama through its own API.

Its OpenAI-compatible API ignores top_k and min_p, and silently drops old turns from a long prompt.
"""

import json
import math
from collections.abc import Mapping
from typing import Any

import httpx2

from backends.protocol import Request, Usage
from backends.remote.client import CONNECT_TIMEOUT_SECONDS, native_client
from backends.remote.endpoint import Endpoint
from backends.remote.failure import failure_from_body, retry_after
from backends.remote.parameters import THIRD_PARTY_MAX_TOKENS, Parameters
from backends.remote.servers import ALWAYS_SENT_TO_OLLAMA, Server
from backends.remote.truncation import max_prompt_tokens
from backends.remote.wire import GARBLED_REPLY_ERRORS, Draft, failure_from_exception, json_schema

OPTION_NAMES = {
    "temperature": "temperature",
    "top_p": "top_p",
    "top_k": "top_k",
    "min_p": "min_p",
    "max_tokens": "num_predict",
}
"""Maps our names for parameters to Ollama's."""
CONTEXT_STEP = 4096
LEVELS_FOR_REASONING_OFF = ("none", "minimal", "low")
"""The levels to try in turn, since some models cannot stop thinking."""


def choose_for_ollama(parameters: Parameters, model: str, server: Server) -> None:
    """Fill in the parameters of a request to Ollama."""
    spec = parameters.spec
    parameters.send(system=True, seed=True, json_schema=spec.json_schema or None)
    parameters.send(
        temperature=spec.temperature, top_p=spec.top_p, top_k=spec.top_k, min_p=spec.min_p
    )
    if spec.reasoning == "off":
        parameters.send_level(LEVELS_FOR_REASONING_OFF)
    else:
        parameters.send_level([spec.reasoning])
    parameters.send_token_limit(THIRD_PARTY_MAX_TOKENS, names=["max_tokens"])


class OllamaWire:
    """Makes streaming calls to Ollama's /api/chat."""

    def __init__(self, endpoint: Endpoint) -> None:
        # Only connecting is timed here. A `Deadline` times the reply.
        self._http = native_client(endpoint, httpx2.Timeout(None, connect=CONNECT_TIMEOUT_SECONDS))
        self._context_lengths: dict[str, int] = {}

    async def call(
        self, model: str, request: Request, sent: Mapping[str, Any], draft: Draft
    ) -> None:
        body = _request_body(model, request, sent)
        body["options"]["num_ctx"] = self._context_length_for(model, request, sent)
        try:
            async with self._http.stream("POST", "/api/chat", json=body) as response:
                if not response.is_success:
                    await response.aread()
                    delay = retry_after(response.headers)
                    raise failure_from_body(response.text, response.status_code, delay)
                await _read_stream(response, draft)
        except (httpx2.HTTPError, *GARBLED_REPLY_ERRORS) as error:
            raise failure_from_exception(error) from None

    async def close(self) -> None:
        await self._http.aclose()

    def _context_length_for(self, model: str, request: Request, sent: Mapping[str, Any]) -> int:
        """Return a context length with room for the prompt and the longest reply.

        Ollama reloads the model whenever the length changes. So all seats share one length, which
        grows in steps and never shrinks. Ollama itself caps it at what the model was trained for.
        """
        needed = max_prompt_tokens(request) + sent.get("max_tokens", THIRD_PARTY_MAX_TOKENS)
        rounded_up: int = CONTEXT_STEP * math.ceil(needed / CONTEXT_STEP)
        self._context_lengths[model] = max(rounded_up, self._context_lengths.get(model, 0))
        return self._context_lengths[model]


def _request_body(model: str, request: Request, sent: Mapping[str, Any]) -> dict[str, Any]:
    options = dict(ALWAYS_SENT_TO_OLLAMA)
    for name, ollama_name in OPTION_NAMES.items():
        if name in sent:
            options[ollama_name] = sent[name]
    options["seed"] = request.seed

    body: dict[str, Any] = {
        "model": model,
        "messages": [message.model_dump() for message in request.messages],
        "options": options,
        # Text that does not fit the context must not be dropped silently.
        "truncate": False,
        "shift": False,
    }
    if "reasoning" in sent:
        body["think"] = False if sent["reasoning"] == "none" else sent["reasoning"]
    if "json_schema" in sent and request.shape:
        body["format"] = json_schema(request.shape)
    return body


async def _read_stream(response: httpx2.Response, draft: Draft) -> None:
    """Read a reply that comes as one JSON object a line."""
    # `aiter_lines` would also split at Unicode's line breaks, which may be inside a JSON string.
    unfinished_line = b""
    async for data in response.aiter_bytes():
        *lines, unfinished_line = (unfinished_line + data).split(b"\n")
        for line in lines:
            _read_chunk(json.loads(line), draft)


def _read_chunk(chunk: Mapping[str, Any], draft: Draft) -> None:
    if chunk.get("error"):
        raise failure_from_body(chunk)
    draft.model = str(chunk.get("model") or draft.model)
    message = chunk.get("message", {})
    draft.write("thinking", message.get("thinking"))
    draft.write("answer", message.get("content"))
    if chunk.get("done"):
        draft.usage = Usage(
            prompt=chunk.get("prompt_eval_count", 0), output=chunk.get("eval_count", 0)
        )
        draft.end(chunk.get("done_reason") or "stop")
