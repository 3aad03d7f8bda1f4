"""Finds the address and the key for a seat, and decides whether that key may be sent there.

Market and run files get passed around. A file must not be able to send one of the user's
environment variables to a host of its choosing, so such a route needs the user's consent.
"""

import os
import re
from collections.abc import Collection
from typing import NamedTuple

from backends.catalogue import resolve
from backends.model_spec import ModelSpec
from backends.protocol import BackendError
from backends.remote.endpoint import Endpoint
from backends.remote.provider import PROVIDERS, Provider

_LOOPBACK_ORIGIN = re.compile(r"https?://(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?")


class KeyRoute(NamedTuple):
    """An environment variable, and the host to which its value would be sent."""

    variable: str
    origin: str
    """Such as `https://openrouter.ai`. It has the scheme, so consent to https is none to http."""

    @property
    def is_loopback(self) -> bool:
        return bool(_LOOPBACK_ORIGIN.fullmatch(self.origin))

    def matches_address(self, address: str) -> bool:
        """Return whether `address` is a URL on this origin, or its host with or without a port."""
        if "://" in address:
            return _origin_of(address) == self.origin
        host_and_port = self.origin.partition("://")[2]
        host = re.sub(r":[0-9]+$", "", host_and_port)
        return address.lower() in (host_and_port, host)


def endpoint_for(spec: ModelSpec) -> Endpoint:
    """Return the address that a seat calls, and its key. `check_access` also checks them."""
    scheme = resolve(spec.model).scheme
    provider = PROVIDERS[scheme]
    default_url = (_read_variable(provider.url_variable) or provider.url).rstrip("/")
    url = spec.base_url or default_url
    is_default_address = url == default_url

    key_variable = spec.api_key_env
    if key_variable is None and is_default_address:
        # A seat whose `base_url` names a server other than the official one may go without a key.
        needs_key = spec.base_url is None or url == provider.url
        key_variable = _provider_key_variable(provider, needs_key)
    key = _read_variable(key_variable) if key_variable else ""
    return Endpoint(scheme, url, is_default_address, key_variable, key)


def key_route_needing_consent(spec: ModelSpec) -> KeyRoute | None:
    """Return where a seat's key would go if that needs the user's consent, and otherwise `None`.

    No consent is needed for the provider's default address, as long as the key is the provider's
    own or that address is on this machine.
    """
    if resolve(spec.model).is_local:
        return None
    endpoint = endpoint_for(spec)
    # Consent could not lift the ban on a provider's key, so `check_access` reports that instead.
    if endpoint.key_variable is None or _misdirects_provider_key(endpoint):
        return None
    route = KeyRoute(endpoint.key_variable, _origin_of(endpoint.url))
    is_provider_key = route.variable in PROVIDERS[endpoint.scheme].key_variables
    if endpoint.is_default_address and (is_provider_key or route.is_loopback):
        return None
    return route


def refuse_untrusted_keys(specs: Collection[ModelSpec]) -> None:
    """Raise `BackendError` if any of these seats needs consent to send its key.

    The message names every key and host, because one `--trust` flag may cover several keys.
    """
    base_url_by_route = {key_route_needing_consent(spec): spec.base_url for spec in specs}
    descriptions = []
    flags = []
    for route, base_url in base_url_by_route.items():
        if route is not None:
            address = base_url or route.origin
            descriptions.append(f"the key in {route.variable} to {address}")
            flags.append(f"--trust {address}")
    if descriptions:
        raise BackendError(
            f"This would send {', and '.join(descriptions)}. If that is what you want, add "
            f"{' '.join(dict.fromkeys(flags))}"
        )


def check_access(spec: ModelSpec) -> Endpoint:
    """Return a seat's endpoint, or raise `BackendError` if its key is missing or unusable.

    The user's consent is checked separately, by `ModelPool`.
    """
    endpoint = endpoint_for(spec)
    variable = endpoint.key_variable
    if variable is None:
        return endpoint
    if _misdirects_provider_key(endpoint):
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


def _provider_key_variable(provider: Provider, needs_key: bool) -> str | None:
    """Return the first of a provider's key variables that is set.

    If none is set and a key is needed, return the one that the user should be asked to set.
    """
    for variable in provider.key_variables:
        if _read_variable(variable):
            return variable
    return provider.key_variables[-1] if needs_key else None


def _misdirects_provider_key(endpoint: Endpoint) -> bool:
    """Return whether a key such as OPENAI_API_KEY would go to another server's `base_url`.

    That is never allowed, even with the user's consent. A provider's own host is no other server,
    even if it is called through another provider's API, as Anthropic's can be through OpenAI's.
    """
    if endpoint.is_default_address:
        return False
    for provider in PROVIDERS.values():
        if endpoint.key_variable in provider.key_variables:
            is_other_api = provider is not PROVIDERS[endpoint.scheme]
            return not (is_other_api and _origin_of(endpoint.url) == _origin_of(provider.url))
    return False


def _origin_of(url: str) -> str:
    """Return a URL's scheme, host and port, without any login or path."""
    scheme, _, rest = url.lower().partition("://")
    authority = rest.partition("/")[0]
    host_and_port = authority.rpartition("@")[2]
    return f"{scheme}://{host_and_port}"


def _read_variable(name: str) -> str:
    return os.environ.get(name, "").strip()
