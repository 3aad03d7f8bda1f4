"""Anthropic's Messages API: what each Claude model is sent, and how its replies are read.

The API has no seed and no sampling parameters. They are never sent, and so are recorded as not
honoured.
"""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import httpx2

from backends.protocol import Request, Usage
from backends.remote.claude import Claude
from backends.remote.client import CONNECT_TIMEOUT_SECONDS, sdk_client
from backends.remote.endpoint import Endpoint
from backends.remote.failure import CallFailed, failure_from_body, retry_after
from backends.remote.parameters import (
    NON_REASONING_MAX_TOKENS,
    REASONING_MAX_TOKENS,
    THINKING_BUDGETS,
    Parameters,
)
from backends.remote.provider import CacheFactors, Provider
from backends.remote.servers import Server
from backends.remote.wire import GARBLED_REPLY_ERRORS, Draft, failure_from_exception, json_schema

if TYPE_CHECKING:
    from anthropic import APIStatusError, types

MIN_THINKING_BUDGET = 1024
TOKENS_KEPT_FOR_ANSWER = 512
"""Thinking counts against `max_tokens`, so a budget for it is cut to leave this many."""

STATUS_BY_ERROR_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "conflict_error": 409,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "api_error": 500,
    "timeout_error": 504,
    "overloaded_error": 529,
}
"""The status that each error would have had, if it had come before the stream began."""
_SPEND_LIMIT = re.compile(r"spend_limit_reached|API usage limits", re.I)
_ACCOUNT_CLOSED = re.compile(r"organization[ _](on_hold|has been disabled|disabled)", re.I)

COUNT_NAMES = (
    "input_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "output_tokens",
)


def choose(parameters: Parameters, model: str, server: Server) -> None:
    """Fill in the parameters that the named model accepts."""
    spec = parameters.spec
    claude = Claude.named(model)
    parameters.send(system=True, cache_control=True, json_schema=spec.json_schema or None)

    may_think = spec.reasoning != "off" or claude.always_thinks
    default_limit = REASONING_MAX_TOKENS if may_think else NON_REASONING_MAX_TOKENS
    parameters.send_token_limit(default_limit, claude.token_ceiling, names=["max_tokens"])

    if spec.reasoning == "off":
        parameters.send_level(["low"] if claude.always_thinks else ["none", "low"])
    elif claude.is_adaptive:
        parameters.send_level([spec.reasoning])
    else:
        _send_thinking_budget(parameters)


def _send_thinking_budget(parameters: Parameters) -> None:
    """Send the seat's reasoning as a number of tokens, if `max_tokens` leaves room for any."""
    spec = parameters.spec
    asked = spec.thinking_budget or THINKING_BUDGETS[spec.reasoning]
    room = parameters.token_limit - TOKENS_KEPT_FOR_ANSWER
    if room < MIN_THINKING_BUDGET:
        return
    budget = min(max(asked, MIN_THINKING_BUDGET), room)
    if not parameters.send_effort([budget]):
        return

    if spec.thinking_budget:
        # The number travels as `reasoning`. This records what became of `thinking_budget`.
        parameters.send(thinking_budget=budget)
        parameters.note_replacement("thinking_budget", asked, budget)
    elif budget != asked:
        parameters.note_replacement("reasoning", spec.reasoning, budget)


class AnthropicWire:
    """Makes streaming calls through Anthropic's SDK."""

    def __init__(self, endpoint: Endpoint) -> None:
        import anthropic

        self._client = anthropic.AsyncAnthropic(
            # Without a key, the SDK would look for the user's own, in variables and in files.
            api_key=endpoint.key or "none",
            base_url=endpoint.url,
            # `RemoteModel` does the retries, and a `Deadline` times the reply.
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT_SECONDS),
            http_client=sdk_client(endpoint, own_headers=["anthropic-version"]),
            open_telemetry=False,
        )
        # Getting this attribute sets off a slow import, so it is done here, off the event loop.
        self._messages = self._client.messages

    async def call(
        self, model: str, request: Request, sent: Mapping[str, Any], draft: Draft
    ) -> None:
        import anthropic

        reader = _StreamReader(draft)
        arguments = _sdk_arguments(Claude.named(model), request, sent)
        try:
            stream = await self._messages.create(model=model, stream=True, **arguments)
            async with stream:
                async for event in stream:
                    reader.read(event)
        except anthropic.APIStatusError as error:
            failure = _failure_from_api_error(error)
            if failure.cause == "blocked" and draft.length:
                draft.usage = None  # This ends the reply, and the counts so far leave out its text.
            raise failure from None
        except anthropic.APIError as error:
            raise failure_from_exception(error.__cause__) from None
        except (httpx2.HTTPError, *GARBLED_REPLY_ERRORS) as error:
            raise failure_from_exception(error) from None
        finally:
            if draft.finish and not reader.has_final_counts:
                draft.usage = None  # The opening counts would pass for the whole reply's.

    async def close(self) -> None:
        await self._client.close()


