"""Reads a Chat Completions reply, in all the variants that servers and gateways send."""

import json
import math
from collections.abc import Mapping
from typing import Any, Literal

import httpx2

from backends.protocol import MAX_REPLY_CHARS, Usage
from backends.remote.failure import failure_from_body
from backends.remote.wire import Draft, finish_for

MAX_EVENT_SIZE = 8 * MAX_REPLY_CHARS
MAX_NAME_CHARS = 200


async def read_response(response: httpx2.Response, draft: Draft) -> None:
    """Read a reply into `draft`, whether it comes as server-sent events or as one JSON body."""
    if is_event_stream(response):
        await _read_stream(response, draft)
    else:
        await _read_whole_body(response, draft)


def is_event_stream(response: httpx2.Response) -> bool:
    return response.headers.get("content-type", "").startswith("text/event-stream")


async def _read_stream(response: httpx2.Response, draft: Draft) -> None:
    async for event in httpx2.EventSource(response, MAX_EVENT_SIZE):
        data = event.data.strip()
        if data == "[DONE]":
            draft.end("stop")  # Some servers give no finish reason before this.
            return
        if data:
            _read_chunk(json.loads(event.data), draft)


async def _read_whole_body(response: httpx2.Response, draft: Draft) -> None:
    body = json.loads(await response.aread())
    is_error = not body.get("choices") and body.keys() & {"error", "detail", "message"}
    if is_error:
        failure = failure_from_body(body)
        # Some servers answer a request for an unknown path with status 200 and an error.
        if not failure.status and not failure.cause:
            failure.cause = "route"
        raise failure
    _read_chunk(body, draft)
    if draft.length:  # A body that parsed is complete, even with no finish reason.
        draft.end("stop")


def _read_chunk(chunk: Mapping[str, Any], draft: Draft) -> None:
    """Add one event of a stream, or a whole body, to the draft."""
    # These come first, so that a chunk with an error still tells what was billed.
    draft.model = str(chunk.get("model") or draft.model)
    draft.fingerprint = name_field(chunk, "system_fingerprint") or draft.fingerprint
    draft.served_by = name_field(chunk, "provider") or draft.served_by
    draft.service_tier = name_field(chunk, "service_tier") or draft.service_tier
    usage = chunk.get("usage")
    if usage:
        draft.usage = _read_usage(usage)
        draft.cost = _reported_cost(usage)

    choices = chunk.get("choices") or [{}]
    choice = choices[0]
    error = chunk.get("error") or choice.get("error")
    if error:
        raise failure_from_body(error)

    # A stream has a `delta` where a whole body has a `message`.
    message = choice.get("delta") or choice.get("message") or {}
    _write_content(message.get("reasoning_content") or message.get("reasoning"), "thinking", draft)
    _write_content(message.get("content"), "answer", draft)
    if message.get("refusal"):
        _write_content(message["refusal"], "answer", draft)
        draft.finish = "refusal"  # Its finish reason will be a plain "stop".
    if choice.get("finish_reason"):
        draft.end(_finish_reason(choice))


def _finish_reason(choice: Mapping[str, Any]) -> str:
    """Return why a reply ended.

    A gateway may say "stop" for a reply that the provider behind it had blocked or cut off. The
    provider's own reason is then the one that counts.
    """
    reason = str(choice["finish_reason"])
    native_reason = str(choice.get("native_finish_reason"))
    if reason == "stop" and finish_for(native_reason) not in (None, "stop"):
        return native_reason
    return reason


def name_field(chunk: Mapping[str, Any], key: str) -> str:
    """Return a field that should hold a short name, or "" if it holds no string."""
    name = chunk.get(key)
    return name[:MAX_NAME_CHARS] if isinstance(name, str) else ""


def _write_content(content: object, kind: Literal["thinking", "answer"], draft: Draft) -> None:
    """Write content to the draft. It may be text, a typed part, or a list of nested parts."""
    if isinstance(content, list):
        for part in content:
            _write_content(part, kind, draft)
    elif isinstance(content, dict):
        if str(content.get("type")).startswith(("thinking", "reasoning")):
            kind = "thinking"
        inner = content.get("text") or content.get("thinking") or content.get("reasoning")
        _write_content(inner, kind, draft)
    else:
        draft.write(kind, content)


def _read_usage(usage: Mapping[str, Any]) -> Usage:
    """Return a reply's token counts, with its reasoning always included in `output`.

    OpenAI counts reasoning within `completion_tokens`, and some other servers on top of it. That
    shows in a total above prompt plus completion, or in more reasoning than completion tokens.
    """
    prompt = usage.get("prompt_tokens") or 0
    output = usage.get("completion_tokens") or 0
    total = usage.get("total_tokens") or 0
    prompt_details = usage.get("prompt_tokens_details") or {}
    output_details = usage.get("completion_tokens_details") or {}
    reasoning = output_details.get("reasoning_tokens") or usage.get("reasoning_tokens") or 0

    # A gateway only estimates the reasoning tokens. So if there is a total to go by, reasoning is
    # added only when it is far too large to be a part of the output.
    max_included_reasoning = 2 * output if total else output
    if reasoning > max_included_reasoning:
        output += reasoning
    return Usage(
        prompt=prompt,
        cached=prompt_details.get("cached_tokens") or 0,
        cache_written=prompt_details.get("cache_write_tokens") or 0,
        output=max(output, total - prompt),
        reasoning=reasoning,
    )


def _reported_cost(usage: Mapping[str, Any]) -> float | None:
    """Return the total cost of a call as a gateway reports it, or `None` if it does not.

    Normally OpenRouter's `cost` includes the provider's figure. If the user brings their own key
    for the provider ("BYOK"), `cost` is only OpenRouter's fee, and the provider bills the rest.
    """
    gateway_cost = _valid_cost(usage.get("cost"))
    provider_cost = None
    details = usage.get("cost_details")
    if isinstance(details, dict):
        provider_cost = _valid_cost(details.get("upstream_inference_cost"))

    # Without the flag, a call that costs nothing at the gateway but has a provider's cost is BYOK.
    looks_like_byok = not gateway_cost and bool(provider_cost)
    if not usage.get("is_byok", looks_like_byok):
        return gateway_cost
    if not provider_cost:
        return None
    return (gateway_cost or 0) + provider_cost


def _valid_cost(value: object) -> float | None:
    if isinstance(value, int | float) and math.isfinite(value) and value >= 0:
        return float(value)
    return None
