"""How a seat's requests reach its model: the provider, the address and the server there."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self

from backends.catalogue import Entry, resolve
from backends.model_spec import ModelSpec
from backends.protocol import Unhonoured
from backends.remote.access import endpoint_for
from backends.remote.endpoint import Endpoint
from backends.remote.parameters import Parameters, Refusal
from backends.remote.provider import PROVIDERS, Provider, ignored_by_model
from backends.remote.servers import Server, server_by_address


@dataclass(frozen=True)
class Route:
    """A seat's settings and model, with the address and the server that its calls go to."""

    spec: ModelSpec
    entry: Entry
    endpoint: Endpoint
    server: Server

    @classmethod
    def expected(cls, spec: ModelSpec) -> Self:
        """Return a seat's route as far as it can be known without calling the server."""
        entry = resolve(spec.model)
        endpoint = endpoint_for(spec)
        if PROVIDERS[endpoint.scheme].is_third_party(entry.location, endpoint):
            return cls(spec, entry, endpoint, server_by_address(endpoint))
        return cls(spec, entry, endpoint, Server("official"))

    @property
    def is_third_party(self) -> bool:
        """Whether the server is another program that speaks the provider's API, such as vLLM."""
        return self.server.kind != "official"

    @property
    def provider(self) -> Provider:
        """The provider that the seat names, switched to Ollama's own API if that is the server."""
        provider = PROVIDERS[self.endpoint.scheme]
        if self.server.kind != "ollama":
            return provider
        # Imported late, to keep the HTTP library out of start-up.
        from backends.remote.ollama_wire import OllamaWire, choose_for_ollama

        return replace(provider, connect=OllamaWire, choose=choose_for_ollama)

    def parameters(self, refused: Collection[Refusal] = ()) -> Parameters:
        """Return the parameters to send, given what the server has refused so far."""
        parameters = Parameters(self.spec, refused)
        self.provider.choose(parameters, self.entry.location, self.server)
        return parameters

    def thinks_unseen(self, parameters: Parameters) -> bool:
        """Return whether the model is asked to think, but will show none of it."""
        is_hidden = self.provider.hides_thinking and "thinking_summary" not in parameters.sent
        return is_hidden and parameters.asks_for_thinking and not self.is_third_party

    def unhonoured(
        self, parameters: Parameters, answered_by: str = "", ignored: Iterable[Unhonoured] = ()
    ) -> tuple[Unhonoured, ...]:
        """Return the seat's settings that did not take effect.

        `answered_by` is the model that the reply names, and `ignored` is what the wire could tell
        from the reply. Without them, the result is what can be foreseen before any call.
        """
        model = self._answering_model(answered_by)
        records = (*parameters.unhonoured, *ignored, *ignored_by_model(model, parameters))
        # A setting's last record wins: a value that was replaced and then ignored had no effect.
        record_by_setting = {record.setting: record for record in records}
        return tuple(record_by_setting.values())

    def _answering_model(self, named_in_reply: str) -> str:
        """Return the name of the model that really answered."""
        requested = self.entry.location
        # An official API may reroute a retired name and still echo it, so the catalogue decides.
        is_official_address = self.endpoint.url == self.provider.url
        if is_official_address and self.entry.answered_by and named_in_reply in ("", requested):
            return self.entry.answered_by
        return named_in_reply or requested