def _sdk_arguments(claude: Claude, request: Request, sent: Mapping[str, Any]) -> dict[str, Any]:
    """Translate our parameters into the arguments of `messages.create`."""
    arguments: dict[str, Any] = {"max_tokens": sent["max_tokens"], "messages": []}
    for message in request.messages:
        if message.role != "system":
            arguments["messages"].append(message.model_dump())
            continue
        # Only the instructions are cached. What follows them changes with every period, so it
        # would be written at a premium and never read.
        instructions: dict[str, Any] = {"type": "text", "text": message.content}
        if "cache_control" in sent:
            instructions["cache_control"] = {"type": "ephemeral"}
        arguments["system"] = [instructions]

    output_config: dict[str, Any] = {}
    effort = sent.get("reasoning")
    # Newer models leave out the text of their thinking unless `display` asks for it.
    if effort == "none":
        arguments["thinking"] = {"type": claude.word_for_no_thinking}
    elif isinstance(effort, int):
        arguments["thinking"] = {
            "type": "enabled",
            "budget_tokens": effort,
            "display": "summarized",
        }
    elif effort:
        arguments["thinking"] = {"type": "adaptive", "display": "summarized"}
        output_config["effort"] = effort

    if "json_schema" in sent and request.shape:
        output_config["format"] = {"type": "json_schema", "schema": json_schema(request.shape)}
    if output_config:
        arguments["output_config"] = output_config
    return arguments


class _StreamReader:
    """Adds the events of one stream to a draft."""

    def __init__(self, draft: Draft) -> None:
        self.has_final_counts = False
        self._draft = draft
        self._counts = dict.fromkeys(COUNT_NAMES, 0)
        self._thinking_tokens = 0

    def read(self, event: "types.RawMessageStreamEvent") -> None:
        draft = self._draft
        if event.type == "message_start":
            draft.model = str(event.message.model or "")
            if event.message.usage:
                draft.service_tier = str(event.message.usage.service_tier or "")
                self._count(event.message.usage)
        elif event.type == "content_block_start":
            self._start_block(event)
        elif event.type == "content_block_delta":
            if event.delta.type == "thinking_delta":
                draft.write("thinking", event.delta.thinking)
            elif event.delta.type == "text_delta":
                draft.write("answer", event.delta.text)
        elif event.type == "message_delta":
            self._end(event)

    def _start_block(self, event: "types.RawContentBlockStartEvent") -> None:
        block = event.content_block
        if block.type == "text":
            self._draft.write("answer", block.text)
        elif block.type in ("thinking", "redacted_thinking"):
            self._draft.start_thought()

    def _end(self, event: "types.RawMessageDeltaEvent") -> None:
        if event.usage and event.usage.output_tokens is not None:
            self._count(event.usage)
            self.has_final_counts = True
        if not event.delta.stop_reason:
            return
        # A seat has no tools, so `tool_use` and `pause_turn` are as bad an end as an unknown one.
        self._draft.end(event.delta.stop_reason, if_unknown="broken")
        details = event.delta.stop_details
        if event.delta.stop_reason == "refusal" and details and details.category:
            self._draft.notes.append(f"Anthropic refused a prompt as '{details.category}'.")

    def _count(self, usage: "types.Usage | types.MessageDeltaUsage") -> None:
        """Take in running totals. A count that an event leaves out stays as it was."""
        counts = self._counts
        for name in COUNT_NAMES:
            counts[name] = getattr(usage, name) or counts[name]
        if usage.output_tokens_details:
            self._thinking_tokens = usage.output_tokens_details.thinking_tokens or 0

        # `input_tokens` is only the part of the prompt that had nothing to do with the cache.
        read = counts["cache_read_input_tokens"]
        written = counts["cache_creation_input_tokens"]
        prompt = counts["input_tokens"] + read + written
        if not prompt:  # A gateway may send zeros in place of counts.
            return
        self._draft.usage = Usage(
            prompt=prompt,
            cached=read,
            cache_written=written,
            output=counts["output_tokens"],
            reasoning=self._thinking_tokens,
        )


def _failure_from_api_error(error: "APIStatusError") -> CallFailed:
    """Build a failure from the SDK's error. One in mid-stream has the stream's status, 200."""
    status: int | None = error.status_code
    if error.response.is_success:
        fields = error.body.get("error") if isinstance(error.body, dict) else None
        error_type = fields.get("type") if isinstance(fields, dict) else None
        status = STATUS_BY_ERROR_TYPE.get(str(error_type))
    failure = failure_from_body(error.body, status, retry_after(error.response.headers))

    # A spending limit comes as a rate limit or as a bad request, but no wait or change cures it.
    if _SPEND_LIMIT.search(str(error.body)):
        failure.cause = "spend limit"
    elif _ACCOUNT_CLOSED.search(str(error.body)):
        failure.cause = "account"
    return failure


PROVIDER = Provider(
    url="https://api.anthropic.com",
    url_variable="ANTHROPIC_BASE_URL",
    key_variables=("ANTHROPIC_API_KEY",),
    price_id="anthropic",
    connect=AnthropicWire,
    choose=choose,
    # A read costs a tenth of the input price, or less on some models.
    cache_factors=CacheFactors(read=0.1, write=1.25),
    sdk_adds_version=True,
)
