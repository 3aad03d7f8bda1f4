"""What must be known of a maker's API to seat its models."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from backends.catalogue import PROVIDER_PACKAGE
from backends.protocol import Unhonoured
from backends.registry import Registry
from backends.remote.endpoint import Endpoint
from backends.remote.parameters import Parameters
from backends.remote.servers import Server
from backends.remote.wire import Wire

Chooser = Callable[[Parameters, str, Server], None]
"""Fills in the parameters of a request to the named model."""


@dataclass(frozen=True)
class Provider:
    url: str
    url_variable: str
    key_variables: tuple[str, ...]
    """The first that is set is used, and the last is the one to ask for."""
    price_id: str
    """Its name in genai-prices."""
    connect: Callable[[Endpoint], Wire]
    """Called off the event loop, so this is the place to import an SDK."""
    choose: Chooser
    never_used_by: Callable[[str], Collection[str]] = lambda model: ()
    """The parameters that the named model does not use, through whatever API it is called."""
    is_imitation: Callable[[str, Endpoint], bool] = lambda model, endpoint: False
    """Whether the named model is served by another program that speaks this API."""


PROVIDERS = Registry[Provider](PROVIDER_PACKAGE, "PROVIDER")


def ignored_by(model: str, parameters: Parameters) -> list[Unhonoured]:
    """What was sent in vain, given the model that answered.

    Every provider is asked, since a gateway serves one maker's model through another's API, under
    a name such as `google/gemini-3.6-flash`.
    """
    makers_name = model.rpartition("/")[2].lower()
    unused = [name for maker in PROVIDERS.values() for name in maker.never_used_by(makers_name)]
    return parameters.ignored(unused)
