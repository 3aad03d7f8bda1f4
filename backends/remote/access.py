"""From a seat's settings to its provider and its endpoint."""

import os
from collections.abc import Collection

from backends.catalogue import resolve
from backends.protocol import BackendError, ModelSpec
from backends.remote.endpoint import Endpoint
from backends.remote.provider import PROVIDERS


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


def check_access(spec: ModelSpec, trusted: Collection[str]) -> Endpoint:
    """The endpoint, if it has the key that it needs and may be sent it."""
    endpoint = endpoint_for(spec)
    variable = endpoint.key_variable
    if variable is None:
        return endpoint
    if endpoint.needs_trust and any(variable in each.key_variables for each in PROVIDERS.values()):
        raise BackendError(
            f"{variable} is not sent to {endpoint.host}. Set "
            f"{PROVIDERS[endpoint.scheme].url_variable} to that address, or put that server's key "
            "in a variable of its own and name it with api_key_env."
        )
    if not endpoint.key:
        raise BackendError(f"{endpoint.host} needs a key. Set the environment variable {variable}.")
    if not (endpoint.key.isascii() and endpoint.key.isprintable()):
        raise BackendError(f"{variable} holds characters that no key has. Set it again.")
    if endpoint.needs_trust and endpoint.url not in trusted:
        raise BackendError(
            f"This run would send the key in {variable} to {endpoint.url}. "
            f"If that is what you want, add --trust {endpoint.url}"
        )
    return endpoint


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
