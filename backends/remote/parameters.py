"""What one request carries, and which of the seat's settings it therefore lacks.

A provider's file says only what its model is sent. Whatever else the seat asked for is recorded as
not honoured, so a provider cannot drop a setting silently by forgetting it.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from backends.protocol import ModelSpec, Unhonoured

ANSWER_TOKENS = 4096
THINKING_TOKENS = 32_768
SERVER_TOKENS = 8192
"""The default `max_tokens`: without reasoning, with it, and at a server that we do not know."""
SMALLEST_LIMIT = 512
LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
USUAL_TEMPERATURE = 1.0
"""The paper's, and the makers' default."""

Effort = str | int
"""A level of reasoning, or a budget in tokens."""
NO_THINKING: tuple[Effort, ...] = ("none", "minimal", 0)


class Refusal(NamedTuple):
    """A parameter that a server turned down, or with `value` only that one value of it."""

    parameter: str
    value: Effort | None = None


class Parameters:
    """The parameters of one request, by our own names. A `Wire` translates them."""

    def __init__(self, spec: ModelSpec, refused: Collection[Refusal] = ()) -> None:
        self.spec = spec
        self.sent: dict[str, Any] = {}
        self._refused = refused
        self._left_out: list[str] = []
        self._replaced: list[Unhonoured] = []

    def accepts(self, name: str) -> bool:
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

    def leave_out(self, name: str) -> None:
        """Record a parameter as not honoured, even where the seat has only its default."""
        self._left_out.append(name)

    def note_replacement(self, name: str, asked: str | float, used: str | float) -> None:
        if name in self.sent and used != asked:
            self._replaced.append(Unhonoured(setting=name, asked=asked, used=used))

    def send_effort(self, efforts: Sequence[Effort]) -> Effort | None:
        """Send the first of these that the server has not refused, and return it."""
        for effort in efforts:
            if self.accepts("reasoning") and Refusal("reasoning", effort) not in self._refused:
                self.send(reasoning=effort)
                return effort
        self.leave_out("reasoning")
        return None

    def send_level(self, levels: Sequence[str]) -> Effort | None:
        """As `send_effort`, and record a level that is not the one that the seat asked for."""
        level = self.send_effort(levels)
        if level not in (None, "none"):
            self.note_replacement("reasoning", self.spec.reasoning, str(level))
        return level

    def send_token_limit(
        self, default: int, ceiling: int | None = None, names: Sequence[str] = LIMIT_NAMES
    ) -> None:
        """Send `max_tokens` under the first of `names` that the server takes.

        A limit that the server has refused as too large is halved.
        """
        asked = self.spec.max_tokens or default
        limit = min(asked, ceiling or asked)
        while Refusal("max_tokens", limit) in self._refused:
            limit //= 2
        name = next(filter(self.accepts, names), None)
        if name is None:
            self.leave_out("max_tokens")
            return
        self.sent[name] = limit
        if limit != asked:
            self._replaced.append(Unhonoured(setting="max_tokens", asked=asked, used=limit))

    @property
    def token_limit(self) -> int:
        """The `max_tokens` that is sent, or 0."""
        return next((self.sent[name] for name in LIMIT_NAMES if name in self.sent), 0)

    @property
    def asks_for_thinking(self) -> bool:
        return "reasoning" in self.sent and self.sent["reasoning"] not in NO_THINKING

    @property
    def unhonoured(self) -> tuple[Unhonoured, ...]:
        """What the seat asked for and the request does not carry."""
        missing = dict.fromkeys([*self._asked_for(), *self._left_out])
        unsent = [Unhonoured(setting=name) for name in missing if name not in self.sent]
        return (*unsent, *self._replaced)

    def ignored(self, names: Iterable[str]) -> list[Unhonoured]:
        """The records for those of these parameters that are sent to a model that ignores them."""
        return [Unhonoured(setting=name, ignored=True) for name in names if name in self.sent]

    def _asked_for(self) -> list[str]:
        spec = self.spec
        is_asked = {
            "system": True,
            "seed": True,
            "temperature": spec.temperature != USUAL_TEMPERATURE,
            "top_p": spec.top_p is not None,
            "top_k": spec.top_k is not None,
            "min_p": spec.min_p is not None,
            "reasoning": spec.reasoning != "off",
            "thinking_budget": spec.thinking_budget is not None,
            "json_schema": spec.json_schema,
            "upstream": spec.upstream is not None,
        }
        return [name for name, asked in is_asked.items() if asked]


def unless_usual(temperature: float) -> float | None:
    """A maker's own API is not told its default, which its reasoning models would refuse."""
    return None if temperature == USUAL_TEMPERATURE else temperature
