"""Google's Gemini API."""

import logging
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import httpx2

from backends.protocol import Request, Usage
from backends.remote.client import http_client
from backends.remote.endpoint import Endpoint
from backends.remote.failure import CallFailed, retry_after
from backends.remote.parameters import ANSWER_TOKENS, THINKING_TOKENS, Parameters, unless_usual
from backends.remote.provider import Provider
from backends.remote.servers import Server
from backends.remote.wire import Draft, broken, json_schema

if TYPE_CHECKING:
    from google.genai import errors, types

# Both would be printed over the console: a finish reason newer than the SDK, and two keys being
# set.
warnings.filterwarnings("ignore", message=r".* is not a valid \w+", module=r"google\.genai\..*")
logging.getLogger("google_genai").setLevel(logging.ERROR)

SAMPLING = ("temperature", "top_p", "top_k")
GEMINI_LEVELS = {"off": ("minimal", "low", "medium", "high")}
GEMMA_LEVELS = {"off": ("minimal", "high"), "low": ("minimal",), "medium": ("high",)}
"""The levels to try for a `reasoning`, where they are not just that one."""
BUDGETS = {"low": 1024, "medium": 8192, "high": 24_576}
LEAST_BUDGETS = (0, 128, 512)


def never_used_by(model: str) -> tuple[str, ...]:
    """From 3.5 Flash-Lite and 3.6 on, Gemini takes sampling parameters and ignores them."""
    numbered = re.match(r"gemini-(\d+)(?:\.(\d+))?", model)
    if not numbered:
        return ()
    version = int(numbered[1]), int(numbered[2] or 0)
    return SAMPLING if version >= (3, 6) or model.startswith("gemini-3.5-flash-lite") else ()


def choose(parameters: Parameters, model: str, server: Server) -> None:
    spec = parameters.spec
    model = model.removeprefix("models/")
    parameters.send(seed=True, stream=True, stream_options=True)
    if not never_used_by(model):
        parameters.send(
            temperature=unless_usual(spec.temperature), top_p=spec.top_p, top_k=spec.top_k
        )
    if model.startswith("gemma-3"):  # it has no system role, no schema mode and no thinking
        _send_token_limit(parameters, ANSWER_TOKENS, ceiling=8192)
        return
    parameters.send(system=True, json_schema=spec.json_schema or None)
    is_gemma = model.startswith("gemma-")
    if model.startswith("gemini-2.5"):
        _send_budget(parameters)
    else:
        levels = GEMMA_LEVELS if is_gemma else GEMINI_LEVELS
        parameters.send_level(levels.get(spec.reasoning, [spec.reasoning]))
    _send_token_limit(parameters, THINKING_TOKENS, ceiling=32_768 if is_gemma else 65_536)


def _send_budget(parameters: Parameters) -> None:
    """Gemini 2.5 takes its reasoning as a number of tokens."""
    spec = parameters.spec
    if spec.reasoning == "off":
        if budget := parameters.send_effort(LEAST_BUDGETS):
            parameters.note_replacement("reasoning", "off", budget)
        return
    chosen = spec.thinking_budget if parameters.accepts("thinking_budget") else None
    if parameters.send_effort([chosen or BUDGETS[spec.reasoning]]):
        parameters.send(thinking_budget=chosen)


def _send_token_limit(parameters: Parameters, default: int, ceiling: int) -> None:
    parameters.send_token_limit(default, ceiling, names=["max_completion_tokens"])


