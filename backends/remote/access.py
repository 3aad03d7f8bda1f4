"""From a seat's settings to its provider and its endpoint."""

import os
import re
from collections.abc import Collection
from typing import NamedTuple

from backends.catalogue import resolve
from backends.protocol import BackendError, ModelSpec
from backends.remote.endpoint import Endpoint
from backends.remote.provider import PROVIDERS

_LOOPBACK = re.compile(r"https?://(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?")


class KeyRoute(NamedTuple):
    """An environment variable, and the host to which its value would be sent."""

    variable: str
    origin: str
    """Such as `https://openrouter.ai`. To agree to that is not to agree to plain http."""

    @property
    def is_loopback(self) -> bool:
        return bool(_LOOPBACK.fullmatch(self.origin))

    def is_named_by(self, address: str) -> bool:
        """Whether this is its host, or any URL on it."""
        if "://" in address:
            return origin_of(address) == self.origin
        host = self.origin.partition("://")[2]
        return address.lower() in (host, re.sub(r":[0-9]+$", "", host))


def origin_of(url: str) -> str:
    scheme, _, rest = url.lower().partition("://")
    return f"{scheme}://{rest.partition('/')[0].rpartition('@')[2]}"


def endpoint_for(spec: ModelSpec) -> Endpoint:
    scheme = resolve(spec.model).scheme
    provider = PROVIDERS[scheme]
    own = (_variable(provider.url_variable) or provider.url).rstrip("/")
    url = spec.base_url or own
    key_variable = spec.api_key_env
    if key_variable is None and url == own:
        required = (
            provider.key_variables[-1] if spec.base_url is None or url == provider.url else None
        )
        key_variable = next(filter(_variable, provider.key_variables), required)
    return Endpoint(scheme, url, url == own, key_variable, _variable(key_variable or ""))


def route_to_agree(spec: ModelSpec) -> KeyRoute | None:
    """Where the seat's key would go, if that needs the user's agreement.

    A provider's own key needs none to go to the address that the environment gives for it, and no
    key does if that address is on this machine.
    """
    if resolve(spec.model).is_local:
        return None
    endpoint = endpoint_for(spec)
    if endpoint.key_variable is None or _is_never_sent(endpoint):
        return None
    route = KeyRoute(endpoint.key_variable, origin_of(endpoint.url))
    is_providers_key = route.variable in PROVIDERS[endpoint.scheme].key_variables
    if endpoint.configured and (is_providers_key or route.is_loopback):
        return None
    return route


def refuse_routes(specs: Collection[ModelSpec]) -> None:
    """Raise for seats whose keys may not be sent. All are named, since one flag may cover many."""
    addresses = {route_to_agree(spec): spec.base_url for spec in specs}
    sendings = []
    flags = []
    for route, url in addresses.items():
        if route:
            sendings.append(f"the key in {route.variable} to {url or route.origin}")
            flags.append(f"--trust {url or route.origin}")
    if sendings:
        raise BackendError(
            f"This would send {', and '.join(sendings)}. If that is what you want, add "
            f"{' '.join(dict.fromkeys(flags))}"
        )


def check_access(spec: ModelSpec) -> Endpoint:
    """The endpoint, if it has the key that it needs. The pool sees to the user's agreement."""
    endpoint = endpoint_for(spec)
    variable = endpoint.key_variable
    if variable is None:
        return endpoint
    if _is_never_sent(endpoint):
        raise BackendError(
            f"{variable} is not sent to {endpoint.host}. Set "
            f"{PROVIDERS[endpoint.scheme].url_variable} to that address, or put that server's key "
            "in a variable of its own and name it with api_key_env."
        )
    if not endpoint.key:
        raise BackendError(f"{endpoint.host} needs a key. Set the environment variable {variable}.")
    if not (endpoint.key.isascii() and endpoint.key.isprintable()):
        raise BackendError(f"{variable} holds characters that no key has. Set it again.")
    return endpoint


def _is_never_sent(endpoint: Endpoint) -> bool:
    """A provider's key goes to no `base_url` of another server, whatever the user agrees to."""
    variable = endpoint.key_variable
    is_a_providers = any(variable in provider.key_variables for provider in PROVIDERS.values())
    return endpoint.needs_trust and is_a_providers


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
