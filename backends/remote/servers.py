"""Which program is behind an OpenAI-compatible address, and what sampling it adds.

Several of them change a treatment unless we know.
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

Kind = Literal["maker", "ollama", "llama-server", "vllm", "openrouter", "anthropic", "unknown"]
Sampling = tuple[tuple[str, float], ...]

SECONDS = 5
LOADING_SECONDS = 600
NO_SUCH_ANSWER = (SOCKSError, ValueError, LookupError, TypeError, AttributeError)
"""What comes of asking for a route that a server lacks, or answers in another form."""
KNOWN_HOSTS: dict[str, Kind] = {"openrouter.ai": "openrouter", "api.anthropic.com": "anthropic"}
LIKE_VLLM = ("vllm", "sglang")
"""The `owned_by` of servers that sample as the model's generation_config.json says."""
NEUTRAL = {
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
"""The values at which a sampler changes nothing."""
ALWAYS_SENT_TO_OLLAMA = {"top_p": 1.0, "frequency_penalty": 0.0, "presence_penalty": 0.0}
"""As its own OpenAI-compatible route does."""
FIRST_OLLAMA_WITHOUT_PENALTY = (0, 32, 10)


class Server(NamedTuple):
    kind: Kind = "maker"
    defaults: Sampling = ()
    """The sampling that it applies to a request that asks for none."""
    has_levels: bool = True
    """False if the model is known to make nothing of a level of reasoning, but on or off."""


def server_by_address(endpoint: Endpoint) -> Server:
    """What can be told of an imitation of OpenAI's API without calling it."""
    host = urlsplit(endpoint.url).hostname or ""
    for known_host, kind in KNOWN_HOSTS.items():
        if host == known_host or host.endswith(f".{known_host}"):
            return Server(kind)
    return Server("unknown")


async def identify(endpoint: Endpoint, model: str) -> Server:
    """Ask the server for its settings, which costs nothing."""
    import httpx2

    by_address = server_by_address(endpoint)
    if by_address.kind != "unknown":
        return by_address
    async with native_client(endpoint, SECONDS) as client:
        for recognise in (_as_llama_server, _as_ollama, _as_vllm):
            with suppress(httpx2.HTTPError, *NO_SUCH_ANSWER):
                if server := await recognise(client, endpoint, model):
                    return server
    return by_address


async def _as_llama_server(
    client: "httpx2.AsyncClient", endpoint: Endpoint, model: str
) -> Server | None:
    props: dict[str, Any] = {}
    with suppress(ValueError):
        props = (await client.get("/props")).json()
    settings = props.get("default_generation_settings") or {}
    if not settings.get("params", settings):
        # A router has each model's settings apart, and loads the model before it gives them.
        seconds = LOADING_SECONDS if settings else SECONDS
        response = await client.get("/props", params={"model": model}, timeout=seconds)
        props = response.json()
        settings = props["default_generation_settings"]
    # It only hands the level to the model's chat template.
    has_levels = props.get("chat_template_caps", {}).get("supports_reasoning_effort", True)
    return Server("llama-server", _not_neutral(settings.get("params", settings)), has_levels)


async def _as_ollama(client: "httpx2.AsyncClient", endpoint: Endpoint, model: str) -> Server | None:
    version = (await client.get("/api/version")).json()["version"]
    if not version or not endpoint.url.endswith("/v1"):
        return None
    release = tuple(map(int, re.findall(r"\d+", version)[:3]))
    # A build from the sources calls itself 0.0.0.
    has_penalty = (0, 0, 0) < release < FIRST_OLLAMA_WITHOUT_PENALTY
    built_in = {"top_k": 40, "repeat_penalty": 1.1 if has_penalty else 1.0}
    shown = (await client.post("/api/show", json={"model": model})).json()
    modelfile = dict(re.findall(r"^(\w+)[ \t]+(.+)$", shown.get("parameters") or "", re.M))
    return Server("ollama", _not_neutral(built_in | modelfile | ALWAYS_SENT_TO_OLLAMA))


async def _as_vllm(client: "httpx2.AsyncClient", endpoint: Endpoint, model: str) -> Server | None:
    listed = (await client.get(f"{endpoint.url}/models")).json()["data"]
    return Server("vllm") if listed[0].get("owned_by") in LIKE_VLLM else None


def _not_neutral(settings: dict[str, Any]) -> Sampling:
    values = {name: round(float(settings[name]), 6) for name in NEUTRAL if name in settings}
    return tuple((name, value) for name, value in values.items() if value != NEUTRAL[name])


async def list_models(url: str) -> list[str]:
    """What an OpenAI-compatible server offers. No key is sent."""
    import httpx2

    endpoint = Endpoint("openai", url, False, None, "")
    try:
        async with native_client(endpoint, SECONDS) as client:
            response = (await client.get(f"{url}/models")).raise_for_status()
        if names := [str(model["id"]) for model in response.json()["data"] or ()]:
            return names
        cause = "its list is empty"
    except (httpx2.HTTPError, *NO_SUCH_ANSWER) as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
    raise BackendError(f"{url} lists no models: {cause}. Check that it runs, and ends in /v1.")