class GeminiWire:
    def __init__(self, endpoint: Endpoint) -> None:
        from google.genai import Client, types

        self._http = http_client(endpoint, timeout=None)
        options = types.HttpOptions(
            base_url=endpoint.url,
            api_version="v1beta",
            httpx_async_client=self._http,
            # For the SDK's blocking client, which is never used, and so must not fail on a proxy.
            client_args={"trust_env": False},
        )
        self._client = Client(api_key=endpoint.key or "none", vertexai=False, http_options=options)

    async def call(
        self, model: str, request: Request, sent: Mapping[str, Any], draft: Draft
    ) -> None:
        from google.genai import errors, types

        contents = [
            types.Content(
                role="user" if message.role == "user" else "model",
                parts=[types.Part(text=message.content)],
            )
            for message in request.messages
            if message.role != "system"
        ]
        try:
            config = _config(request, sent)
            async for chunk in await self._client.aio.models.generate_content_stream(
                model=model, contents=contents, config=config
            ):
                _absorb(chunk, draft)
        except errors.APIError as error:
            raise _failure(error) from None
        # As is UnknownApiResponseError.
        except (httpx2.HTTPError, ValueError, TypeError, AttributeError) as error:
            raise broken(error) from None

    async def close(self) -> None:
        await self._client.aio.aclose()
        self._client.close()
        await self._http.aclose()


def _config(request: Request, sent: Mapping[str, Any]) -> "types.GenerateContentConfig":
    from google.genai import types

    config = types.GenerateContentConfig(
        system_instruction=next(
            (message.content for message in request.messages if message.role == "system"), None
        ),
        seed=request.seed if "seed" in sent else None,
        temperature=sent.get("temperature"),
        top_p=sent.get("top_p"),
        top_k=sent.get("top_k"),
        max_output_tokens=sent.get("max_completion_tokens"),
        automatic_continuation=False,  # it would make further billed calls
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
    )
    if isinstance(effort := sent.get("reasoning"), int):
        config.thinking_config = types.ThinkingConfig(
            thinking_budget=effort, include_thoughts=effort > 0
        )
    elif effort:
        level = types.ThinkingLevel(effort.upper())
        config.thinking_config = types.ThinkingConfig(thinking_level=level, include_thoughts=True)
    if "json_schema" in sent and request.shape:
        config.response_mime_type = "application/json"
        config.response_json_schema = json_schema(request.shape)
    return config


def _absorb(chunk: "types.GenerateContentResponse", draft: Draft) -> None:
    draft.model = chunk.model_version or draft.model
    if (usage := chunk.usage_metadata) and usage.prompt_token_count:  # a running total
        draft.usage = Usage(
            prompt=usage.prompt_token_count,
            cached=usage.cached_content_token_count or 0,
            output=(usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
            reasoning=usage.thoughts_token_count or 0,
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
    for candidate in (chunk.candidates or [])[:1]:
        for part in (candidate.content and candidate.content.parts) or []:
            draft.write("thinking" if part.thought else "answer", part.text)
        if (
            candidate.finish_reason
            and (reason := candidate.finish_reason.value) != "FINISH_REASON_UNSPECIFIED"
        ):
            draft.end(reason, if_unknown="broken")  # Gemini has one word for a normal end


def _failure(error: "errors.APIError") -> CallFailed:
    body = error.details.get("error") if isinstance(error.details, dict) else None
    details = (
        [each for each in body.get("details") or [] if isinstance(each, dict)]
        if isinstance(body, dict)
        else []
    )
    message = str(error.message or error.status)
    failure = CallFailed(
        message, error.code, delay=retry_after(getattr(error.response, "headers", {}))
    )
    for detail in details:
        with suppress(KeyError, ValueError):
            failure.delay = float(str(detail["retryDelay"]).removesuffix("s"))
    # A spent quota's message reads like any rate limit's, and so does that of a quota of 0.
    violations = str([detail.get("violations") for detail in details])
    if error.code == 429 and (failure.cause == "no quota" or "'quotaValue': '0'" in violations):
        failure.cause = "no quota"
    elif "PerDay" in violations:
        failure.cause = "daily quota"
    elif "API_KEY_INVALID" in str(details) or (error.code == 400 and "API key" in message):
        failure.cause = "key"
    elif error.code == 429 and "credit" in message.lower():
        failure.cause = "credit"
    return failure


PROVIDER = Provider(
    url="https://generativelanguage.googleapis.com",
    url_variable="GOOGLE_GEMINI_BASE_URL",
    key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    price_id="google",
    connect=GeminiWire,
    choose=choose,
    never_used_by=never_used_by,
)
