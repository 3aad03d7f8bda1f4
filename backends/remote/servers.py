"""Which program is behind an OpenAI-compatible address.

Two of them change a treatment unless we know.
"""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from backends.protocol import BackendError
from backends.remote.endpoint import Endpoint

if TYPE_CHECKING:
    import httpx2

SECONDS = 5
NEUTRAL = {"top_k": 0, "top_p": 1.0, "min_p": 0.0, "repeat_penalty": 1.0}
"""The values at which a sampler changes nothing."""


class Server(NamedTuple):
    kind: Literal["ollama", "llama-server", "unknown"] = "unknown"
    defaults: tuple[tuple[str, float], ...] = ()
    """The sampling that it applies to a request that asks for none."""


def client_for(endpoint: Endpoint, timeout: "httpx2.Timeout | float") -> "httpx2.AsyncClient":
    """For the server's own routes, which lie beside /v1."""
    import httpx2

    return httpx2.AsyncClient(
        base_url=endpoint.url.removesuffix("/v1"),
        headers={"authorization": f"Bearer {endpoint.key}"} if endpoint.key else {},
        trust_env=not endpoint.is_loopback,
        timeout=timeout,
    )


async def identify(endpoint: Endpoint, model: str) -> Server:
    """Asks for the server's settings, which costs nothing."""
    import httpx2

    async with client_for(endpoint, SECONDS) as client:
        with suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):
            settings = (await client.get("/props")).json()["default_generation_settings"]
            return Server("llama-server", _not_neutral(settings.get("params", settings)))
        with suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):
            if (await client.get("/api/version")).json()["version"] and endpoint.url.endswith(
                "/v1"
            ):
                return Server("ollama", await _ollama_defaults(client, model))
    return Server()


async def _ollama_defaults(
    client: "httpx2.AsyncClient", model: str
) -> tuple[tuple[str, float], ...]:
    """Ollama's own, under those of the model's Modelfile. We always send top_p."""
    shown = (await client.post("/api/show", json={"model": model})).json().get("parameters", "")
    modelfile = dict(line.split(None, 1) for line in shown.splitlines())
    return _not_neutral({"top_k": 40, "repeat_penalty": 1.1} | modelfile | {"top_p": 1.0})


def _not_neutral(settings: dict[str, Any]) -> tuple[tuple[str, float], ...]:
    values = {name: round(float(settings[name]), 6) for name in NEUTRAL if name in settings}
    return tuple((name, value) for name, value in values.items() if value != NEUTRAL[name])


async def list_models(url: str) -> list[str]:
    """What an OpenAI-compatible server offers. No key is sent."""
    import httpx2

    endpoint = Endpoint("openai", url, False, None, "")
    try:
        async with client_for(endpoint, SECONDS) as client:
            response = (await client.get(f"{url}/models")).raise_for_status()
        if names := [str(model["id"]) for model in response.json()["data"] or ()]:
            return names
        cause = "its list is empty"
    except (httpx2.HTTPError, ValueError, LookupError, TypeError) as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
    raise BackendError(f"{url} lists no models: {cause}. Check that it runs, and ends in /v1.")
