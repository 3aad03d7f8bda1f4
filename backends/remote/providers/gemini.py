"""Google's Gemini API: what each Gemini and Gemma model is sent, and how its replies are read."""

import logging
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

import httpx2

from backends.protocol import Request, Usage
from backends.remote import flex
from backends.remote.client import http_client
from backends.remote.endpoint import Endpoint
from backends.remote.failure import CallFailed, retry_after
from backends.remote.parameters import (
    NON_REASONING_MAX_TOKENS,
    REASONING_MAX_TOKENS,
    THINKING_BUDGETS,
    Parameters,
    temperature_unless_default,
)
from backends.remote.provider import Provider
from backends.remote.servers import Server
from backends.remote.wire import GARBLED_REPLY_ERRORS, Draft, failure_from_exception, json_schema

if TYPE_CHECKING:
    from google.genai import errors, types

# The SDK warns about a finish reason that it does not know, and logs when both key variables are
# set. Either would be printed over the console.
warnings.filterwarnings("ignore", message=r".* is not a valid \w+", module=r"google\.genai\..*")
logging.getLogger("google_genai").setLevel(logging.ERROR)

SAMPLING_PARAMETERS = ("temperature", "top_p", "top_k")

# The thinking levels to try in turn for a seat's `reasoning`. One not listed is sent as it is.
GEMINI_LEVELS = {"off": ("minimal", "low", "medium", "high")}
GEMMA_LEVELS = {"off": ("minimal", "high"), "low": ("minimal",), "medium": ("high",)}

# Gemini 2.5 takes a number of thinking tokens instead. Some of its models refuse a budget of 0.
BUDGETS_FOR_REASONING_OFF = (0, 128, 512)

# The most output tokens that the models can be asked for.
GEMMA_3_TOKEN_CEILING = 8192
GEMMA_TOKEN_CEILING = 32_768
GEMINI_TOKEN_CEILING = 65_536

FLEX_SERVER_TIMEOUT_SECONDS = 2 * flex.QUEUE_SECONDS
"""How long Google is asked to keep a flex call, in its queue and while it answers."""


def ignored_parameters(model: str) -> tuple[str, ...]:
    """Return the parameters that a model accepts but ignores.

    Gemini 3.5 Flash-Lite, and every Gemini from 3.6 on, ignores the sampling parameters.
    """
    version_match = re.match(r"gemini-(\d+)(?:\.(\d+))?", model)
    if not version_match:
        return ()
    version = (int(version_match[1]), int(version_match[2] or 0))
    if version >= (3, 6) or model.startswith("gemini-3.5-flash-lite"):
        return SAMPLING_PARAMETERS
    return ()


def choose(parameters: Parameters, model: str, server: Server) -> None:
    """Fill in the parameters that the named model accepts."""
    spec = parameters.spec
    model = model.removeprefix("models/")
    parameters.send(seed=True, stream=True, stream_options=True)
    if not ignored_parameters(model):
        temperature = temperature_unless_default(spec.temperature)
        parameters.send(temperature=temperature, top_p=spec.top_p, top_k=spec.top_k)

    # Gemma 3 has no system role, no schema mode and no thinking.
    if model.startswith("gemma-3"):
        _send_token_limit(parameters, NON_REASONING_MAX_TOKENS, GEMMA_3_TOKEN_CEILING)
        return

    parameters.send(system=True, json_schema=spec.json_schema or None)
    if model.startswith("gemma-"):
        parameters.send_level(GEMMA_LEVELS.get(spec.reasoning, [spec.reasoning]))
        _send_token_limit(parameters, REASONING_MAX_TOKENS, GEMMA_TOKEN_CEILING)
        return

    parameters.send_service_tier()
    if model.startswith("gemini-2.5"):
        _send_thinking_budget(parameters)
    else:
        parameters.send_level(GEMINI_LEVELS.get(spec.reasoning, [spec.reasoning]))
    _send_token_limit(parameters, REASONING_MAX_TOKENS, GEMINI_TOKEN_CEILING)


