"""The interface between a chat model and its caller, whichever backend runs the model.

A caller describes what it needs in a `Booking`, and a `ModelProvider` opens a `ChatModel` for it.
The caller then sends a `Request`, receives `Update`s while the model works, and gets a
`Completion` at the end.
"""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import not_
from typing import Any, Literal, NamedTuple, Protocol, Self, runtime_checkable

from pydantic import (
    Field,
    JsonValue,
    computed_field,
    model_validator,
)

from backends.model_spec import ModelSpec
from backends.record import Record

Finish = Literal["stop", "length", "refusal", "blocked", "broken"]
Preparation = Literal["downloading", "verifying", "converting", "building", "loading"]
Unseen = Literal["thinking unseen", "queued or thinking"]
"""What a model that hides its thinking is doing. In the flex tier, it may not have begun."""

MAX_REPLY_CHARS = 1_000_000
"""The cap on thinking and answer together. It stops a server that ignores the limit in tokens."""


# Errors


class BackendError(Exception):
    """A model cannot answer. The message is one line for the user, with cause and remedy."""


class DownloadError(BackendError):
    """A model could not be fetched."""


class Offer(NamedTuple):
    """A change of settings that would make a market fit in memory."""

    changes: Mapping[str, str | bool]
    words: str
    """A description of the change for the user, with the memory that the market would need."""


class NoRoomError(BackendError):
    """A market does not fit in memory. Each of `offers` is one way to make it fit."""

    def __init__(self, message: str, offers: Sequence[Offer] = ()) -> None:
        super().__init__(message)
        self.offers = offers


# Requests


class Message(Record):
    role: Literal["system", "user", "assistant"]
    content: str


class ExtraText(NamedTuple):
    """A string that follows the numbers of a reply. It may be empty."""

    key: str
    max_characters: int
    """A local model's grammar keeps to this limit. No provider's schema does."""


class ItemField(Record):
    """One key of each object in an `ItemList`."""

    key: str
    kind: Literal["choice", "whole number", "two decimals"]
    """The form of its value. No form limits the size or the sign of a number."""
    choices: tuple[str, ...] = ()


class ItemList(Record):
    """A list of small objects, which all have the same keys.

    It may be empty. It has no greatest length, since a grammar that closed it would trim it.
    """

    key: str
    fields: tuple[ItemField, ...]


TOOL_KEY = "tool"
TOOL_INPUT_KEY = "input"
MAX_TOOL_INPUT_CHARS = 300


class ReplyShape(Record):
    """The keys of the JSON object that a reply must hold: a text, then numbers, then booleans."""

    text_key: str
    number_keys: tuple[str, ...] = ()
    flag_keys: tuple[str, ...] = ()
    choice_key: str = ""
    """If it is given, one more key comes last, whose value is one of `choices`."""
    choices: tuple[str, ...] = ()
    item_list: ItemList | None = Field(default=None, exclude_if=lambda value: value is None)
    """A list that comes straight after the numbers."""
    extra_texts: tuple[ExtraText, ...] = ()
    """Strings that come after the numbers and the list."""
    tools: tuple[str, ...] = ()
    """With any, the reply may be a call instead: `{"tool": "calculator", "input": "2 + 2"}`."""


class ReplyStart(Record):
    """The first part of a reply, which a model takes for its own words and carries on from.

    Its thinking is over. The `Completion` holds the whole reply, with this part.
    """

    thinking: str = ""
    answer: str


class Request(Record):
    """One conversation for a model to answer. With no `shape`, the answer is free text."""

    messages: tuple[Message, ...]
    seed: int
    shape: ReplyShape | None = None
    start: ReplyStart | None = None
    """Only a local model can be given one. Any other raises `BackendError`."""


# Replies


class Usage(Record):
    """The token counts of one call, or the sum over several.

    `cached` and `cache_written` are parts of `prompt`, and `reasoning` is part of `output`.
    """

    prompt: int = 0
    cached: int = 0
    cache_written: int = Field(default=0, exclude_if=not_)
    output: int = 0
    reasoning: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            prompt=self.prompt + other.prompt,
            cached=self.cached + other.cached,
            cache_written=self.cache_written + other.cache_written,
            output=self.output + other.output,
            reasoning=self.reasoning + other.reasoning,
        )


