"""OpenAI's Chat Completions, which many other servers speak too."""

import json
from collections.abc import Mapping
from typing import Any, Literal

import httpx2

from backends.protocol import MAX_REPLY_CHARS, Request, Usage
from backends.remote.endpoint import Endpoint
from backends.remote.failure import failure_in, retry_after
from backends.remote.profiles import ANSWER_TOKENS, LEVELS, SERVER_TOKENS, Profile
from backends.remote.provider import Provider
from backends.remote.wire import Draft, broken, json_schema

LONGEST_EVENT = 8 * MAX_REPLY_CHARS
PLAIN_PARAMETERS = ("temperature", "top_p", "max_tokens", "max_completion_tokens")
EXTRA_PARAMETERS = ("top_k", "min_p", "chat_template_kwargs")
HEADERS_FOR_STRANGERS = (
    *("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"),
    "x-stainless-raw-response",  # the SDK reads it back to know what to return
)


class OpenAIWire:
    def __init__(self, endpoint: Endpoint) -> None:
        import openai

        self._endpoint = endpoint
        http = httpx2.AsyncClient(
            trust_env=not endpoint.is_loopback, event_hooks={"request": [self._guard_headers]}
        )
        self._client = openai.AsyncOpenAI(
            api_key=endpoint.key or "none",  # without one, the SDK would take the user's OpenAI key
            base_url=endpoint.url,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=15),
            http_client=http,
        )
        # A slow import, off the event loop.
        self._completions = self._client.chat.completions.with_streaming_response

    async def call(
        self, model: str, request: Request, sent: Mapping[str, Any], draft: Draft
    ) -> None:
        """The SDK's own stream hides [DONE], and yields nothing from a whole body."""
        import openai

        try:
            async with self._completions.create(
                model=model, **self._arguments(request, sent)
            ) as raw:
                response = raw.http_response
                streams = response.headers.get("content-type", "").startswith("text/event-stream")
                await (_read_stream if streams else _read_body)(response, draft)
        except openai.APIStatusError as error:
            raise failure_in(
                error.body, error.status_code, retry_after(error.response.headers)
            ) from None
        except openai.APIError as error:
            raise broken(error.__cause__) from None
        except (httpx2.HTTPError, ValueError, TypeError, AttributeError) as error:
            raise broken(error) from None

    async def close(self) -> None:
        await self._client.close()

    async def _guard_headers(self, request: httpx2.Request) -> None:
        """The SDK adds the environment's organisation and custom headers for any address."""
        if not self._endpoint.configured:
            for name in [name for name in request.headers if name not in HEADERS_FOR_STRANGERS]:
                del request.headers[name]
            if self._endpoint.key:
                request.headers["authorization"] = f"Bearer {self._endpoint.key}"

    def _arguments(self, request: Request, sent: Mapping[str, Any]) -> dict[str, Any]:
        arguments = {name: sent[name] for name in PLAIN_PARAMETERS if name in sent}
        arguments["extra_body"] = {name: sent[name] for name in EXTRA_PARAMETERS if name in sent}
        arguments["messages"] = [message.model_dump() for message in request.messages]
        if "seed" in sent:
            arguments["seed"] = request.seed
        if "stream" in sent:
            arguments["stream"] = True
            if "stream_options" in sent:
                arguments["stream_options"] = {"include_usage": True}
        if "reasoning" in sent and self._endpoint.host == "openrouter.ai":
            arguments["extra_body"]["reasoning"] = {"effort": sent["reasoning"]}
        elif "reasoning" in sent:
            arguments["reasoning_effort"] = sent["reasoning"]
        if "json_schema" in sent and request.shape:
            schema = {"name": "forecast", "strict": True, "schema": json_schema(request.shape)}
            arguments["response_format"] = {"type": "json_schema", "json_schema": schema}
        return arguments


async def _read_stream(response: httpx2.Response, draft: Draft) -> None:
    async for event in httpx2.EventSource(response, LONGEST_EVENT):
        if event.data.strip() == "[DONE]":  # some servers give no finish reason at all
            draft.end("stop")
            return
        if event.data.strip():
            _absorb(json.loads(event.data), draft)


