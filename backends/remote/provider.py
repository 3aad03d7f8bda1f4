"""What must be known of a maker's API to seat its models."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from backends.catalogue import PROVIDER_PACKAGE
from backends.registry import Registry
from backends.remote.endpoint import Endpoint
from backends.remote.profiles import Profile
from backends.remote.wire import Wire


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
    families: Mapping[str, Profile]
    """By a pattern for the start of a model's name. The first that matches holds."""
    other_models: Profile
    imitations: Profile | None = None
    """For other models at other addresses, if other servers speak this API."""

    def profile(self, model: str, endpoint: Endpoint) -> Profile:
        for pattern, profile in self.families.items():
            if re.match(pattern, model.removeprefix("models/")):
                return profile
        return (
            self.imitations if self.imitations and endpoint.url != self.url else self.other_models
        )


PROVIDERS = Registry[Provider](PROVIDER_PACKAGE, "PROVIDER")
