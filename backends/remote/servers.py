"""Finds out which program is behind an OpenAI-compatible address, and what sampling it adds.

Several servers apply defaults of their own, such as a top-k of 40. Those would change an
experiment unnoticed, so they are recorded or overridden.
"""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from urllib.parse import urlsplit

from socksio import SOCKSError

from backends.protocol import BackendError
from backends.remote.client import native_client
from backends.remote.endpoint import Endpoint

if TYPE_CHECKING:
    import httpx2

ServerKind = Literal[
    "official", "ollama", "llama-server", "vllm", "openrouter", "anthropic", "unknown"
]
Sampling = tuple[tuple[str, float], ...]

QUERY_TIMEOUT_SECONDS = 5
MODEL_LOAD_TIMEOUT_SECONDS = 600
UNEXPECTED_ANSWER_ERRORS = (SOCKSError, ValueError, LookupError, TypeError, AttributeError)
"""The errors from asking for a route that a server lacks, or answers in another form."""

KNOWN_HOSTS: dict[str, ServerKind] = {
    "openrouter.ai": "openrouter",
    "api.anthropic.com": "anthropic",
}
VLLM_LIKE_OWNERS = ("vllm", "sglang")
"""The `owned_by` values of servers that sample as the model's generation_config.json says."""

NEUTRAL_SAMPLING = {
    "top_k": 0,
    "top_p": 1.0,
    "min_p": 0.0,
    "typical_p": 1.0,
    "repeat_penalty": 1.0,
    "presence_penalty": 0.0,
    "frequency_penalty": 0.0,
    "dry_multiplier": 0.0,
    "xtc_probability": 0.0,
    "dynatemp_range": 0.0,
    "mirostat": 0,
}
"""The value at which each sampler changes nothing."""

ALWAYS_SENT_TO_OLLAMA = {"top_p": 1.0, "frequency_penalty": 0.0, "presence_penalty": 0.0}
"""The values that Ollama's OpenAI-compatible API fills in. We send them to its own API too."""
OLLAMA_TOP_K = 40
OLD_OLLAMA_REPEAT_PENALTY = 1.1
FIRST_OLLAMA_WITHOUT_PENALTY = (0, 32, 10)


class Server(NamedTuple):
    """What is known about the program that serves a model."""

    kind: ServerKind = "official"
    """The kind "official" is the provider's own API, whether called directly or by a proxy."""
    defaults: Sampling = ()
    """The sampling that the server applies to a request that sets none, without neutral values."""
    has_levels: bool = True
    """False if the model is known to treat all levels of reasoning alike, apart from off."""


def server_by_address(endpoint: Endpoint) -> Server:
    """Identify an OpenAI-compatible server by its host name alone, without calling it."""
    host = urlsplit(endpoint.url).hostname or ""
    for known_host, kind in KNOWN_HOSTS.items():
        if host == known_host or host.endswith(f".{known_host}"):
            return Server(kind)
    return Server("unknown")


async def identify(endpoint: Endpoint, model: str) -> Server:
    """Identify an OpenAI-compatible server by asking for the routes that each program has.

    None of these requests generates text, so none is billed.
    """
    import httpx2

    by_address = server_by_address(endpoint)
    if by_address.kind != "unknown":
        return by_address
    async with native_client(endpoint, QUERY_TIMEOUT_SECONDS) as client:
        for detect in (_detect_llama_server, _detect_ollama, _detect_vllm):
            with suppress(httpx2.HTTPError, *UNEXPECTED_ANSWER_ERRORS):
                server = await detect(client, endpoint, model)
                if server is not None:
                    return server
    return by_address


async def _detect_llama_server(
    client: "httpx2.AsyncClient", endpoint: Endpoint, model: str
) -> Server | None:
    properties: dict[str, Any] = {}
    with suppress(ValueError):
        properties = (await client.get("/props")).json()
    settings = properties.get("default_generation_settings") or {}

    # The sampling values are under "params", or else directly in the settings.
    if not settings.get("params", settings):
        # In router mode each model has its own settings, and is loaded before they are given.
        # That long wait is only for a server that has shown itself to be llama-server.
        timeout = MODEL_LOAD_TIMEOUT_SECONDS if settings else QUERY_TIMEOUT_SECONDS
        response = await client.get("/props", params={"model": model}, timeout=timeout)
        properties = response.json()
        settings = properties["default_generation_settings"]

    # llama-server only passes the level of reasoning to the chat template, which may not use it.
    has_levels = properties.get("chat_template_caps", {}).get("supports_reasoning_effort", True)
    return Server("llama-server", _active_sampling(settings.get("params", settings)), has_levels)


async def _detect_ollama(
    client: "httpx2.AsyncClient", endpoint: Endpoint, model: str
) -> Server | None:
    version = (await client.get("/api/version")).json()["version"]
    if not version or not endpoint.url.endswith("/v1"):
        return None

    # Ollama does not report its built-in defaults, so they are derived from its version.
    # A build from source calls itself 0.0.0, and is taken to be recent.
    release = tuple(int(number) for number in re.findall(r"\d+", version)[:3])
    built_in: dict[str, Any] = {"top_k": OLLAMA_TOP_K}
    if (0, 0, 0) < release < FIRST_OLLAMA_WITHOUT_PENALTY:
        built_in["repeat_penalty"] = OLD_OLLAMA_REPEAT_PENALTY

    # The model's Modelfile overrides them, in lines such as "repeat_penalty 1.05".
    details = (await client.post("/api/show", json={"model": model})).json()
    modelfile = dict(re.findall(r"^(\w+)[ \t]+(.+)$", details.get("parameters") or "", re.M))
    return Server("ollama", _active_sampling(built_in | modelfile | ALWAYS_SENT_TO_OLLAMA))


async def _detect_vllm(
    client: "httpx2.AsyncClient", endpoint: Endpoint, model: str
) -> Server | None:
    models = (await client.get(f"{endpoint.url}/models")).json()["data"]
    if models[0].get("owned_by") in VLLM_LIKE_OWNERS:
        return Server("vllm")
    return None


def _active_sampling(settings: dict[str, Any]) -> Sampling:
    """Return those of a server's sampling settings that are not at their neutral value."""
    active = []
    for name, neutral_value in NEUTRAL_SAMPLING.items():
        if name in settings:
            # Rounding removes the noise of 32-bit floats, as in 0.949999988 for 0.95.
            value = round(float(settings[name]), 6)
            if value != neutral_value:
                active.append((name, value))
    return tuple(active)


async def list_models(url: str) -> list[str]:
    """Return the names of the models that an OpenAI-compatible server offers. No key is sent."""
    import httpx2

    endpoint = Endpoint("openai", url, is_default_address=False, key_variable=None, key="")
    try:
        async with native_client(endpoint, QUERY_TIMEOUT_SECONDS) as client:
            response = (await client.get(f"{url}/models")).raise_for_status()
        models = response.json()["data"]
        if models:
            return [str(model["id"]) for model in models]
        cause = "its list is empty"
    except (httpx2.HTTPError, *UNEXPECTED_ANSWER_ERRORS) as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
    raise BackendError(
        f"{url} lists no models: {cause}. Check that the server runs, and that its address ends "
        "in /v1."
    )