async def _read_body(response: httpx2.Response, draft: Draft) -> None:
    body = json.loads(await response.aread())
    if not body.get("choices") and body.keys() & {"error", "detail", "message"}:
        failure = failure_in(body)
        if not failure.status and not failure.cause:
            failure.cause = "route"
        raise failure
    _absorb(body, draft)
    if draft.length:
        draft.end("stop")


def _absorb(chunk: Mapping[str, Any], draft: Draft) -> None:
    draft.model = str(chunk.get("model") or draft.model)
    if chunk.get("system_fingerprint") == "fp_ollama":  # one that hides its own API behind a proxy
        draft.ignored = ("top_k", "min_p")
    if usage := chunk.get("usage"):
        draft.usage = _usage(usage)
        draft.cost = float(usage["cost"]) if isinstance(usage.get("cost"), int | float) else None
    choice = (chunk.get("choices") or [{}])[0]
    if chunk.get("error") or choice.get("error"):
        raise failure_in(chunk.get("error") or choice["error"])
    part = choice.get("delta") or choice.get("message") or {}
    _write(part.get("reasoning_content") or part.get("reasoning"), "thinking", draft)
    _write(part.get("content"), "answer", draft)
    if part.get("refusal"):  # a refusal ends with a plain `stop`
        _write(part["refusal"], "answer", draft)
        draft.finish = "refusal"
    if reason := choice.get("finish_reason"):
        draft.end(str(reason))


def _write(content: object, kind: Literal["thinking", "answer"], draft: Draft) -> None:
    """Content is text, or a list of parts that hold text or further parts."""
    if isinstance(content, list):
        for part in content:
            _write(part, kind, draft)
    elif isinstance(content, dict):
        kind = (
            "thinking" if str(content.get("type")).startswith(("thinking", "reasoning")) else kind
        )
        _write(
            content.get("text") or content.get("thinking") or content.get("reasoning"), kind, draft
        )
    else:
        draft.write(kind, content)


def _usage(usage: Mapping[str, Any]) -> Usage:
    """OpenAI counts reasoning within `completion_tokens`.

    Others count it on top, which the total gives away.
    """
    prompt = usage.get("prompt_tokens") or 0
    output = usage.get("completion_tokens") or 0
    details = usage.get("completion_tokens_details") or {}
    reasoning = details.get("reasoning_tokens") or usage.get("reasoning_tokens") or 0
    total = usage.get("total_tokens") or 0
    # A gateway's own count of reasoning is only rough.
    if reasoning > (2 * output if total else output):
        output += reasoning
    return Usage(
        prompt=prompt,
        cached=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
        output=max(output, total - prompt),
        reasoning=reasoning,
    )


REFUSED = ("top_k", "min_p")
PROVIDER = Provider(
    url="https://api.openai.com/v1",
    url_variable="OPENAI_BASE_URL",
    key_variables=("OPENAI_API_KEY",),
    price_id="openai",
    connect=OpenAIWire,
    families={
        r"gpt-4o": Profile(max_tokens=ANSWER_TOKENS, ceiling=16_384, refuses=REFUSED),
        r"gpt-4": Profile(max_tokens=ANSWER_TOKENS, ceiling=32_768, refuses=REFUSED),
        r"o\d($|-)": Profile({"off": "low"} | LEVELS, "no", ceiling=100_000, refuses=REFUSED),
        r"gpt-5($|-)": Profile({"off": "minimal"} | LEVELS, "no", ceiling=128_000, refuses=REFUSED),
        r"gpt-\d": Profile(
            {"off": "none"} | LEVELS, "without reasoning", ceiling=128_000, refuses=REFUSED
        ),
    },
    other_models=Profile({"off": "none"} | LEVELS, refuses=REFUSED),
    imitations=Profile({"off": "none"} | LEVELS, max_tokens=SERVER_TOKENS, compatible=True),
)
