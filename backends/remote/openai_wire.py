"""Makes one call through OpenAI's SDK: Chat Completions, or Responses for `thinking_summary`."""

from collections.abc import Mapping
from typing import Any

import httpx2

from backends.protocol import Request
from backends.remote.client import CONNECT_TIMEOUT_SECONDS, sdk_client
from backends.remote.endpoint import Endpoint
from backends.remote.failure import failure_from_body, retry_after
from backends.remote.openai_reply import read_response
from backends.remote.openai_responses import read_responses_reply, responses_arguments
from backends.remote.openai_support import ignored_according_to_reply, note_on_anthropic
from backends.remote.servers import server_by_address
from backends.remote.wire import GARBLED_REPLY_ERRORS, Draft, failure_from_exception, json_schema

SDK_PARAMETERS = ("temperature", "top_p", "max_tokens", "max_completion_tokens", "service_tier")
EXTRA_BODY_PARAMETERS = ("top_k", "min_p", "repetition_penalty", "chat_template_kwargs")
"""Only other servers know these, so the SDK has no arguments for them."""
SDK_HEADERS = ("x-stainless-raw-response",)
"""The SDK reads this back to know what to return."""


class OpenAIWire:
    """Makes streaming calls to OpenAI, or to a server that speaks its API."""

    def __init__(self, endpoint: Endpoint) -> None:
        import openai

        self._is_openrouter = server_by_address(endpoint).kind == "openrouter"
        self._client = openai.AsyncOpenAI(
            api_key=endpoint.key or "none",  # Without one, the SDK takes the user's OpenAI key.
            base_url=endpoint.url,
            # `RemoteModel` does the retries, and a `Deadline` times the reply.
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT_SECONDS),
            http_client=sdk_client(endpoint, SDK_HEADERS),
        )
        # We read the raw response, because the SDK's own stream hides the [DONE] event and yields
        # nothing from a reply that comes as one JSON body. Getting these attributes sets off slow
        # imports, so it is done here, off the event loop.
        self._completions = self._client.chat.completions.with_streaming_response
        self._responses = self._client.responses.with_streaming_response

    async def call(
        self, model: str, request: Request, sent: Mapping[str, Any], draft: Draft
    ) -> None:
        import openai

        try:
            if "thinking_summary" in sent:
                await self._call_responses(model, request, sent, draft)
            else:
                await self._call_chat(model, request, sent, draft)
        except openai.APIStatusError as error:
            delay = retry_after(error.response.headers)
            raise failure_from_body(error.body, error.status_code, delay) from None
        except openai.APIError as error:
            raise failure_from_exception(error.__cause__) from None
        except (httpx2.HTTPError, *GARBLED_REPLY_ERRORS) as error:
            raise failure_from_exception(error) from None

    async def close(self) -> None:
        await self._client.close()

    async def _call_chat(
        self, model: str, request: Request, sent: Mapping[str, Any], draft: Draft
    ) -> None:
        arguments = self._sdk_arguments(request, sent)
        async with self._completions.create(model=model, **arguments) as raw:
            response = raw.http_response
            try:
                await read_response(response, draft)
            finally:
                # A reply counts even if its stream breaks after the finish reason.
                draft.ignored = ignored_according_to_reply(sent, draft, response.headers)
                draft.notes += note_on_anthropic(draft, response.headers)

    async def _call_responses(
        self, model: str, request: Request, sent: Mapping[str, Any], draft: Draft
    ) -> None:
        arguments = responses_arguments(request, sent)
        async with self._responses.create(model=model, **arguments) as raw:
            await read_responses_reply(raw.http_response, draft)

    def _sdk_arguments(self, request: Request, sent: Mapping[str, Any]) -> dict[str, Any]:
        """Translate our parameters into the arguments of `chat.completions.create`."""
        arguments = {name: sent[name] for name in SDK_PARAMETERS if name in sent}
        extra_body = {name: sent[name] for name in EXTRA_BODY_PARAMETERS if name in sent}
        arguments["extra_body"] = extra_body
        arguments["messages"] = [message.model_dump() for message in request.messages]
        if "seed" in sent:
            arguments["seed"] = request.seed
        if "stream" in sent:
            arguments["stream"] = True
            if "stream_options" in sent:
                arguments["stream_options"] = {"include_usage": True}

        # Only vLLM and SGLang are sent `repetition_penalty`. SGLang and older versions of vLLM
        # need -1, and not 0, to turn top-k off.
        if "repetition_penalty" in sent and sent.get("top_k") == 0:
            extra_body["top_k"] = -1
        if "upstream" in sent:
            extra_body["provider"] = {"only": [sent["upstream"]], "allow_fallbacks": False}
        if "reasoning" in sent:
            if self._is_openrouter:
                extra_body["reasoning"] = {"effort": sent["reasoning"]}
            else:
                arguments["reasoning_effort"] = sent["reasoning"]
        if "json_schema" in sent and request.shape:
            schema = {"name": "forecast", "strict": True, "schema": json_schema(request.shape)}
            arguments["response_format"] = {"type": "json_schema", "json_schema": schema}
        return arguments
