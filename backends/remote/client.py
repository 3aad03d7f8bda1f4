"""Builds the HTTP clients that all calls to a server go through."""

import urllib.request
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from backends.protocol import BackendError
from backends.remote.endpoint import Endpoint

if TYPE_CHECKING:
    import httpx2

CONNECT_TIMEOUT_SECONDS = 15
HEADERS_FOR_OTHER_SERVERS = (
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
)


def http_client(endpoint: Endpoint, **options: Any) -> "httpx2.AsyncClient":
    """Return a client for `endpoint`.

    It uses the environment's proxy and certificate settings, unless the server is on this machine.
    """
    import httpx2

    try:
        return httpx2.AsyncClient(trust_env=not endpoint.is_loopback, **options)
    except OSError as error:
        raise BackendError(
            f"The certificates that SSL_CERT_FILE names cannot be read: {error.strerror}. Mend or "
            "unset it."
        ) from None
    except (ValueError, httpx2.InvalidURL):
        # The library's message is left out. It quotes the address, which may hold a password.
        proxy_schemes = [scheme for scheme in urllib.request.getproxies() if scheme != "no"]
        if not proxy_schemes:
            raise BackendError(f"{endpoint.host} is not an address. Check base_url.") from None
        variables = " or ".join(f"{scheme.upper()}_PROXY" for scheme in proxy_schemes)
        raise BackendError(
            f"The proxy in {variables} cannot be used. Write it like http://HOST:PORT or "
            "socks5://HOST:PORT, or unset it."
        ) from None


def sdk_client(endpoint: Endpoint, own_headers: Collection[str]) -> "httpx2.AsyncClient":
    """Return a client for an SDK, which keeps the user's private headers from any other server.

    SDKs add an organisation and custom headers from the environment, whatever the address.
    `own_headers` are those that the SDK or its API cannot do without.
    """

    async def strip_private_headers(request: "httpx2.Request") -> None:
        if endpoint.is_default_address:
            return
        for name in list(request.headers):
            if name not in HEADERS_FOR_OTHER_SERVERS and name not in own_headers:
                del request.headers[name]
        if endpoint.key:
            request.headers["authorization"] = f"Bearer {endpoint.key}"

    return http_client(endpoint, event_hooks={"request": [strip_private_headers]})


def native_client(endpoint: Endpoint, timeout: "httpx2.Timeout | float") -> "httpx2.AsyncClient":
    """Return a client for a server's own routes outside /v1, such as Ollama's /api/chat."""
    headers = {}
    if endpoint.key:
        headers["authorization"] = f"Bearer {endpoint.key}"
    base_url = endpoint.url.removesuffix("/v1")
    return http_client(endpoint, base_url=base_url, headers=headers, timeout=timeout)
