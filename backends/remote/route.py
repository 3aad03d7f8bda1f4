"""How a seat's requests reach its model: the provider, the address and the server there."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self

from backends.catalogue import Entry, resolve
from backends.protocol import ModelSpec, Unhonoured
from backends.remote.access import endpoint_for
from backends.remote.endpoint import Endpoint
from backends.remote.parameters import Parameters, Refusal
from backends.remote.provider import PROVIDERS, Provider, ignored_by
from backends.remote.servers import Server, server_by_address


@dataclass(frozen=True)
class Route:
    spec: ModelSpec
    entry: Entry
    endpoint: Endpoint
    server: Server

    @classmethod
    def expected(cls, spec: ModelSpec) -> Self:
        """The route as far as it is known without a call."""
        entry = resolve(spec.model)
        endpoint = endpoint_for(spec)
        if PROVIDERS[endpoint.scheme].is_imitation(entry.location, endpoint):
            return cls(spec, entry, endpoint, server_by_address(endpoint))
        return cls(spec, entry, endpoint, Server("maker"))

    @property
    def is_imitation(self) -> bool:
        return self.server.kind != "maker"

    @property
    def provider(self) -> Provider:
        provider = PROVIDERS[self.endpoint.scheme]
        if self.server.kind != "ollama":
            return provider
        from backends.remote.ollama_wire import OllamaWire, choose_for_ollama

        return replace(provider, connect=OllamaWire, choose=choose_for_ollama)

    def parameters(self, refused: Collection[Refusal] = ()) -> Parameters:
        parameters = Parameters(self.spec, refused)
        self.provider.choose(parameters, self.entry.location, self.server)
        return parameters

    def unhonoured(
        self, parameters: Parameters, answered_by: str = "", ignored: Iterable[Unhonoured] = ()
    ) -> tuple[Unhonoured, ...]:
        """The settings that did not take effect, by the request and by the model that answered.

        `ignored` is what the wire found out. With no reply yet, this is what can be foreseen.
        """
        ignored_by_model = ignored_by(self._answering_model(answered_by), parameters)
        every = (*parameters.unhonoured, *ignored, *ignored_by_model)
        # A value that was replaced and then ignored had no effect, so the last entry holds.
        return tuple({entry.setting: entry for entry in every}.values())

    def _answering_model(self, named_in_reply: str) -> str:
        """A maker that reroutes a retired name may still echo it, so there the catalogue holds."""
        asked = self.entry.location
        is_at_maker = self.endpoint.url == self.provider.url
        if is_at_maker and self.entry.answered_by and named_in_reply in ("", asked):
            return self.entry.answered_by
        return named_in_reply or asked
