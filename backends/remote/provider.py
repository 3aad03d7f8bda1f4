"""The description of an API that each module in providers/ supplies."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from backends.catalogue import PROVIDER_PACKAGE
from backends.protocol import Unhonoured
from backends.registry import Registry
from backends.remote.endpoint import Endpoint
from backends.remote.parameters import Parameters, sent_but_ignored
from backends.remote.servers import Server
from backends.remote.wire import Wire


class CacheFactors(NamedTuple):
    """What a token costs to read from the cache and to write to it, as multiples of its price."""

    read: float = 1.0
    write: float = 1.0


NO_CACHE_FACTORS = CacheFactors()


@dataclass(frozen=True)
class Provider:
    """One API, such as OpenAI's: where it is, what its models are sent, and how to call it."""

    url: str
    """The official address."""
    url_variable: str
    """The environment variable that overrides `url`."""
    key_variables: tuple[str, ...]
    """The variables that may hold the key.

    The first that is set is used. If none is set, the user is asked to set the last.
    """
    price_id: str
    """The provider's name in the genai-prices tables."""
    connect: Callable[[Endpoint], Wire]
    """Builds the client. It is called off the event loop, so it is the place to import an SDK."""
    choose: Callable[[Parameters, str, Server], None]
    """Fills in the parameters of a request, given the model's name and the server."""
    ignored_parameters: Callable[[str], Collection[str]] = lambda model: ()
    """Returns the parameters that the named model ignores, through whatever API it is called."""
    is_third_party: Callable[[str, Endpoint], bool] = lambda model, endpoint: False
    """Returns whether the named model is served by another program that speaks this API."""
    hides_thinking: bool = False
    """Whether the provider's models show none of their thinking without `thinking_summary`."""
    cache_factors: CacheFactors = NO_CACHE_FACTORS
    """These apply to a seat's own `input_price`. The price tables have their own figures."""
    sdk_adds_version: bool = False
    """Whether the SDK adds a path such as /v1, so that `base_url` must not end in it."""


PROVIDERS = Registry[Provider](PROVIDER_PACKAGE, "PROVIDER")


def ignored_by_model(model: str, parameters: Parameters) -> list[Unhonoured]:
    """Return the parameters that were sent, but that `model` is known to ignore.

    Every provider is consulted, because a gateway serves one company's model through another's
    API, under a name such as `google/gemini-3.6-flash`.
    """
    bare_name = model.rpartition("/")[2].lower()
    names: list[str] = []
    for provider in PROVIDERS.values():
        names += provider.ignored_parameters(bare_name)
    return sent_but_ignored(names, parameters.sent)