class CostRange(Record):
    """The bounds, in US dollars, on the cost of a call whose tokens were not all counted."""

    least: float
    most: float


class Unhonoured(Record):
    """A setting that did not take effect as the seat asked."""

    setting: str
    asked: str | int | float | None = Field(default=None, exclude_if=lambda value: value is None)
    used: str | int | float | None = Field(default=None, exclude_if=lambda value: value is None)
    """The value in force in place of `asked`. With `None`, the setting had no effect at all."""
    unit: str = Field(default="", exclude_if=not_)
    """The unit of `used` if it differs from that of `asked`, such as "tokens" for `reasoning`."""
    ignored: bool = Field(default=False, exclude_if=not_)
    """True if the setting was sent as asked, but the model that answered ignores it."""

    @property
    def used_in_words(self) -> str:
        return "" if self.used is None else f"{self.used} {self.unit}".strip()

    def __str__(self) -> str:
        """Return a short description, such as `seed` or `reasoning=off (sent low)`."""
        if self.used is None:
            return self.setting
        verb = "taken as" if self.ignored else "sent"
        return f"{self.setting}={self.asked} ({verb} {self.used_in_words})"

    @classmethod
    def from_words(cls, words: str) -> Self:
        """Parse a description such as `reasoning=off (sent low)`, from a stored `dropped` list."""
        replacement = re.fullmatch(r"(\w+)=(\S*) \(sent (\S+) ?(.*)\)", words)
        if not replacement:
            return cls(setting=words)
        setting, asked, used, unit = replacement.groups()
        return cls(setting=setting, asked=_int_or_text(asked), used=_int_or_text(used), unit=unit)


def _int_or_text(text: str) -> int | str:
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else text


class Completion(Record):
    """A model's whole reply. `finish` says whether it ended normally."""

    text: str
    thinking: str = ""
    finish: Finish = "stop"
    model: str
    """The model that really answered, which may not be the one that was asked for."""
    usage: Usage | None = None
    cost: float | None = 0.0
    """The cost in US dollars, or `None` if it is unknown."""
    cost_range: CostRange | None = Field(default=None, exclude_if=lambda value: value is None)
    notes: tuple[str, ...] = ()
    """Warnings for the user about this reply."""
    unhonoured: tuple[Unhonoured, ...] = Field(default=(), exclude_if=not_)
    served_by: str = Field(default="", exclude_if=not_)
    """The provider to which a gateway, such as OpenRouter, passed the call."""
    fingerprint: str = Field(default="", exclude_if=not_)
    """The server's own name for the configuration that ran the model."""
    service_tier: str = Field(default="", exclude_if=not_)
    """The tier that was billed, as the server names it."""
    thought_unseen: bool = Field(default=False, exclude_if=not_)
    """True if the model thought, although neither `thinking` nor `usage` shows it."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def dropped(self) -> tuple[str, ...]:
        """The `unhonoured` settings as text, which is stored for people who read the run file."""
        return tuple(map(str, self.unhonoured))

    @model_validator(mode="before")
    @classmethod
    def _read_dropped(cls, stored: Any) -> Any:
        """Remove the computed `dropped` from a stored reply, since it is no field.

        If the reply has no `unhonoured` list, that is rebuilt from the text in `dropped`.
        """
        if not isinstance(stored, dict) or "dropped" not in stored:
            return stored
        fields = dict(stored)
        dropped = fields.pop("dropped")
        if not isinstance(dropped, list | tuple):
            raise ValueError("dropped must be a list")
        if dropped and "unhonoured" not in fields:
            fields["unhonoured"] = [Unhonoured.from_words(str(words)) for words in dropped]
        return fields


# Updates that a model reports while it works


@dataclass(frozen=True, slots=True)
class Activity:
    """What a model is busy with while it produces no text, such as loading or waiting."""

    name: Preparation | Unseen | Literal["ready", "asked", "queued", "reading", "waiting"]
    progress: float | None = None
    seconds: float | None = None


@dataclass(frozen=True, slots=True)
class Delta:
    """A streamed piece of a reply. It is only displayed; the `Completion` is what is stored."""

    kind: Literal["thinking", "answer"]
    text: str


@dataclass(frozen=True, slots=True)
class Fault:
    """A report that one call to a server failed.

    Any text that the call had streamed is to be discarded, though it may have been billed.
    """

    reason: str
    retry_in: float
    """The seconds until the retry. It is 0 if there will be none."""
    usage: Usage | None
    cost: float | None
    cost_range: CostRange | None = None


Update = Activity | Delta | Fault
Report = Callable[[Update], None]


# Models


@dataclass(frozen=True, slots=True)
class Tariff:
    """A model's prices in US dollars a token, for estimates and budgets."""

    input: float = 0.0
    output: float = 0.0
    thinks: bool = False
    """Whether to expect billed reasoning tokens."""
    max_tokens: int = field(default=0, compare=False)
    """The most output tokens that one reply can be billed for."""
    cache_read: float | None = None
    cache_write: float | None = None
    """The prices of prompt tokens that are read from the cache and written to it.

    They are `None` unless the seat asks the server to cache its instructions.
    """
    standard_factor: float = 1.0
    """How many times as much a call costs if it is served in the standard tier after all."""

    @property
    def highest_input(self) -> float:
        """The most that a prompt token can cost."""
        return max(self.input, self.cache_write or 0.0) * self.standard_factor

    @property
    def highest_output(self) -> float:
        """The most that an output token can cost."""
        return self.output * self.standard_factor

    @property
    def is_free(self) -> bool:
        return not (self.input or self.output)


