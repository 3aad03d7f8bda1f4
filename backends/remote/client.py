"""The HTTP client that every call goes through."""

import urllib.request
from typing import TYPE_CHECKING, Any

from backends.protocol import BackendError
from backends.remote.endpoint import Endpoint

if TYPE_CHECKING:
    import httpx2


def http_client(endpoint: Endpoint, **options: Any) -> "httpx2.AsyncClient":
    """A client that follows the environment's proxy settings, except on the way to this machine."""
    import httpx2

    try:
        return httpx2.AsyncClient(trust_env=not endpoint.is_loopback, **options)
    except OSError as error:
        raise BackendError(
            f"The certificates that SSL_CERT_FILE names cannot be read: {error.strerror}. Mend or "
            "unset it."
        ) from None
    except (ValueError, httpx2.InvalidURL):
        # The client's own words would quote the address, which may hold a password.
        schemes = [scheme for scheme in urllib.request.getproxies() if scheme != "no"]
        variables = " or ".join(f"{scheme.upper()}_PROXY" for scheme in schemes)
        if not variables:
            raise BackendError(f"{endpoint.host} is not an address. Check base_url.") from None
        raise BackendError(
            f"The proxy in {variables} cannot be used. Write it like http://HOST:PORT or "
            "socks5://HOST:PORT, or unset it."
        ) from None


def native_client(endpoint: Endpoint, timeout: "httpx2.Timeout | float") -> "httpx2.AsyncClient":
    """A client for a server's own routes, which lie beside /v1."""
    return http_client(
        endpoint,
        base_url=endpoint.url.removesuffix("/v1"),
        headers={"authorization": f"Bearer {endpoint.key}"} if endpoint.key else {},
        timeout=timeout,
    )
