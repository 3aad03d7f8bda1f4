"""Collects the parameters of one request, and tracks which of the seat's settings are missing.

A provider's file says only what its model is sent. Whatever else the seat asked for is recorded as
not honoured, so a provider cannot drop a setting silently by forgetting it.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from backends.model_spec import ModelSpec
from backends.protocol import Unhonoured

# The `max_tokens` for a seat that sets none.
NON_REASONING_MAX_TOKENS = 4096
REASONING_MAX_TOKENS = 32_768
THIRD_PARTY_MAX_TOKENS = 8192

TOKEN_LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
DEFAULT_TEMPERATURE = 1.0
"""The paper's temperature, which is also the default at the official APIs."""

Effort = str | int
"""A level of reasoning such as "low", or a thinking budget in tokens."""
EFFORTS_WITHOUT_THINKING: tuple[Effort, ...] = ("none", "minimal", 0)
THINKING_BUDGETS = {"low": 1024, "medium": 8192, "high": 24_576}
"""The tokens of thinking for each level, for a model that takes a number and no level."""


class Refusal(NamedTuple):
    """A parameter that a server has refused. If `value` is set, it refused only that value."""

    parameter: str
    value: Effort | None = None


class Parameters:
    """The parameters of one request, under our own names. A `Wire` translates them for its API.

    Some are switches whose value is `True`. For example, `seed` means that the request's seed is
    sent, and `system` that the instructions go in a system message.
    """

    def __init__(self, spec: ModelSpec, refused: Collection[Refusal] = ()) -> None:
        self.spec = spec
        self.sent: dict[str, Any] = {}
        self._refused = refused
        self._left_out: list[str] = []
        self._replaced: list[Unhonoured] = []

    def accepts(self, name: str) -> bool:
        """Return whether the server has not refused this parameter outright."""
        return Refusal(name) not in self._refused

    def send(self, **values: object) -> None:
        """Add each value that is not `None`, unless the server has refused its parameter."""
        for name, value in values.items():
            if value is None:
                continue
            if self.accepts(name):
                self.sent[name] = value
            else:
                self.leave_out(name)

    def withdraw(self, *names: str) -> None:
        """Take back parameters that turn out not to go with a later one."""
        for name in names:
            self.sent.pop(name, None)

    def send_service_tier(self) -> None:
        """Send the seat's tier. The standard one is what a request without any gets."""
        if self.spec.service_tier != "standard":
            self.send(service_tier=self.spec.service_tier)

    def leave_out(self, name: str) -> None:
        """Record a parameter as not honoured, even if the seat left it at its default."""
        self._left_out.append(name)

    def note_replacement(self, name: str, asked: str | float, used: str | float) -> None:
        """Record that a parameter is sent with another value than was asked for, if it is."""
        if name in self.sent and used != asked:
            self._replaced.append(Unhonoured(setting=name, asked=asked, used=used))

    def send_effort(self, efforts: Sequence[Effort]) -> Effort | None:
        """Send as `reasoning` the first of these that the server has not refused, and return it."""
        for effort in efforts:
            if self.accepts("reasoning") and Refusal("reasoning", effort) not in self._refused:
                self.send(reasoning=effort)
                return effort
        self.leave_out("reasoning")
        return None

    def send_level(self, levels: Sequence[str]) -> Effort | None:
        """Work like `send_effort`, and also record a level that the seat did not ask for."""
        level = self.send_effort(levels)
        # "none" is the APIs' word for our "off", so it is no replacement.
        if level not in (None, "none"):
            self.note_replacement("reasoning", self.spec.reasoning, str(level))
        return level

    def send_token_limit(
        self, default: int, ceiling: int | None = None, names: Sequence[str] = TOKEN_LIMIT_NAMES
    ) -> None:
        """Send the seat's `max_tokens`, or `default`, under the first of `names` that is accepted.

        The limit is capped at the model's `ceiling`, and halved while the server has refused it as
        too large.
        """
        accepted_names = [name for name in names if self.accepts(name)]
        if not accepted_names:
            self.leave_out("max_tokens")
            return

        asked = self.spec.max_tokens or default
        limit = min(asked, ceiling or asked)
        while Refusal("max_tokens", limit) in self._refused:
            limit //= 2
        self.sent[accepted_names[0]] = limit
        if limit != asked:
            self._replaced.append(Unhonoured(setting="max_tokens", asked=asked, used=limit))

    @property
    def token_limit(self) -> int:
        """The limit on output tokens that is sent under either name, or 0 if none is."""
        for name in TOKEN_LIMIT_NAMES:
            if name in self.sent:
                return int(self.sent[name])
        return 0

    @property
    def asks_for_thinking(self) -> bool:
        return "reasoning" in self.sent and self.sent["reasoning"] not in EFFORTS_WITHOUT_THINKING

    @property
    def unhonoured(self) -> tuple[Unhonoured, ...]:
        """The settings that the request leaves out, or sends with another value."""
        wanted = dict.fromkeys([*self._requested_settings(), *self._left_out])
        unsent = [Unhonoured(setting=name) for name in wanted if name not in self.sent]
        return (*unsent, *self._replaced)

    def _requested_settings(self) -> list[str]:
        """Return the settings whose absence from the request would change what the seat gets."""
        spec = self.spec
        is_requested = {
            "system": True,
            "seed": True,
            "temperature": spec.temperature != DEFAULT_TEMPERATURE,
            "top_p": spec.top_p is not None,
            "top_k": spec.top_k is not None,
            "min_p": spec.min_p is not None,
            "reasoning": spec.reasoning != "off",
            "thinking_budget": spec.thinking_budget is not None,
            "json_schema": spec.json_schema,
            "upstream": spec.upstream is not None,
            "thinking_summary": spec.thinking_summary,
            "service_tier": spec.service_tier != "standard",
        }
        return [name for name, requested in is_requested.items() if requested]


def sent_but_ignored(names: Iterable[str], sent: Collection[str]) -> list[Unhonoured]:
    """Return a record for each of `names`, the parameters that a model ignores, that was sent."""
    return [Unhonoured(setting=name, ignored=True) for name in names if name in sent]


def temperature_unless_default(temperature: float) -> float | None:
    """Return the temperature to send to an official API, or `None` if it is the default there.

    Sending the default would gain nothing, and reasoning models may refuse the parameter.
    """
    return None if temperature == DEFAULT_TEMPERATURE else temperature
