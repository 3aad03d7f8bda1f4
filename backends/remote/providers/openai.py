"""OpenAI's Chat Completions, which many other servers speak too."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import httpx2

from backends.protocol import MAX_REPLY_CHARS, Request, Unhonoured, Usage
from backends.remote.client import http_client
from backends.remote.endpoint import Endpoint
from backends.remote.failure import failure_in, retry_after
from backends.remote.parameters import (
    ANSWER_TOKENS,
    SERVER_TOKENS,
    THINKING_TOKENS,
    Parameters,
    unless_usual,
)
from backends.remote.provider import Provider
from backends.remote.servers import Server, server_by_address
from backends.remote.wire import Draft, broken, finish_for, json_schema

URL = "https://api.openai.com/v1"
LONGEST_EVENT = 8 * MAX_REPLY_CHARS
PLAIN_PARAMETERS = ("temperature", "top_p", "max_tokens", "max_completion_tokens")
EXTRA_PARAMETERS = ("top_k", "min_p", "repetition_penalty", "chat_template_kwargs")
HEADERS_FOR_STRANGERS = (
    *("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"),
    "x-stainless-raw-response",  # the SDK reads it back to know what to return
)
LEVELS = ("none", "minimal", "low", "medium", "high")
NEUTRAL_FOR_VLLM = {"top_p": 1.0, "top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}
IGNORED_BY_ANTHROPIC = (
    *("seed", "top_k", "min_p", "reasoning", "chat_template_kwargs", "json_schema"),
)
HOTTEST_AT_ANTHROPIC = 1


class Family(NamedTuple):
    """What some of OpenAI's models accept."""

    least_reasoning: str | None
    """The lowest of `LEVELS` that they take. `None` if they cannot think."""
    takes_temperature: Literal["always", "never", "without reasoning"]
    token_ceiling: int | None


FAMILIES = {
    r"gpt-3": Family(None, "always", 4096),
    r"gpt-4o|gpt-5-chat": Family(None, "always", 16_384),
    r"gpt-4": Family(None, "always", 32_768),
    r"o\d($|-)": Family("low", "never", 100_000),
    r"gpt-5($|-)": Family("minimal", "never", 128_000),
    r"gpt-\d": Family("none", "without reasoning", 128_000),
}
"""By a pattern for the start of a model's name. The first that matches holds."""
OTHER_MODELS = Family("none", "always", None)


def _family_of(model: str) -> Family | None:
    return next((family for name, family in FAMILIES.items() if re.match(name, model)), None)


def is_imitation(model: str, endpoint: Endpoint) -> bool:
    """One of OpenAI's own models at another address is behind a proxy, and takes what it would."""
    return endpoint.url != URL and _family_of(model) is None


def choose(parameters: Parameters, model: str, server: Server) -> None:
    parameters.send(system=True, stream=True, stream_options=True)
    if server.kind == "maker":
        _choose_for_openai(parameters, _family_of(model) or OTHER_MODELS)
    elif server.kind == "anthropic":
        _choose_for_anthropic(parameters)
    else:
        _choose_for_other_server(parameters, server)


def _choose_for_openai(parameters: Parameters, family: Family) -> None:
    spec = parameters.spec
    parameters.send(seed=True, json_schema=spec.json_schema or None)
    level = None
    if family.least_reasoning:
        level = parameters.send_level(_levels_to_try(spec.reasoning, family.least_reasoning))
    if _takes_temperature(family, level):
        parameters.send(temperature=unless_usual(spec.temperature), top_p=spec.top_p)
    # Its reasoning models refuse the older name.
    parameters.send_token_limit(
        THINKING_TOKENS if family.least_reasoning else ANSWER_TOKENS,
        family.token_ceiling,
        names=["max_completion_tokens", "max_tokens"],
    )


def _choose_for_anthropic(parameters: Parameters) -> None:
    """Anthropic's OpenAI-compatible endpoint refuses little, and ignores much."""
    spec = parameters.spec
    temperature = min(spec.temperature, HOTTEST_AT_ANTHROPIC)
    parameters.send(temperature=temperature, top_p=spec.top_p)
    parameters.note_replacement("temperature", spec.temperature, temperature)
    parameters.leave_out("reasoning")  # not even "off" reaches the model
    parameters.send_token_limit(SERVER_TOKENS)


def _choose_for_other_server(parameters: Parameters, server: Server) -> None:
    """Its default temperature is not the paper's, so it is always told."""
    spec = parameters.spec
    if server.kind == "vllm":
        # It would take these from the model's own files, and has no route that tells them.
        parameters.send(**NEUTRAL_FOR_VLLM)
    parameters.send(seed=True, json_schema=spec.json_schema or None, upstream=spec.upstream)
    parameters.send(
        temperature=spec.temperature, top_p=spec.top_p, top_k=spec.top_k, min_p=spec.min_p
    )
    if server.has_levels or spec.reasoning == "off":
        parameters.send_level(_levels_to_try(spec.reasoning, "none"))
    else:  # every level would get the same reply, so the record shows them as one
        parameters.send_level(["medium"])
    parameters.send(chat_template_kwargs={"enable_thinking": spec.reasoning != "off"})
    parameters.send_token_limit(SERVER_TOKENS)


def _levels_to_try(reasoning: str, least: str) -> tuple[str, ...]:
    """A model that cannot stop thinking gets the least that it takes."""
    return LEVELS[LEVELS.index(least) :] if reasoning == "off" else (reasoning,)


