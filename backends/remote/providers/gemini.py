"""Google's Gemini API."""

import logging
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import httpx2

from backends.protocol import Request, Usage
from backends.remote.endpoint import Endpoint
from backends.remote.failure import CallFailed, retry_after
from backends.remote.profiles import ANSWER_TOKENS, LEVELS, Profile
from backends.remote.provider import Provider
from backends.remote.wire import Draft, broken, json_schema

if TYPE_CHECKING:
    from google.genai import errors, types

# Both would be printed over the console: a finish reason newer than the SDK, and two keys being
# set.
warnings.filterwarnings("ignore", message=r".* is not a valid \w+", module=r"google\.genai\..*")
logging.getLogger("google_genai").setLevel(logging.ERROR)


class GeminiWire:
    def __init__(self, endpoint: Endpoint) -> None:
        from google.genai import Client, types

        self._http = httpx2.AsyncClient(trust_env=not endpoint.is_loopback, timeout=None)
        options = types.HttpOptions(
            base_url=endpoint.url, api_version="v1beta", httpx_async_client=self._http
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
        max_output_tokens=sent.get("max_completion_tokens") or sent.get("max_tokens"),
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
            draft.end(reason)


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
    # Its message reads like any rate limit's.
    if "PerDay" in str([detail.get("violations") for detail in details]):
        failure.cause = "daily quota"
    elif "API_KEY_INVALID" in str(details) or (error.code == 400 and "API key" in message):
        failure.cause = "key"
    elif error.code == 429 and "credit" in message.lower():
        failure.cause = "credit"
    return failure


REFUSED = ("min_p",)
THINKING_LEVELS = {"off": "minimal"} | LEVELS
GEMMA_LEVELS = {"off": "minimal", "low": "minimal", "medium": "high", "high": "high"}
BUDGETS = {"off": 0, "low": 1024, "medium": 8192, "high": 24_576}
PROVIDER = Provider(
    url="https://generativelanguage.googleapis.com",
    url_variable="GOOGLE_GEMINI_BASE_URL",
    key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    price_id="google",
    connect=GeminiWire,
    families={
        r"gemma-3": Profile(
            max_tokens=ANSWER_TOKENS, ceiling=8192, refuses=("system", "json_schema", *REFUSED)
        ),
        r"gemma-": Profile(GEMMA_LEVELS, ceiling=32_768, refuses=REFUSED),
        r"gemini-2\.5": Profile(BUDGETS, ceiling=65_536, refuses=REFUSED),
        r"gemini-(3\.5-flash-lite|3\.[6-9]|[4-9])": Profile(
            THINKING_LEVELS, "no", ceiling=65_536, refuses=REFUSED
        ),
    },
    other_models=Profile(THINKING_LEVELS, ceiling=65_536, refuses=REFUSED),
)
