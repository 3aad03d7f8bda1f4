"""OpenAI's Responses API, which streams summaries of a model's reasoning but takes no seed."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import httpx2

from backends.protocol import Request, Usage
from backends.remote.failure import CallFailed, failure_from_body
from backends.remote.openai_reply import MAX_EVENT_SIZE, is_event_stream, name_field
from backends.remote.parameters import TOKEN_LIMIT_NAMES
from backends.remote.wire import Draft, json_schema

SDK_PARAMETERS = ("temperature", "top_p", "service_tier", "stream")
FINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")

# An error inside a stream has a code but no status.
STATUS_BY_ERROR_CODE = {
    "rate_limit_exceeded": HTTPStatus.TOO_MANY_REQUESTS,
    "data_residency_mismatch": HTTPStatus.BAD_REQUEST,
}
BLOCKING_ERROR_CODES = ("invalid_prompt", "bio_policy", "misalignment_policy_violation")


def responses_arguments(request: Request, sent: Mapping[str, Any]) -> dict[str, Any]:
    """Translate our parameters into the arguments of `responses.create`."""
    arguments = {name: sent[name] for name in SDK_PARAMETERS if name in sent}
    arguments["input"] = [message.model_dump() for message in request.messages]
    arguments["reasoning"] = {"effort": sent["reasoning"], "summary": "auto"}
    arguments["store"] = False  # OpenAI would otherwise keep every prompt and reply.
    for name in TOKEN_LIMIT_NAMES:
        if name in sent:
            arguments["max_output_tokens"] = sent[name]
    if "json_schema" in sent and request.shape:
        schema = {"name": "forecast", "strict": True, "schema": json_schema(request.shape)}
        arguments["text"] = {"format": {"type": "json_schema", **schema}}
    return arguments


async def read_responses_reply(response: httpx2.Response, draft: Draft) -> None:
    """Read a reply into `draft`, whether it comes as server-sent events or as one JSON body."""
    if not is_event_stream(response):
        _read_whole_response(json.loads(await response.aread()), draft)
        return

    is_refusal = False
    async for message in httpx2.EventSource(response, MAX_EVENT_SIZE):
        if message.data.strip() in ("", "[DONE]"):
            continue
        event = json.loads(message.data)
        match event.get("type"):
            case "response.created":
                draft.model = name_field(event.get("response") or {}, "model")
            case "response.reasoning_summary_part.added":
                draft.start_thought()
            case "response.reasoning_summary_text.delta":
                draft.write("thinking", event.get("delta"))
            case "response.output_text.delta":
                draft.write("answer", event.get("delta"))
            case "response.refusal.delta":
                draft.write("answer", event.get("delta"))
                is_refusal = True
            case final if final in FINAL_EVENTS:
                _read_ending(event.get("response") or {}, is_refusal, draft)
                return
            case kind if kind == "error" or event.get("error"):
                raise _failure_from_error(event.get("error") or event)


def _read_whole_response(response: Mapping[str, Any], draft: Draft) -> None:
    is_refusal = False
    for item in response.get("output") or []:
        for part in item.get("summary") or []:
            draft.start_thought()
            draft.write("thinking", part.get("text"))
        if item.get("type") == "message":
            for part in item.get("content") or []:
                draft.write("answer", part.get("text") or part.get("refusal"))
                is_refusal = is_refusal or part.get("type") == "refusal"
    _read_ending(response, is_refusal, draft)


def _read_ending(response: Mapping[str, Any], is_refusal: bool, draft: Draft) -> None:
    """Read who answered, what was billed, and how the reply ended."""
    draft.model = name_field(response, "model") or draft.model
    # Only the end names the tier that was used. The opening event repeats the one asked for.
    draft.service_tier = name_field(response, "service_tier")
    usage = response.get("usage")
    if usage and usage.get("input_tokens"):
        draft.usage = _read_usage(usage)

    status = response.get("status")
    if response.get("error"):
        raise _failure_from_error(response["error"])
    if status not in ("completed", "incomplete"):
        raise CallFailed(f"the server broke off the reply ({status})", cause="cut")

    if is_refusal:
        draft.finish = "refusal"
    elif status == "completed":
        draft.end("completed")
    else:
        reason = (response.get("incomplete_details") or {}).get("reason")
        draft.end(str(reason or status), if_unknown="broken")


def _read_usage(usage: Mapping[str, Any]) -> Usage:
    input_details = usage.get("input_tokens_details") or {}
    output_details = usage.get("output_tokens_details") or {}
    return Usage(
        prompt=usage["input_tokens"],
        cached=input_details.get("cached_tokens") or 0,
        cache_written=input_details.get("cache_write_tokens") or 0,
        output=usage.get("output_tokens") or 0,
        reasoning=output_details.get("reasoning_tokens") or 0,
    )


def _failure_from_error(error: Any) -> CallFailed:
    code = str(error.get("code")) if isinstance(error, dict) else ""
    failure = failure_from_body(error, STATUS_BY_ERROR_CODE.get(code))
    if code in BLOCKING_ERROR_CODES:
        failure.cause = "blocked"
    elif code == "server_error" and not failure.cause:
        failure.cause = "cut"  # The model may have been reasoning, unseen and billed.
    return failure