Identity = dict[str, JsonValue]


class ChatModel(Protocol):
    """A model that is ready to answer requests."""

    @property
    def identity(self) -> Identity:
        """The facts needed to replicate a run, such as the file's hash and the sampling values."""

    @property
    def tariff(self) -> Tariff | None:
        """The model's prices, or `None` if they are unknown."""

    async def complete(self, request: Request, report: Report) -> Completion:
        """Return one reply, and stream it through `report`. Raises `BackendError` on failure."""


BeforeCall = Callable[[], Awaitable[None]]
"""A hook that is awaited before each billed call. A budget uses it to delay or refuse the call."""


async def allow_every_call() -> None:
    """Allow the call at once. This is the `BeforeCall` for a caller that has no budget."""


@runtime_checkable
class Retrying(Protocol):
    """A `ChatModel` that may call a server several times for one reply. Each call may be billed."""

    async def complete_with(
        self, before_call: BeforeCall, request: Request, report: Report
    ) -> Completion:
        """Work like `complete`, but await `before_call` before the first call and every retry."""


@runtime_checkable
class ReadsAhead(Protocol):
    """A `ChatModel` that is free to call, and can use idle time to fill its KV cache."""

    def read_ahead(self, messages: tuple[Message, ...]) -> None:
        """Start to process the next request's prompt, or a prefix of it.

        This only saves time. It never changes a reply.
        """


# Opening models


@dataclass(frozen=True)
class Booking:
    """One caller's request to open a model, with what is needed to check that its prompts fit."""

    spec: ModelSpec
    longest: tuple[Message, ...]
    """A sample of the longest prompt that the caller will send.

    Callers can share the KV cache of a common prefix, so their samples should start to differ
    where their real prompts will.
    """
    quoted_replies: int
    """How many of the model's own replies that prompt will quote, on top of `longest`."""
    report: Report
    in_other_layouts: Callable[[], Mapping[str, "Booking"]] = dict
    """Returns this booking in each other prompt layout, to suggest if this one does not fit."""
    spare_tokens: int = 0
    """Room for later prompts to outgrow `longest`, as far as the model's context allows."""


class Sharing(NamedTuple):
    """A study's limits on how many of its markets use the same local models at once."""

    most: int
    """The most markets to play at once. Memory may allow fewer."""
    only_if_faster: bool
    """On a CPU, play no more markets at once than the number that is measured to be fastest."""
    exact: bool
    """Play several at once only if each gets exactly the replies that it would get alone."""


class ModelProvider(Protocol):
    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
        """Make one model ready for each booking, or raise `BackendError` before any is asked."""