def _takes_temperature(family: Family, level: object) -> bool:
    if family.takes_temperature == "without reasoning":
        return level == "none"
    return family.takes_temperature == "always"


class OpenAIWire:
    def __init__(self, endpoint: Endpoint) -> None:
        import openai

        self._endpoint = endpoint
        self._is_openrouter = server_by_address(endpoint).kind == "openrouter"
        http = http_client(endpoint, event_hooks={"request": [self._guard_headers]})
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
                try:
                    await (_read_stream if streams else _read_body)(response, draft)
                finally:  # a reply counts even if its stream breaks after the finish reason
                    draft.ignored = _ignored(sent, draft, response.headers)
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
        if "repetition_penalty" in sent and sent.get("top_k") == 0:
            arguments["extra_body"]["top_k"] = -1  # SGLang's and older vLLM's only word for no cut
        if "upstream" in sent:
            routing = {"only": [sent["upstream"]], "allow_fallbacks": False}
            arguments["extra_body"]["provider"] = routing
        if "reasoning" in sent and self._is_openrouter:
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
    draft.fingerprint = _name_in(chunk, "system_fingerprint") or draft.fingerprint
    draft.served_by = _name_in(chunk, "provider") or draft.served_by
    draft.service_tier = _name_in(chunk, "service_tier") or draft.service_tier
    if usage := chunk.get("usage"):
        draft.usage = _usage(usage)
        draft.cost = _reported_cost(usage)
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
        # A gateway may call a reply finished that the model's maker had stopped.
        makers_reason = str(choice.get("native_finish_reason"))
        is_hidden = reason == "stop" and finish_for(makers_reason) not in (None, "stop")
        draft.end(makers_reason if is_hidden else str(reason))


def _name_in(chunk: Mapping[str, Any], key: str) -> str:
    name = chunk.get(key)
    return name[:200] if isinstance(name, str) else ""


def _ignored(sent: Mapping[str, Any], draft: Draft, headers: Mapping[str, str]) -> list[Unhonoured]:
    """What the reply gives away as having had no effect, at an address that did not."""
    names: list[str] = []
    capped = []
    if draft.fingerprint == "fp_ollama":  # behind a proxy that hides its own API
        names += ["top_k", "min_p", "chat_template_kwargs"]
    if not draft.served_by:  # so it is no gateway that could be told which provider to use
        names.append("upstream")
    makers_name = draft.model.rpartition("/")[2]
    family = _family_of(makers_name)
    if family:  # a gateway drops what OpenAI would refuse
        names += ["top_k", "min_p"]
        if not family.least_reasoning:
            names += ["reasoning", "chat_template_kwargs"]
        if not _takes_temperature(family, sent.get("reasoning")):
            names += ["temperature", "top_p"]
    if _came_from_anthropic(draft, headers):
        names += IGNORED_BY_ANTHROPIC
        asked = sent.get("temperature", 0)
        if asked > HOTTEST_AT_ANTHROPIC:
            capped.append(
                Unhonoured(
                    setting="temperature", asked=asked, used=HOTTEST_AT_ANTHROPIC, ignored=True
                )
            )
    elif makers_name.startswith("claude-"):  # it has no seed by any route
        names.append("seed")
    return [Unhonoured(setting=name, ignored=True) for name in names if name in sent] + capped


def _came_from_anthropic(draft: Draft, headers: Mapping[str, str]) -> bool:
    """Whether Anthropic's OpenAI-compatible endpoint answered, through a plain proxy.

    A gateway that translates for Anthropic's own API does pass on reasoning and a schema. It shows
    itself by its headers, by naming the provider, or by counting the reasoning.
    """
    counts_reasoning = bool(draft.usage and draft.usage.reasoning)
    is_litellm = any(name.startswith("x-litellm") for name in headers)
    is_translated = is_litellm or bool(draft.served_by) or counts_reasoning
    has_its_headers = any(name.startswith("anthropic-") for name in headers)
    return has_its_headers or (draft.model.startswith("claude-") and not is_translated)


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
    of_prompt = usage.get("prompt_tokens_details") or {}
    return Usage(
        prompt=prompt,
        cached=of_prompt.get("cached_tokens") or 0,
        cache_written=of_prompt.get("cache_write_tokens") or 0,
        output=max(output, total - prompt),
        reasoning=reasoning,
    )


def _reported_cost(usage: Mapping[str, Any]) -> float | None:
    """What a gateway says that the call cost in all, or `None` if it does not say.

    With the user's own key for the provider, OpenRouter's `cost` is only its fee, and the provider
    bills the rest. Otherwise the provider's figure is a part of `cost`.
    """
    charged = _dollars(usage.get("cost"))
    details = usage.get("cost_details")
    upstream = None
    if isinstance(details, dict):
        upstream = _dollars(details.get("upstream_inference_cost"))
    has_own_key = usage.get("is_byok", not charged and bool(upstream))
    if not has_own_key:
        return charged
    return (charged or 0) + upstream if upstream else None


def _dollars(value: object) -> float | None:
    if isinstance(value, int | float) and math.isfinite(value) and value >= 0:
        return float(value)
    return None


PROVIDER = Provider(
    url=URL,
    url_variable="OPENAI_BASE_URL",
    key_variables=("OPENAI_API_KEY",),
    price_id="openai",
    connect=OpenAIWire,
    choose=choose,
    is_imitation=is_imitation,
)
