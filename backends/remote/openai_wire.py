"""OpenAI's Chat Completions, which many other servers speak too."""

from collections.abc import Mapping
from typing import Any

import httpx2
import openai

from backends.protocol import Finish, Request, Usage
from backends.remote.endpoint import Endpoint
from backends.remote.wire import CallFailed, Draft, json_schema, retry_after

ENDINGS: dict[str, Finish] = {"stop": "stop", "length": "length", "content_filter": "blocked"}
PLAIN_PARAMETERS = ("temperature", "top_p", "max_tokens", "max_completion_tokens")
EXTRA_PARAMETERS = ("top_k", "min_p", "chat_template_kwargs")
HEADERS_FOR_STRANGERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")


class OpenAIWire:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        http = httpx2.AsyncClient(trust_env=not endpoint.is_loopback, event_hooks={"request": [self._guard_headers]})
        self._client = openai.AsyncOpenAI(
            api_key=endpoint.key or "none",  # without one, the SDK would take the user's OpenAI key
            base_url=endpoint.url,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=15),
            http_client=http,
        )
        self._completions = self._client.chat.completions  # a slow import, done while we are off the event loop

    async def call(self, model: str, request: Request, sent: Mapping[str, Any], draft: Draft) -> None:
        try:
            response = await self._completions.create(model=model, **self._arguments(request, sent))
            if "stream" not in sent:
                _absorb(response.to_dict(warnings=False), "message", draft)
                return
            async with response:
                async for chunk in response:
                    _absorb(chunk.to_dict(warnings=False), "delta", draft)
        except openai.APIError as error:
            raise _failure(error) from None
        except (httpx2.HTTPError, ValueError, TypeError, AttributeError) as error:
            raise CallFailed(f"the stream was garbled ({type(error).__name__})") from None

    async def close(self) -> None:
        await self._client.close()

    async def _guard_headers(self, request: httpx2.Request) -> None:
        """The SDK adds the organisation, project and custom headers of the environment, whatever the address."""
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


def _absorb(chunk: Mapping[str, Any], field: str, draft: Draft) -> None:
    draft.on_chunk()
    draft.model = str(chunk.get("model") or draft.model)
    if usage := chunk.get("usage"):
        draft.usage = Usage(
            prompt=usage.get("prompt_tokens") or 0,
            cached=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
            output=usage.get("completion_tokens") or 0,
            reasoning=(usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0,
        )
        draft.cost = float(usage["cost"]) if isinstance(usage.get("cost"), int | float) else None
    for choice in (chunk.get("choices") or [])[:1]:
        part = choice.get(field) or {}
        draft.write("thinking", part.get("reasoning_content") or part.get("reasoning"))
        draft.write("answer", part.get("content"))
        if part.get("refusal"):  # a refusal ends with a plain `stop`
            draft.write("answer", part["refusal"])
            draft.finish = "refusal"
        if (reason := choice.get("finish_reason")) == "error":
            raise CallFailed("the server reported an error in mid-stream")
        if reason and not draft.finish:
            draft.finish = ENDINGS.get(reason, "blocked")
            draft.notes += [] if reason in ENDINGS else [f"A reply ended with the unknown reason '{reason}'."]


def _failure(error: openai.APIError) -> CallFailed:
    if isinstance(error, openai.APIConnectionError):
        if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.UnsupportedProtocol):
            return CallFailed("it cannot be reached", cause="unreachable")
        return CallFailed("the connection was cut")
    body = error.body if isinstance(error.body, dict) else {}
    status, delay = None, None
    if isinstance(error, openai.APIStatusError):
        status, delay = error.status_code, retry_after(error.response.headers)
    elif isinstance(body.get("code"), int):  # an error event inside a 200
        status = body["code"]
    spent = "insufficient_quota" in (body.get("type"), body.get("code"))
    message = str(body.get("message") or error.message)
    return CallFailed(message, status, cause="credit" if spent else "", parameter=error.param or "", delay=delay)