def _send_thinking_budget(parameters: Parameters) -> None:
    """Send the seat's reasoning as a number of tokens."""
    spec = parameters.spec
    if spec.reasoning == "off":
        budget = parameters.send_effort(BUDGETS_FOR_REASONING_OFF)
        if budget:
            parameters.note_replacement("reasoning", "off", budget)
        return

    seat_budget = spec.thinking_budget if parameters.accepts("thinking_budget") else None
    budget = parameters.send_effort([seat_budget or THINKING_BUDGETS[spec.reasoning]])
    if budget:
        # The number travels as `reasoning`. This records that `thinking_budget` was honoured.
        parameters.send(thinking_budget=seat_budget)


def _send_token_limit(parameters: Parameters, default: int, ceiling: int) -> None:
    parameters.send_token_limit(default, ceiling, names=["max_completion_tokens"])


class GeminiWire:
    """Makes streaming calls through Google's SDK."""

    def __init__(self, endpoint: Endpoint) -> None:
        from google.genai import Client, types

        self._http = http_client(endpoint, timeout=None)
        options = types.HttpOptions(
            base_url=endpoint.url,
            api_version="v1beta",
            httpx_async_client=self._http,
            # The SDK also builds a blocking client. It is never used, so it must not be allowed
            # to fail on a proxy setting.
            client_args={"trust_env": False},
        )
        # Without a key, the SDK would take the user's own from the environment.
        self._client = Client(api_key=endpoint.key or "none", vertexai=False, http_options=options)

    async def call(
        self, model: str, request: Request, sent: Mapping[str, Any], draft: Draft
    ) -> None:
        from google.genai import errors, types

        # The system message is no turn of the conversation here. It goes in the config.
        contents = []
        for message in request.messages:
            if message.role != "system":
                role = "user" if message.role == "user" else "model"
                contents.append(types.Content(role=role, parts=[types.Part(text=message.content)]))

        try:
            stream = await self._client.aio.models.generate_content_stream(
                model=model, contents=contents, config=_generation_config(request, sent)
            )
            async for chunk in stream:
                _read_chunk(chunk, draft)
        except errors.APIError as error:
            raise _failure_from_api_error(error) from None
        # The SDK's UnknownApiResponseError is a ValueError, so it is caught here too.
        except (httpx2.HTTPError, *GARBLED_REPLY_ERRORS) as error:
            raise failure_from_exception(error) from None

    async def close(self) -> None:
        await self._client.aio.aclose()
        self._client.close()
        await self._http.aclose()


def _generation_config(request: Request, sent: Mapping[str, Any]) -> "types.GenerateContentConfig":
    """Translate our parameters into the SDK's."""
    from google.genai import types

    system_texts = [message.content for message in request.messages if message.role == "system"]
    config = types.GenerateContentConfig(
        system_instruction=system_texts[0] if system_texts else None,
        seed=request.seed if "seed" in sent else None,
        temperature=sent.get("temperature"),
        top_p=sent.get("top_p"),
        top_k=sent.get("top_k"),
        max_output_tokens=sent.get("max_completion_tokens"),
        automatic_continuation=False,  # It would make further billed calls.
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
    )

    effort = sent.get("reasoning")
    if isinstance(effort, int):
        config.thinking_config = types.ThinkingConfig(
            thinking_budget=effort, include_thoughts=effort > 0
        )
    elif effort:
        level = types.ThinkingLevel(effort.upper())
        config.thinking_config = types.ThinkingConfig(thinking_level=level, include_thoughts=True)

    if flex.is_sent(sent):
        config.service_tier = types.ServiceTier.FLEX
        headers = {"X-Server-Timeout": f"{FLEX_SERVER_TIMEOUT_SECONDS:.0f}"}
        config.http_options = types.HttpOptions(headers=headers)
    if "json_schema" in sent and request.shape:
        config.response_mime_type = "application/json"
        config.response_json_schema = json_schema(request.shape)
    return config


