"""Ollama's own API. Its OpenAI one ignores top_k and min_p, and silently drops old turns."""

import json
from collections.abc import Mapping
from typing import Any

import httpx2

from backends.protocol import Request, Usage
from backends.remote.endpoint import Endpoint
from backends.remote.failure import failure_in, retry_after
from backends.remote.servers import client_for
from backends.remote.wire import Draft, broken, json_schema

OPTIONS = {
    "temperature": "temperature",
    "top_p": "top_p",
    "top_k": "top_k",
    "min_p": "min_p",
    "max_tokens": "num_predict",
}
AS_ITS_OPENAI_API = {"top_p": 1.0, "frequency_penalty": 0.0, "presence_penalty": 0.0}


class OllamaWire:
    def __init__(self, endpoint: Endpoint) -> None:
        self._http = client_for(endpoint, httpx2.Timeout(None, connect=15))

    async def call(
        self, model: str, request: Request, sent: Mapping[str, Any], draft: Draft
    ) -> None:
        try:
            async with self._http.stream(
                "POST", "/api/chat", json=_body(model, request, sent)
            ) as response:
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


def _body(model: str, request: Request, sent: Mapping[str, Any]) -> dict[str, Any]:
    options = AS_ITS_OPENAI_API | {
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