def _read_chunk(chunk: "types.GenerateContentResponse", draft: Draft) -> None:
    """Add one chunk of the stream to the draft."""
    draft.model = chunk.model_version or draft.model
    # The tier comes in a header, or with the counts below, or both.
    if not draft.service_tier and chunk.sdk_http_response and chunk.sdk_http_response.headers:
        draft.service_tier = chunk.sdk_http_response.headers.get("x-gemini-service-tier", "")

    # The counts are running totals, so each chunk's replace the last one's.
    usage = chunk.usage_metadata
    if usage and usage.prompt_token_count:
        thinking_tokens = usage.thoughts_token_count or 0
        draft.usage = Usage(
            prompt=usage.prompt_token_count,
            cached=usage.cached_content_token_count or 0,
            output=(usage.candidates_token_count or 0) + thinking_tokens,
            reasoning=thinking_tokens,
        )
        if usage.service_tier:
            draft.service_tier = usage.service_tier.value

    if chunk.model_status and chunk.model_status.retirement_time:
        draft.notes.append(
            f"{draft.model} retires on {chunk.model_status.retirement_time:%Y-%m-%d}."
        )
    if chunk.prompt_feedback and chunk.prompt_feedback.block_reason:
        draft.finish = "blocked"
        draft.notes.append(f"Gemini blocked a prompt: {chunk.prompt_feedback.block_reason.value}.")
    if chunk.candidates:
        _read_candidate(chunk.candidates[0], draft)


def _read_candidate(candidate: "types.Candidate", draft: Draft) -> None:
    if candidate.content and candidate.content.parts:
        for part in candidate.content.parts:
            draft.write("thinking" if part.thought else "answer", part.text)
    reason = candidate.finish_reason
    if reason and reason.value != "FINISH_REASON_UNSPECIFIED":
        # Gemini's only word for a normal end is STOP, so an unknown reason is a bad one.
        draft.end(reason.value, if_unknown="broken")


def _failure_from_api_error(error: "errors.APIError") -> CallFailed:
    """Build a failure from the SDK's error, whose details can tell more than its message."""
    message = str(error.message or error.status)
    headers = getattr(error.response, "headers", {})
    failure = CallFailed(message, error.code, delay=retry_after(headers))

    details = _error_details(error)
    for detail in details:
        with suppress(KeyError, ValueError):
            failure.delay = float(str(detail["retryDelay"]).removesuffix("s"))

    # A spent daily quota and a quota of 0 both read like an ordinary rate limit. Only the list of
    # violated quotas tells them apart.
    violations = str([detail.get("violations") for detail in details])
    has_zero_quota = failure.cause == "no quota" or "'quotaValue': '0'" in violations
    # Gemini reports a bad key with status 400, and not 401.
    blames_the_key = error.code == HTTPStatus.BAD_REQUEST and "API key" in message
    if failure.is_rate_limit and has_zero_quota:
        failure.cause = "no quota"
    elif "PerDay" in violations:
        failure.cause = "daily quota"
    elif blames_the_key or "API_KEY_INVALID" in str(details):
        failure.cause = "key"
    elif failure.is_rate_limit and "credit" in message.lower():
        failure.cause = "credit"
    return failure


def _error_details(error: "errors.APIError") -> list[dict[str, Any]]:
    """Return the objects under `error.details` in the response's body, if it has that shape."""
    if not isinstance(error.details, dict):
        return []
    body = error.details.get("error")
    if not isinstance(body, dict):
        return []
    return [detail for detail in body.get("details") or [] if isinstance(detail, dict)]


PROVIDER = Provider(
    url="https://generativelanguage.googleapis.com",
    url_variable="GOOGLE_GEMINI_BASE_URL",
    key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    price_id="google",
    connect=GeminiWire,
    choose=choose,
    ignored_parameters=ignored_parameters,
    sdk_adds_version=True,
)
